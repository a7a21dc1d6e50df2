/**
 * Records the stretches of time in which a task's processes ran.
 * Comparing a file's ctime with them tells who changed it.
 */
import fs from 'node:fs';
import { dirname } from 'node:path';
import { readRange, unlessMissing } from './files.js';

export type Stretch = [from: number, to: number];

/** A line has two times of 13 digits each. The fixed width lets the last line be rewritten in place. */
const LINE_BYTES = 28;
/** An open stretch is written as ending this far ahead, and is renewed. So if its writer dies, it ends by itself. */
const LEASE_MS = 1000;
/** The kernel stamps files by a clock that lags by up to one tick. */
export const TICK_MS = 10;

export const lineOf = ([from, to]: Stretch): string => `${from} ${to}\n`;

/** The only writer of a file of stretches. Overlapping work is recorded as one stretch. */
export class StretchRecorder {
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
        this.offset ??= wholeLines(fd) * LINE_BYTES;
        fs.writeSync(fd, lineOf([this.from, Date.now() + aheadMs]), this.offset);
      } finally {
        fs.closeSync(fd);
      }
    } catch {
      // On a full disk the stretch is lost.
      // Its changes then count as the person's, which puts none of their work at risk.
    }
  }
}

const wholeLines = (fd: number): number => Math.floor(fs.fstatSync(fd).size / LINE_BYTES);

/**
 * Gives the stretches that ended after `since`. It reads backwards from the end of the file, only as far as needed.
 * It may stop once it has `enough` of them.
 */
export function stretchesIn(path: string, since: number, enough = Infinity): Stretch[] {
  const fd = unlessMissing(() => fs.openSync(path, 'r'));
  if (fd === undefined) return [];
  try {
    const lines = wholeLines(fd);
    for (let wanted = 8; ; wanted *= 8) {
      const count = Math.min(wanted, lines);
      const text = readRange(fd, (lines - count) * LINE_BYTES, count * LINE_BYTES).toString();
      const read = [...text.matchAll(/(\d{13}) (\d{13})/g)].map(([, from, to]): Stretch => [Number(from), Number(to)]);
      const later = read.filter(([, to]) => to > since);
      if (later.length < read.length || count === lines || later.length >= enough) return later;
    }
  } finally {
    fs.closeSync(fd);
  }
}

export const covers = (stretches: Stretch[], ctimeMs: number): boolean =>
  stretches.some(([from, to]) => from - TICK_MS <= ctimeMs && ctimeMs < to + 1);
