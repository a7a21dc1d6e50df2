/** A wire speaks one API. It encodes a request, sends it, decodes the response, and recognises the API's errors. */
import type { Endpoint, FailureClass, Reply, ToolSpec } from '../../protocol/conversation.js';
import type { Fields } from '../../text/json.js';
import type { KnownQuirks } from '../quirks.js';
import type { Refusal } from '../refusal.js';
import type { ModelRequest } from '../types.js';
import type { Decoder, Listener } from './decoder.js';

export interface EncodedImage {
  type: string;
  base64: string;
}

/** The text is never blank. */
export interface Content {
  text: string;
  images: EncodedImage[];
}

/** This message is fit to send: its ids are unique, its arguments are JSON, and each call has a result. */
export type OutgoingMessage =
  | ({ role: 'user' } & Content)
  /** A reply is `own` if its `source` still matches. Only then can its reasoning be sent back. */
  | { role: 'assistant'; reply: Reply; own: boolean; results: (Content & { id: string; name: string })[] };

export interface EncodeInput
  extends Pick<ModelRequest, 'endpoint' | 'system' | 'force' | 'serial' | 'cacheKey' | 'showReasoning'> {
  /**
   * This is the conversation as `translate` made it. The items are kept for the next request, so they must not be
   * changed.
   */
  items: Fields[];
  /** These are the indexes of the items that end the request's `cachePrefixes`. */
  cacheAt: number[];
  tools: ToolSpec[];
  /** The user set these fields of the body. */
  custom: Fields;
  quirks: KnownQuirks;
}

export interface ListedModel {
  id: string;
  aliases: string[];
  /** A server of this kind that has only one model answers with it, whatever name is asked for. */
  takesAnyName: boolean;
  window?: number;
  /** The provider means to retire the model on this day. */
  shutdownDate?: string;
}

export interface Wire {
  /** These are the spellings of the output cap, with the usual one first. */
  capFields: [string, ...string[]];
  /** An API that insists on an output cap gets this one, unless the user sets another. */
  defaultCap?: number;
  /** No adjustment may remove these fields. */
  essential: string[];
  translate(message: OutgoingMessage, quirks: KnownQuirks): Fields[];
  /** Returns the body without the model, the output cap and `stream`. The conversation comes last. */
  encode(input: EncodeInput): Fields;
  /** Returns a successful response with its body unread, and rejects for any other. */
  send(endpoint: Endpoint, body: Fields, signal: AbortSignal): Promise<Response>;
  /** `body` is that of the request. */
  decoder(toolNames: string[], listener?: Listener, body?: Fields): Decoder;
  /** These fields turn a request into one that only reads its prompt from the cache, which keeps it there. */
  refreshFields?: Fields;
  /** Returns the error that an event stands for, if any, without the model's own words. */
  errorIn(event: Fields): Fields | undefined;
  /** These rules adjust for refusals that only this API makes. */
  rules: AdjustmentRule[];
  models(endpoint: Endpoint, signal: AbortSignal): Promise<ListedModel[]>;
}

/** This describes a request as it was sent, for the rules that adjust it. */
export interface SentRequest {
  body: Fields;
  toolNames: string[];
  /** The request sent back some reasoning from earlier replies. */
  reasoning: boolean;
  /** These are the image files of the latest message that had any. */
  newestImages: string[];
}

export interface RefusedRequest extends SentRequest {
  refusal: Refusal;
  failureClass: FailureClass;
  request: Pick<ModelRequest, 'endpoint' | 'promptTokens'>;
  wire: Wire;
  quirks: KnownQuirks;
}

/** An adjustment has a `warning` if the user would notice the change. */
export type Adjustment = { quirks: KnownQuirks; warning?: string };
export type AdjustmentRule = (refused: RefusedRequest) => Adjustment | undefined;

/** Anthropic caches the prefix that ends at this mark. */
export const CACHE_MARK = { cache_control: { type: 'ephemeral' } };

/**
 * A request may have three cache marks beside the system prompt's. If there are more, the last request's end is left
 * out first.
 */
export const placesToMark = <Place>(end: Place, cacheAt: Place[], lastEnd: Place): Place[] =>
  [...new Set([end, ...cacheAt, lastEnd])].slice(0, 3);

export const dataUrl = ({ type, base64 }: EncodedImage): string => `data:${type};base64,${base64}`;

/** Returns the results' images as a message to follow them, for an API whose tool results hold only text. */
export function imagesAsMessage(results: Content[]): Content[] {
  const images = results.flatMap((result) => result.images);
  return images.length > 0 ? [{ text: 'The images from the results above, in order:', images }] : [];
}
