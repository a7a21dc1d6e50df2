/**
 * Finds uncommitted work of the person's that the task destroyed without having read it, as `git reset --hard` does.
 */
import { isRemakeable, isRunOutput } from '../../ecosystems/index.js';
import { foldersAbove, isFolder } from '../place.js';
import { blobIdsIn, readBlob } from '../repository.js';
import { isUncopied, partsOf, type Version } from '../store/version.js';
import type { Edit, Loss } from '../track/lines.js';
import type { ChangeLog } from '../track/log.js';
import type { Tracker } from '../track/tracker.js';
import { addedIdsIn, idIn, isMostlyGone, MAX_COMPARED_FILES } from './destroyed.js';
import { standsAt } from './edits.js';

const MAX_COMPARED_BYTES = 4 * 2 ** 20;
const REGULAR_FILE_MODE = '100644';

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
  if (isReverted || isUncopied(theirs)) return true;
  const versions = [prior, theirs, overwrite.from, overwrite.to, present];
  const isComparable = (each: Version): boolean =>
    !each || !(isUncopied(each) || partsOf(each).size > MAX_COMPARED_BYTES);
  if (!theirs || !versions.every(isComparable)) return !present && theirs !== null;
  const [priorBytes, theirBytes, before, ...after] = await objects.contents(...versions);
  return isMostlyGone(priorBytes, theirBytes, before, after);
}

type Suspect = Loss & { overwrite: Edit };

/**
 * Finds the changes that the task made, without having read the file, to a file that held the person's work.
 * `prior` is known here only if they did that work during the task. Otherwise the caller takes it from git.
 */
function suspectsIn({ edits, start, ignored, trackedThoughIgnored }: ChangeLog): Suspect[] {
  const uncommitted = new Set(start?.uncommitted);
  // An ignored file is among the edits if a test runner reads it, or once a file tool has changed it.
  const isIgnoredWork = (name: string): boolean => {
    const top = [...foldersAbove(name), name].find((each) => ignored.has(each) || trackedThoughIgnored.has(each));
    return top !== undefined && !isRemakeable(top) && !isRunOutput(name);
  };
  const wasUncommitted = (name: string, [first]: Edit[]): boolean =>
    uncommitted.has(name) || (!!first?.from && (start?.isUnknown === true || isIgnoredWork(name)));
  return [...edits].flatMap(([name, chain]) => {
    if (isFolder(name)) return [];
    const heldTheirWork = wasUncommitted(name, chain);
    const suspects: Suspect[] = [];
    // This is what all the person's edits so far add up to.
    let edited: Pick<Loss, 'prior' | 'theirs'> | undefined;
    for (const edit of chain) {
      if (edit.by === 'person') edited = { prior: edited ? edited.prior : edit.from, theirs: edit.to };
      if (!standsAt(Infinity)(edit) || edit.seen) continue;
      const theirs = edited ? edited.theirs : (chain[0]?.from ?? null);
      if (heldTheirWork) suspects.push({ name, theirs, prior: null, overwrite: edit });
      else if (edited) suspects.push({ name, ...edited, overwrite: edit });
    }
    return suspects;
  });
}

export async function lossesIn(tracker: Tracker): Promise<Loss[]> {
  const { log, place, objects } = tracker;
  const suspects = suspectsIn(log);
  if (suspects.length === 0) return [];
  const [atStart, atHead] = await Promise.all([blobIdsIn(place, log.start?.head), blobIdsIn(place, 'HEAD')]);
  const addedIds = addedIdsIn(log);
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
