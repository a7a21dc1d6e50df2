/** The checkout of a sub-task that runs beside others. It holds its parent's files as they are. */
import { dirname, join, relative } from 'node:path';
import { openHome, worktreeFolder } from '../../config/paths.js';
import { repositoryOf } from '../../config/repository.js';
import type { SubTaskPlace } from '../../config/sub-task-place.js';
import type { TaskSettings } from '../../config/task-settings.js';
import type { StoredTask } from '../../journal/task.js';
import { isWithin } from '../../os/paths.js';
import { holderOf } from '../../protocol/checkout.js';
import { checkOutFolder, isAProject } from './make.js';
import { checkOutAsItIs, type OwnPlace, withOrder } from './worktree.js';

type Parent = Pick<StoredTask, 'settings' | 'folder'>;

/** On a pool they lie beside the clone, so that they move with the worker's home. */
function checkoutsOf({ settings: { policy, env, pool }, folder }: Parent): string {
  if (policy.checkout) return dirname(holderOf(policy.checkout));
  const home = openHome(dirname(dirname(folder.path)));
  return pool ? home.clones : worktreeFolder(env, home);
}

export const holderFor = (parent: Parent, id: string): string => join(checkoutsOf(parent), id);

/** Sub-tasks that cannot write need no checkout, and a folder that holds the person's home is too much to copy. */
export function needsCheckouts(parent: Parent): boolean {
  const { workspace, policy } = parent.settings;
  return policy.mode !== 'read-only' && isAProject(workspace, { policy, path: checkoutsOf(parent) });
}

function copyOfCheckout(settings: TaskSettings, checkouts: string): Promise<Pick<OwnPlace, 'checkout' | 'workspace'>> {
  return withOrder(settings, checkouts, async (order) => {
    // The parent's path must lead to the copy too, and siblings will change the parent's files while it lives.
    const { checkout } = await checkOutFolder({ ...order, isLasting: false, isSnapshot: true });
    return { checkout, workspace: join(checkout.path, relative(checkout.source, settings.workspace)) };
  });
}

export async function checkOutForSubTask(parent: Parent, id: string): Promise<SubTaskPlace> {
  const settings = { ...parent.settings, id };
  const make = settings.policy.checkout ? copyOfCheckout : checkOutAsItIs;
  const { checkout, workspace } = await make(settings, checkoutsOf(parent));
  const git = repositoryOf(workspace);
  // A repository's git folder becomes writable, so one that is not the checkout's own does not count.
  return { checkout, workspace, git: git && isWithin(checkout.path, git.common) ? git : undefined };
}
