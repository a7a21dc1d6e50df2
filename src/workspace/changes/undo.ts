/** Takes back what a task changed. Every file is copied first, so that an undo can itself be taken back. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { UndoNote } from '../../journal/folder.js';
import { failpoint } from '../../os/failpoint.js';
import { isDiskFull } from '../../os/files.js';
import { releaseLock, takeLock } from '../../os/lock.js';
import { DoggedError, messageOf } from '../../protocol/errors.js';
import { someOf } from '../../text/strings.js';
import { isFolder, textOf } from '../place.js';
import { isPointer } from '../store/version.js';
import type { NewChange } from '../track/lines.js';
import type { Tracker } from '../track/tracker.js';
import { type Change, changeOf, isShared } from './edits.js';
import { gitLabelOf } from './git-losses.js';
import type { Move, Plan } from './move.js';
import { headNotes } from './open.js';
import { planOf, type UndoTarget } from './plan.js';
import { removeDrafts, restore } from './restore.js';
import { restoreRefs } from './restore-refs.js';

const MAX_NAMED_FILES = 30;

export interface UndoOptions extends UndoTarget {
  /** This is given what would change, and may refuse it. */
  confirm?(changes: Change[]): Promise<boolean>;
  /** This is told of each file that is left as it is, and if HEAD has moved. */
  note?(line: string): void;
}

/** Stores a note that the model reads when the task goes on. */
type TellModel = (note: UndoNote) => void;

const changesFile = ({ name, from, to }: Move): boolean => from !== to && !isFolder(name);

function wordsFor({ step, last, redo, recover, copy }: UndoTarget): { asked: string; when: string } {
  if (copy !== undefined) return { asked: `undo --copy ${copy}`, when: 'in an earlier copy' };
  if (recover) return { asked: 'undo --recover', when: 'before your commands destroyed their own work in them' };
  if (last) return { asked: 'undo --last', when: 'before your latest work on them' };
  if (redo) return { asked: 'undo --redo', when: 'before their last undo' };
  return step
    ? { asked: `undo --step ${step}`, when: `when step ${step} was finished` }
    : { asked: 'undo', when: 'at the start of the task' };
}

/** Restores the files that the task changed, and leaves the rest alone. Gives nothing if `confirm` says no. */
export async function undoIn(
  tracker: Tracker,
  options: UndoOptions,
  tellModel: TellModel,
): Promise<Change[] | undefined> {
  const { workspace, store } = tracker.place;
  if (!existsSync(workspace)) throw new DoggedError(`The workspace ${workspace} is gone. Put it back first.`);
  const lock = join(store, 'undo.lock');
  if (takeLock(lock)) throw new DoggedError('Another undo of this task is under way.');
  try {
    return await tracker.exclusively(() => planAndRestore(tracker, options, tellModel));
  } finally {
    releaseLock(lock);
  }
}

async function planAndRestore(
  tracker: Tracker,
  options: UndoOptions,
  tellModel: TellModel,
): Promise<Change[] | undefined> {
  const { log } = tracker;
  const { confirm, note = () => {} } = options;
  const copyAll = (): Promise<void> =>
    tracker.look().catch((error) => {
      if (!isDiskFull(error)) throw error;
      throw new DoggedError("Nothing was changed: the disk of dogged's home has no space for a copy of your files.");
    });
  removeDrafts(tracker);
  await copyAll();
  const plan = await planOf(tracker, options);
  for (const line of [...(await headNotes(tracker)), ...plan.notes]) note(line);
  const files = plan.moves.filter(changesFile);
  const isUnfinished = log.lastUndo?.done === false && log.lastUndo.asked === wordsFor(options).asked;
  if (files.length === 0 && !isUnfinished && plan.pops === undefined) return [];
  if (confirm && files.length > 0) {
    if (!(await confirm(describe(tracker, files)))) return undefined;
    await copyAll();
    if (files.some(({ name, from }) => log.versionOf(name) !== from))
      throw new DoggedError('The workspace changed meanwhile, so nothing was undone. Try again.');
  }
  // The note is stored before the files change, so that a crash cannot leave the model believing in work that is gone.
  if (files.length > 0) tellModel(noteFor(describe(tracker, files), options));
  const made = await carryOut(tracker, plan, options, isUnfinished);
  for (const move of files)
    if (!made.has(move)) note(`${textOf(move.name)} is left as it is: it was changed at that very moment.`);
  return describe(
    tracker,
    files.filter((move) => made.has(move)),
  );
}

/** Git's own files are shown as their folder, and the entries of the stash as one ref. */
function describe({ place, log }: Tracker, moves: Move[]): Change[] {
  const changes = moves.map((move): Change => {
    const gitFolder = log.gitFolderOf(move.name);
    if (gitFolder === undefined)
      return {
        ...changeOf(move),
        ...(isShared(log, move.name) && { shared: true }),
        ...(move.clashed && { replacesYours: true }),
      };
    const change = changeOf({ ...move, name: gitLabelOf(place, gitFolder, move.name) });
    return change.path.includes('refs/') ? change : { ...change, change: 'modified' };
  });
  return [...new Map(changes.map((change) => [change.path, change])).values()];
}

/** Files go first, since git can move no ref until its own are in place. */
async function restoreAll(tracker: Tracker, moves: Move[], onMade: (move: Move) => void): Promise<void> {
  const { place, log } = tracker;
  const isOfRef = ({ from, to }: Move): boolean => from !== to && (isPointer(from) || isPointer(to));
  await restore(
    tracker,
    moves.filter((move) => !isOfRef(move)),
    onMade,
  );
  const ofRefs = moves.filter(isOfRef);
  for (const folder of log.gitFolders) {
    const inFolder = ofRefs.filter(({ name }) => log.gitFolderOf(name) === folder);
    const hasIndex = moves.some(({ name }) => name === `${folder}index`);
    if (inFolder.length > 0) await restoreRefs(place, folder, { moves: inFolder, hasIndex }, onMade);
  }
}

function noteFor(changes: Change[], target: UndoTarget): UndoNote {
  const named = someOf(
    changes.map(({ path }) => path),
    MAX_NAMED_FILES,
  );
  const text = `The person used undo: they put these files back as they were ${wordsFor(target).when}: ${named}. Look at them again before you go on.`;
  const keepSteps = target.redo || target.last || target.recover || target.copy ? undefined : (target.step ?? 0);
  return { text, keepSteps, recovered: target.recover };
}

/** A retry of an interrupted undo keeps the first try's number, so that one redo takes back both. */
async function carryOut(
  tracker: Tracker,
  { moves, pops }: Plan,
  target: UndoTarget,
  isRetry: boolean,
): Promise<Set<Move>> {
  const { log } = tracker;
  const number = (isRetry && log.lastUndo?.pops === pops && log.lastUndo?.number) || log.undos.length + 1;
  const asChange = ({ name, to, out, back }: Move): NewChange => ({ name, to, by: 'undo', undo: number, out, back });
  const made = new Set<Move>();
  try {
    log.add([
      { type: 'undo', number, asked: wordsFor(target).asked, pops },
      { type: 'expect', changes: moves.map(asChange) },
    ]);
    await tracker.sync();
    await restoreAll(tracker, moves, (move) => {
      failpoint('undo-move');
      log.add([{ type: 'change', ...asChange(move) }]);
      made.add(move);
    });
    log.add([{ type: 'undone' }]);
    await tracker.sync();
    return made;
  } catch (error) {
    const cause = isDiskFull(error) ? 'the disk is full' : messageOf(error);
    const otherwise = target.redo ? '' : ', or with --redo to take it back';
    throw new DoggedError(
      `The undo stopped part of the way: ${cause}. No file is cut. Run it again to finish it${otherwise}.`,
    );
  }
}
