import type { TaskSettings } from '../../config/task-settings.js';
import type { Confinement } from '../../protocol/sandbox.js';

/** Nothing if the sandbox is off. */
export function confinementOf({ policy, workspace }: TaskSettings, readable: string[]): Confinement | undefined {
  if (policy.mode === 'off') return undefined;
  if (!policy.bwrap) throw new Error('The settings ask for a sandbox, and name no bubblewrap.');
  return { ...policy, bwrap: policy.bwrap, workspace, readable };
}
