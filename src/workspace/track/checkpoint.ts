/**
 * A checkpoint holds what a change log adds up to at some byte, so that a long task's log is not replayed from its start.
 * It is only a cache. It is ignored if it is damaged, if another build wrote it, or if the log no longer has the lines that led up to it.
 */
import fs from 'node:fs';
import { deserialize, serialize } from 'node:v8';
import { ownSuffix } from '../../exec/builds.js';
import { readRange, replaceFile } from '../../os/files.js';
import { LogState } from './log-state.js';

/** The log must grow by this much, and by the size of the last checkpoint, so that saving costs a fixed share of each line. */
const LEAST_GROWTH = 256 * 1024;
const COMPARED_BYTES = 1024;
const FIELDS = Object.keys(new LogState()) as (keyof LogState)[];

interface Saved {
  build: string;
  offset: number;
  /** These are the last bytes of the log before `offset`. */
  lastBytes: Buffer;
  state: Partial<LogState>;
}

export class Checkpoint {
  private dueAt = LEAST_GROWTH;

  constructor(
    private readonly path: string,
    private readonly logPath: string,
  ) {}

  /** Fills a state that is empty, and gives the offset from which the log must still be read. */
  restore(state: LogState): number {
    try {
      const bytes = fs.readFileSync(this.path);
      const saved: Saved = deserialize(bytes);
      if (saved.build !== ownSuffix() || !this.bytesBefore(saved.offset).equals(saved.lastBytes)) return 0;
      Object.assign(state, saved.state);
      this.dueAt = saved.offset + Math.max(LEAST_GROWTH, bytes.length);
      return saved.offset;
    } catch {
      return 0;
    }
  }

  saveIfDue(state: LogState, offset: number): void {
    if (offset < this.dueAt) return;
    const fields = Object.fromEntries(FIELDS.map((field) => [field, state[field]]));
    const saved: Saved = { build: ownSuffix(), offset, lastBytes: this.bytesBefore(offset), state: fields };
    const bytes = serialize(saved);
    this.dueAt = offset + Math.max(LEAST_GROWTH, bytes.length);
    try {
      replaceFile(this.path, bytes);
    } catch {
      // The disk may be full. The log is whole without it, and an earlier checkpoint still holds.
    }
  }

  private bytesBefore(offset: number): Buffer {
    const from = Math.max(0, offset - COMPARED_BYTES);
    const fd = fs.openSync(this.logPath, 'r');
    try {
      return readRange(fd, from, offset - from);
    } finally {
      fs.closeSync(fd);
    }
  }
}
