/** These pure functions decide what to do when a model call fails. */
import type { Failed, Reaction } from '../protocol/workflow.js';

const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;
const LONGEST_WAIT_MS = 7 * 24 * 3600_000;
/** An endpoint that has never replied gets only this many tries, so that a wrong setting is reported within seconds. */
const FIRST_CONTACT_TRIES = 3;
const GARBLED_TRIES = 8;
/** Each try of a model that thinks too long is given more time than the last, and is billed. */
const SLOW_TRIES = 3;

const FIRST_PROBE_MS = 5000;
const LONGEST_PROBE_MS = 900_000;
/** The person is not told of a wait for a usage window that is known to be shorter than this. */
const SHORT_WAIT_MS = 300_000;

/** A change of model loses the prompt cache and the reasoning so far, so a brief failure is waited out. */
const BLIP_WAITS = 2;
const BLIP_MS = 10_000;
const FIRST_REST_MS = 5000;
const LONGEST_REST_MS = 600_000;
/** Trying a model that hangs may take minutes, so the fallback is used for at least this many times as long. */
const REST_PER_TRY = 5;
/** A model that has refused a conversation is likely to refuse its next turn too, and may bill for that. */
const REST_AFTER_REFUSAL_MS = 3_600_000;

const isTransient = ({ failure }: Failed): boolean =>
  ['retry', 'limit', 'slow', 'unreachable', 'garbled'].includes(failure.kind);
export const isRefusal = ({ failure }: Failed): boolean => failure.kind === 'final' && failure.reason === 'refused';
const isOutage = (failed: Failed): boolean =>
  isTransient(failed) || isRefusal(failed) || (failed.failure.kind === 'person' && failed.failure.reason === 'quota');
const waitOf = (reaction: Reaction): number => ('waitMs' in reaction ? reaction.waitMs : Infinity);

/** With both models down, the task waits if waiting may bring either back. */
export function react(own: Failed, fallback?: Failed): Reaction {
  const forOwn = reactWithoutFallback(own);
  if (!fallback) return (own.model && fallBack(own)) ?? forOwn;
  if (!isTransient(fallback) || !isOutage(own)) return forOwn;
  const forFallback = reactWithoutFallback(fallback);
  const isFallbackGone = fallback.failure.kind === 'limit' || 'stop' in forFallback;
  return isFallbackGone && waitOf(forOwn) < waitOf(forFallback) ? forOwn : forFallback;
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
    case 'limit': {
      const { afterMs, guessMs = Infinity } = failure;
      const probeMs = Math.min(FIRST_PROBE_MS * 2 ** waits, LONGEST_PROBE_MS, guessMs);
      return { waitMs: afterMs ?? probeMs, isLong: (afterMs ?? Infinity) > SHORT_WAIT_MS };
    }
    case 'slow':
      return inARow >= SLOW_TRIES ? { stop: 'too_slow' } : backOff;
    case 'halted':
      return { stop: 'safety_stop' };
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
  if (isRefusal(own)) return { restMs: REST_AFTER_REFUSAL_MS };
  const askedMs = ('afterMs' in failure && failure.afterMs) || 0;
  const isBrief = failure.kind !== 'limit' && Math.max(askedMs, tookMs) < BLIP_MS;
  const isBlip = isTransient(own) && isBrief && outages === 0 && waits < BLIP_WAITS;
  if (isBlip || !isOutage(own)) return undefined;
  return { restMs: Math.max(askedMs, tookMs * REST_PER_TRY, Math.min(FIRST_REST_MS * 2 ** outages, LONGEST_REST_MS)) };
}
