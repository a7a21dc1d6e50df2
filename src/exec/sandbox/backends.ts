import { join } from 'node:path';
import { isSubTask, ownerOf } from '../../config/task-kind.js';
import type { TaskSettings } from '../../config/task-settings.js';
import type { Confinement, Policy } from '../../protocol/sandbox.js';
import type { SandboxBackend } from './backend.js';
import { bubblewrap } from './bubblewrap.js';
import { layersChangedAt } from './checkout.js';
import { hasLinkedHome } from './linked-home.js';
import { inOrder, type Rule } from './rules.js';
import { seatbelt } from './seatbelt.js';

/** A task gets the first that works on its machine. */
export const BACKENDS: SandboxBackend[] = [bubblewrap, seatbelt];

export const backendOf = ({ backend }: Policy): SandboxBackend =>
  BACKENDS.find(({ name }) => name === backend) ?? bubblewrap;

/**
 * Returns undefined if the sandbox is off. If `taskFolder` is given, a sub-task shares the /tmp of the task at the top.
 */
export function confinementOf(
  settings: TaskSettings,
  readable: string[],
  taskFolder?: string,
): Confinement | undefined {
  const { policy, workspace, passEnv } = settings;
  if (policy.mode === 'off') return undefined;
  if (!policy.bwrap) throw new Error('The settings ask for a sandbox, and name no program for it.');
  const tmpOf = taskFolder && isSubTask(settings) ? join(taskFolder, '..', ownerOf(settings)) : undefined;
  return {
    ...policy,
    bwrap: policy.bwrap,
    workspace,
    readable,
    passEnv,
    tmpOf,
    layersChangedAt: policy.checkout && layersChangedAt(policy.checkout),
  };
}

/** Returns the rules for what the task's commands see of the files. */
export function viewOf(confinement: Confinement, taskFolder: string): Rule[] {
  const backend = backendOf(confinement);
  const linked = hasLinkedHome(confinement, taskFolder);
  const rules = backend.view({ ...confinement, home: linked ? 'linked' : backend.homes[0] }, taskFolder);
  return inOrder([{ path: '/', access: 'read' }, ...rules]);
}
