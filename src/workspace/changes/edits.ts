/** Reading the change log: what the task did to each file, and what the file would be without that. */
import { bytesOf, isFolder, textOf } from '../place.js';
import type { Objects } from '../store/objects.js';
import { isUncopied, type Version } from '../store/version.js';
import type { ChangeLog, Edit } from '../track/log.js';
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
  /** In an undo: the person's own edit is replaced, and is kept as a copy. */
  replacesYours?: true;
}

export type Difference = { name: string; from: Version; to: Version };
type Step = Pick<Edit, 'from' | 'to'>;

/** Made by then, and not undone by then. */
export const standsAt = (seq: number) => (edit: Edit) =>
  edit.by === 'task' && edit.seq <= seq && !(edit.undoneAt !== undefined && edit.undoneAt <= seq);

export const isShared = (log: ChangeLog, name: string): boolean =>
  log.start?.saved?.includes(name) === true ||
  log.edits.get(name)?.some(({ by, from, to }) => by === 'person' && from !== to) === true;

export function changeOf({ name, from, to }: Difference): Change {
  const change = !from ? 'added' : !to ? 'deleted' : 'modified';
  return { path: textOf(name), change, ...((isUncopied(from) || isUncopied(to)) && { skipped: true }) };
}

export const byName = (a: { name: string }, b: { name: string }): number =>
  Buffer.compare(bytesOf(a.name), bytesOf(b.name));

/** Steps that follow on from each other, as one. */
function joined(steps: Step[]): Step[] {
  const runs: Step[] = [];
  for (const { from, to } of steps) {
    const last = runs.at(-1);
    if (last?.to === from) last.to = to;
    else runs.push({ from, to });
  }
  return runs;
}

export const backwards = (edits: Step[]): Step[] => edits.map(({ from, to }) => ({ from: to, to: from })).reverse();

/** Unless it `insists`, a file that the person has since removed, or made anew, is left as they have it. */
export async function applied(objects: Objects, present: Version, steps: Step[], insists = false): Promise<Merged> {
  let version = present;
  let clashed = false;
  for (const { from, to } of joined(steps)) {
    if (!insists && !version !== !from) continue;
    const merged = await merge(objects, from, to, version);
    version = merged.version;
    clashed = clashed || merged.clashed;
  }
  return { version, clashed };
}

/** The task's changes to files, up to the line `seq` and after the line `since`, without what the person did between them. */
export async function ofTask(log: ChangeLog, objects: Objects, seq = Infinity, since = 0): Promise<Difference[]> {
  const found: Difference[] = [];
  for (const [name, chain] of log.edits) {
    const own = isFolder(name) ? [] : chain.filter((edit) => edit.seq > since && standsAt(seq)(edit));
    const to = own.at(-1)?.to ?? null;
    const { version: from } = await applied(objects, to, backwards(own));
    if (from !== to) found.push({ name, from, to });
  }
  return found.sort(byName);
}

export const ofRound = (log: ChangeLog, objects: Objects): Promise<Difference[]> =>
  ofTask(log, objects, Infinity, log.marks.get('round'));

export function ofAnyone(log: ChangeLog, seq = Infinity): Difference[] {
  const all = [...log.edits].flatMap(([name, chain]) => {
    const last = chain.findLast((edit) => edit.seq <= seq);
    return last && !isFolder(name) ? [{ name, from: chain[0]?.from ?? null, to: last.to }] : [];
  });
  return all.filter(({ from, to }) => from !== to).sort(byName);
}
