/** What it takes to speak one API: encode a request, send it, decode the answer, and know its errors. */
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

/** A message that is fit to send: its ids are unique, its arguments are JSON, and each call has a result. */
export type OutgoingMessage =
  | ({ role: 'user' } & Content)
  /** Only an `own` reply's reasoning means anything to this model. */
  | { role: 'assistant'; reply: Reply; own: boolean; results: (Content & { id: string; name: string })[] };

export interface EncodeInput
  extends Pick<ModelRequest, 'endpoint' | 'system' | 'force' | 'serial' | 'cacheKey' | 'showReasoning'> {
  /** The conversation, as `translate` made it. These are kept for the next request, so they must not be changed. */
  items: Fields[];
  /** The places of the items that end the request's `cachePrefixes`. */
  cacheAt: number[];
  tools: ToolSpec[];
  /** The user's own fields of the body. */
  custom: Fields;
  quirks: KnownQuirks;
}

export interface ListedModel {
  id: string;
  /** The day on which the provider means to retire it. */
  shutdownDate?: string;
}

export interface Wire {
  /** The spellings of the output cap, with the usual one first. */
  capFields: [string, ...string[]];
  /** For an API that insists on a cap. */
  defaultCap?: number;
  /** Fields that no refusal removes. */
  essential: string[];
  translate(message: OutgoingMessage, quirks: KnownQuirks): Fields[];
  /** The body, less the model, the cap and `stream`. The conversation comes last. */
  encode(input: EncodeInput): Fields;
  /** Gives a successful answer with its body unread. */
  send(endpoint: Endpoint, body: Fields, signal: AbortSignal): Promise<Response>;
  decoder(toolNames: string[], listener?: Listener): Decoder;
  /** The error that an event stands for, if it is one, without the model's own words. */
  errorIn(event: Fields): Fields | undefined;
  /** Cures for refusals that only this API makes. */
  rules: AdjustmentRule[];
  models(endpoint: Endpoint, signal: AbortSignal): Promise<ListedModel[]>;
}

/** A request as it was sent. */
export interface SentRequest {
  body: Fields;
  toolNames: string[];
  /** Some reasoning went back in it. */
  reasoning: boolean;
  /** The images of the latest message that had any. */
  newestImages: string[];
}

export interface RefusedRequest extends SentRequest {
  refusal: Refusal;
  failureClass: FailureClass;
  request: Pick<ModelRequest, 'endpoint' | 'promptTokens'>;
  wire: Wire;
  quirks: KnownQuirks;
}

/** `warning` is for a change that the user would notice. */
export type Adjustment = { quirks: KnownQuirks; warning?: string };
export type AdjustmentRule = (refused: RefusedRequest) => Adjustment | undefined;

/** Anthropic's mark for the end of a prefix that is to be cached. */
export const CACHE_MARK = { cache_control: { type: 'ephemeral' } };

/** Beside the system prompt's, a request may have three marks. The end of the last request gives way first. */
export const placesToMark = <Place>(end: Place, cacheAt: Place[], lastEnd: Place): Place[] =>
  [...new Set([end, ...cacheAt, lastEnd])].slice(0, 3);

export const dataUrl = ({ type, base64 }: EncodedImage): string => `data:${type};base64,${base64}`;

/** For an API whose tool results hold only text: the results' images, as a message to follow them. */
export function imagesAsMessage(results: Content[]): Content[] {
  const images = results.flatMap((result) => result.images);
  return images.length > 0 ? [{ text: 'The images from the results above, in order:', images }] : [];
}
