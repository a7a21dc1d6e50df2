import { worktreeFolder } from '../config/paths.js';
import type { TaskOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { addWorktree, checkOutAsItIs, discard } from '../workspace/checkout/worktree.js';
import type { Link } from './link.js';
import { fittedToCheckout, newSettings } from './settings.js';

export type Create = (settings: TaskSettings, open?: boolean) => TaskFolder;

/**
 * Creates a task in a new checkout. `original` holds the settings that it would have had in the person's own folder.
 * With `isMerged` it gets no branch, and its work is merged into that folder.
 */
export async function inWorktree(
  link: Link,
  options: TaskOptions,
  original: TaskSettings,
  create: Create,
  isMerged = false,
): Promise<{ folder: TaskFolder; where: string; warnings: string[] }> {
  const { env, home } = link;
  const { id } = original;
  const checkouts = worktreeFolder(env, home);
  const made = await (isMerged ? checkOutAsItIs(original, checkouts) : addWorktree(original, checkouts, options.ref));
  const origin = isMerged ? { workspace: original.workspace, git: original.policy.git } : undefined;
  const { checkout, worktree, workspace, warnings } = made;
  try {
    // What the project's file gave is taken from the original, since the checkout may have another version of that file.
    const { checks, setup, copy, protectGlobs: protect } = original;
    const given = await newSettings({ ...options, id, workspace, protect }, env, home, checkout);
    const inside = await link.equip({ ...given, checks, setup, copy });
    const settings = await fittedToCheckout({ ...inside, worktree, origin, policy: { ...inside.policy, checkout } });
    const where = origin
      ? `Working in a copy. Each round that is kept is merged into ${origin.workspace}`
      : `Working on the branch ${worktree?.branch}, in ${workspace}`;
    return { folder: create(settings), where, warnings };
  } catch (error) {
    await discard(made, original.env);
    throw error;
  }
}
