import type { Endpoint, Failure, Image, Message, Quirks, Reply, ToolSpec, Usage } from '../protocol/conversation.js';
import type { Lane } from './agents/hosts.js';
import type { Bill } from './meter.js';

export interface ModelRequest {
  endpoint: Endpoint;
  quirks: Quirks;
  system: string;
  messages: Message[];
  /** Requests that extend one another share this key. Without it, the provider is not asked to cache the prompt. */
  cacheKey?: string;
  /** An agent keeps its sessions in this folder, which is a task's if it has images. With no `lane` it keeps none. */
  session?: { folder: string; lane?: Lane };
  /** These prefixes, as counts of messages, are cached too, because the messages after them are about to change. */
  cachePrefixes?: number[];
  /** Returns an image's bytes in base64, or nothing if its file is gone. */
  readImage?(image: Image): string | undefined;
  tools: ToolSpec[];
  /**
   * The reply must call the named tool, or any tool if this is true, where the provider can force that. False asks for
   * no call, where that can be done without missing the cache.
   */
  force?: string | boolean;
  /** This asks for at most one call in a reply, where the provider allows that. */
  serial?: boolean;
  /**
   * This is our estimate of the prompt. It exposes false or silent overflows, and is billed if the provider gives no
   * count.
   */
  promptTokens: number;
  /** This aborts the HTTP request, and the call then rejects with the signal's reason. */
  signal: AbortSignal;
  /** This asks for a readable summary of the reasoning that the provider hides. */
  showReasoning?: boolean;
  onText?(delta: string): void;
  onReasoning?(delta: string): void;
  /**
   * Returns true once the rest of the reply is of no use. We then hang up, which saves tokens but loses the provider's
   * count.
   */
  enough?(): boolean;
  /**
   * This is called for each billed request that the outcome leaves out: one that was sent again, or that made the call
   * reject.
   */
  onSpent?(usage: Usage): void;
}

/** Reads a request's prompt from the provider's cache, which keeps it there. Returns what that used, if it worked. */
export type Refresh = (signal: AbortSignal) => Promise<Usage | undefined>;

export type Answer = { reply: Reply } & Bill;

/** `usage` is what the provider will bill for the failed request. It is absent if that is nothing. */
export type Unanswered = { failure: Failure; usage?: Usage };

/** If nothing was learned, `quirks` is the same object as the request's. */
export type ModelOutcome = { quirks: Quirks; warnings: string[]; refresh?: Refresh } & (Answer | Unanswered);
