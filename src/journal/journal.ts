/** A task's journal, opened by its one writer. It keeps in memory only the entries that the model can still see. */
import fs from 'node:fs';
import { promisify } from 'node:util';
import { readRange } from '../os/files.js';
import { asleepSince } from '../os/sleeps.js';
import type { Draft, Entry, EntryOf } from '../protocol/journal.js';
import type { TaskState } from '../protocol/state.js';
import { linesBackwards, parseEntry, readTail } from './read.js';
import { fold } from './state.js';

/** A checkpoint is written this often, so a reader never has much more than this to read to learn the state. */
const CHECKPOINT_BYTES = 32 * 1024;

/**
 * Repairs the last line.
 * A crash in mid-write leaves half a line, which can be dropped since its effect was never reported.
 */
function repairTail(path: string): void {
  const [last] = linesBackwards(path);
  const end = last?.end ?? 0;
  const fd = fs.openSync(path, 'r+');
  try {
    const size = fs.fstatSync(fd).size;
    if (size > end && parseEntry(readRange(fd, end, size - end))) fs.writeSync(fd, '\n', size);
    else if (size > end) fs.ftruncateSync(fd, end);
    // The last writer may have died before its sync, and we are about to report its entries as fact.
    fs.fdatasyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

export class Journal {
  state!: TaskState;
  /** The entries are oldest first, from where the model's view of the conversation starts. */
  entries: Entry[] = [];
  /** The offsets of lines that could not be read. */
  damaged: number[] = [];
  private readonly byKey = new Map<string, Entry>();
  private size = 0;
  private checkpointAt = 0;
  /** `durable` is how many bytes are known to be on disk, and `syncing` is the latest sync. */
  private durable = 0;
  private syncing: Promise<void> = Promise.resolve();

  constructor(private readonly path: string) {
    repairTail(path);
    this.load();
  }

  get<Type extends Entry['type']>(type: Type, key: string): EntryOf<Type> | undefined {
    const entry = this.byKey.get(key);
    return entry?.type === type ? (entry as EntryOf<Type>) : undefined;
  }

  get bytes(): number {
    return this.size;
  }

  has(key: string): boolean {
    return this.byKey.has(key);
  }

  last<Type extends Entry['type']>(type: Type): EntryOf<Type> | undefined {
    return this.entries.findLast((entry): entry is EntryOf<Type> => entry.type === type);
  }

  /**
   * Writes the entries synchronously and in one piece, so that they never interleave.
   * They are durable after the next `sync`.
   */
  append(...drafts: Draft[]): void {
    const at = Date.now();
    let state = this.state;
    const stamp = ({ type, ...rest }: Draft): Entry => {
      const asleepMs = type === 'checkpoint' ? 0 : asleepSince(state.at);
      const entry = { type, seq: state.seq + 1, at, ...(asleepMs > 0 && { asleepMs }), ...rest } as Entry;
      state = fold(state, entry);
      return entry;
    };
    const due = this.size - this.checkpointAt > CHECKPOINT_BYTES;
    const entries = [...(due ? [stamp({ type: 'checkpoint', state })] : []), ...drafts.map(stamp)];
    const bytes = Buffer.from(entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
    this.write(bytes);
    this.size += bytes.length;
    if (due) this.checkpointAt = this.size;
    this.state = state;
    for (const entry of entries) this.remember(entry);
  }

  /**
   * If a sync fails, the entries since the last one are rolled back, so that nothing is relied on that could be lost.
   */
  sync(): Promise<void> {
    const { size } = this;
    // Syncs are chained, so that a failure also fails the later callers whose entries it rolled back.
    this.syncing = this.syncing.then(async () => {
      if (size <= this.durable) return;
      const upTo = this.size;
      try {
        const fd = fs.openSync(this.path, 'r+');
        await promisify(fs.fdatasync)(fd).finally(() => fs.closeSync(fd));
        this.durable = upTo;
      } catch (error) {
        this.syncing = Promise.resolve();
        fs.truncateSync(this.path, this.durable);
        this.load();
        throw error;
      }
    });
    return this.syncing;
  }

  /** Memory is ahead of the disk while a sync is under way. Whoever acts on what another wrote waits for this. */
  synced(): Promise<void> {
    return this.syncing;
  }

  private load(): void {
    const { state, lines, end } = readTail(this.path, ({ contextFrom }) => contextFrom);
    this.state = state;
    this.size = end;
    this.durable = end;
    this.entries = [];
    this.checkpointAt = lines.findLast(({ entry }) => entry?.type === 'checkpoint')?.end ?? 0;
    this.damaged = lines.filter(({ entry }) => !entry).map(({ start }) => start);
    this.byKey.clear();
    for (const { entry } of lines) if (entry) this.remember(entry);
  }

  private write(bytes: Buffer): void {
    const fd = fs.openSync(this.path, fs.constants.O_WRONLY | fs.constants.O_APPEND);
    const before = fs.fstatSync(fd).size;
    try {
      fs.writeFileSync(fd, bytes);
    } catch (error) {
      // On a full disk, part of a write may succeed.
      // That part is removed, so that the retry starts on a line of its own.
      fs.ftruncateSync(fd, before);
      throw error;
    } finally {
      fs.closeSync(fd);
    }
  }

  private remember(entry: Entry): void {
    if (entry.type === 'checkpoint') return;
    const keepFrom =
      entry.type === 'compaction' ? entry.keepFrom : entry.type === 'round_started' && entry.fresh && entry.seq;
    if (keepFrom) {
      for (const old of this.entries) if (old.key && old.seq < keepFrom) this.byKey.delete(old.key);
      this.entries = this.entries.filter(({ seq }) => seq >= keepFrom);
    }
    this.entries.push(entry);
    if (entry.key) this.byKey.set(entry.key, entry);
  }
}
