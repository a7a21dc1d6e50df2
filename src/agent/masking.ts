/**
 * Decides when to shorten a conversation that still fits the window. Every turn pays for the whole conversation again,
 * and most of it is old output. So old output is replaced by a pointer, and much older turns by a summary.
 *
 * Either has a price too. Nobody knows how long the task will go on, so it is done only once sending the old part has
 * already cost as much as that price.
 */
import type { Exchange } from './conversation.js';
import { RECENT_TURNS } from './files-read.js';
import { MAX_SUMMARY_BYTES } from './summary.js';

const KEPT_TURNS = 10;
/** Nothing is changed until this much text can be freed. */
const BATCH_BYTES = 100_000;

/**
 * These are multiples of the price of input, as both makers' default models have them.
 * `resent` is for what the last request held too, and `fresh` for all else.
 */
const PRICES = {
  cached: { resent: 0.05, fresh: 1.25, output: 5 },
  uncached: { resent: 1, fresh: 1, output: 5 },
};

export interface Terms {
  /** The provider serves this conversation from a prompt cache. */
  isCached: boolean;
  /** The model loses its reasoning whenever the conversation before that changes. */
  bindsReasoning: boolean;
  /** The conversation no longer fits, so the other choice is a summary of most of it. */
  isFull: boolean;
}

/** All but the newest `keep` exchanges are masked or summarised. */
export interface Shortening {
  by: 'mask' | 'summary';
  keep: number;
}

type Size = (exchange: Exchange) => number;

/** What a shortening would do. */
interface Effect {
  /** It takes this many bytes out of an old exchange. */
  freed: Size;
  /** The cache no longer serves these exchanges. */
  changed: Exchange[];
  /** These lose their reasoning. */
  forgotten: Exchange[];
  summaryBytes: number;
}

const sum = (exchanges: Exchange[], size: Size): number =>
  exchanges.reduce((total, exchange) => total + size(exchange), 0);

const isTurn = ({ message }: Exchange): boolean => message.role === 'assistant';

/** Gives the `seq` at which the latest `turns` turns begin, or 0 if there are fewer. */
const startOfLatest = (exchanges: Exchange[], turns: number): number => exchanges.filter(isTurn).at(-turns)?.seq ?? 0;

function ofMasking(exchanges: Exchange[], { bindsReasoning }: Terms): Effect {
  const changed = exchanges.slice(exchanges.findIndex(({ maskable }) => maskable > 0));
  return {
    freed: ({ maskable, reasoning }) => maskable + (bindsReasoning ? reasoning : 0),
    changed,
    forgotten: bindsReasoning ? changed : [],
    summaryBytes: 0,
  };
}

function ofSummary(exchanges: Exchange[], old: Exchange[], { bindsReasoning }: Terms): Effect {
  return {
    // The person's messages are carried over a summary, and the files in use would be read again at once.
    freed: ({ bytes, inUse, fromPerson }) => (fromPerson ? 0 : bytes - inUse),
    changed: exchanges,
    forgotten: bindsReasoning ? exchanges : old,
    summaryBytes: MAX_SUMMARY_BYTES,
  };
}

/** Each turn that has become old has been sent again in every request since. */
function resentBytes(old: Exchange[], freed: Size): number {
  let inRequest = 0;
  return sum(old, (exchange) => {
    inRequest += freed(exchange);
    return isTurn(exchange) ? inRequest : 0;
  });
}

/** The model is expected to read the recent files that it loses again, and to do its recent reasoning again. */
function pays({ freed, changed, forgotten, summaryBytes }: Effect, old: Exchange[], { isCached }: Terms): boolean {
  const { resent, fresh, output } = isCached ? PRICES.cached : PRICES.uncached;
  const recentFrom = startOfLatest(changed, RECENT_TURNS);
  const uncached = Math.max(0, sum(changed, ({ bytes }) => bytes) - sum(old, freed));
  const reread = sum(old, ({ seq, ofFiles }) => (seq >= recentFrom ? ofFiles : 0));
  const rethought = sum(forgotten, ({ seq, reasoning }) => (seq >= recentFrom ? reasoning : 0));
  const price = uncached * (fresh - resent) + reread * fresh + (rethought + summaryBytes) * output;
  return resentBytes(old, freed) * resent >= price;
}

/** Gives undefined if neither masking nor a summary would pay. */
export function planShortening(exchanges: Exchange[], terms: Terms): Shortening | undefined {
  const keptFrom = startOfLatest(exchanges, KEPT_TURNS);
  const old = exchanges.filter(({ seq }) => seq < keptFrom);
  const keep = exchanges.length - old.length;
  const summary = ofSummary(exchanges, old, terms);
  const textOnlySummaryFrees = sum(old, (each) => summary.freed(each) - each.maskable - each.reasoning);
  if (textOnlySummaryFrees > BATCH_BYTES && pays(summary, old, terms)) return { by: 'summary', keep };
  if (sum(old, ({ maskable }) => maskable) <= BATCH_BYTES) return undefined;
  if (!terms.isFull && !pays(ofMasking(exchanges, terms), old, terms)) return undefined;
  // Masking loses the cache anyway, so this is the cheapest time for a summary, which also frees long-past reasoning.
  const recentFrom = startOfLatest(exchanges, RECENT_TURNS);
  const pastReasoning = sum(old, ({ seq, reasoning }) => (seq < recentFrom ? reasoning : 0));
  const isSummaryBetter = textOnlySummaryFrees + pastReasoning > BATCH_BYTES && pays(summary, old, terms);
  return { by: isSummaryBetter ? 'summary' : 'mask', keep };
}
