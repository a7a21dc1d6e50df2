/** These are the lines of the change log, as they are stored, and the edits that they add up to. */
import type { Version } from '../store/version.js';

export interface NewChange {
  name: string;
  to: Version;
  by: 'task' | 'person' | 'undo';
  /** A file tool made the change, and the model had seen what it replaced. */
  seen?: boolean;
  /** Only a background job ran at the time, so the change may be the person's. */
  unsure?: true;
  /** The change is to one of the log's `kept` entries. */
  kept?: true;
  /** The sub-task that made it. There are several if their commands ran at the same time. */
  subTasks?: string[];
  /**
   * An undo's change has the undo's number, and the `seq` of each edit of the task's that it takes `out` or puts
   * `back`.
   */
  undo?: number;
  out?: number[];
  back?: number[];
}

export interface Edit extends NewChange {
  from: Version;
  /** Consecutive changes by one author are merged into one edit. These are the line numbers of its first and last. */
  seq: number;
  lastSeq: number;
  at: number;
  undoneAt?: number;
}

export interface Undo {
  number: number;
  /** The command that the person gave, such as `undo --step 2`. */
  asked: string;
  /** If this is a redo, the number of the undo that it takes off the stack. */
  pops?: number;
}

/** A point that can be gone back to: a finished step, the start of the latest round, or the end. */
export type Mark = number | 'round' | 'end';

/**
 * Work of the person's that the task destroyed. `theirs` is their version, and `prior` is the one they made it from.
 * For an ignored file, `prior` is what the task left, and `edits` has the `seq` of each edit by which it did so.
 */
export type Loss = { name: string; theirs: Version; prior: Version; edits?: number[] };

export type Rebased = { name: string; versions: [old: Version, onNewBase: Version][] };

export interface Start {
  head?: string;
  uncommitted: string[];
  /** Git failed, so `head` and `uncommitted` say nothing, and any file may hold the person's work. */
  isUnknown?: true;
  /** The files that the person saved after the task began, but before this first snapshot. */
  saved?: string[];
}

export type Line =
  | ({ type: 'start' } & Start)
  | { type: 'failed'; why: string }
  /** Starts to track a file that the first snapshot left out, before a file tool changes it. */
  | { type: 'hold'; name: string; version: Version }
  /**
   * These names stay ignored. Otherwise an edit of `.gitignore` would make them look new, and undo would delete them.
   */
  | { type: 'ignored'; names: string[]; tracked?: string[] }
  /** Copies of ignored files and of git's own are kept from here on. `from` is when the first were taken. */
  | { type: 'keep'; version: 1; from: number }
  /** These are git folders, whose files and refs are kept. */
  | { type: 'repositories'; names: string[] }
  /** No copy is kept of these files and folders. Those in `frozen` are the person's, and so are read-only. */
  | { type: 'unkept'; names: string[]; frozen: string[] }
  | ({ type: 'change' } & NewChange)
  /** These changes are about to be made. A look that finds them after a crash then knows whose they are. */
  | { type: 'expect'; changes: NewChange[] }
  | { type: 'looked'; from: number }
  /**
   * The task brought other people's commits, up to `commit`, into the files. `files` has what each version of a file would
   * have been on top of them. With `isHead`, that commit takes the place of the one at which the task began.
   */
  | { type: 'based'; commit: string; isHead: boolean; files: Rebased[] }
  /**
   * The copies of superseded versions were deleted, except the latest `spared`, so a later reader need not do it again.
   */
  | { type: 'pruned'; spared: number }
  | { type: 'mark'; of: Mark }
  | { type: 'saw'; task: string; name: string; version: Version }
  | { type: 'lost'; losses: Loss[] }
  | ({ type: 'undo' } & Undo)
  | { type: 'undone' }
  /**
   * dogged takes a round's work back. The person did not ask for that, so a redo never reverses it.
   * `work` has the round's files, in the log of a folder that they never reached.
   */
  | { type: 'dropped'; round: number; work?: [name: string, version: Version][] };
