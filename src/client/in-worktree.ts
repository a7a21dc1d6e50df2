import { worktreeFolder } from '../config/paths.js';
import type { TaskOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { addWorktree, discard } from '../workspace/checkout/worktree.js';
import type { Link } from './link.js';
import { fittedToCheckout, newSettings } from './settings.js';

export type Create = (settings: TaskSettings, open?: boolean) => TaskFolder;

/** Creates a task in a new worktree. `original` holds the settings that it would have had in the person's checkout. */
export async function inWorktree(
  link: Link,
  options: TaskOptions,
  original: TaskSettings,
  create: Create,
): Promise<{ folder: TaskFolder; where: string; warnings: string[] }> {
  const { env, home } = link;
  const { id } = original;
  const made = await addWorktree(original, worktreeFolder(env, home), options.ref);
  const { checkout, worktree, workspace, warnings } = made;
  try {
    const inside = await link.equip(await newSettings({ ...options, id, workspace }, env, home));
    const settings = await fittedToCheckout({ ...inside, worktree, policy: { ...inside.policy, checkout } });
    return { folder: create(settings), where: `Working on the branch ${worktree?.branch}, in ${workspace}`, warnings };
  } catch (error) {
    await discard(made, original.env);
    throw error;
  }
}
