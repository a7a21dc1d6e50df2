/** Turns the entries of a list, in whichever format, into items that have safe ids and a possible order. */
import { join } from 'node:path';
import { UsageError } from '../../protocol/errors.js';
import { counted, oneLine, someOf } from '../../text/strings.js';
import { MAX_TEXT } from '../values.js';

export const MAX_ITEMS = 1000;
export const MAX_ITEM_ID = 40;
/** This bounds the goals together, since each holds a copy of the text of its section. */
const MAX_ALL_GOALS = 4_000_000;

export const backlogPath = (folder: string): string => join(folder, 'backlog.yaml');

export interface Item {
  /** It has no dot, so `ID.ITEM` is never a sub-task of another item. It starts with a letter or a digit. */
  id: string;
  /** The first line names the item, and the rest is its detail and context. */
  goal: string;
  /** The person wrote these. */
  checks: string[];
  /** The model wrote these, so they are its commands and have none of the person's authority. */
  modelChecks: string[];
  after: string[];
}

export interface Backlog {
  /** This says what the items are for. Its first line is the title. */
  goal?: string;
  items: Item[];
}

export type NewItem = Pick<Item, 'goal'> & Partial<Item>;

/** An item as it was written. */
export interface Entry extends NewItem {
  /** An error about the entry starts with this, such as `tickets.md:12`. */
  place: string;
  line?: number;
  /** This is the place of `after`, if it has a line of its own. */
  afterPlace?: string;
  /** A finished entry is no item, but it keeps its number, and others may name it. */
  isDone?: boolean;
}

/** A file that was read, and what its writer should be told about how it was understood. */
export interface Reading extends Backlog {
  notes: string[];
}

export function refuse(place: string, message: string): never {
  throw new UsageError(`${place}: ${message}`);
}

/** People number tickets like `1.2`, `#12` and `api/login`, none of which can be part of a task's id. */
const safeId = (written: string): string => written.replace(/^#|\.$/g, '').replace(/[./\s]+/g, '-');

/** Some file systems ignore case, so ids do too. */
const keyOf = (id: string): string => safeId(id).toLowerCase();

function checkedId(written: string, place: string): string {
  const id = safeId(written);
  if (/^[A-Za-z0-9][\w-]*$/.test(id) && id.length <= MAX_ITEM_ID) return id;
  const rule = `up to ${MAX_ITEM_ID} letters, digits, "_" or "-", and start with a letter or digit`;
  refuse(place, `the id "${oneLine(written, 60)}" must be ${rule}`);
}

/** Gives the number after the highest that is among these ids. */
export const nextNumber = (ids: string[]): number =>
  1 + ids.filter((id) => /^\d{1,15}$/.test(id)).reduce((highest, id) => Math.max(highest, Number(id)), 0);

type Named = Entry & { id: string };

/** An entry with no id is named by its position in the list, unless another entry has that number for its id. */
function withIds(entries: Entry[]): Named[] {
  const written = entries.flatMap(({ id }) => (id === undefined ? [] : keyOf(id)));
  const taken = new Set(written);
  let spare = nextNumber([...written, String(entries.length)]);
  return entries.map((entry, index) => {
    if (entry.id !== undefined) return { ...entry, id: checkedId(entry.id, entry.place) };
    return { ...entry, id: String(taken.has(String(index + 1)) ? spare++ : index + 1) };
  });
}

function byKey(entries: Named[]): Map<string, Named> {
  const known = new Map<string, Named>();
  for (const entry of entries) {
    const first = known.get(keyOf(entry.id));
    if (first) {
      const hint = first.id === entry.id ? '' : ', and ids must differ in more than case';
      refuse(entry.place, `the id "${entry.id}" is already used at ${first.place}${hint}`);
    }
    known.set(keyOf(entry.id), entry);
  }
  return known;
}

/** Gives the ids of the open entries that this one waits for. */
function afterOf({ after = [], place, afterPlace = place }: Named, known: Map<string, Named>): string[] {
  const ids = after.flatMap((name) => {
    const earlier = known.get(keyOf(name));
    if (earlier) return earlier.isDone ? [] : earlier.id;
    const ids = [...known.values()].map(({ id }) => id);
    return refuse(afterPlace, `no item has the id "${oneLine(name, 60)}". The ids are ${someOf(ids, 10)}`);
  });
  return [...new Set(ids)];
}

/** Finds items that wait for one another. The first of them is also the last. */
function cycleIn(items: Item[]): string[] | undefined {
  const afters = new Map(items.map(({ id, after }) => [id, after]));
  const cleared = new Set<string>();
  const path = new Set<string>();
  function firstCycle(ids: string[]): string[] | undefined {
    for (const id of ids) {
      if (cleared.has(id)) continue;
      if (path.has(id)) return [...path, id].slice([...path].indexOf(id));
      path.add(id);
      const cycle = firstCycle(afters.get(id) ?? []);
      if (cycle) return cycle;
      path.delete(id);
      cleared.add(id);
    }
    return undefined;
  }
  return firstCycle([...afters.keys()]);
}

function checkGoals(entries: Entry[]): void {
  let total = 0;
  for (const { goal, place } of entries) {
    total += goal.length;
    if (goal.length > MAX_TEXT)
      refuse(place, `this item is longer than the limit of ${counted(MAX_TEXT, 'character')}`);
    if (total > MAX_ALL_GOALS)
      refuse(place, `with their context, the items so far pass the limit of ${counted(MAX_ALL_GOALS, 'character')}`);
    if (goal.trim() === '') refuse(place, 'this item has no goal');
  }
}

/** Refuses a list that could not be carried out, with the place of the entry that is at fault. */
export function itemsOf(entries: Entry[]): Item[] {
  const excess = entries.filter(({ isDone }) => !isDone)[MAX_ITEMS];
  if (excess) refuse(excess.place, `a backlog has at most ${counted(MAX_ITEMS, 'item')}, and this is one more`);
  const named = withIds(entries);
  const known = byKey(named);
  const open = named.filter(({ isDone }) => !isDone);
  checkGoals(open);
  const items = open.map((entry) => {
    const { id, goal, checks = [], modelChecks = [] } = entry;
    return { id, goal: goal.trim(), checks, modelChecks, after: afterOf(entry, known) };
  });
  const cycle = cycleIn(items);
  const first = cycle && open.find(({ id }) => id === cycle[0]);
  if (cycle && first)
    refuse(
      first.afterPlace ?? first.place,
      `a cycle, in which no item can start: ${oneLine(cycle.join(' after '), 300)}`,
    );
  return items;
}

/** Joins the parts of a text that are there. Unlike `join`, this makes no copy of a context that many items share. */
export const paragraphs = (...parts: (string | undefined)[]): string =>
  parts.reduce<string>((text, part) => (text && part ? `${text}\n\n${part}` : text || part || ''), '');

/** Gives one note for all the lines that it is about, or none if there are no such lines. */
export function noteOn(name: string, found: { line?: number }[], message: string): string[] {
  const lines = found.map(({ line }) => String(line));
  return lines.length > 0 ? [`${name}:${someOf(lines, 5)}: ${message}`] : [];
}
