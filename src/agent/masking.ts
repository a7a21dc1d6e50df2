/**
 * Every turn pays for the whole conversation again, and most of that is old output. So a pointer takes its place,
 * and turns that are long past give way to a summary. Pure arithmetic.
 */
import type { Exchange } from './conversation.js';

const KEPT_TURNS = 10;
/** Each change to the past has all that follows it written to the cache again, so it waits until this much can go. */
const BATCH_BYTES = 100_000;

const sum = (exchanges: Exchange[], size: (exchange: Exchange) => number): number =>
  exchanges.reduce((total, exchange) => total + size(exchange), 0);

/** What to do with all but the newest `keep` exchanges, if anything would pay. */
export function thinning(exchanges: Exchange[]): { by: 'mask' | 'summary'; keep: number } | undefined {
  const turns = exchanges.flatMap(({ message }, at) => (message.role === 'assistant' ? [at] : []));
  const old = exchanges.slice(0, turns.at(-KEPT_TURNS) ?? 0);
  const keep = exchanges.length - old.length;
  // The person's messages outlast a summary, so it would not free their room.
  if (sum(old, ({ bytes, maskable, fromPerson }) => (fromPerson ? 0 : bytes - maskable)) > BATCH_BYTES)
    return { by: 'summary', keep };
  const freed = sum(old, ({ maskable }) => maskable);
  const rewritten = sum(exchanges.slice(old.findIndex(({ maskable }) => maskable > 0)), ({ bytes }) => bytes) - freed;
  return freed > Math.max(BATCH_BYTES, rewritten) ? { by: 'mask', keep } : undefined;
}
