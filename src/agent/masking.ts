/**
 * Decides when to shorten a conversation that still fits the window. Every turn pays for the whole conversation again,
 * and most of it is old output. So old output is replaced by a pointer, and much older turns by a summary.
 */
import type { Exchange } from './conversation.js';

const KEPT_TURNS = 10;
/**
 * Changing an old message invalidates the provider's cache from there on.
 * So nothing is changed until this much can be freed.
 */
const BATCH_BYTES = 100_000;

const sum = (exchanges: Exchange[], size: (exchange: Exchange) => number): number =>
  exchanges.reduce((total, exchange) => total + size(exchange), 0);

/** Says whether to mask or to summarise all but the newest `keep` exchanges. Gives undefined if neither would pay. */
export function planShortening(exchanges: Exchange[]): { by: 'mask' | 'summary'; keep: number } | undefined {
  const turns = exchanges.flatMap(({ message }, at) => (message.role === 'assistant' ? [at] : []));
  const old = exchanges.slice(0, turns.at(-KEPT_TURNS) ?? 0);
  const keep = exchanges.length - old.length;
  // The person's messages are carried over a summary, so it would free none of their bytes.
  const freedOnlyBySummary = sum(old, ({ bytes, maskable, fromPerson }) => (fromPerson ? 0 : bytes - maskable));
  if (freedOnlyBySummary > BATCH_BYTES) return { by: 'summary', keep };
  const freed = sum(old, ({ maskable }) => maskable);
  const rewritten = sum(exchanges.slice(old.findIndex(({ maskable }) => maskable > 0)), ({ bytes }) => bytes) - freed;
  return freed > Math.max(BATCH_BYTES, rewritten) ? { by: 'mask', keep } : undefined;
}
