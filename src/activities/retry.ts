/** What to do when a model call fails: wait, ask a person, or stop. */

import { hold } from '../journal/steering.js';
import type { Failure } from '../model/complete.js';
import { type Halt, retryAt } from '../protocol/halt.js';
import type { Ending } from '../protocol/task.js';
import type { OpenTask } from './open-task.js';

const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;
const LONGEST_WAIT_MS = 7 * 24 * 3600_000;
/** Tries for an endpoint that has never given a reply, so that a wrong setting is reported within seconds. */
const FIRST_CONTACT_TRIES = 3;
const GARBLED_TRIES = 8;

export interface TrackRecord {
  /** The endpoint has given this task a reply. */
  worked: boolean;
  /** It has at least answered with an error. */
  heard: boolean;
  /** Failures in a row, this one included, and how many of the last were garbled replies. */
  failures: number;
  garbled: number;
}

export type Reaction = { waitMs: number } | { ask: 'auth' | 'quota' } | { stop: Ending['reason'] };

export function react(failure: Failure, { worked, heard, failures, garbled }: TrackRecord): Reaction {
  const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** (failures - 1), LONGEST_BACKOFF_MS);
  switch (failure.kind) {
    case 'unreachable':
      return !worked && !heard && failures >= FIRST_CONTACT_TRIES ? { stop: 'unreachable' } : { waitMs: backoff };
    case 'garbled':
      return garbled > (worked ? GARBLED_TRIES : FIRST_CONTACT_TRIES) ? { stop: 'bad_endpoint' } : { waitMs: backoff };
    case 'retry':
      return { waitMs: failure.afterMs ? Math.min(failure.afterMs, LONGEST_WAIT_MS) : backoff };
    case 'person':
      return failure.reason === 'auth' && !worked ? { stop: 'auth' } : { ask: failure.reason };
    case 'overflow':
      return { stop: 'context_overflow' };
    case 'final':
      return { stop: failure.reason };
  }
}

/** Throws if the call is to be tried again, so that Temporal does the retrying. */
export async function setback(task: OpenTask, failure: Failure): Promise<Halt> {
  const failures = (task.state.waiting?.failures ?? 0) + 1;
  const { message } = failure;
  const reaction = react(failure, { ...task.endpoint, worked: task.state.turn > 0, failures });
  if ('stop' in reaction) return { ending: { stoppedBy: 'error', reason: reaction.stop, message } };
  if ('ask' in reaction) {
    const advice = `When that is mended, from a shell that has the key: dogged resume ${task.rootId}`;
    return hold(task, { reason: reaction.ask, message: `${message}\n${advice}` });
  }
  const until = Date.now() + reaction.waitMs;
  await task.record({ type: 'waiting', message, until, failures });
  throw retryAt(until, message);
}

/** A wait is in the journal, so it holds across restarts and wakes. Only `resume` cuts it short. */
export function honourWait({ state: { waiting } }: OpenTask): void {
  if (waiting && waiting.until > Date.now()) throw retryAt(waiting.until, waiting.message);
}
