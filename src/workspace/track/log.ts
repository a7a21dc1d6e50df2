/**
 * Every change that was seen in a task's workspace, and whose it was. The worker and `undo` both append to the file,
 * and each learns of its own lines as of the other's: by reading them back.
 */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { readRange, syncFolder, unlessMissing } from '../../os/files.js';
import { parseJson } from '../../text/json.js';
import { type Listing, readListing } from '../store/listing.js';
import type { Version } from '../store/version.js';

export interface NewChange {
  name: string;
  to: Version;
  by: 'task' | 'person' | 'undo';
  /** A file tool made it, and the model had seen what it replaced. */
  seen?: boolean;
  /** For an undo: its number, and the task's changes that it takes out or puts back, by their `seq`. */
  undo?: number;
  out?: number[];
  back?: number[];
}

export interface Edit extends NewChange {
  from: Version;
  /** The lines of its first and its latest part. Changes in a row by one hand are kept as one. */
  seq: number;
  lastSeq: number;
  at: number;
  undoneAt?: number;
}

export interface Undo {
  number: number;
  /** What was asked for, as a person would type it. */
  asked: string;
  /** A redo takes this one off the stack. */
  pops?: number;
}

/** A finished step, the start of the latest round, or the end. */
export type Mark = number | 'round' | 'end';

/** Work of the person's that the task destroyed: their version, and the one that they had made it from. */
export type Loss = { name: string; theirs: Version; prior: Version };

interface Start {
  head?: string;
  uncommitted: string[];
  /** What the person saved after the task began, and before this first snapshot. */
  saved?: string[];
}

export type Line =
  | ({ type: 'start' } & Start)
  | { type: 'failed'; why: string }
  /** A file that the start did not hold, before a file tool changes it. */
  | { type: 'hold'; name: string; version: Version }
  /** For good, so that a change to an ignore file cannot make an undo delete what was there all along. */
  | { type: 'ignored'; names: string[] }
  | ({ type: 'change' } & NewChange)
  /** About to be made, so that whoever finds them after a crash knows whose they are. */
  | { type: 'expect'; changes: NewChange[] }
  | { type: 'looked'; from: number }
  /** The copies of superseded versions have gone, but for the latest. Whoever reads the log anew need not try again. */
  | { type: 'pruned'; spared: number }
  | { type: 'mark'; of: Mark }
  | { type: 'saw'; task: string; name: string; version: Version }
  | { type: 'lost'; losses: Loss[] }
  | ({ type: 'undo' } & Undo)
  | { type: 'undone' }
  /** dogged takes a round's work back. That is no undo of the person's, so no redo meets it. */
  | { type: 'dropped'; round: number };

export class ChangeLog {
  start: (Start & { at: number }) | undefined;
  failure: string | undefined;
  lookedAt = 0;
  losses: Loss[] = [];
  lastUndo: (Undo & { done: boolean }) | undefined;
  /** The undos that a redo can take back, latest last. */
  stack: number[] = [];
  /** Each try at an undo, with the files that it set out to replace. */
  readonly undos: (Undo & { at: number; seq: number; found: Map<string, Version>; isDrop?: true })[] = [];
  readonly files: Listing = new Map();
  readonly edits = new Map<string, Edit[]>();
  readonly ignored = new Set<string>();
  readonly expected = new Map<string, NewChange>();
  readonly marks = new Map<Mark, number>();
  /** The lines at which the task stopped. */
  readonly ends: number[] = [];
  /** By task and name. */
  readonly seen = new Map<string, { version: Version; seq: number }>();
  /** Versions that a later one by the same hand has replaced. Their copies may go. */
  readonly superseded: string[] = [];
  readonly listingPath: string;
  private readonly path: string;
  private seq = 0;
  private offset = 0;
  /** No change is joined to one before this line, since someone may ask how things stood here. */
  private barrier = 0;

  /** With `onlyReads`, what is added is kept in memory. */
  constructor(
    store: string,
    private readonly onlyReads: boolean,
  ) {
    this.path = join(store, 'changes-v1.jsonl');
    this.listingPath = join(store, 'start-v1.gz');
  }

  versionOf(name: string): Version {
    return this.files.get(name)?.version ?? null;
  }

  /** `listing` spares a start the reading of what it has just written. */
  add(lines: Line[], listing?: Listing): void {
    const dated = lines.map((line) => ({ at: Date.now(), ...line }));
    if (this.onlyReads) for (const line of dated) this.fold(line, listing);
    else if (lines.length > 0) {
      if (!fs.existsSync(dirname(this.path))) fs.mkdirSync(dirname(this.path));
      // A line feed first, in case a crash left half a line.
      fs.appendFileSync(this.path, `\n${dated.map((line) => JSON.stringify(line)).join('\n')}\n`);
      this.catchUp(listing);
    }
  }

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
        for (const [name, held] of listing ?? readListing(this.listingPath))
          if (!this.files.has(name)) this.files.set(name, held);
        this.start = line;
        this.failure = undefined;
        break;
      case 'failed':
        this.failure = line.why;
        break;
      case 'hold':
        if (!this.files.has(line.name)) this.files.set(line.name, { version: line.version });
        break;
      case 'ignored':
        for (const name of line.names) this.ignored.add(name);
        break;
      case 'change':
        this.change({ ...line, from: this.versionOf(line.name), seq, lastSeq: seq });
        break;
      case 'expect':
        for (const change of line.changes) {
          this.expected.set(change.name, change);
          this.noteReplaced(change);
          if (!this.files.has(change.name)) this.files.set(change.name, { version: null });
        }
        break;
      case 'looked':
        this.lookedAt = line.from;
        break;
      case 'pruned':
        this.superseded.splice(0, this.superseded.length - line.spared);
        break;
      case 'mark':
        this.marks.set(line.of, seq);
        if (line.of === 'end') this.ends.push(seq);
        this.barrier = seq;
        // A fresh context has read nothing.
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
        this.undos.push({ number, asked, at: line.at, seq, found: new Map(), isDrop: true });
        this.barrier = seq;
        break;
      }
      case 'undone':
        this.stack = this.stack.filter((number) => number !== this.lastUndo?.pops);
        if (this.lastUndo) this.lastUndo.done = true;
    }
    this.seq = seq;
  }

  private noteReplaced({ name, to, by }: NewChange): void {
    const found = this.undos.at(-1)?.found;
    const from = this.versionOf(name);
    if (by === 'undo' && from !== to && !found?.has(name)) found?.set(name, from);
  }

  private change(edit: Edit): void {
    const { name, from, to, by, out = [], back = [] } = edit;
    if (from === to && by !== 'undo') return;
    this.noteReplaced(edit);
    const chain = this.edits.get(name) ?? [];
    for (const each of chain) {
      if (out.includes(each.seq)) each.undoneAt = edit.seq;
      if (back.includes(each.seq)) each.undoneAt = undefined;
    }
    const last = chain.at(-1);
    if (last && last.seq > this.barrier && by !== 'undo' && last.by === by && last.seen === edit.seen) {
      if (from) this.superseded.push(from);
      last.to = to;
      last.lastSeq = edit.seq;
    } else chain.push(edit);
    this.edits.set(name, chain);
    this.files.set(name, { version: to });
    this.expected.delete(name);
  }
}
