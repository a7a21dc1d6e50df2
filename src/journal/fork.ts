/** This module copies a task's past to a fork: its journal up to some point, its prompt and its images. */
import fs from 'node:fs';
import { join } from 'node:path';
import { readRange, readRecord, replaceFile } from '../os/files.js';
import { UsageError } from '../protocol/errors.js';
import type { Draft, Entry } from '../protocol/journal.js';
import { Prompt } from '../protocol/prompt.js';
import type { TaskState } from '../protocol/state.js';
import type { TaskFolder } from './folder.js';
import { linesBackwards, linesFrom } from './read.js';
import { EMPTY_STATE, fold } from './state.js';

const CHUNK = 2 ** 20;

/** A point is a range of a journal's bytes, from after its first line, with the state that they add up to. */
export interface Point {
  from: number;
  to: number;
  state: TaskState;
}

/**
 * Finds the latest point at which every call has its result.
 * With `step`, it finds the first such point after that step was last ticked.
 */
export function pointIn(folder: TaskFolder, step: number | undefined): Point {
  const isWanted = (entry: Entry | undefined): boolean =>
    step === undefined || (entry?.type === 'tick' && entry.step === step);
  const [first] = linesFrom(folder.journal, 0);
  // The search goes backwards, and folds only from the checkpoint before what it finds, so a long task is not read whole.
  let hasFound = false;
  for (const { entry, start } of linesBackwards(folder.journal)) {
    hasFound ||= isWanted(entry);
    if (!hasFound || (start > 0 && entry?.type !== 'checkpoint')) continue;
    const point = latestPointFrom(folder.journal, start, isWanted);
    if (point?.state.turn) return { from: first?.end ?? 0, ...point };
    hasFound = false;
  }
  throw new UsageError(
    step ? `Task ${folder.id} has not finished a step ${step}.` : `Task ${folder.id} has finished no turn yet.`,
  );
}

/** `offset` is the start of the journal, or of a checkpoint. */
function latestPointFrom(
  journal: string,
  offset: number,
  isWanted: (entry: Entry | undefined) => boolean,
): Omit<Point, 'from'> | undefined {
  let state = EMPTY_STATE;
  let isDue = false;
  let point: Omit<Point, 'from'> | undefined;
  for (const { entry, end } of linesFrom(journal, offset)) {
    if (entry) state = fold(state, entry);
    isDue ||= isWanted(entry);
    if (isDue && state.unanswered === 0) {
      point = { to: end, state };
      isDue = false;
    }
  }
  return point;
}

/** `into` is the new task's folder, whose journal already has its first line. `entries` are appended after the copy. */
export function copyPast(
  source: TaskFolder,
  { from, to, state }: Point,
  into: string,
  workspace: string,
  entries: Draft[],
): void {
  const read = fs.openSync(source.journal, 'r');
  const write = fs.openSync(join(into, 'journal.jsonl'), 'a');
  try {
    for (let at = from; at < to; at += CHUNK) fs.writeFileSync(write, readRange(read, at, Math.min(CHUNK, to - at)));
    for (const [index, { type, ...rest }] of entries.entries())
      fs.writeFileSync(write, `${JSON.stringify({ type, seq: state.seq + index + 1, at: Date.now(), ...rest })}\n`);
    fs.fsyncSync(write);
  } finally {
    for (const fd of [read, write]) fs.closeSync(fd);
  }
  const prompt = Prompt.safeParse(readRecord(source.file('prompt.json'))).data;
  if (prompt) {
    const opening = prompt.opening.replaceAll(source.settings().workspace, () => workspace);
    // No resumption has the number -1, so the rest of the prompt is rebuilt for the new workspace.
    replaceFile(join(into, 'prompt.json'), JSON.stringify({ ...prompt, opening, resumption: -1 }));
  }
  if (fs.existsSync(source.file('images'))) fs.cpSync(source.file('images'), join(into, 'images'), { recursive: true });
}
