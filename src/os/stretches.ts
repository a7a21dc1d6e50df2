/** When a task's processes ran. Held against a file's ctime, that says whose change it is. */
import fs from 'node:fs';
import { dirname } from 'node:path';
import { readRange, unlessMissing } from './files.js';

export type Stretch = [from: number, to: number];

/** Two times, each of 13 digits. A fixed width lets the last line be rewritten in place. */
const WIDTH = 28;
/** A stretch that is under way is written as ending this soon, so one whose writer dies closes by itself. */
const LEASE_MS = 1000;
/** The kernel stamps files by a clock that lags by up to one tick. */
export const TICK_MS = 10;

/** The one writer of a file of stretches. Work that overlaps makes one stretch. */
export class Stopwatch {
  private users = 0;
  private from = 0;
  private offset: number | undefined;
  private renewal: NodeJS.Timeout | undefined;

  constructor(private readonly path: string) {}

  begin(): void {
    if (this.users++ > 0) return;
    this.from = Date.now();
    this.offset = undefined;
    this.write(LEASE_MS);
    this.renewal = setInterval(() => this.write(LEASE_MS), LEASE_MS / 2).unref();
  }

  end(): void {
    if (--this.users > 0) return;
    clearInterval(this.renewal);
    this.write(0);
  }

  private write(aheadMs: number): void {
    try {
      if (!fs.existsSync(dirname(this.path))) fs.mkdirSync(dirname(this.path));
      const fd = fs.openSync(this.path, fs.constants.O_WRONLY | fs.constants.O_CREAT);
      try {
        this.offset ??= wholeLines(fd) * WIDTH;
        fs.writeSync(fd, `${this.from} ${Date.now() + aheadMs}\n`, this.offset);
      } finally {
        fs.closeSync(fd);
      }
    } catch {
      // On a full disk the changes pass for the person's, which harms nothing of theirs.
    }
  }
}

const wholeLines = (fd: number): number => Math.floor(fs.fstatSync(fd).size / WIDTH);

/** Those that ended after `since`. Only the end of the file is read. */
export function stretchesIn(path: string, since: number): Stretch[] {
  const fd = unlessMissing(() => fs.openSync(path, 'r'));
  if (fd === undefined) return [];
  try {
    const lines = wholeLines(fd);
    for (let wanted = 8; ; wanted *= 8) {
      const count = Math.min(wanted, lines);
      const text = readRange(fd, (lines - count) * WIDTH, count * WIDTH).toString();
      const read = [...text.matchAll(/(\d{13}) (\d{13})/g)].map(([, from, to]): Stretch => [Number(from), Number(to)]);
      const later = read.filter(([, to]) => to > since);
      if (later.length < read.length || count === lines) return later;
    }
  } finally {
    fs.closeSync(fd);
  }
}

export const covers = (stretches: Stretch[], ctimeMs: number): boolean =>
  stretches.some(([from, to]) => from - TICK_MS <= ctimeMs && ctimeMs < to + 1);
