/**
 * This module reads the entries that are needed however old they are.
 * Checkpoints say which parts of the journal can be skipped.
 */
import { statSync } from 'node:fs';
import type { Entry, EntryOf } from '../protocol/journal.js';
import { linesBackwards, offsetAfter } from './read.js';
import { PAST_ENTRY_TYPES } from './state.js';
import type { StoredTask } from './task.js';

export interface Past {
  /** This is what the model was told since the goal: by the person, or with `isReturn` by dogged. */
  said: { seq: number; text: string; isReturn?: boolean }[];
  rounds: Omit<EntryOf<'round'>, 'proven'>[];
  /** This belongs to the latest round that was kept. */
  proven?: EntryOf<'round'>['proven'];
}

const read = new WeakMap<StoredTask, Past & { end: number }>();

/**
 * Yields the entries newest first. A checkpoint with no `pastSeq` is from an older release, so it allows no skipping.
 */
function* entriesBetween(path: string, from: number, to: number): Generator<Entry> {
  for (let end = to; end > from; ) {
    let next = from;
    for (const { entry, start } of linesBackwards(path, end)) {
      if (start < from) return;
      if (entry && PAST_ENTRY_TYPES.has(entry.type)) yield entry;
      if (entry?.type !== 'checkpoint' || !entry.state.pastSeq) continue;
      next = offsetAfter(path, entry.state.pastSeq, start);
      break;
    }
    end = next;
  }
}

export function pastOf(task: StoredTask): Past {
  const known = read.get(task);
  // If the journal has shrunk, a failed sync rolled it back, and it is read again from the start.
  const past: Past & { end: number } =
    known && known.end <= task.journal.bytes ? known : { said: [], rounds: [], end: 0 };
  read.set(task, past);
  const { size } = statSync(task.folder.journal);
  const entries = [...entriesBetween(task.folder.journal, past.end, size)].reverse();
  past.end = size;
  for (const entry of entries) {
    if (entry.type === 'answer') past.said.push({ seq: entry.seq, text: entry.text });
    if (entry.type === 'message') past.said.push({ seq: entry.seq, text: entry.text, isReturn: entry.isReturn });
    if (entry.type !== 'round') continue;
    const { proven, ...round } = entry;
    past.rounds.push(round);
    past.proven = proven ?? past.proven;
  }
  return past;
}

/** Gives the person's own words. What sent the work back quotes programs, which print whatever the model has them print. */
export const messagesOf = (task: StoredTask): string[] =>
  pastOf(task).said.flatMap(({ text, isReturn }) => (isReturn ? [] : text));
