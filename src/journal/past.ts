/** What is wanted of a task's whole journal, however far back. Its checkpoints say what can be skipped on the way. */
import { statSync } from 'node:fs';
import type { Entry, EntryOf } from '../protocol/journal.js';
import { linesBackwards, offsetAfter } from './read.js';
import { OF_THE_PAST } from './state.js';
import type { StoredTask } from './task.js';

export interface Past {
  /** What the person has written since the goal. */
  said: { seq: number; text: string }[];
  rounds: Omit<EntryOf<'round'>, 'proven'>[];
  /** Of the latest round that was kept. */
  proven?: EntryOf<'round'>['proven'];
}

const read = new WeakMap<StoredTask, Past & { end: number }>();

/** Newest first. A checkpoint with no `pastSeq` is an older release's, and nothing before it is skipped on its word. */
function* entriesBetween(path: string, from: number, to: number): Generator<Entry> {
  for (let end = to; end > from; ) {
    let next = from;
    for (const { entry, start } of linesBackwards(path, end)) {
      if (start < from) return;
      if (entry && OF_THE_PAST.has(entry.type)) yield entry;
      if (entry?.type !== 'checkpoint' || !entry.state.pastSeq) continue;
      next = offsetAfter(path, entry.state.pastSeq, start);
      break;
    }
    end = next;
  }
}

export function pastOf(task: StoredTask): Past {
  const known = read.get(task);
  // A sync that failed has taken lines back.
  const past: Past & { end: number } =
    known && known.end <= task.journal.bytes ? known : { said: [], rounds: [], end: 0 };
  read.set(task, past);
  const { size } = statSync(task.folder.journal);
  const entries = [...entriesBetween(task.folder.journal, past.end, size)].reverse();
  past.end = size;
  for (const entry of entries) {
    if (entry.type === 'message' || entry.type === 'answer') past.said.push({ seq: entry.seq, text: entry.text });
    if (entry.type !== 'round') continue;
    const { proven, ...round } = entry;
    past.rounds.push(round);
    past.proven = proven ?? past.proven;
  }
  return past;
}

export const messagesOf = (task: StoredTask): string[] => pastOf(task).said.map(({ text }) => text);
