/** Which model takes a turn: the task's own, or its fallback while that one is down or out of quota. */
import type { Failure } from '../model/complete.js';
import type { Model } from '../protocol/task.js';
import type { OpenTask } from './open-task.js';

/** A change of model costs the prompt cache and the reasoning so far, so a blip is waited out. */
const BLIP_FAILURES = 2;
const BLIP_MS = 10_000;
const FIRST_REST_MS = 5000;
const LONGEST_REST_MS = 600_000;
/** A try of a model that hangs may take minutes, which must stay a small part of the time. */
const REST_PER_TRY = 5;

const mayPass = ({ kind }: Failure): boolean => kind === 'retry' || kind === 'unreachable' || kind === 'garbled';
const isOutage = (failure: Failure): boolean =>
  mayPass(failure) || (failure.kind === 'person' && failure.reason === 'quota');

/** How long to leave the task's own model alone. Nothing if it should be waited for, or a person must mend it. */
export function restMs(
  failure: Failure,
  seen: { failures: number; outages: number; tookMs: number },
): number | undefined {
  const askedMs = failure.kind === 'retry' ? (failure.afterMs ?? 0) : 0;
  const isBlip =
    mayPass(failure) && seen.outages === 0 && seen.failures < BLIP_FAILURES && Math.max(askedMs, seen.tookMs) < BLIP_MS;
  if (isBlip || !isOutage(failure)) return undefined;
  return Math.max(askedMs, seen.tookMs * REST_PER_TRY, Math.min(FIRST_REST_MS * 2 ** seen.outages, LONGEST_REST_MS));
}

/** With both down, the task waits if waiting may bring either back. */
function ofBoth(own: Failure, spare: Failure): Failure {
  const message = `${own.message}\nThe fallback failed too: ${spare.message}`;
  return { ...(mayPass(spare) && isOutage(own) ? spare : own), message };
}

export async function withFallback<Value extends object>(
  task: OpenTask,
  use: (model: Model) => Promise<Value | { failure: Failure }>,
): Promise<Value | { failure: Failure }> {
  const { settings } = task;
  const { outage, waiting } = task.state;
  if (!settings.fallback) return use(settings);
  const spare = { ...settings.fallback, isFallback: true };
  const early = outage && outage.until > Date.now() ? await use(spare) : undefined;
  if (early && !('failure' in early)) return early;

  const began = Date.now();
  const own = await use(settings);
  if (!('failure' in own)) return own;
  if (early) return { failure: ofBoth(own.failure, early.failure) };
  const outages = outage?.count ?? 0;
  const ms = restMs(own.failure, { failures: waiting?.failures ?? 0, outages, tookMs: Date.now() - began });
  if (ms === undefined) return own;
  const { model } = spare.endpoint;
  await task.record({
    type: 'fallback',
    model,
    message: own.failure.message,
    until: Date.now() + ms,
    count: outages + 1,
  });
  const late = await use(spare);
  return 'failure' in late ? { failure: ofBoth(own.failure, late.failure) } : late;
}
