/**
 * Connects an SDK to a task's endpoint. The SDK makes and sends each request, but we supply the transport and read the
 * response. `test/unit/model-sdks.test.ts` shows what would be lost if the SDK did those too.
 */
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import getStream from 'get-stream';
import { request } from 'undici';
import { poolFor } from '../os/connections.js';
import type { Endpoint, Failure } from '../protocol/conversation.js';
import type { Route } from '../protocol/route.js';
import { asString } from '../text/json.js';
import { explain } from './explain.js';
import { type Refusal, readRefusal } from './refusal.js';

const MAX_REDIRECTS = 3;
const ERROR_BODY_MS = 3000;
const MAX_ERROR_BYTES = 2_000_000;
/** A timer cannot wait longer than this. */
export const NEVER_MS = 2 ** 31 - 1;

/** The transport throws this for any status but 2xx. The SDKs pass it on as the cause of their own error. */
export class HttpError extends Error {
  constructor(readonly refusal: Refusal) {
    super('The request was refused.');
  }
}

/** Returns a failure if the endpoint's URL or key is one with which no request can be made. */
export function unusableEndpoint(endpoint: Endpoint): Failure | undefined {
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

interface ClientOptions {
  baseURL: string;
  apiKey: string;
  defaultQuery: Record<string, string>;
  defaultHeaders: Record<string, string | null>;
  logLevel: 'off';
  maxRetries: number;
  timeout: number;
  fetch: typeof fetch;
}

/**
 * `ambientHeaders` are those that the SDK would add from the worker's environment. They are not this task's, so they
 * are removed.
 */
export function clientOptions(endpoint: Endpoint, ambientHeaders = ''): ClientOptions {
  const { origin, pathname, searchParams } = new URL(endpoint.baseUrl);
  const key = endpoint.apiKey?.trim();
  const unwanted = ambientHeaders.match(/^[^:\n]+(?=:)/gm) ?? [];
  const headers = [
    ...unwanted.map((name) => [name.trim(), null]),
    ...Object.entries({
      accept: 'application/json, text/event-stream',
      'accept-encoding': 'identity',
      'user-agent': 'dogged',
    }),
    ['authorization', key && !endpoint.keyHeader ? `Bearer ${key}` : null],
    ...(key && endpoint.keyHeader ? [[endpoint.keyHeader, key]] : []),
    ...Object.entries(endpoint.headers ?? {}),
  ];
  return {
    baseURL: origin + pathname.replace(/\/*$/, ''),
    // An SDK that is given no key would look for one in the environment.
    apiKey: key || 'none',
    defaultQuery: Object.fromEntries(searchParams),
    defaultHeaders: Object.fromEntries(headers.map(([name, value]) => [name?.toLowerCase(), value])),
    logLevel: 'off',
    // Retries must survive a crash, and time-outs must ignore pings, so we do both ourselves.
    maxRetries: 0,
    timeout: NEVER_MS,
    fetch: (url, init = {}) => transport(new URL(String(url)), init, endpoint),
  };
}

/** Redirects are followed only within the origin, so that the key goes nowhere else. */
async function transport(url: URL, init: RequestInit, route: Route, hops = 0): Promise<Response> {
  const answer = await request(url, {
    method: init.method as 'GET' | 'POST',
    headers: Object.fromEntries(new Headers(init.headers)),
    body: init.body as string | undefined,
    signal: init.signal,
    dispatcher: poolFor(url, route),
  });
  const status = answer.statusCode;
  const headers = Object.fromEntries(Object.entries(answer.headers).map(([name, value]) => [name, value?.toString()]));
  const location = status >= 300 && status < 400 && headers.location;
  const next = location && status >= 307 ? new URL(location, url) : undefined;
  if (next?.origin === url.origin && hops < MAX_REDIRECTS) {
    await answer.body.dump();
    return transport(next, init, route, hops + 1);
  }
  // A gateway may compress although it was asked not to.
  const body = headers['content-encoding'] === 'gzip' ? pipeline(answer.body, createGunzip(), () => {}) : answer.body;
  if (status < 300)
    return new Response(body, { headers: { 'content-type': headers['content-type'] ?? 'application/json' } });
  // Some servers frame even an HTTP error as an event.
  const raw = (await errorText(body)).replace(/^data:/, '');
  throw new HttpError(readRefusal(status, location ? `moved to ${location}` : raw, headers));
}

/** Reads as much of an error's body as comes within the time limit. */
async function errorText(body: Readable): Promise<string> {
  const timer = setTimeout(() => body.destroy(), ERROR_BODY_MS);
  // If the body breaks off, the part that came is still worth showing.
  const text = await getStream(body, { maxBuffer: MAX_ERROR_BYTES }).catch((error) => asString(error.bufferedData));
  clearTimeout(timer);
  return text;
}
