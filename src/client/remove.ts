import { join } from 'node:path';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { removeTree } from '../os/files.js';
import type { Link } from './link.js';

/** A task whose settings are damaged must still be removable. */
function settingsOf(folder: TaskFolder): Partial<TaskSettings> {
  try {
    return folder.settings();
  } catch {
    return {};
  }
}

/** Removes a task that has ended, its sub-tasks and attempts, its clone, and its worktree unless that holds uncommitted work. */
export async function removeAll(link: Link, folder: TaskFolder): Promise<void> {
  const { store, options, home } = link;
  const { worktree, env = {}, ancestors, forkOf, workspace } = settingsOf(folder);
  if (worktree && ancestors?.length === 0) {
    const kept = await (await import('../workspace/worktree.js')).removeWorktree(worktree, env);
    options.progress?.(kept);
  } else if (forkOf && ancestors?.length === 0) options.progress?.(`The fork's files are kept in ${workspace}.`);
  const relatives = folder.others(
    store.ids().filter((id) => id.startsWith(folder.id.slice(0, 70)) && id.includes('.')),
  );
  for (const each of relatives) {
    const { ancestors: above = [], attemptOf } = settingsOf(each);
    if (above.includes(folder.id)) store.remove(each);
    else if (attemptOf === folder.id && above.length === 0) await removeAll(link, each);
  }
  removeTree(join(home.clones, folder.id));
  await (await import('../workspace/store/shared.js')).leaveSharedStore(folder.path);
  store.remove(folder);
}
