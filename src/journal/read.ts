/** This module reads a journal from either end, while it may be growing. Only whole lines count. */

import { closeSync, fstatSync, openSync } from 'node:fs';
import { readRange } from '../os/files.js';
import { DoggedError } from '../protocol/errors.js';
import { Entry, JOURNAL_VERSION } from '../protocol/journal.js';
import type { TaskState } from '../protocol/state.js';
import { asFields, parseJson } from '../text/json.js';
import { EMPTY_STATE, fold } from './state.js';

const CHUNK = 64 * 1024;
const PROBE = 4096;
const NEWLINE = 0x0a;

/** A line that is not an entry has no `entry`. Offsets are in bytes, and `end` is past the line feed. */
export interface Line {
  entry: Entry | undefined;
  start: number;
  end: number;
}

/** Zod compiles a parser for each schema, which pays only for a process that reads many entries. */
let untilCompiled = 500;

export function parseEntry(bytes: Buffer): Entry | undefined {
  const line = asFields(parseJson(bytes.toString()));
  const { data: entry, error } = Entry.safeParse(line, { jitless: untilCompiled-- > 0 });
  const unknownType = typeof line.type === 'string' && line.seq && error?.issues[0]?.path[0] === 'type';
  if (unknownType || (line.type === 'task' && Number(line.version) > JOURNAL_VERSION))
    throw new DoggedError('The task was written by a newer dogged. Upgrade dogged to open it.');
  return entry;
}

export function* linesFrom(path: string, offset: number, chunk = CHUNK): Generator<Line> {
  const fd = openSync(path, 'r');
  try {
    for (let start = offset, size = chunk; ; ) {
      const bytes = readRange(fd, start, size);
      let from = 0;
      for (let to = bytes.indexOf(NEWLINE); to >= 0; from = to + 1, to = bytes.indexOf(NEWLINE, from)) {
        yield { entry: parseEntry(bytes.subarray(from, to)), start: start + from, end: start + to + 1 };
      }
      if (bytes.length < size) return;
      if (from === 0) size *= 2;
      start += from;
    }
  } finally {
    closeSync(fd);
  }
}

export function* linesBackwards(path: string, offset?: number): Generator<Line> {
  const fd = openSync(path, 'r');
  try {
    for (let end = offset ?? fstatSync(fd).size, size = CHUNK; end > 0; ) {
      const start = Math.max(0, end - size);
      const bytes = readRange(fd, start, end - start);
      const before = end;
      for (let to = bytes.lastIndexOf(NEWLINE); to >= 0; ) {
        const previous = to === 0 ? -1 : bytes.lastIndexOf(NEWLINE, to - 1);
        if (previous < 0 && start > 0) break;
        end = start + previous + 1;
        yield { entry: parseEntry(bytes.subarray(previous + 1, to)), start: end, end: start + to + 1 };
        to = previous;
      }
      if (start === 0) return;
      if (end === before) size *= 2;
    }
  } finally {
    closeSync(fd);
  }
}

/**
 * Returns the start of a line soon after the entry `seq`, or else `before`.
 * Entries are in order, so this is a binary search.
 */
export function offsetAfter(path: string, seq: number, before: number): number {
  let low = 0;
  let high = before;
  while (high - low > PROBE) {
    const middle = Math.floor((low + high) / 2);
    // The first line is skipped, since the read began in the middle of it.
    const [, line] = linesFrom(path, middle, PROBE);
    if (line?.entry && line.entry.seq > seq && line.start < high) high = line.start;
    else low = middle;
  }
  return high;
}

export interface Tail {
  state: TaskState;
  /** The lines are oldest first. */
  lines: Line[];
  /** Where the last whole line ends. */
  end: number;
}

/** Reads back to the last checkpoint, and then as far as the entry that `reach` asks for. */
export function readTail(path: string, reach: (state: TaskState) => number = () => Infinity): Tail {
  const lines: Line[] = [];
  const foldAll = (): TaskState => lines.reduceRight((sum, { entry }) => (entry ? fold(sum, entry) : sum), EMPTY_STATE);
  let state: TaskState | undefined;
  for (const line of linesBackwards(path)) {
    lines.push(line);
    if (!state && line.entry?.type === 'checkpoint') state = foldAll();
    if (state && line.entry && line.entry.seq <= reach(state)) break;
  }
  // Reading the first entry checks the version.
  if (lines.at(-1)?.start) for (const _first of linesFrom(path, 0, PROBE)) break;
  return { state: state ?? foldAll(), end: lines[0]?.end ?? 0, lines: lines.reverse() };
}
