/** What a pool's worker does for a remote client: the same as for a local one, through the same `Task`. */
import type { Task } from '../client/task.js';
import type { TaskEvent } from '../journal/events.js';
import type { Order, Question } from './protocol.js';

type About<Subject> = Extract<Question, { about: Subject }>;

const QUIET_MS = 20_000;
/** Events that come this close together go in one answer. */
const BATCH_MS = 200;

/** Waits for news, and gives it with the entry to ask after next. */
async function news(
  task: Task,
  { after, begun, resting }: About<'events'>,
): Promise<{ events: TaskEvent[]; seq: number }> {
  const events: TaskEvent[] = [];
  let seq = typeof after === 'number' ? after : task.status().seq;
  const enough = new AbortController();
  let timer = setTimeout(() => enough.abort(), QUIET_MS);
  try {
    const from = after === 'end' ? seq : after;
    for await (const event of task.events({ after: from, forever: true, signal: enough.signal })) {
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

export async function answer(task: Task, question: Extract<Question, { id: string }>): Promise<unknown> {
  switch (question.about) {
    case 'status':
      return task.status();
    case 'log':
      return [...task.log()];
    case 'trace':
      return [...task.trace()];
    case 'history':
      return task.history(question.limit);
    case 'events':
      return news(task, question);
    case 'diff': {
      const diff = await task.diff(question);
      return { ...diff, patch: diff.patch.toString('base64') };
    }
  }
}

/** The caller has applied the options of a `resume`. */
export async function carryOut(task: Task, order: Order): Promise<string | boolean | null> {
  switch (order.type) {
    case 'say':
      return task.say(order.text).then(() => null);
    case 'decide':
      return task.decide(order);
    case 'cancel':
      return task.cancel(order.reason);
    case 'pause':
      return task.pause();
    case 'resume':
      return task.resume();
    case 'amend':
      return task.amend(order.options);
    case 'remove':
      return task.remove(order).then(() => null);
  }
}
