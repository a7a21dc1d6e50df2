import { join } from 'node:path';
import { worktreeFolder } from '../config/paths.js';
import type { TaskOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { addWorktree, discardWorktree } from '../workspace/worktree.js';
import type { Link } from './link.js';
import { newSettings } from './settings.js';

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
  const { worktree, workspace, warnings } = await addWorktree(original, join(worktreeFolder(env, home), id));
  try {
    const settings = await link.equip(await newSettings({ ...options, id, workspace }, env, home));
    return {
      folder: create({ ...settings, worktree }),
      where: `Working on the branch ${worktree.branch}, in ${workspace}`,
      warnings,
    };
  } catch (error) {
    await discardWorktree(worktree, original.env);
    throw error;
  }
}
