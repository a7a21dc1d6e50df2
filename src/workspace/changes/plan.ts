/** Plans what an undo would do to each file. */
import fs from 'node:fs';
import { basename } from 'node:path';
import { lstatOrNothing } from '../../os/files.js';
import { UsageError } from '../../protocol/errors.js';
import { someOf } from '../../text/strings.js';
import { SIDECAR } from '../keep/keeper.js';
import { heldLinkOf } from '../keep/large-files.js';
import { foldersAbove, isFolder, type Place, pathOf, textOf } from '../place.js';
import { FOLDER, isPointer, isUncopied, type Version } from '../store/version.js';
import type { Edit } from '../track/lines.js';
import type { ChangeLog } from '../track/log.js';
import type { Tracker } from '../track/tracker.js';
import { copiesIn } from './copies.js';
import { applyEdits, byName, reversed, standsAt, type Transition } from './edits.js';
import type { Move, Plan } from './move.js';
import { onlyMoved } from './moved.js';
import { markOf } from './open.js';
import { changedSinceNote, planGit, planIgnored } from './plan-kept.js';
import { planRewoundFiles } from './rewound.js';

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
  /** Also take out what changed while only a background job ran, although that may be the person's. */
  background?: boolean;
}

const MAX_NAMED_FILES = 30;

const named = (names: string[]): string => someOf(names.map(textOf).sort(), MAX_NAMED_FILES);

const seqs = (edits: Edit[]): number[] => edits.map(({ seq }) => seq);

/**
 * The number of the undo that a redo reverses. If the stack is empty, that is the previous redo, unless the task has worked
 * on since. Its new work rests on what the redo brought back, which can then be taken out only by an undo of both.
 */
function undoToReverse({ stack, lastUndo, undos, edits, keptEdits }: ChangeLog): number {
  const since = undos.at(-1)?.seq ?? 0;
  const hasWorkedOn = (): boolean =>
    [...edits.values(), ...keptEdits.values()].flat().some(({ by, lastSeq }) => by === 'task' && lastSeq > since);
  const number = stack.at(-1) ?? (hasWorkedOn() ? undefined : lastUndo?.number);
  if (number === undefined) throw new UsageError('There is no undo to take back.');
  return number;
}

/** The line number at which the task last stopped before the newest of its changes that `plan` takes out. */
function beforeLastWork({ ends }: ChangeLog, { moves }: Plan): number {
  const newest = moves.reduce((most, { out }) => Math.max(most, out?.at(-1) ?? 0), 0);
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
  const { log } = tracker;
  const plan = await planGit(tracker);
  for (const { name, prior, theirs, edits } of log.losses) {
    const chain = log.edits.get(name) ?? log.keptEdits.get(name) ?? [];
    const isBack = edits && !chain.some((edit) => edits.includes(edit.seq) && standsAt(Infinity)(edit));
    if (isBack) continue;
    const move = await moveOf(tracker, name, [{ from: prior, to: theirs }], true);
    const isOvertaken = chain.findLast(({ by }) => by !== 'undo')?.by === 'person';
    if (move.clashed && isOvertaken) plan.notes.push(changedSinceNote(name));
    else plan.moves.push({ ...move, out: edits });
  }
  // A database's newest changes must not be played into an older copy of it.
  const { moves } = await planIgnored(tracker, 0, ({ name, from }) => !from && SIDECAR.test(name), plan.moves);
  const planned = new Set(plan.moves.map(({ name }) => name));
  const rewound = (await planRewoundFiles(tracker, plan.moves)).filter(({ name }) => !planned.has(name));
  return { ...plan, moves: [...plan.moves, ...moves, ...rewound] };
}

async function planRedo(tracker: Tracker): Promise<Plan> {
  const { log } = tracker;
  const number = undoToReverse(log);
  const pops = log.stack.at(-1);
  const interruptedRedo =
    log.lastUndo?.done === false && log.lastUndo.pops === number ? log.lastUndo.number : undefined;
  const moves: Move[] = [];
  const notes: string[] = [];
  const overtaken = gitFoldersUsedSince(log, log.undos.find((undo) => undo.number === number)?.seq ?? 0);
  for (const [name, chain] of [...log.edits, ...log.keptEdits]) {
    const isAlreadyRedone = chain.some(({ undo }) => interruptedRedo && undo === interruptedRedo);
    const ofUndo = chain.filter(({ undo }) => undo === number);
    if (isAlreadyRedone || ofUndo.length === 0) continue;
    // What the undo took out is put back, and what it put back is taken out.
    const move = await moveOf(tracker, name, reversed(ofUndo), true);
    const gitFolder = log.gitFolderOf(name);
    if (gitFolder === undefined || !overtaken.has(gitFolder))
      moves.push({
        ...move,
        out: ofUndo.flatMap(({ back = [] }) => back),
        back: ofUndo.flatMap(({ out = [] }) => out),
      });
    else notes.push(`${textOf(gitFolder)} is left as it is: you have used that repository since.`);
  }
  return { moves, notes: [...new Set(notes)], pops };
}

/** Gives the git folders in which the person has changed a ref after line `seq`. */
function gitFoldersUsedSince(log: ChangeLog, seq: number): Set<string | undefined> {
  const used = [...log.keptEdits].filter(
    ([name, chain]) =>
      name.includes('/refs/') && chain.some((edit) => edit.by === 'person' && edit.lastSeq > seq && isPointer(edit.to)),
  );
  return new Set(used.map(([name]) => log.gitFolderOf(name)));
}

/** Goes back to line `mark` of the log. With `last`, an edit that the person has already undone stays undone. */
async function planRewind(tracker: Tracker, mark: number, { last, background }: UndoTarget): Promise<Plan> {
  const { log, place } = tracker;
  const plan: Plan = { moves: [], notes: [] };
  const unsure: string[] = [];
  const standsNow = standsAt(Infinity);
  const takesOut = (edit: Edit): boolean => background === true || !edit.unsure;
  const stoodAtMark = last ? (edit: Edit): boolean => standsNow(edit) && edit.seq <= mark : standsAt(mark);
  for (const [name, chain] of log.edits) {
    const later = chain.filter((edit) => standsNow(edit) && !stoodAtMark(edit));
    const out = later.filter(takesOut);
    const back = chain.filter((edit) => stoodAtMark(edit) && !standsNow(edit));
    const isUnsure = out.length < later.length;
    if (isUnsure && !isFolder(name)) unsure.push(name);
    if (out.length + back.length === 0) continue;
    const present = log.versionOf(name);
    const lastBeforeMark = chain.findLast(({ seq }) => seq <= mark);
    const versionAtMark = lastBeforeMark ? lastBeforeMark.to : (chain[0]?.from ?? null);
    // Going straight to the old version would lose the person's edits, or bring back what they have undone.
    const goesEditByEdit = last || isUnsure || chain.some(({ by }) => by === 'person');
    const transitions = goesEditByEdit ? [...reversed(out), ...back] : [{ from: present, to: versionAtMark }];
    const move = await moveOf(tracker, name, transitions, false);
    if (isUnsure && (move.clashed || move.to === present)) continue;
    plan.moves.push({ ...move, out: seqs(out), back: seqs(back) });
    const isRemade = present && out.at(-1)?.to === null && present !== out[0]?.from;
    if (isRemade && !isFolder(name) && move.to === present)
      plan.notes.push(`${textOf(name)} is left as it is: the task removed it, and you have made it anew.`);
  }
  const ignored = await planIgnored(tracker, mark, takesOut, plan.moves);
  const git = await planGit(tracker, mark);
  const left = [...unsure, ...ignored.unsure];
  if (left.length > 0)
    plan.notes.push(
      `What changed in ${named(left)} while only a background job ran is left, since it may be yours. To take it out too: dogged undo ${basename(place.taskFolder)} --background`,
    );
  return {
    moves: [...plan.moves, ...ignored.moves, ...git.moves],
    notes: [...plan.notes, ...ignored.notes, ...git.notes],
  };
}

async function wantedMoves(tracker: Tracker, target: UndoTarget): Promise<Plan> {
  if (target.copy !== undefined) return planCopy(tracker, target.copy);
  if (target.recover) return planRecovery(tracker);
  if (target.redo) return planRedo(tracker);
  const plan = await planRewind(tracker, target.step ? markOf(tracker.log, target.step) : 0, target);
  return target.last ? planRewind(tracker, beforeLastWork(tracker.log, plan), target) : plan;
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
  { removed, written, existing }: Record<'removed' | 'written' | 'existing', Set<string>>,
): string | undefined {
  const hasNoCopy = (version: Version): boolean => !!version && isUncopied(version) && !heldLinkOf(place, version);
  if (hasNoCopy(from)) return 'no copy can be made of it';
  if (hasNoCopy(to)) return 'no copy was kept of it';
  if (!to || isPointer(to)) return undefined;
  const folders = [...foldersAbove(name), ...(to === FOLDER ? [name] : [])];
  const file = folders.map((folder) => folder.slice(0, -1)).find((each) => written.has(each));
  if (file) return `the file ${textOf(file)} comes back in the place of its folder`;
  for (const folder of folders) {
    if (existing.has(folder)) continue;
    const stats = lstatOrNothing(pathOf(place, folder));
    if (stats?.isDirectory()) existing.add(folder);
    else return stats && !removed.has(folder.slice(0, -1)) ? `${textOf(folder.slice(0, -1))} is in the way` : undefined;
  }
  if (to === FOLDER || !lstatOrNothing(pathOf(place, name))?.isDirectory()) return undefined;
  const kept = contentsOf(place, `${name}/`).find((each) => !isFolder(each) && !removed.has(each));
  return kept && `it is now a folder, which holds ${textOf(kept)}`;
}

export const planOf = async (tracker: Tracker, target: UndoTarget): Promise<Plan> =>
  withoutBlockedMoves(tracker, await wantedMoves(tracker, target));

/** Gives the reason for each of the moves that cannot be made. They must be in order of their names. */
export function obstaclesTo(place: Place, moves: Move[]): Map<Move, string> {
  const removed = new Set(moves.filter(({ from, to }) => !to && !isUncopied(from)).map(({ name }) => name));
  const written = new Set<string>();
  // These folders have been found on the disk, which spares each file a look at all that are above it.
  const existing = new Set<string>();
  const obstacles = new Map<Move, string>();
  for (const move of moves) {
    const why = move.from !== move.to && obstacle(place, move, { removed, written, existing });
    if (why) obstacles.set(move, why);
    else if (move.to) written.add(move.name);
  }
  return obstacles;
}

/** Leaves out the moves that cannot be made, and adds a note for each such file. */
export function withoutBlockedMoves(tracker: Tracker, plan: Plan): Plan {
  const obstacles = obstaclesTo(tracker.place, plan.moves.sort(byName));
  const moves = plan.moves.filter((move) => !obstacles.has(move));
  const blocked = [...obstacles.keys()];
  for (const [{ name }, why] of obstacles)
    if (!isFolder(name)) plan.notes.push(`${textOf(name)} is left as it is: ${why}.`);
  const moved = onlyMoved(tracker, moves, blocked);
  if (moved.size === 0) return { ...plan, moves };
  for (const { name } of moved.size > MAX_NAMED_FILES ? [] : moved)
    plan.notes.push(`${textOf(name)} is left as it is: the task only moved it there.`);
  if (moved.size > MAX_NAMED_FILES)
    plan.notes.push(`These are left, since the task only moved them: ${named([...moved].map(({ name }) => name))}.`);
  // A file that stays may be in the way of another.
  return withoutBlockedMoves(tracker, { ...plan, moves: moves.filter((move) => !moved.has(move)) });
}
