/** Works out from the change log what the task did to each file, and what the file would be without that. */
import { bytesOf, isFolder, textOf } from '../place.js';
import type { Objects } from '../store/objects.js';
import { isUncopied, type Version } from '../store/version.js';
import type { Edit } from '../track/lines.js';
import type { ChangeLog } from '../track/log.js';
import { type Merged, merge } from './merge.js';

export interface Change {
  path: string;
  change: 'added' | 'modified' | 'deleted';
  /** The person changed it too. */
  shared?: true;
  /** Only the person changed it. */
  yours?: true;
  /** There is no copy of it, so it is in no patch. */
  skipped?: true;
  /** Git ignores it, or it holds a secret, so a report does not show its lines. */
  private?: true;
  /** An undo sets this when it replaces the person's own edit, which is kept as a copy. */
  replacesYours?: true;
}

export type Difference = { name: string; from: Version; to: Version };
export type Transition = Pick<Edit, 'from' | 'to'>;

/** Whether an edit is the task's and was in effect at line `seq`: made by then, and not yet undone. */
export const standsAt = (seq: number) => (edit: Edit) =>
  edit.by === 'task' && edit.seq <= seq && !(edit.undoneAt !== undefined && edit.undoneAt <= seq);

/** Whether the person changed the file while the task was open. */
export const isShared = (log: ChangeLog, name: string): boolean =>
  log.start?.saved?.includes(name) === true ||
  log.edits.get(name)?.some(({ by, from, to }) => by === 'person' && from !== to) === true;

export function changeOf({ name, from, to }: Difference): Change {
  const change = !from ? 'added' : !to ? 'deleted' : 'modified';
  return { path: textOf(name), change, ...((isUncopied(from) || isUncopied(to)) && { skipped: true }) };
}

export const byName = (a: { name: string }, b: { name: string }): number =>
  Buffer.compare(bytesOf(a.name), bytesOf(b.name));

/** Merges consecutive transitions, so that A to B and then B to C become A to C. */
function coalesce(transitions: Transition[]): Transition[] {
  const runs: Transition[] = [];
  for (const { from, to } of transitions) {
    const last = runs.at(-1);
    if (last?.to === from) last.to = to;
    else runs.push({ from, to });
  }
  return runs;
}

export const reversed = (edits: Transition[]): Transition[] =>
  edits.map(({ from, to }) => ({ from: to, to: from })).reverse();

/**
 * Applies the transitions to the `present` version.
 * If the person has since removed the file or made it again, it is left as they have it, unless `force` is set.
 */
export async function applyEdits(
  objects: Objects,
  present: Version,
  transitions: Transition[],
  force = false,
): Promise<Merged> {
  let version = present;
  let clashed = false;
  for (const { from, to } of coalesce(transitions)) {
    const existenceDiffers = !version !== !from;
    if (!force && existenceDiffers) continue;
    const merged = await merge(objects, from, to, version);
    version = merged.version;
    clashed = clashed || merged.clashed;
  }
  return { version, clashed };
}

/** The task's net changes after line `since` and up to line `seq`, without what the person did in between. */
export async function ofTask(log: ChangeLog, objects: Objects, seq = Infinity, since = 0): Promise<Difference[]> {
  const found: Difference[] = [];
  for (const [name, chain] of log.edits) {
    const own = isFolder(name) ? [] : chain.filter((edit) => edit.seq > since && standsAt(seq)(edit));
    const to = own.at(-1)?.to ?? null;
    const { version: from } = await applyEdits(objects, to, reversed(own));
    if (from !== to) found.push({ name, from, to });
  }
  return found.sort(byName);
}

export const ofRound = (log: ChangeLog, objects: Objects): Promise<Difference[]> =>
  ofTask(log, objects, Infinity, log.marks.get('round'));

/** The net changes up to line `seq`, whoever made them. */
export function ofAnyone(log: ChangeLog, seq = Infinity): Difference[] {
  const all = [...log.edits].flatMap(([name, chain]) => {
    const last = chain.findLast((edit) => edit.seq <= seq);
    return last && !isFolder(name) ? [{ name, from: chain[0]?.from ?? null, to: last.to }] : [];
  });
  return all.filter(({ from, to }) => from !== to).sort(byName);
}

/** The files that the sub-tasks for which `isTheirs` holds have changed, and that are not back as they found them. */
export function ofSubTasks(log: ChangeLog, isTheirs: (subTask: string) => boolean): { name: string }[] {
  const found = [...log.foundBySubTask].flatMap(([id, versions]) => (isTheirs(id) ? [...versions] : []));
  const changed = found.filter(([name, version]) => !isFolder(name) && log.versionOf(name) !== version);
  return [...new Set(changed.map(([name]) => name))].map((name) => ({ name })).sort(byName);
}

/** Whether a file differs from the start only by other people's commits that the task brought in. */
export const isAsInNewBase = (log: ChangeLog, name: string): boolean =>
  log.rebased.has(name) && log.edits.get(name)?.[0]?.from === log.versionOf(name);

/** Whether the person has changed a file, or undone a change, in one of the edits that count. */
export function isEditedByHand({ edits, undos }: ChangeLog, counts: (edit: Edit) => boolean): boolean {
  const isByHand = ({ by, undo = 0 }: Edit): boolean => by === 'person' || (by === 'undo' && !undos[undo - 1]?.isDrop);
  return [...edits].some(([name, chain]) => !isFolder(name) && chain.some((edit) => isByHand(edit) && counts(edit)));
}
