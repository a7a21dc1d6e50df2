/** Sends one request through the `openai` package, and returns the raw response whatever its status. */
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import OpenAI from 'openai';
import { request } from 'undici';
import type { Endpoint } from '../protocol/conversation.js';
import { poolFor } from './connections.js';
import { explain } from './explain.js';
import type { Failure } from './types.js';

const MAX_REDIRECTS = 3;
/** The longest delay that a timer takes. */
export const NEVER_MS = 2 ** 31 - 1;

export interface Response {
  ok: boolean;
  status: number;
  headers: { get(name: string): string | null };
  body: AsyncIterator<Uint8Array>;
}

/** Settings with which no request can be made at all. */
export function checkEndpoint(endpoint: Endpoint): Failure | undefined {
  if (!URL.canParse(endpoint.baseUrl) || !/^https?:$/.test(new URL(endpoint.baseUrl).protocol)) {
    return explain(
      { kind: 'final', reason: 'bad_endpoint' },
      endpoint,
      'needs a URL that begins with http:// or https://',
    );
  }
  if (/[^ -~]/.test(endpoint.apiKey?.trim() ?? '')) {
    return explain(
      { kind: 'person', reason: 'auth' },
      endpoint,
      'cannot be sent a key with a line break or a non-ASCII character',
    );
  }
  return undefined;
}

/** Rejects with the transport's own error when there is no HTTP answer. */
export async function post(endpoint: Endpoint, body: Buffer, signal: AbortSignal): Promise<Response> {
  const base = new URL(endpoint.baseUrl);
  let sent: Promise<Response> | undefined;
  const client = new OpenAI({
    baseURL: base.origin + base.pathname.replace(/(?:\/chat\/completions)?\/*$/, ''),
    // The package's headers are never sent: it fills them from the worker's environment, which is not this task's.
    apiKey: 'unused',
    logLevel: 'off',
    maxRetries: 0,
    timeout: NEVER_MS,
    fetch: async (url, init) => {
      sent = follow(new URL(`${url}${base.search}`), init?.body as Buffer, endpoint, signal);
      // The package would consume an error's body and keep only part of it, so it is shown the status alone.
      return new globalThis.Response(null, { status: (await sent).ok ? 200 : 400 });
    },
  });
  // The body is serialised already.
  const call = client.post('/chat/completions', { body, stream: true }).asResponse();
  const error: unknown = await call.catch((thrown: unknown) => thrown);
  return sent ?? Promise.reject(error);
}

/** Redirects are followed only within the origin, so that the key goes nowhere else. */
async function follow(url: URL, body: Buffer, endpoint: Endpoint, signal: AbortSignal, hops = 0): Promise<Response> {
  const dispatcher = poolFor(url, endpoint.proxy);
  // Not `fetch`, which copies the body twice and reads through web streams.
  const answer = await request(url, { method: 'POST', headers: headersFor(endpoint), body, signal, dispatcher });
  const status = answer.statusCode;
  const headers = { get: (name: string): string | null => answer.headers[name]?.toString() ?? null };
  const location = [307, 308].includes(status) && headers.get('location');
  const next = location ? new URL(location, url) : undefined;
  if (next?.origin === url.origin && hops < MAX_REDIRECTS) {
    await answer.body.dump();
    return follow(next, body, endpoint, signal, hops + 1);
  }
  // A gateway may compress although it was asked not to.
  const plain =
    headers.get('content-encoding') === 'gzip' ? pipeline(answer.body, createGunzip(), () => {}) : answer.body;
  return { ok: status >= 200 && status < 300, status, headers, body: plain[Symbol.asyncIterator]() };
}

function headersFor({ baseUrl, apiKey, keyHeader, headers: custom = {} }: Endpoint): Record<string, string> {
  const headers: Record<string, string> = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    'accept-encoding': 'identity',
    'user-agent': 'dogged',
  };
  const { username, password } = new URL(baseUrl);
  if (username)
    headers.authorization = `Basic ${Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64')}`;
  const key = apiKey?.trim();
  if (key) headers[keyHeader?.toLowerCase() || 'authorization'] = keyHeader ? key : `Bearer ${key}`;
  for (const [name, value] of Object.entries(custom)) headers[name.toLowerCase()] = value;
  return headers;
}
