/** This module has what is particular to the orders that a backlog and its items get. */
import { withHostsIn } from '../config/reach.js';
import type { TaskSettings } from '../config/task-settings.js';
import { readItems } from '../journal/backlog.js';
import type { TaskFolder } from '../journal/folder.js';
import { UsageError } from '../protocol/errors.js';
import type { Delivery } from './post.js';

/** Call it under the family's lock, which a landing takes to make its verdict final. */
export function refuseIfLanded(folder: TaskFolder): void {
  const [backlog, item] = [...folder.above(), folder];
  const kind = item?.kind();
  if (!backlog || kind?.is !== 'item') return;
  const { all, tip } = readItems(backlog);
  if (all.get(kind.item)?.state === 'landed' || tip?.item === kind.item)
    throw new UsageError(
      `${item?.id} has landed on ${backlog.id}'s branch, and its checkout is gone. To ask for more, add an item: dogged amend ${backlog.id} --add "…"`,
    );
}

export function refuseForItem(folder: TaskFolder): void {
  const [backlog] = folder.above();
  if (backlog && folder.kind().is === 'item')
    throw new UsageError(
      `An item works under its backlog's settings: dogged amend ${backlog.id}. Its own checks are in ${backlog.file('backlog.yaml')}`,
    );
}

/** Items are added to an ended backlog too, which then goes on, and so needs its secrets back. */
export async function readyToAdd(before: TaskSettings, goals: string[], { door }: Delivery): Promise<TaskSettings> {
  if (goals.length === 0) return before;
  return withHostsIn(before.forgotten ? await door.supplied(before) : before, ...goals);
}

/** Gives a function that adds the items and names them. It must be called under the family's lock. */
export async function adding(folder: TaskFolder, goals: string[], { post }: Delivery): Promise<() => string[]> {
  if (goals.length === 0) return () => [];
  if (folder.kind().is !== 'backlog')
    throw new UsageError(`--add is for a backlog. To give this task more to do: dogged say ${folder.id} "…"`);
  const { appendItems } = await import('../config/backlog/stored.js');
  return () => {
    const used = [...readItems(folder).all.keys()];
    const added = appendItems(
      folder.path,
      goals.map((goal) => ({ goal })),
      used,
    );
    post(folder, { type: 'items' });
    return added.map(({ id }) => `Added the item ${folder.id}.${id}`);
  };
}
