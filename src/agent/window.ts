/** Works out how full the context window is, and where to cut the conversation. These are pure functions. */
import { BYTES_PER_TOKEN } from '../model/meter.js';
import type { ToolSpec } from '../protocol/conversation.js';
import type { Entry, EntryOf } from '../protocol/journal.js';
import type { Prompt } from '../protocol/prompt.js';
import { bytesOf, type Exchange, exchangesOf, firstMessage, imageBytes } from './conversation.js';

const RESERVE_TOKENS = 8000;

/** Shares of the space that is left in a request after its fixed part. */
export const SHARE = { newestTurns: 0.25, newestTurnAlone: 0.55, summary: 0.2, personMessages: 0.2, guidance: 0.2 };

export interface Context {
  first: ReturnType<typeof firstMessage>;
  exchanges: Exchange[];
  bytes: number;
  /**
   * The size of the request. It uses the provider's last count if there is one, but is never less than our estimate of the text.
   */
  tokens: number;
  messages: number;
  /** The most tokens that a request may hold. The rest of the window is reserved for the reply. */
  budget: number;
  /** How many bytes of conversation fit in the budget, after the prompt, the tools and the goal. */
  availableBytes: number;
  /** How many tokens a byte of this conversation has been costing. */
  tokensPerByte: number;
}

export function budgetOf(window: number): number {
  return window - Math.min(RESERVE_TOKENS, Math.floor(window / 4));
}

export function contextOf(
  entries: Entry[],
  prompt: Prompt,
  tools: ToolSpec[],
  window: number,
  bindsReasoning = false,
): Context {
  const budget = budgetOf(window);
  const recap = entries.findLast((entry): entry is EntryOf<'compaction'> => entry.type === 'compaction');
  const first = firstMessage(prompt, recap);
  const exchanges = exchangesOf(entries, Math.floor(budget * BYTES_PER_TOKEN * 0.35), bindsReasoning);
  const promptBytes = Buffer.byteLength(prompt.system) + JSON.stringify(tools).length;
  const fixedBytes = promptBytes + Buffer.byteLength(prompt.opening) + imageBytes(prompt.images);
  const bytes = exchanges.reduce((sum, exchange) => sum + exchange.bytes, promptBytes + bytesOf(first));

  // Prose costs a token for four bytes, but hashes and base64 cost up to a token a byte.
  // So the rate is measured from the provider's last count.
  const lastCounted = entries.findLast((entry): entry is EntryOf<'turn'> => entry.type === 'turn' && !entry.estimated);
  const fixedTokens = fixedBytes / BYTES_PER_TOKEN;
  const sample = lastCounted ? lastCounted.context.bytes - fixedBytes : 0;
  const measured = lastCounted && sample > 2000 ? (lastCounted.usage.inputTokens - fixedTokens) / sample : 0;
  const tokensPerByte = Math.min(1, Math.max(1 / BYTES_PER_TOKEN, measured));
  const isCountCurrent = lastCounted && lastCounted.seq > (recap?.seq ?? 0);
  // Some models keep reasoning only until the next message, so the provider's count alone says how much is left.
  const counted = isCountCurrent ? exchanges.reduce((sum, { reasoning }) => sum + reasoning, 0) : 0;
  const estimate = fixedTokens + (bytes - fixedBytes - counted) * tokensPerByte;
  const reported = isCountCurrent
    ? lastCounted.usage.inputTokens + (bytes - lastCounted.context.bytes) * tokensPerByte
    : 0;

  return {
    first,
    exchanges,
    bytes,
    tokens: Math.ceil(Math.max(estimate, reported)),
    messages: exchanges.reduce((sum, { count }) => sum + count, 2),
    budget,
    availableBytes: Math.floor((budget - fixedTokens) / tokensPerByte),
    tokensPerByte,
  };
}

function newestWithin(exchanges: Exchange[], limit: number, size: (exchange: Exchange) => number): number {
  let sum = 0;
  const tooMany = exchanges.findLastIndex((exchange) => {
    sum += size(exchange);
    return sum > limit;
  });
  return exchanges.length - 1 - tooMany;
}

/**
 * How many of the newest exchanges a compaction keeps, when the window is full or a person asks. It never keeps all.
 */
export function keepBySize({ exchanges, availableBytes }: Pick<Context, 'exchanges' | 'availableBytes'>): number {
  const fitting = (share: number): number => newestWithin(exchanges, availableBytes * share, ({ bytes }) => bytes);
  const keep = fitting(SHARE.newestTurns) || Math.min(1, fitting(SHARE.newestTurnAlone));
  return keep < exchanges.length ? keep : Math.floor(exchanges.length / 2);
}

/** Cuts well below the limit, so that the requests after a cut can extend each other for a while. */
export function keepByCount(exchanges: Exchange[], maxMessages: number): number {
  return Math.max(
    1,
    newestWithin(exchanges, Math.ceil((maxMessages - 2) * 0.75), ({ count }) => count),
  );
}
