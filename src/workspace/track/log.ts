/**
 * The change log holds every change that was seen in a task's workspace, and who made it. The worker and `undo` both
 * append to the file. Each applies a line only when it reads it back, so both see the same order.
 */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { readRange, syncFolder, unlessMissing } from '../../os/files.js';
import { parseJson } from '../../text/json.js';
import { type Listing, type ListingEntry, readListing } from '../store/listing.js';
import { isUncopied, type Version } from '../store/version.js';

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

interface Start {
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

export class ChangeLog {
  start: (Start & { at: number }) | undefined;
  failure: string | undefined;
  lookedAt = 0;
  losses: Loss[] = [];
  lastUndo: (Undo & { done: boolean }) | undefined;
  /** The numbers of the undos that a redo can take back, with the latest last. */
  stack: number[] = [];
  /** Every try at an undo. `found` has the version of each file that it was about to replace. */
  readonly undos: (Undo & { at: number; seq: number; found: Map<string, Version>; isDrop?: true })[] = [];
  readonly files: Listing = new Map();
  readonly edits = new Map<string, Edit[]>();
  /** Other people's commits that the task has brought in, and the files that they changed. */
  readonly bases: string[] = [];
  readonly rebased = new Set<string>();
  readonly ignored = new Set<string>();
  /** These files are in `files` although git ignores them, since a test runner reads them. */
  readonly trackedThoughIgnored = new Set<string>();
  keeping: { from: number; seq: number } | undefined;
  /**
   * Ignored files, git's own files and its refs are listed apart from `files` and `edits`, since they are no part of
   * the task's work. A file moves over to those when a file tool changes it.
   */
  readonly kept: Listing = new Map();
  readonly keptEdits = new Map<string, Edit[]>();
  readonly gitFolders = new Set<string>();
  readonly unkept = new Set<string>();
  /** These files and folders are the person's, and have no copy. */
  readonly unprotected = new Set<string>();
  readonly expected = new Map<string, NewChange>();
  readonly marks = new Map<Mark, number>();
  /** The line numbers at which the task stopped. */
  readonly ends: number[] = [];
  /** By sub-task: each file that it changed, with the version that it found there. */
  readonly foundBySubTask = new Map<string, Map<string, Version>>();
  /** The version of a file that a task's model last saw. The key is `TASK/NAME`. */
  readonly seen = new Map<string, { version: Version; seq: number }>();
  /** Versions that a later change by the same author has replaced. Their copies may be deleted. */
  readonly superseded: string[] = [];
  readonly listingPath: string;
  readonly keptListingPath: string;
  private readonly path: string;
  private seq = 0;
  private offset = 0;
  /**
   * A change is never merged into an edit from before this line,
   * since a diff or an undo may need the files as they were here.
   */
  private barrier = 0;

  /** With `onlyReads`, added lines are applied in memory and never written. */
  constructor(
    store: string,
    private readonly onlyReads: boolean,
  ) {
    this.path = join(store, 'changes-v1.jsonl');
    this.listingPath = join(store, 'start-v1.gz');
    this.keptListingPath = join(store, 'kept-v1.gz');
  }

  versionOf(name: string): Version {
    return (this.files.get(name) ?? this.kept.get(name))?.version ?? null;
  }

  /** Gives the innermost git folder that holds this name. */
  gitFolderOf(name: string): string | undefined {
    for (let end = name.lastIndexOf('/'); end > 0; end = name.lastIndexOf('/', end - 1))
      if (this.gitFolders.has(name.slice(0, end + 1))) return name.slice(0, end + 1);
    return undefined;
  }

  /** Whether the person can have had no part in a kept file. That holds too for a name that is new. */
  isTasksOwn(name: string): boolean {
    const chain = this.keptEdits.get(name);
    return chain ? !chain[0]?.from && chain.every(({ by, unsure }) => by === 'task' && !unsure) : !this.versionOf(name);
  }

  /** Appends lines. With a `start` or a `keep` line, pass the `listing` that was just written, to save reading it back. */
  add(lines: Line[], listing?: Listing): void {
    const dated = lines.map((line) => ({ at: Date.now(), ...line }));
    if (this.onlyReads) for (const line of dated) this.fold(line, listing);
    else if (lines.length > 0) {
      if (!fs.existsSync(dirname(this.path))) fs.mkdirSync(dirname(this.path));
      // The leading line feed ends any half line that a crash left.
      fs.appendFileSync(this.path, `\n${dated.map((line) => JSON.stringify(line)).join('\n')}\n`);
      this.catchUp(listing);
    }
  }

  /** Applies the complete lines that have been appended since the last call. */
  catchUp(listing?: Listing): void {
    const size = unlessMissing(() => fs.statSync(this.path).size) ?? 0;
    if (size <= this.offset) return;
    const fd = fs.openSync(this.path, 'r');
    const bytes = readRange(fd, this.offset, size - this.offset);
    fs.closeSync(fd);
    for (let from = 0, to = bytes.indexOf('\n'); to >= 0; from = to + 1, to = bytes.indexOf('\n', from)) {
      const line = to > from && parseJson(bytes.toString('utf8', from, to));
      if (line) this.fold(line as Line & { at: number }, listing);
      this.offset += to + 1 - from;
    }
  }

  async sync(): Promise<void> {
    if (this.onlyReads || this.offset === 0) return;
    const file = await fs.promises.open(this.path, 'r');
    await file.datasync().finally(() => file.close());
    syncFolder(dirname(this.path));
  }

  private fold(line: Line & { at: number }, listing: Listing | undefined): void {
    const seq = this.seq + 1;
    switch (line.type) {
      case 'start':
        for (const [name, entry] of listing ?? readListing(this.listingPath)) this.list(this.files, name, entry);
        this.start = line;
        this.failure = undefined;
        break;
      case 'failed':
        this.failure = line.why;
        break;
      case 'keep':
        for (const [name, entry] of listing ?? readListing(this.keptListingPath)) this.list(this.kept, name, entry);
        this.keeping = { from: line.from, seq };
        break;
      case 'repositories':
        for (const name of line.names) this.gitFolders.add(name);
        break;
      case 'unkept':
        for (const name of line.names) this.unkept.add(name);
        for (const name of line.frozen) this.unprotected.add(name);
        break;
      case 'hold':
        this.hold(line.name, line.version);
        break;
      case 'ignored':
        for (const name of line.names) this.ignored.add(name);
        for (const name of line.tracked ?? []) this.trackedThoughIgnored.add(name);
        break;
      case 'change':
        this.applyChange({ ...line, from: this.versionOf(line.name), seq, lastSeq: seq });
        break;
      case 'expect':
        for (const change of line.changes) {
          this.expected.set(change.name, change);
          this.noteReplaced(change);
          this.list(this.isKept(change) ? this.kept : this.files, change.name, { version: null });
        }
        break;
      case 'looked':
        this.lookedAt = line.from;
        break;
      case 'based':
        this.bases.push(line.commit);
        if (line.isHead && this.start) this.start = { ...this.start, head: line.commit };
        for (const file of line.files) this.rebase(file);
        break;
      case 'pruned':
        this.superseded.splice(0, this.superseded.length - line.spared);
        break;
      case 'mark':
        this.marks.set(line.of, seq);
        if (line.of === 'end') this.ends.push(seq);
        this.barrier = seq;
        // A round starts with a fresh context, so its model has seen no file yet.
        if (line.of === 'round') this.seen.clear();
        break;
      case 'saw':
        this.seen.set(`${line.task}/${line.name}`, { version: line.version, seq });
        break;
      case 'lost':
        this.losses = line.losses;
        break;
      case 'undo':
        this.undos.push({ ...line, seq, found: new Map() });
        if (line.pops === undefined && !this.stack.includes(line.number)) this.stack.push(line.number);
        this.lastUndo = { ...line, done: false };
        this.barrier = seq;
        break;
      case 'dropped': {
        const number = this.undos.length + 1;
        const asked = `round ${line.round} was dropped`;
        this.undos.push({ number, asked, at: line.at, seq, found: new Map(line.work), isDrop: true });
        this.barrier = seq;
        break;
      }
      case 'undone':
        this.stack = this.stack.filter((number) => number !== this.lastUndo?.pops);
        if (this.lastUndo) this.lastUndo.done = true;
    }
    this.seq = seq;
  }

  /** Gives a file its first version, unless it has one. */
  private list(listing: Listing, name: string, entry: ListingEntry): void {
    if (this.files.has(name) || listing.has(name)) return;
    listing.set(name, entry);
    this.noteIfUnprotected(name, entry.version);
  }

  /** Git must be able to replace its own files, so those are never frozen. */
  private noteIfUnprotected(name: string, version: Version): void {
    if (isUncopied(version) && !this.gitFolderOf(name)) this.unprotected.add(name);
  }

  private hold(name: string, version: Version): void {
    const chain = this.keptEdits.get(name);
    // The task's own output has no copy, so its history could be neither shown nor undone.
    const hasHistory = this.kept.has(name) && !this.isTasksOwn(name);
    if (!this.files.has(name)) this.files.set(name, (hasHistory && this.kept.get(name)) || { version });
    if (chain && hasHistory) this.edits.set(name, chain);
    this.kept.delete(name);
    this.keptEdits.delete(name);
  }

  /** The present version stays, since it is what the file really holds. */
  private rebase({ name, versions }: Rebased): void {
    const onNewBase = new Map(versions);
    const moved = (version: Version): Version => (onNewBase.has(version) ? (onNewBase.get(version) ?? null) : version);
    const chain = this.edits.get(name) ?? [];
    for (const edit of chain) {
      edit.from = moved(edit.from);
      if (edit !== chain.at(-1)) edit.to = moved(edit.to);
    }
    this.rebased.add(name);
  }

  private isKept({ name, kept }: NewChange): boolean {
    return !this.files.has(name) && (kept === true || this.kept.has(name) || this.gitFolderOf(name) !== undefined);
  }

  private noteReplaced({ name, to, by }: NewChange): void {
    const found = this.undos.at(-1)?.found;
    const from = this.versionOf(name);
    if (by === 'undo' && from !== to && !found?.has(name)) found?.set(name, from);
  }

  private applyChange(edit: Edit): void {
    const { name, from, to, by, out = [], back = [] } = edit;
    if (from === to && by !== 'undo') return;
    this.noteReplaced(edit);
    const isKept = this.isKept(edit);
    const edits = isKept ? this.keptEdits : this.edits;
    for (const id of edit.subTasks ?? []) {
      const found = this.foundBySubTask.get(id) ?? new Map<string, Version>();
      if (!found.has(name)) this.foundBySubTask.set(id, found.set(name, from));
    }
    const chain = edits.get(name) ?? [];
    for (const each of chain) {
      if (out.includes(each.seq)) each.undoneAt = edit.seq;
      if (back.includes(each.seq)) each.undoneAt = undefined;
    }
    const last = chain.at(-1);
    const isAlike = last?.by === by && last.seen === edit.seen && last.unsure === edit.unsure;
    const canMerge = isAlike && last.seq > this.barrier && by !== 'undo';
    if (canMerge) {
      if (from) this.superseded.push(from);
      last.to = to;
      last.lastSeq = edit.seq;
    } else chain.push(edit);
    edits.set(name, chain);
    (isKept ? this.kept : this.files).set(name, { version: to });
    if (!isUncopied(to)) this.unprotected.delete(name);
    else if (by !== 'task') this.noteIfUnprotected(name, to);
    this.expected.delete(name);
  }
}
