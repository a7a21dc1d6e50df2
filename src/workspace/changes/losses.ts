/**
 * Finds uncommitted work of the person's that the task destroyed without having read it, as `git reset --hard` does.
 */
import { isFolder } from '../place.js';
import { blobIdsIn, readBlob } from '../repository.js';
import { isUncopied, partsOf, type Version } from '../store/version.js';
import type { ChangeLog, Edit, Loss } from '../track/log.js';
import type { Tracker } from '../track/tracker.js';
import { standsAt } from './edits.js';

const MAX_COMPARED_BYTES = 4 * 2 ** 20;
/**
 * Only this many files are compared by line.
 * In the rest, only a deletion or a return to the committed version is noticed.
 */
const MAX_COMPARED_FILES = 100;
const REGULAR_FILE_MODE = '100644';

const idIn = (version: Version): string | null => version && partsOf(version).id;

/** Spacing is removed from the lines, so that running a formatter does not count as destroying work. */
const linesOf = (bytes: Buffer | undefined): Set<string> =>
  new Set(
    bytes
      ?.toString('latin1')
      .replace(/[^\S\n]/g, '')
      .split('\n')
      .filter(Boolean),
  );

/**
 * The person's work is destroyed if the task put back the version before it, or removed at least half of the lines that
 * they added. A file that cannot be compared by line is destroyed only if it is gone.
 */
async function isDestroyed(
  { objects }: Tracker,
  { prior, theirs }: Loss,
  overwrite: Edit,
  present: Version,
): Promise<boolean> {
  if (idIn(present) === idIn(theirs)) return false;
  const isReverted = idIn(overwrite.to) === idIn(prior) && (!theirs || idIn(present) === idIn(prior));
  if (isReverted) return true;
  const versions = [prior, theirs, overwrite.from, overwrite.to, present];
  const isComparable = (each: Version): boolean =>
    !each || !(isUncopied(each) || partsOf(each).size > MAX_COMPARED_BYTES);
  if (!theirs || !versions.every(isComparable)) return !present && theirs !== null;
  const [priorLines, theirLines = [], before, ...after] = (await objects.contents(...versions)).map(linesOf);
  const added = [...theirLines].filter((line) => !priorLines?.has(line) && before?.has(line));
  const gone = added.filter((line) => !after.some((lines) => lines.has(line)));
  return gone.length > 0 && gone.length * 2 >= added.length;
}

type Suspect = Loss & { overwrite: Edit };

/**
 * Finds the changes that the task made, without having read the file, to a file that held the person's work.
 * `prior` is known here only if they did that work during the task. Otherwise the caller takes it from git.
 */
function suspectsIn({ edits, start }: ChangeLog): Suspect[] {
  const uncommitted = new Set(start?.uncommitted);
  return [...edits].flatMap(([name, chain]) => {
    const overwrites = isFolder(name) ? [] : chain.filter((edit) => standsAt(Infinity)(edit) && !edit.seen);
    return overwrites.flatMap((overwrite) => {
      const personsEdits = chain.filter(({ by, seq }) => by === 'person' && seq < overwrite.seq);
      const theirs = personsEdits.length > 0 ? (personsEdits.at(-1)?.to ?? null) : (chain[0]?.from ?? null);
      const isTheirs = (personsEdits.length > 0 || uncommitted.has(name)) && !isUncopied(theirs);
      return isTheirs
        ? [{ name, theirs, prior: uncommitted.has(name) ? null : (personsEdits[0]?.from ?? null), overwrite }]
        : [];
    });
  });
}

export async function lossesIn(tracker: Tracker): Promise<Loss[]> {
  const { log, place, objects } = tracker;
  const suspects = suspectsIn(log);
  if (suspects.length === 0) return [];
  const [atStart, atHead] = await Promise.all([blobIdsIn(place, log.start?.head), blobIdsIn(place, 'HEAD')]);
  const addedIds = new Set([...log.edits].map(([name, [first]]) => (first?.from ? null : idIn(log.versionOf(name)))));
  const losses = new Map<string, Loss>();
  let compared = 0;
  for (const { overwrite, ...loss } of suspects) {
    const { name, theirs } = loss;
    const present = log.versionOf(loss.name);
    const id = idIn(theirs) ?? undefined;
    const isCommitted = id && atHead.get(name) === id;
    const isRenamed = id && !present && addedIds.has(id);
    const isIntact = idIn(present) === idIn(theirs);
    if (isCommitted || isRenamed || isIntact || losses.has(name)) continue;
    const committedId = atStart.get(name);
    if (compared++ >= MAX_COMPARED_FILES) {
      if (!present || idIn(present) === committedId) losses.set(name, { name, theirs, prior: present });
      continue;
    }
    const bytes = !loss.prior && committedId && (await readBlob(place, committedId));
    if (bytes) loss.prior = await objects.put(partsOf(overwrite.to ?? theirs ?? REGULAR_FILE_MODE).mode, bytes);
    if (idIn(loss.prior) !== idIn(theirs) && (await isDestroyed(tracker, loss, overwrite, present)))
      losses.set(name, loss);
  }
  return [...losses.values()];
}
