/** Plans what an undo would do to each file. */
import fs from 'node:fs';
import { lstatOrNothing } from '../../os/files.js';
import { UsageError } from '../../protocol/errors.js';
import { foldersAbove, isFolder, type Place, pathOf, textOf } from '../place.js';
import { FOLDER, isUncopied, type Version } from '../store/version.js';
import type { ChangeLog, Edit, NewChange } from '../track/log.js';
import type { Tracker } from '../track/tracker.js';
import { copiesIn } from './copies.js';
import { applyEdits, byName, reversed, standsAt } from './edits.js';
import { markOf } from './open.js';

export interface UndoTarget {
  /** Go back to when this step was finished, rather than to the start. */
  step?: number;
  /**
   * Take back only the work done for the latest message that changed anything. Repeating it goes back one message more.
   */
  last?: boolean;
  /** Take back the latest undo that has not been taken back. */
  redo?: boolean;
  /** Bring back the person's own work that the task destroyed, and nothing else. */
  recover?: boolean;
  /** Bring back the files of this copy. See `copies`. */
  copy?: number;
}

/** One file's change from its present version to the one that it should have. */
export interface Move extends Pick<NewChange, 'name' | 'to' | 'out' | 'back'> {
  from: Version;
  clashed: boolean;
}

export interface Plan {
  moves: Move[];
  /** Sentences that say which files are left as they are, and why. */
  notes: string[];
  /** If this is a redo, the number of the undo that it takes off the stack. */
  pops?: number;
}

const seqs = (edits: Edit[]): number[] => edits.map(({ seq }) => seq);

/** The number of the undo that a redo reverses. If the stack is empty, that is the previous redo. */
function undoToReverse({ stack, lastUndo }: ChangeLog): number {
  const number = stack.at(-1) ?? lastUndo?.number;
  if (number === undefined) throw new UsageError('There is no undo to take back.');
  return number;
}

/** The line number at which the task last stopped before its newest change that is still in effect. */
function beforeLastWork({ edits, ends }: ChangeLog): number {
  const newest = [...edits.values()].reduce(
    (most, chain) => Math.max(most, chain.findLast(standsAt(Infinity))?.seq ?? 0),
    0,
  );
  return ends.findLast((seq) => seq < newest) ?? 0;
}

async function wantedMoves({ log, objects }: Tracker, { step, last, redo, recover, copy }: UndoTarget): Promise<Plan> {
  const plan: Plan = { moves: [], notes: [] };
  const addMove = async (
    name: string,
    transitions: Pick<Edit, 'from' | 'to'>[],
    force: boolean,
    more = {},
  ): Promise<void> => {
    const from = log.versionOf(name);
    const { version: to, clashed } = await applyEdits(objects, from, transitions, force);
    if (transitions.length > 0) plan.moves.push({ name, from, to, clashed, ...more });
  };

  if (copy !== undefined) {
    const versions = copiesIn(log)[copy - 1]?.versions;
    if (!versions) throw new UsageError(`There is no copy ${copy}. To see those that there are, give --list.`);
    for (const [name, to] of versions) if (to) await addMove(name, [{ from: log.versionOf(name), to }], true);
  } else if (recover) {
    for (const { name, prior, theirs } of log.losses) await addMove(name, [{ from: prior, to: theirs }], true);
  } else if (redo) {
    const number = undoToReverse(log);
    plan.pops = log.stack.at(-1);
    const interruptedRedo =
      log.lastUndo?.done === false && log.lastUndo.pops === number ? log.lastUndo.number : undefined;
    for (const [name, chain] of log.edits) {
      const made = chain.some(({ undo }) => interruptedRedo && undo === interruptedRedo)
        ? []
        : chain.filter(({ undo }) => undo === number);
      const flipped = { out: made.flatMap(({ back = [] }) => back), back: made.flatMap(({ out = [] }) => out) };
      await addMove(name, reversed(made), true, flipped);
    }
  } else {
    const mark = last ? beforeLastWork(log) : step ? markOf(log, step) : 0;
    const standsNow = standsAt(Infinity);
    // With `last`, an edit that the person has already undone stays undone.
    const stoodAtMark = last ? (edit: Edit): boolean => standsNow(edit) && edit.seq <= mark : standsAt(mark);
    for (const [name, chain] of log.edits) {
      const out = chain.filter((e) => standsNow(e) && !stoodAtMark(e));
      const back = chain.filter((e) => stoodAtMark(e) && !standsNow(e));
      const present = log.versionOf(name);
      const earlier = chain.findLast(({ seq }) => seq <= mark);
      if (out.length + back.length === 0) continue;
      const transitions =
        last || chain.some(({ by }) => by === 'person')
          ? [...reversed(out), ...back]
          : [{ from: present, to: earlier ? earlier.to : (chain[0]?.from ?? null) }];
      await addMove(name, transitions, false, { out: seqs(out), back: seqs(back) });
      const isRemade = present && out.at(-1)?.to === null && present !== out[0]?.from;
      if (isRemade && !isFolder(name) && plan.moves.at(-1)?.to === present)
        plan.notes.push(`${textOf(name)} is left as it is: the task removed it, and you have made it anew.`);
    }
  }
  return plan;
}

/** Lists everything below a folder, without following links. */
function contentsOf(place: Place, folder: string): string[] {
  return fs.readdirSync(pathOf(place, folder), 'latin1').flatMap((entry) => {
    const isInner = lstatOrNothing(pathOf(place, folder + entry))?.isDirectory();
    return isInner ? [`${folder}${entry}/`, ...contentsOf(place, `${folder}${entry}/`)] : folder + entry;
  });
}

/**
 * Says why a move cannot be made, if it cannot. Nothing is removed to make way for it, since what is in the way may be
 * an ignored file or a new one of the person's.
 */
function obstacle(
  place: Place,
  { name, from, to }: Move,
  removed: Set<string>,
  written: Set<string>,
): string | undefined {
  if (isUncopied(from)) return 'no copy can be made of it';
  if (isUncopied(to)) return 'no copy was kept of it';
  if (!to) return undefined;
  const folders = [...foldersAbove(name), ...(to === FOLDER ? [name] : [])];
  const file = folders.map((folder) => folder.slice(0, -1)).find((each) => written.has(each));
  if (file) return `the file ${textOf(file)} comes back in the place of its folder`;
  for (const folder of folders) {
    const stats = lstatOrNothing(pathOf(place, folder));
    if (stats?.isDirectory()) continue;
    return stats && !removed.has(folder.slice(0, -1)) ? `${textOf(folder.slice(0, -1))} is in the way` : undefined;
  }
  if (to === FOLDER || !lstatOrNothing(pathOf(place, name))?.isDirectory()) return undefined;
  const kept = contentsOf(place, `${name}/`).find((each) => !isFolder(each) && !removed.has(each));
  return kept && `it is now a folder, which holds ${textOf(kept)}`;
}

export const planOf = async (tracker: Tracker, target: UndoTarget): Promise<Plan> =>
  withoutBlockedMoves(tracker, await wantedMoves(tracker, target));

/** Leaves out the moves that cannot be made, and adds a note for each such file. */
export function withoutBlockedMoves(tracker: Tracker, plan: Plan): Plan {
  const removed = new Set(plan.moves.filter(({ from, to }) => !to && !isUncopied(from)).map(({ name }) => name));
  const written = new Set<string>();
  const moves = plan.moves.sort(byName).filter((move) => {
    const why = move.from !== move.to && obstacle(tracker.place, move, removed, written);
    if (!why && move.to) written.add(move.name);
    if (why && !isFolder(move.name)) plan.notes.push(`${textOf(move.name)} is left as it is: ${why}.`);
    return !why;
  });
  return { ...plan, moves };
}
