/** An ephemeral engine lasts for one piece of work, and has a temporary home inside the real one. */
import fs from 'node:fs';
import { join } from 'node:path';
import type { TaskFolder } from '../journal/folder.js';
import { TaskStore } from '../journal/store.js';
import { removeTree } from '../os/files.js';
import { until } from '../os/process.js';
import type { Link } from './link.js';
import { Task } from './task.js';

const CLOSE_MS = 15_000;

/**
 * Cancels the open tasks, stops every process, and moves the tasks to the real home, where `log`, `diff` and `resume`
 * can find them.
 */
export async function closeEphemeral(link: Link): Promise<void> {
  const { store, engine, home } = link;
  if (!home.lasting) return;
  try {
    for (const id of store.openIds())
      if (store.folder(id).exists()) await new Task(store.folder(id), link).cancel('Its ephemeral engine was stopped.');
    await until(() => store.openIds().length === 0, CLOSE_MS);
  } finally {
    await engine.down();
  }
  const lasting = new TaskStore(home.lasting);
  const isTaken = ({ id }: TaskFolder): boolean => lasting.folder(id).exists();
  const all = store.ids().map((id) => store.folder(id));
  // A sub-task reads its parent's settings.
  // If the parent's id is taken in the real home, the sub-task is dropped too, since it would otherwise read the
  // settings of an unrelated task.
  const kept = all.filter((folder) => ![...folder.above(), folder].some(isTaken));
  for (const { id } of all.filter(isTaken))
    link.progress(`Task ${id} is not kept, since the home has another of that name.`);
  for (const { id, path } of kept) fs.renameSync(path, join(home.lasting.tasks, id));
  for (const { id } of kept) lasting.listing.noteEnded(lasting.folder(id));
  removeTree(home.path);
}
