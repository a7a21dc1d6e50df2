import type { Endpoint, Failure, Image, Message, Quirks, Reply, ToolSpec, Usage } from '../protocol/conversation.js';
import type { Bill } from './meter.js';

export interface ModelRequest {
  endpoint: Endpoint;
  quirks: Quirks;
  system: string;
  messages: Message[];
  /** The same for all requests that extend one another. Without it, nothing asks for the prompt to be cached. */
  cacheKey?: string;
  /** Earlier ends of the conversation to cache too, as counts of messages: all after them is about to change. */
  cachePrefixes?: number[];
  /** An image's bytes in base64, unless they are gone. */
  readImage?(image: Image): string | undefined;
  tools: ToolSpec[];
  /** A tool that the reply must call, or true for any, where the provider can force one. False asks for none, where that spares the cache. */
  force?: string | boolean;
  /** Ask for one call a reply, where the provider takes that. */
  serial?: boolean;
  /** Our estimate of the prompt, for telling false and silent overflows. It is billed if the provider gives no count. */
  promptTokens: number;
  /** Aborts the HTTP request; the call then rejects with the signal's reason. */
  signal: AbortSignal;
  /** Ask for a readable summary of reasoning that the provider hides. */
  showReasoning?: boolean;
  onText?(delta: string): void;
  onReasoning?(delta: string): void;
  /** Whether the rest of the reply is of no use. To hang up then saves its tokens, but loses the provider's count. */
  enough?(): boolean;
  /** Hears of each billed request that the outcome leaves out: one that was sent again, or that ended in a rejection. */
  onSpent?(usage: Usage): void;
}

export type Answer = { reply: Reply } & Bill;

/** `usage` is what the provider will bill for the failed request. It is absent if that is nothing. */
export type Unanswered = { failure: Failure; usage?: Usage };

/** `quirks` is the request's own object when nothing was learned. */
export type ModelOutcome = { quirks: Quirks; warnings: string[] } & (Answer | Unanswered);
