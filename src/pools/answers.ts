/** A pool's worker answers a remote client as it would a local one, and makes the answer serialisable. */
import type { TaskEvent } from '../journal/events.js';
import type { TaskFolder } from '../journal/folder.js';
import type { Door } from '../task/door.js';
import { answer } from '../task/question.js';
import type { RemoteQuestion } from './protocol.js';

const QUIET_MS = 20_000;
/** Events that come this close together go in one answer. */
const BATCH_MS = 200;

/** Waits for new events, and returns them with the `seq` to ask after next. */
async function news(
  door: Door,
  folder: TaskFolder,
  { after, begun, resting }: Extract<RemoteQuestion, { about: 'events' }>,
): Promise<{ events: TaskEvent[]; seq: number }> {
  const events: TaskEvent[] = [];
  let seq = typeof after === 'number' ? after : answer(door, folder, { about: 'status' }).seq;
  const enough = new AbortController();
  let timer = setTimeout(() => enough.abort(), QUIET_MS);
  try {
    const from = after === 'end' ? seq : after;
    const question = { about: 'events', after: from, forever: true, signal: enough.signal } as const;
    for await (const event of answer(door, folder, question)) {
      const stale = event.type === 'result' && resting && events.length === 0;
      if (stale || event.type === 'text' || (event.type === 'state' && begun)) continue;
      if ('seq' in event) seq = Math.max(seq, event.seq);
      if (events.push(event) === 1) {
        clearTimeout(timer);
        timer = setTimeout(() => enough.abort(), BATCH_MS);
      }
      if (event.type === 'result') break;
    }
  } finally {
    clearTimeout(timer);
  }
  return { events, seq };
}

export async function answerRemotely(
  door: Door,
  folder: TaskFolder,
  question: Extract<RemoteQuestion, { id: string }>,
): Promise<unknown> {
  switch (question.about) {
    case 'status':
      return answer(door, folder, { about: 'status' });
    case 'log':
    case 'trace':
      return [...answer(door, folder, { about: question.about })];
    case 'history':
      return answer(door, folder, question).flat();
    case 'events':
      return news(door, folder, question);
    case 'diff': {
      const diff = await answer(door, folder, { ...question, marksPrivate: true });
      return { ...diff, patch: diff.patch.toString('base64') };
    }
  }
}
