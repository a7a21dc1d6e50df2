/** Keeps a backlog's list in its task's folder, as a file that the person may edit while the task runs. */
import { replaceFile } from '../../os/files.js';
import { fingerprint } from '../../os/hash.js';
import { UsageError } from '../../protocol/errors.js';
import { readTextStart, whole } from '../text-file.js';
import { type Backlog, backlogPath, type Entry, type Item, itemsOf, type NewItem, nextNumber } from './items.js';
import { asYaml, fieldsOf, readYamlList, withItemsAdded } from './yaml-list.js';

/** It can be larger than the person's file, since each item holds the text of its section. */
const MAX_BYTES = 16 * 1024 * 1024;

const HEADER = '# You may edit, add or remove items that have not started. Leave the ids as they are.\n';

function checkSize(text: string, path: string): string {
  return whole({ text, size: Buffer.byteLength(text) }, path, MAX_BYTES);
}

export function backlogText({ goal, items }: Backlog): string {
  return checkSize(HEADER + asYaml({ version: 1, goal, items: items.map(fieldsOf) }), 'The list of items');
}

export const itemsText = (items: Item[]): string => asYaml(items.map(fieldsOf)).trimEnd();

export function writeBacklog(folder: string, backlog: Backlog): void {
  replaceFile(backlogPath(folder), backlogText(backlog));
}

/** An item that is typed in with no id is named after its goal, since its position changes as the file is edited. */
function idFromGoal(goal: string): string {
  const words = goal.toLowerCase().match(/[a-z0-9]{1,10}/g) ?? [];
  return [...words.slice(0, 2), fingerprint(goal).toString(36).slice(-4)].join('-');
}

export function parseStored(text: string, path: string): { goal?: string; entries: (Entry & { id: string })[] } {
  const { goal, entries } = readYamlList(text, path);
  return { goal, entries: entries.map((entry) => ({ ...entry, id: entry.id ?? idFromGoal(entry.goal) })) };
}

function textOf(path: string): string | undefined {
  const file = readTextStart(path, MAX_BYTES);
  return file && whole(file, path, MAX_BYTES);
}

/** A backlog reads its list at every step, and a long one is slow to parse. */
let latest: { text: string; backlog: Backlog } | undefined;

/** Gives undefined if there is no list yet. A bad edit throws a `UsageError` that has the line. */
export function readBacklog(folder: string): Backlog | undefined {
  const path = backlogPath(folder);
  const text = textOf(path);
  if (text === undefined) return undefined;
  if (latest?.text !== text) {
    const { goal, entries } = parseStored(text, path);
    // An editor may empty a file before it writes it, and that must not look like a backlog with nothing left to do.
    if (entries.length === 0) throw new UsageError(`${path}:1: there are no items`);
    latest = { text, backlog: { goal, items: itemsOf(entries) } };
  }
  return latest.backlog;
}

/**
 * Adds items after the last, and gives them with their ids. The caller holds the family's lock.
 * An item whose id the list has already is not added, so a step that names its items can be done twice.
 * `used` has the ids of items that have started, which must not be given again even if the person has removed them.
 */
export function appendItems(folder: string, added: NewItem[], used: string[] = []): Item[] {
  const path = backlogPath(folder);
  const text = textOf(path);
  if (text === undefined) throw new UsageError(`There is no list of items yet at ${path}.`);
  const { entries } = parseStored(text, path);
  const ids = entries.map(({ id }) => id);
  let number = nextNumber([...ids, ...used]);
  const fresh = added
    .filter(({ id }) => id === undefined || !ids.includes(id))
    .map((item) => ({ ...item, id: item.id ?? String(number++), place: 'The new item' }));
  if (fresh.length === 0) return [];
  const items = itemsOf([...entries, ...fresh]).slice(-fresh.length);
  replaceFile(path, checkSize(withItemsAdded(text, path, items), path));
  return items;
}
