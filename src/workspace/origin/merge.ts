/**
 * Brings a round's work to the person's own folder: into the files if it is kept, and as a copy if it is dropped.
 * A sub-task's work reaches its parent's files in the same way, as one round.
 */
import { join } from 'node:path';
import { failpoint } from '../../os/failpoint.js';
import { flush } from '../../os/flush.js';
import { isWithin } from '../../os/paths.js';
import { byName, type Difference, ofRound } from '../changes/edits.js';
import { merge } from '../changes/merge.js';
import type { Move } from '../changes/move.js';
import { obstaclesTo } from '../changes/plan.js';
import { removeDrafts, restore } from '../changes/restore.js';
import { foldersAbove, isBeside, isExternal, isFolder, textOf } from '../place.js';
import { isUncopied, partsOf, type Version } from '../store/version.js';
import type { Line, NewChange } from '../track/lines.js';
import type { ChangeLog } from '../track/log.js';
import type { Tracker } from '../track/tracker.js';
import { areAlike, hooksOf } from './place.js';

interface MergePlan {
  moves: Move[];
  /** Each names a file that cannot be merged, and says why. */
  objections: string[];
}

/** A file that is too large for a copy is brought at the end, with the ignored ones. */
export async function workOf({ log, objects }: Tracker): Promise<Difference[]> {
  return (await ofRound(log, objects)).filter(({ from, to }) => !isUncopied(from) && !isUncopied(to));
}

function foldersOfRound(own: ChangeLog, theirs: ChangeLog): Move[] {
  const since = own.marks.get('round') ?? 0;
  return [...own.edits].flatMap(([name, chain]) => {
    const move = { name, from: theirs.versionOf(name), to: own.versionOf(name), clashed: false };
    return isFolder(name) && chain.some(({ seq }) => seq > since) && move.from !== move.to ? move : [];
  });
}

/**
 * Whether the person may have changed a file since the checkout last got their edits.
 * If not, all that sets theirs apart from the checkout's is what a check wrote there.
 */
function mayBeEdited(log: ChangeLog, name: string): boolean {
  const since = log.marks.get('round') ?? 0;
  const isIgnored = [...foldersAbove(name), name].some((each) => log.ignored.has(each));
  return isIgnored || (log.edits.get(name) ?? []).some(({ by, lastSeq }) => by !== 'task' && lastSeq > since);
}

/** The person's file keeps its own mode, unless the round changed that. */
function withModeOf(present: Version, { from, to }: Difference): Version {
  if (!present || !from || !to || partsOf(from).mode !== partsOf(to).mode) return to;
  return partsOf(present).isLink === partsOf(to).isLink ? to.replace(/^\d+/, partsOf(present).mode.toString(8)) : to;
}

export async function moveFor(
  { place, log, objects }: Pick<Tracker, 'place' | 'log' | 'objects'>,
  change: Difference,
): Promise<Move> {
  const { name, from, to } = change;
  const present = log.versionOf(name);
  const isUnedited = place.isOrigin && !mayBeEdited(log, name);
  const isPlain = areAlike(present, from) || areAlike(present, to) || isUnedited;
  if (isPlain) return { name, from: present, to: withModeOf(present, change), clashed: false };
  if (!present || !to) return { name, from: present, to, clashed: true };
  const { version, clashed } = await merge(objects, from, to, present);
  return { name, from: present, to: version, clashed };
}

async function planMerge(own: Tracker, origin: Tracker, work: Difference[]): Promise<MergePlan> {
  const { place, log } = origin;
  const hooks = await hooksOf(place);
  const objections: string[] = [];
  const allowed = work.filter(({ name }) => {
    const isHook = hooks !== undefined && isWithin(hooks, join(place.workspace, textOf(name)));
    if (isBeside(name)) objections.push(`${textOf(name)} is outside the workspace`);
    else if (isHook) objections.push(`${textOf(name)} is a git hook, which would run outside the sandbox`);
    return !isBeside(name) && !isHook && !isExternal(name);
  });
  await origin.look({ only: allowed.map(({ name }) => name).filter((name) => !log.files.has(name)) });
  await origin.objects.takeFrom(
    own.objects,
    work.flatMap(({ from, to }) => [from, to]),
  );
  const moves = foldersOfRound(own.log, log);
  for (const change of allowed) {
    const move = await moveFor(origin, change);
    if (move.clashed) objections.push(`${textOf(move.name)} has been changed in the same place by hand`);
    else if (move.from !== move.to) moves.push(move);
  }
  const obstacles = obstaclesTo(place, moves.sort(byName));
  for (const [{ name }, why] of obstacles)
    if (!isFolder(name)) objections.push(`${textOf(name)} cannot be written: ${why}`);
  return { moves: moves.filter((move) => !obstacles.has(move)), objections };
}

/** Says what stands in the way of a merge. A round is merged whole or not at all, since half of one may not even build. */
export async function objectionsToMerge(own: Tracker, origin: Tracker): Promise<string[]> {
  return (await planMerge(own, origin, await workOf(own))).objections;
}

/**
 * Merges the round beside the person's own edits, and may be done twice.
 * It gives a sentence for each file that it had to leave, since the person changed it after the round was judged.
 */
export async function mergeRound(
  own: Tracker,
  origin: Tracker,
  signatureOf?: (name: string) => Pick<NewChange, 'seen' | 'subTasks'>,
): Promise<string[]> {
  const { log, place } = origin;
  removeDrafts(origin);
  const work = await workOf(own);
  const { moves, objections } = await planMerge(own, origin, work);
  const asChange = ({ name, to }: Difference): NewChange => ({ name, to, by: 'task', ...signatureOf?.(name) });
  // A file outside the workspace was written where it is, so it needs only to be logged for diff and undo.
  const outside = work.flatMap((change): Line[] =>
    isExternal(change.name)
      ? [
          { type: 'hold', name: change.name, version: change.from },
          { type: 'change', ...asChange(change) },
        ]
      : [],
  );
  log.add([...outside, { type: 'expect', changes: moves.map(asChange) }]);
  await origin.sync();
  const left = new Set(moves.filter(({ name }) => !isFolder(name)));
  await restore(origin, moves, (move) => {
    failpoint('merge-move');
    log.add([{ type: 'change', ...asChange(move) }]);
    left.delete(move);
  });
  await flush([place.workspace]);
  await origin.sync();
  return [...objections, ...[...left].map(({ name }) => `${textOf(name)} was saved at that very moment`)];
}

/** Lets `undo --copy` bring a dropped round's files to the person's folder after all. */
export async function keepCopyOfRound(own: Tracker, origin: Tracker, round: number): Promise<void> {
  const work = (await workOf(own)).filter(({ name }) => !isBeside(name));
  if (work.length === 0) return;
  await origin.objects.takeFrom(
    own.objects,
    work.map(({ to }) => to),
  );
  origin.log.add([{ type: 'dropped', round, work: work.map(({ name, to }) => [name, to]) }]);
  await origin.sync();
}
