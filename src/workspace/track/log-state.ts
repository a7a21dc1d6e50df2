/** What the lines of a change log add up to. It is plain data, so that a checkpoint can hold it. */
import type { Listing, ListingEntry } from '../store/listing.js';
import { isUncopied, type Version } from '../store/version.js';
import type { Edit, Line, Loss, Mark, NewChange, Rebased, Start, Undo } from './lines.js';

function noteUndone(chain: Edit[], undo: Edit): void {
  const out = new Set(undo.out);
  const back = new Set(undo.back);
  for (const edit of chain) {
    if (out.has(edit.seq)) edit.undoneAt = undo.seq;
    if (back.has(edit.seq)) edit.undoneAt = undefined;
  }
}

export class LogState {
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
  private seq = 0;
  /**
   * A change is never merged into an edit from before this line,
   * since a diff or an undo may need the files as they were here.
   */
  private barrier = 0;

  /** Whether no line has been applied yet. */
  protected get isEmpty(): boolean {
    return this.seq === 0;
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

  /** `listingOf` gives the files that a `start` or a `keep` line stands for. */
  protected fold(line: Line & { at: number }, listingOf: (type: 'start' | 'keep') => Listing): void {
    const seq = this.seq + 1;
    switch (line.type) {
      case 'start':
        for (const [name, entry] of listingOf('start')) this.list(this.files, name, entry);
        this.start = line;
        this.failure = undefined;
        break;
      case 'failed':
        this.failure = line.why;
        break;
      case 'keep':
        for (const [name, entry] of listingOf('keep')) this.list(this.kept, name, entry);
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
    const { name, from, to, by } = edit;
    if (from === to && by !== 'undo') return;
    this.noteReplaced(edit);
    const isKept = this.isKept(edit);
    const edits = isKept ? this.keptEdits : this.edits;
    for (const id of edit.subTasks ?? []) {
      const found = this.foundBySubTask.get(id) ?? new Map<string, Version>();
      if (!found.has(name)) this.foundBySubTask.set(id, found.set(name, from));
    }
    const chain = edits.get(name) ?? [];
    if (edit.out || edit.back) noteUndone(chain, edit);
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
