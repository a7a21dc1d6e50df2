/** What is wanted of a task's whole journal, however far back. Each line is read once, so asking does not get slower. */
import type { EntryOf } from '../protocol/journal.js';
import { linesFrom } from './read.js';
import type { StoredTask } from './task.js';

export interface Past {
  /** What the person has written since the goal. */
  said: { seq: number; text: string }[];
  rounds: Omit<EntryOf<'round'>, 'proven'>[];
  /** Of the latest round that was kept. */
  proven?: EntryOf<'round'>['proven'];
}

const read = new WeakMap<StoredTask, Past & { end: number }>();

export function pastOf(task: StoredTask): Past {
  const known = read.get(task);
  // A sync that failed has taken lines back.
  const past: Past & { end: number } =
    known && known.end <= task.journal.bytes ? known : { said: [], rounds: [], end: 0 };
  read.set(task, past);
  for (const { entry, end } of linesFrom(task.folder.journal, past.end)) {
    past.end = end;
    if (entry?.type === 'message' || entry?.type === 'answer') past.said.push({ seq: entry.seq, text: entry.text });
    if (entry?.type !== 'round') continue;
    const { proven, ...round } = entry;
    past.rounds.push(round);
    past.proven = proven ?? past.proven;
  }
  return past;
}

export const messagesOf = (task: StoredTask): string[] => pastOf(task).said.map(({ text }) => text);
