import type { TaskSettings } from '../../config/task-settings.js';
import type { Confinement, Policy } from '../../protocol/sandbox.js';
import type { SandboxBackend } from './backend.js';
import { bubblewrap } from './bubblewrap.js';

/** A task gets the first that works on its machine. */
export const BACKENDS: SandboxBackend[] = [bubblewrap];

export const backendOf = ({ backend }: Policy): SandboxBackend =>
  BACKENDS.find(({ name }) => name === backend) ?? bubblewrap;

/** Nothing if the sandbox is off. */
export function confinementOf({ policy, workspace }: TaskSettings, readable: string[]): Confinement | undefined {
  if (policy.mode === 'off') return undefined;
  if (!policy.bwrap) throw new Error('The settings ask for a sandbox, and name no program for it.');
  return { ...policy, bwrap: policy.bwrap, workspace, readable };
}
