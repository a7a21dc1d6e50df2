/** Plans what an undo would do to each file. */
import fs from 'node:fs';
import { lstatOrNothing } from '../../os/files.js';
import { UsageError } from '../../protocol/errors.js';
import { foldersAbove, isFolder, type Place, pathOf, textOf } from '../place.js';
import { FOLDER, isUncopied, type Version } from '../store/version.js';
import type { ChangeLog, Edit, NewChange } from '../track/log.js';
import type { Tracker } from '../track/tracker.js';
import { copiesIn } from './copies.js';
import { applyEdits, byName, reversed, standsAt, type Transition } from './edits.js';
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

/** The move that applies these transitions to the file's present version. */
async function moveOf(
  { log, objects }: Tracker,
  name: string,
  transitions: Transition[],
  force: boolean,
): Promise<Move> {
  const from = log.versionOf(name);
  const { version: to, clashed } = await applyEdits(objects, from, transitions, force);
  return { name, from, to, clashed };
}

async function planCopy(tracker: Tracker, copy: number): Promise<Plan> {
  const { log } = tracker;
  const versions = copiesIn(log)[copy - 1]?.versions;
  if (!versions) throw new UsageError(`There is no copy ${copy}. To see those that there are, give --list.`);
  const moves: Move[] = [];
  for (const [name, to] of versions)
    if (to) moves.push(await moveOf(tracker, name, [{ from: log.versionOf(name), to }], true));
  return { moves, notes: [] };
}

async function planRecovery(tracker: Tracker): Promise<Plan> {
  const moves: Move[] = [];
  for (const { name, prior, theirs } of tracker.log.losses)
    moves.push(await moveOf(tracker, name, [{ from: prior, to: theirs }], true));
  return { moves, notes: [] };
}

async function planRedo(tracker: Tracker): Promise<Plan> {
  const { log } = tracker;
  const number = undoToReverse(log);
  const pops = log.stack.at(-1);
  const interruptedRedo =
    log.lastUndo?.done === false && log.lastUndo.pops === number ? log.lastUndo.number : undefined;
  const moves: Move[] = [];
  for (const [name, chain] of log.edits) {
    const isAlreadyRedone = chain.some(({ undo }) => interruptedRedo && undo === interruptedRedo);
    const ofUndo = chain.filter(({ undo }) => undo === number);
    if (isAlreadyRedone || ofUndo.length === 0) continue;
    // What the undo took out is put back, and what it put back is taken out.
    moves.push({
      ...(await moveOf(tracker, name, reversed(ofUndo), true)),
      out: ofUndo.flatMap(({ back = [] }) => back),
      back: ofUndo.flatMap(({ out = [] }) => out),
    });
  }
  return { moves, notes: [], pops };
}

/** Goes back to the start of the task, to a finished step, or to before the latest work. */
async function planRewind(tracker: Tracker, { step, last }: UndoTarget): Promise<Plan> {
  const { log } = tracker;
  const plan: Plan = { moves: [], notes: [] };
  const mark = last ? beforeLastWork(log) : step ? markOf(log, step) : 0;
  const standsNow = standsAt(Infinity);
  // With `last`, an edit that the person has already undone stays undone.
  const stoodAtMark = last ? (edit: Edit): boolean => standsNow(edit) && edit.seq <= mark : standsAt(mark);
  for (const [name, chain] of log.edits) {
    const out = chain.filter((edit) => standsNow(edit) && !stoodAtMark(edit));
    const back = chain.filter((edit) => stoodAtMark(edit) && !standsNow(edit));
    if (out.length + back.length === 0) continue;
    const present = log.versionOf(name);
    const lastBeforeMark = chain.findLast(({ seq }) => seq <= mark);
    const versionAtMark = lastBeforeMark ? lastBeforeMark.to : (chain[0]?.from ?? null);
    // Going straight to the old version would lose the person's edits, or bring back what they have undone.
    const goesEditByEdit = last || chain.some(({ by }) => by === 'person');
    const transitions = goesEditByEdit ? [...reversed(out), ...back] : [{ from: present, to: versionAtMark }];
    const move = await moveOf(tracker, name, transitions, false);
    plan.moves.push({ ...move, out: seqs(out), back: seqs(back) });
    const isRemade = present && out.at(-1)?.to === null && present !== out[0]?.from;
    if (isRemade && !isFolder(name) && move.to === present)
      plan.notes.push(`${textOf(name)} is left as it is: the task removed it, and you have made it anew.`);
  }
  return plan;
}

function wantedMoves(tracker: Tracker, target: UndoTarget): Promise<Plan> {
  if (target.copy !== undefined) return planCopy(tracker, target.copy);
  if (target.recover) return planRecovery(tracker);
  if (target.redo) return planRedo(tracker);
  return planRewind(tracker, target);
}

/** Lists everything below a folder, without following links. */
function contentsOf(place: Place, folder: string): string[] {
  return fs.readdirSync(pathOf(place, folder), 'latin1').flatMap((entry) => {
    const isInner = lstatOrNothing(pathOf(place, folder + entry))?.isDirectory();
    return isInner ? [`${folder}${entry}/`, ...contentsOf(place, `${folder}${entry}/`)] : folder + entry;
  });
}

/**
 * Says why a move cannot be made, if it cannot.
 * Nothing is removed to make way for it, since what is in the way may be an ignored file or a new one of the person's.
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
