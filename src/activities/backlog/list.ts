/** The list is a file that the person may edit. The journal has enough of it to show and to schedule the items. */
import { isDeepStrictEqual } from 'node:util';
import { type Backlog, backlogPath, type NewItem } from '../../config/backlog/items.js';
import { lacksApproval } from '../../config/backlog/model-checks.js';
import { appendItems, readBacklog } from '../../config/backlog/stored.js';
import type { TaskSettings } from '../../config/task-settings.js';
import { itemsIn } from '../../journal/backlog.js';
import type { TaskFolder } from '../../journal/folder.js';
import type { Items } from '../../journal/items.js';
import type { StoredTask } from '../../journal/task.js';
import { UsageError } from '../../protocol/errors.js';
import type { ItemOrigin, ListedItem } from '../../protocol/items.js';
import { oneLine, someOf } from '../../text/strings.js';
import { denial } from '../../tools/shell/deny-list.js';
import { isSplitting } from './own-task.js';

const TITLE_CHARS = 200;

/** An item that dogged adds has an id that starts so. The id alone must tell, since a crash may follow the adding. */
const ID_STARTS: [ItemOrigin, string][] = [
  ['review', 'finding-'],
  ['check', 'pass-checks-'],
  ['holdout', 'pass-held-out-'],
];

export const idFor = (origin: ItemOrigin, number: number): string =>
  `${ID_STARTS.find(([each]) => each === origin)?.[1]}${number}`;

/** Adds to each item's checks those that the model wrote, as far as the person's rules let its commands run. */
function withModelChecks(list: Backlog, folder: TaskFolder): Backlog {
  if (list.items.every(({ modelChecks }) => modelChecks.length === 0)) return list;
  const settings = folder.settings();
  if (lacksApproval(settings, folder.path)) return list;
  const items = list.items.map((item) => {
    const allowed = item.modelChecks.filter((check) => !denial(check, settings.commands));
    return { ...item, checks: [...item.checks, ...allowed] };
  });
  return { ...list, items };
}

/** Gives the list, or what is wrong with its file. */
export function listIn(folder: TaskFolder): Backlog | { fault: string } {
  const { path } = folder;
  try {
    const list = readBacklog(path);
    return list ? withModelChecks(list, folder) : { fault: `${backlogPath(path)} is missing` };
  } catch (error) {
    if (error instanceof UsageError) return { fault: error.message };
    throw error;
  }
}

/** Journals what has changed in the list. An item that is at work or has landed stays, even if the person took it out. */
export async function syncList(task: StoredTask): Promise<ReturnType<typeof listIn>> {
  const list = listIn(task.folder);
  if ('fault' in list) return list;
  const { all } = itemsIn(task);
  const origin = isSplitting(task) ? 'split' : undefined;
  const unchecked = list.items.filter(({ checks, modelChecks }) =>
    modelChecks.some((check) => !checks.includes(check)),
  );
  if (unchecked.length > 0 && !origin)
    task.warn(
      `The model's checks of ${someOf(
        unchecked.map(({ id }) => id),
        10,
      )} are denied or not approved, so they are not run. To make one yours, change model_check to check in ${backlogPath(task.folder.path)}`,
    );
  const items = list.items.flatMap(({ id, goal, after }): ListedItem[] => {
    const title = oneLine(task.mask.text(goal).split('\n')[0] ?? '', TITLE_CHARS);
    const known = all.get(id);
    if (known?.goal === title && isDeepStrictEqual(known.after, after)) return [];
    return [{ id, goal: title, after, origin: ID_STARTS.find(([, start]) => id.startsWith(start))?.[0] ?? origin }];
  });
  const listed = new Set(list.items.map(({ id }) => id));
  const staying = [...all.values()].filter(
    ({ id, state, isOpen }) => !listed.has(id) && (isOpen || state === 'landed'),
  );
  const order = [...staying.map(({ id }) => id), ...listed];
  const isAppended = isDeepStrictEqual(order, [...new Set([...all.keys(), ...listed])]);
  if (items.length > 0 || !isAppended)
    await task.record({ type: 'listed', items, order: isAppended ? undefined : order });
  return list;
}

/** The caller holds the family's lock. */
export async function addItem(task: StoredTask, item: NewItem): Promise<void> {
  appendItems(task.folder.path, [item], [...itemsIn(task).all.keys()]);
  await syncList(task);
}

export const checksOf = (list: Backlog, id: string): string[] | undefined =>
  list.items.find((item) => item.id === id)?.checks;

/** Lists the checks that bind the branch. The person can correct a landed item's in the list. */
export function bindingChecks({ checks }: Pick<TaskSettings, 'checks'>, list: Backlog, { landed }: Items): string[] {
  const listed = new Map(list.items.map(({ id, checks }) => [id, checks]));
  return [...new Set([...checks, ...landed.flatMap(({ id, checks = [] }) => listed.get(id) ?? checks)])];
}
