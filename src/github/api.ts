/**
 * Makes requests with Octokit, within GitHub's rules: conditional, paged, a few at a time, and none while a limit holds.
 * Octokit's plugins are not used. Its throttling waits in memory, where a task must wait on a durable timer. Its paging
 * sends the token wherever a reply points, and takes a reply that was cut off for an empty list.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from '@octokit/request';
import type * as z from 'zod';
import { fetchBy } from '../os/connections.js';
import { messageOf, rootCause } from '../protocol/errors.js';
import { GitHubError, type GitHubSettings } from '../protocol/github.js';
import { oneLine } from '../text/strings.js';
import { errorOf, limitUntil, type Reply } from './errors.js';
import { type Memory, memoryOf } from './memory.js';

export type Access = Pick<GitHubSettings, 'apiUrl' | 'repository' | 'token' | 'route'>;
type Parameters = Record<string, unknown>;

const PAGE = 100;
/** GitHub itself ends a request after ten seconds. */
const TIMEOUT_MS = 20_000;
const DOWNLOAD_MS = 300_000;
const RETRY_AFTER_MS = [250, 1000];
const HEADERS = { accept: 'application/vnd.github+json', 'x-github-api-version': '2022-11-28', 'user-agent': 'dogged' };

interface Page<Value> {
  value: Value;
  /** This is the query of the next page. */
  next?: string;
}

export class Api {
  readonly memory: Memory;
  private readonly fetch: ReturnType<typeof fetchBy>;

  constructor(
    private readonly access: Access,
    private readonly signal?: AbortSignal,
  ) {
    this.memory = memoryOf(access);
    this.fetch = fetchBy(access.route ?? {});
  }

  async get<Value>(path: string, parameters: Parameters, schema: z.ZodType<Value>): Promise<Value> {
    return (await this.retrying(() => this.page(this.urlOf(path, parameters), schema))).value;
  }

  /** Gives the items of each page in turn. */
  async *pages<Item>(path: string, parameters: Parameters, schema: z.ZodType<Item[]>): AsyncGenerator<Item[]> {
    const url = this.urlOf(path, { per_page: PAGE, ...parameters });
    for (;;) {
      const { value, next } = await this.retrying(() => this.page(url, schema));
      yield value;
      if (!next || next === url.search) return;
      url.search = next;
    }
  }

  async list<Item>(path: string, parameters: Parameters, schema: z.ZodType<Item[]>): Promise<Item[]> {
    const items: Item[] = [];
    for await (const page of this.pages(path, parameters, schema)) items.push(...page);
    return items;
  }

  /** A write is never tried again here, since one that got no answer may have been made. */
  async write<Value>(method: 'POST' | 'PATCH', path: string, body: object, schema: z.ZodType<Value>): Promise<Value> {
    const url = this.urlOf(path, {});
    return parsed(schema, await this.send(method, url, { data: body }), url);
  }

  /** Follows a redirect to a file. The file's address is signed, and its host never gets the token. */
  async *download(path: string): AsyncGenerator<Uint8Array> {
    const url = this.urlOf(path, {});
    const { location } = (await this.retrying(() => this.send('GET', url, { redirect: 'manual' }))).headers;
    try {
      const { ok, status, body } = await this.fetch(new URL(String(location), url), {
        signal: this.within(DOWNLOAD_MS),
      });
      if (!ok) await body?.cancel();
      if (!ok || !body) throw errorOf({ status: status === 404 ? 404 : 502, headers: {}, data: '' }, 'a log', 0);
      yield* body;
    } catch (error) {
      throw error instanceof GitHubError ? error : this.unreached(error);
    }
  }

  /** A path that has no leading slash is under the repository. */
  private urlOf(path: string, parameters: Parameters): URL {
    const { apiUrl, repository } = this.access;
    // An enterprise server has its GraphQL beside its REST API, and not under it.
    const baseUrl = path === '/graphql' ? apiUrl.replace(/\/v3$/, '') : apiUrl;
    const route = path.startsWith('/') ? path : `/repos/${repository}${path && '/'}${path}`;
    return new URL(request.endpoint(`GET ${route}`, { baseUrl, ...parameters }).url);
  }

  private async page<Value>(url: URL, schema: z.ZodType<Value>): Promise<Page<Value>> {
    const known = this.memory.replyTo(url.href);
    const reply = await this.send('GET', url, { headers: known && { 'if-none-match': known.etag } });
    if (known && reply.status === 304) return JSON.parse(known.json);
    const value = parsed(schema, reply, url);
    const link = /<([^>]+)>;\s*rel="next"/.exec(String(reply.headers.link))?.[1];
    const page = { value, next: link && new URL(link, url).search };
    // The ETag of a full last page stays the same when a page begins after it, so such a page is always read anew.
    const mayHideMore = !link && Array.isArray(value) && value.length >= PAGE;
    const { etag } = reply.headers;
    if (etag && !mayHideMore) this.memory.keep(url.href, { etag: String(etag), json: JSON.stringify(page) });
    return page;
  }

  private async retrying<Value>(read: () => Promise<Value>): Promise<Value> {
    for (const wait of RETRY_AFTER_MS) {
      const began = Date.now();
      try {
        return await read();
      } catch (error) {
        const isWorthRetrying =
          error instanceof GitHubError && error.kind === 'down' && Date.now() - began < TIMEOUT_MS;
        if (!isWorthRetrying) throw error;
      }
      await sleep(wait, undefined, { signal: this.signal });
    }
    return read();
  }

  private send(
    method: 'GET' | 'POST' | 'PATCH',
    url: URL,
    { headers, data, redirect }: { headers?: Record<string, string>; data?: object; redirect?: 'manual' },
  ): Promise<Reply> {
    const { memory, access, fetch } = this;
    return memory.inTurn(method === 'GET' ? 'read' : 'write', async () => {
      if (!access.token) throw new GitHubError('token', 'The task has forgotten its GitHub token. Set GH_TOKEN.');
      if (memory.limitedUntil > Date.now()) throw limitUntil(memory.limitedUntil, Date.now());
      const reply = await request({
        method,
        url: url.href,
        headers: { ...HEADERS, ...headers, authorization: `Bearer ${access.token}` },
        data,
        request: { fetch, redirect, signal: this.within(TIMEOUT_MS), log: { warn: () => {} } },
      }).catch((error: { response?: Reply }) => error.response ?? Promise.reject(this.unreached(error)));
      memory.clockAhead = Date.parse(String(reply.headers.date)) - Date.now() || 0;
      if (reply.status < 400) return reply;
      const error = errorOf(reply, `${method} ${url.pathname}`, Date.now());
      memory.limitedUntil = error.retryAt ?? memory.limitedUntil;
      error.message = error.message.replaceAll(access.token, '[token]');
      throw error;
    });
  }

  private within(ms: number): AbortSignal {
    return AbortSignal.any([AbortSignal.timeout(ms), ...(this.signal ? [this.signal] : [])]);
  }

  /** The error has no cause, since Octokit's own holds the request. */
  private unreached(error: unknown): unknown {
    if (this.signal?.aborted) return this.signal.reason;
    const why = oneLine(messageOf(rootCause(error)), 200).replace(/\.$/, '');
    return new GitHubError('down', `GitHub could not be reached at ${this.access.apiUrl}: ${why}.`);
  }
}

/** Octokit gives a body that was cut off as an empty text, which no schema takes. */
function parsed<Value>(schema: z.ZodType<Value>, { data }: Reply, url: URL): Value {
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  throw new GitHubError('down', `The reply from ${url.origin}${url.pathname} is not one of GitHub's API.`);
}
