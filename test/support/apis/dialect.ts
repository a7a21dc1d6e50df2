/** What a scripted endpoint must know to speak one API, and to hold its client to that API's documented rules. */
import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';

// biome-ignore lint/suspicious/noExplicitAny: a request is whatever was sent
export type Json = any;

/** Whatever the API, a script sees the conversation in the shape of Chat Completions. */
export interface WireMessage {
  role: string;
  content?: string | null;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  /** As data URLs. */
  images?: string[];
}

export interface Counts {
  prompt_tokens: number;
  completion_tokens: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number };
}

export interface Writer {
  text(delta: string): void;
  call(index: number, name: string, args: string): void;
  /** The finish reason and the counts are those of Chat Completions. */
  end(finish: string, usage: Counts | null): void;
}

export interface Dialect {
  path: string;
  /** Throws a `Fault` where the provider would answer 400. */
  read(body: Json, headers: IncomingHttpHeaders): { messages: WireMessage[]; tools?: Json[]; tool_choice?: Json };
  /** Begins a reply. `input` is the provider's own count of the prompt, if it keeps a cache. */
  reply(
    body: Json,
    send: (event: Json) => void,
    callsTools: boolean,
    reasoningTokens?: number,
  ): Writer & { input?: Omit<Counts, 'completion_tokens'> };
  error(status: number, body: Json): Json;
}

export class Fault extends Error {}

export function must(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Fault(message);
}

export function onlyKnown(object: Json, known: string, where: string) {
  for (const name of Object.keys(object))
    must(known.split(' ').includes(name), `Unknown parameter: '${where}${name}'.`);
}

export function imageUrl(url: string) {
  must(/^data:image\/(png|jpeg|gif|webp);base64,[\w+/]+=*$/.test(url), 'Invalid image: expected a base64 data URL.');
  return url;
}

/** In recorded replies of both makers, encrypted reasoning has about six characters for each token. */
export const encrypted = (tokens: number) => '~'.repeat(tokens * 6);

export const withoutEncrypted = (text: string) => text.replace(/~+$/, '');

/** A provider counts encrypted reasoning by the tokens that it hides, and anything else at four characters a token. */
export function tokensIn(json: string) {
  const plain = json.replace(/~+"/g, '"');
  return Math.ceil(plain.length / 4 + (json.length - plain.length) / encrypted(1).length);
}

export const digest = (...parts: unknown[]) =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 24);
