/** How full the window is, and where to cut. Pure arithmetic. */
import type { ToolSpec } from '../protocol/conversation.js';
import type { Entry, EntryOf } from '../protocol/journal.js';
import type { Prompt } from '../protocol/prompt.js';
import { bytesOf, type Exchange, exchangesOf, firstMessage, imageBytes } from './conversation.js';

export const BYTES_PER_TOKEN = 4;
const RESERVE_TOKENS = 8000;

/** Shares of the room that the fixed part of a request leaves. */
export const SHARE = { newestTurns: 0.25, newestTurnAlone: 0.55, summary: 0.2, personMessages: 0.2, guidance: 0.2 };

export interface Context {
  first: ReturnType<typeof firstMessage>;
  exchanges: Exchange[];
  bytes: number;
  /** From the provider's last count where there is one, and never less than our estimate. */
  tokens: number;
  messages: number;
  /** The most that a request may hold, leaving the reserve for the reply. */
  budget: number;
  /** The budget less the prompt, the tools and the goal, in bytes of conversation. */
  roomBytes: number;
  /** How many tokens a byte of this conversation has been costing. */
  tokensPerByte: number;
}

export function budgetOf(window: number): number {
  return window - Math.min(RESERVE_TOKENS, Math.floor(window / 4));
}

export function contextOf(entries: Entry[], prompt: Prompt, tools: ToolSpec[], window: number): Context {
  const budget = budgetOf(window);
  const recap = entries.findLast((entry): entry is EntryOf<'compaction'> => entry.type === 'compaction');
  const first = firstMessage(prompt, recap);
  const exchanges = exchangesOf(entries, Math.floor(budget * BYTES_PER_TOKEN * 0.35));
  const promptBytes = Buffer.byteLength(prompt.system) + JSON.stringify(tools).length;
  const fixedBytes = promptBytes + Buffer.byteLength(prompt.opening) + imageBytes(prompt.images);
  const bytes = exchanges.reduce((sum, exchange) => sum + exchange.bytes, promptBytes + bytesOf(first));

  // Prose costs a token for four bytes, but hashes and base64 cost up to one a byte.
  const counted = entries.findLast((entry): entry is EntryOf<'turn'> => entry.type === 'turn' && !entry.estimated);
  const fixedTokens = fixedBytes / BYTES_PER_TOKEN;
  const sample = counted ? counted.context.bytes - fixedBytes : 0;
  const measured = counted && sample > 2000 ? (counted.usage.inputTokens - fixedTokens) / sample : 0;
  const tokensPerByte = Math.min(1, Math.max(1 / BYTES_PER_TOKEN, measured));
  const estimate = fixedTokens + (bytes - fixedBytes) * tokensPerByte;
  const stillTrue = counted && counted.seq > (recap?.seq ?? 0);
  const reported = stillTrue ? counted.usage.inputTokens + (bytes - counted.context.bytes) * tokensPerByte : 0;

  return {
    first,
    exchanges,
    bytes,
    tokens: Math.ceil(Math.max(estimate, reported)),
    messages: exchanges.reduce((sum, { count }) => sum + count, 2),
    budget,
    roomBytes: Math.floor((budget - fixedTokens) / tokensPerByte),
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

/** How many of the newest exchanges stay when the window is full, or a person asks. Always fewer than all. */
export function keepBySize({ exchanges, roomBytes }: Pick<Context, 'exchanges' | 'roomBytes'>): number {
  const fitting = (share: number): number => newestWithin(exchanges, roomBytes * share, ({ bytes }) => bytes);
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
