import { worktreeFolder } from '../config/paths.js';
import type { TaskOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { failpoint } from '../os/failpoint.js';
import { untilStored } from '../workspace/checkout/abandoned.js';
import {
  addWorktree,
  branchFor,
  checkOutAsItIs,
  checkoutPathOf,
  discard,
  type OwnPlace,
} from '../workspace/checkout/worktree.js';
import type { Link } from './link.js';
import { fittedToCheckout, newSettings } from './settings.js';

export type Create = (settings: TaskSettings, open?: boolean) => TaskFolder;

/** Gives the settings of a task in its new checkout. `bound` may narrow them, before the sandbox is made ready. */
export async function insideCheckout(
  link: Link,
  options: TaskOptions,
  original: TaskSettings,
  { checkout, worktree, workspace }: OwnPlace,
  bound = (settings: TaskSettings): TaskSettings => settings,
): Promise<TaskSettings> {
  // What the project's file gave is taken from the original, since the checkout may have another version of that file.
  const { id, checks, setup, copy, protectGlobs: protect, github } = original;
  const given = await newSettings({ ...options, id, workspace, protect }, link.env, link.home, { checkout, github });
  const inside = await link.equip(bound({ ...given, checks, setup, copy }));
  return fittedToCheckout({ ...inside, worktree, policy: { ...inside.policy, checkout } });
}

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
  const checkouts = worktreeFolder(env, home);
  const { id, policy } = original;
  const meant = {
    path: checkoutPathOf(checkouts, id),
    repository: policy.git?.root ?? original.workspace,
    branch: isMerged ? undefined : branchFor(id),
    journal: link.store.folder(id).journal,
  };
  return untilStored(checkouts, meant, original.env, async () => {
    const made = await (isMerged ? checkOutAsItIs(original, checkouts) : addWorktree(original, checkouts, options.ref));
    failpoint('checkout-made');
    const origin = isMerged ? { workspace: original.workspace, git: policy.git } : undefined;
    const { worktree, workspace, warnings } = made;
    try {
      const settings = { ...(await insideCheckout(link, options, original, made)), origin };
      const where = origin
        ? `Working in a copy. Each round that is kept is merged into ${origin.workspace}`
        : `Working on the branch ${worktree?.branch}, in ${workspace}`;
      return { folder: create(settings), where, warnings };
    } catch (error) {
      await discard(made, original.env);
      throw error;
    }
  });
}
