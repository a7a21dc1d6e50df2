/** These pure functions decide what to do when a model call fails. */
import type { Failed, Reaction } from '../protocol/workflow.js';

const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;
const LONGEST_WAIT_MS = 7 * 24 * 3600_000;
/** An endpoint that has never replied gets only this many tries, so that a wrong setting is reported within seconds. */
const FIRST_CONTACT_TRIES = 3;
const GARBLED_TRIES = 8;

/** A change of model loses the prompt cache and the reasoning so far, so a brief failure is waited out. */
const BLIP_WAITS = 2;
const BLIP_MS = 10_000;
const FIRST_REST_MS = 5000;
const LONGEST_REST_MS = 600_000;
/** Trying a model that hangs may take minutes, so the fallback is used for at least this many times as long. */
const REST_PER_TRY = 5;

const isTransient = ({ failure }: Failed): boolean => ['retry', 'unreachable', 'garbled'].includes(failure.kind);
const isOutage = (failed: Failed): boolean =>
  isTransient(failed) || (failed.failure.kind === 'person' && failed.failure.reason === 'quota');

/** With both models down, the task waits if waiting may bring either back. */
export function react(own: Failed, fallback?: Failed): Reaction {
  if (fallback) return reactWithoutFallback(isTransient(fallback) && isOutage(own) ? fallback : own);
  return (own.model && fallBack(own)) ?? reactWithoutFallback(own);
}

function reactWithoutFallback({ failure, worked, heard, waits, inARow }: Failed): Reaction {
  const backOff = { waitMs: Math.min(FIRST_BACKOFF_MS * 2 ** waits, LONGEST_BACKOFF_MS) };
  switch (failure.kind) {
    case 'unreachable':
      return !worked && !heard && waits + 1 >= FIRST_CONTACT_TRIES ? { stop: 'unreachable' } : backOff;
    case 'garbled':
      return inARow > (worked ? GARBLED_TRIES : FIRST_CONTACT_TRIES) ? { stop: 'bad_endpoint' } : backOff;
    case 'retry':
      return failure.afterMs ? { waitMs: Math.min(failure.afterMs, LONGEST_WAIT_MS) } : backOff;
    case 'person':
      return failure.reason === 'auth' && !worked ? { stop: 'auth' } : { ask: failure.reason };
    case 'overflow':
      return { stop: 'context_overflow' };
    case 'final':
      return { stop: failure.reason };
  }
}

/** Returns undefined if the task's own model should be waited for, or if a person must fix it. */
function fallBack(own: Failed): Reaction | undefined {
  const { failure, tookMs, waits, outages } = own;
  const askedMs = failure.kind === 'retry' ? (failure.afterMs ?? 0) : 0;
  const isBlip = isTransient(own) && outages === 0 && waits < BLIP_WAITS && Math.max(askedMs, tookMs) < BLIP_MS;
  if (isBlip || !isOutage(own)) return undefined;
  return { restMs: Math.max(askedMs, tookMs * REST_PER_TRY, Math.min(FIRST_REST_MS * 2 ** outages, LONGEST_REST_MS)) };
}
