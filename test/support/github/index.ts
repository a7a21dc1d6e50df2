/**
 * A stand-in for GitHub on loopback, with one repository. Whatever breaks GitHub's published description, in a request or in a
 * reply, is kept in `faults`. The two GraphQL queries that we make are outside that description.
 */
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { faultsOfReply, readRequest, wholeReply } from './openapi.js';
import { Project } from './project.js';
import { Answer, refusal, routesOf } from './routes.js';

export { Answer, refusal };

export interface Request {
  /** This is the method and the path under the repository, like `POST issues/1/comments` or `POST git-receive-pack`. */
  line: string;
  query: Record<string, string>;
  body?: Record<string, unknown>;
  at: number;
  status?: number;
}

/**
 * An interceptor may wait, and may give an answer in GitHub's place. `serve` carries the request out, so one that calls it and
 * then gives `drop` loses the reply to a write that was made. With `cut`, the reply ends halfway.
 */
type Outcome = Answer | 'drop' | 'cut' | undefined;
type Interceptor = (request: Request, serve: () => Answer) => Outcome | Promise<Outcome>;

export interface Options {
  repository?: string;
  /** The token of Actions has no user, and a fine-grained one cannot read check runs. */
  tokenKind?: 'classic' | 'actions' | 'fine-grained';
  /** With `path`, the repository's address is a folder, and git needs no token. */
  transport?: 'http' | 'path';
  /** An enterprise server has its API under /api/v3. */
  isEnterprise?: boolean;
}

const HOUR_MS = 3_600_000;

export class StandInGitHub extends Project {
  /** A test revokes the token by changing it. */
  token = `ghp_dummy${randomBytes(16).toString('hex')}`;
  origin = '';
  readonly requests: Request[] = [];
  readonly gitRequests: Request[] = [];
  readonly faults: string[] = [];
  intercept: Interceptor = () => undefined;
  pageSize = 100;
  /** As on GitHub, a reply of 304 is not counted. */
  readonly quota = { limit: 5000, used: 0, resetAt: 0 };
  private readonly server = createServer((request, response) =>
    this.handle(request, response).catch((error) => {
      if (!request.socket.destroyed) this.faults.push(`${request.method} ${request.url}: ${error.stack}`);
      response.destroy();
    }),
  );

  constructor(
    folder: string,
    private readonly options: Options = {},
  ) {
    super(folder, options.repository ?? 'acme/shop');
  }

  async listen() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.origin = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  async stop() {
    this.server.closeAllConnections();
    await new Promise((closed) => this.server.close(closed));
  }

  get tokenKind() {
    return this.options.tokenKind ?? 'classic';
  }

  get isApp() {
    return this.tokenKind === 'actions';
  }

  get login() {
    return this.isApp ? 'github-actions[bot]' : 'me';
  }

  get apiUrl() {
    return this.origin + (this.options.isEnterprise ? '/api/v3' : '');
  }

  get cloneUrl() {
    return this.options.transport === 'path' ? this.remote.path : `${this.origin}/${this.name}.git`;
  }

  /** These are the variables of a person who uses this GitHub. A remote that is a folder does not name the repository. */
  get env() {
    const GITHUB_REPOSITORY = this.options.transport === 'path' ? this.name : undefined;
    return { GITHUB_API_URL: this.apiUrl, GH_TOKEN: this.token, GITHUB_REPOSITORY };
  }

  get settings() {
    return { apiUrl: this.apiUrl, repository: this.name, token: this.token, issues: [] };
  }

  /** Commits the folder's files if it is not yet a repository, pushes them as `main`, and makes this its `origin`. */
  adopt(folder: string) {
    this.remote.adopt(folder, this.cloneUrl);
  }

  count(pattern: RegExp) {
    return this.requests.filter(({ line }) => pattern.test(line)).length;
  }

  /** Intercepts only the next request whose line matches. */
  once(pattern: RegExp, interceptor: Interceptor) {
    const before = this.intercept;
    let isDone = false;
    this.intercept = (request, serve) => {
      if (isDone || !pattern.test(request.line)) return before(request, serve);
      isDone = true;
      return interceptor(request, serve);
    };
  }

  /** Uses up the hour's requests, until this many seconds from now. */
  exhaust(seconds: number) {
    Object.assign(this.quota, { used: this.quota.limit, resetAt: this.now() + seconds * 1000 });
  }

  private async handle(incoming: IncomingMessage, response: ServerResponse) {
    const url = new URL(incoming.url, this.origin);
    if (url.pathname.startsWith(`/${this.name}.git/`)) return this.serveGit(incoming, response, url);
    if (url.pathname.startsWith('/logs/')) return this.serveLog(incoming, response, url);
    const sent = await text(incoming);
    const line = `${incoming.method} ${url.pathname.replace(/^(\/api(\/v3)?)?(\/repos\/[^/]+\/[^/]+)?\/?/, '')}`;
    const query = Object.fromEntries(url.searchParams);
    const request: Request = { line, query, body: sent ? JSON.parse(sent) : undefined, at: this.now() };
    this.requests.push(request);
    let served: Answer;
    const serve = () => {
      served ??= this.answer(incoming, url, request.body);
      return served;
    };
    const outcome = await this.intercept(request, serve);
    if (outcome === 'drop') return void response.destroy();
    const { status, body, headers } = outcome instanceof Answer ? outcome : serve();
    const json = JSON.stringify(body) ?? '';
    const etag = incoming.method === 'GET' && status === 200 && `W/"${createHash('sha1').update(json).digest('hex')}"`;
    const isSame = etag === incoming.headers['if-none-match'];
    const { quota } = this;
    if (!isSame) quota.used = Math.min(quota.used + 1, quota.limit);
    request.status = isSame ? 304 : status;
    response.writeHead(request.status, {
      date: new Date(this.now()).toUTCString(),
      'x-ratelimit-limit': quota.limit,
      'x-ratelimit-remaining': quota.limit - quota.used,
      'x-ratelimit-reset': Math.ceil(quota.resetAt / 1000),
      ...(etag && { etag }),
      ...(!isSame && { 'content-type': 'application/json; charset=utf-8', ...headers }),
    });
    if (outcome === 'cut') response.write(json.slice(0, json.length / 2), () => response.destroy());
    else response.end(isSame ? undefined : json);
  }

  private graphQl({ variables }: { variables?: { number: number } }) {
    if (!variables) return { viewer: { login: this.login } };
    const { editedAt } = this.issue(variables.number);
    return { repository: { issue: { lastEditedAt: editedAt ? new Date(editedAt).toISOString() : null } } };
  }

  private answer({ method, headers }: IncomingMessage, url: URL, body: unknown): Answer {
    const { quota } = this;
    if (this.now() >= quota.resetAt) Object.assign(quota, { used: 0, resetAt: this.now() + HOUR_MS });
    if (headers.authorization?.replace(/^(Bearer|token) /i, '') !== this.token) return refusal(401, 'Bad credentials');
    if (!headers['user-agent']) return refusal(403, 'Request forbidden by administrative rules.');
    if (quota.used >= quota.limit) return refusal(403, 'API rate limit exceeded for user ID 1.');
    if (url.href === `${this.apiUrl.replace(/\/v3$/, '')}/graphql`)
      return new Answer(200, { data: this.graphQl(body as { variables?: { number: number } }) });
    const underApi = new URL(url.href.replace(this.apiUrl, this.origin));
    const { operation, parameters, faults } = readRequest(method, underApi, body);
    const report = (all: string[]) => this.faults.push(...all.map((fault) => `${method} ${url.pathname}: ${fault}`));
    report(url.href.startsWith(this.apiUrl) ? faults : ['it is not under the API']);
    if (faults.length > 0) return refusal(operation ? 422 : 404, `Invalid request: ${faults.join('; ')}`);
    const isOurs =
      !parameters.owner || `${parameters.owner}/${parameters.repo}`.toLowerCase() === this.name.toLowerCase();
    const given = (isOurs && routesOf(this)[operation.operationId](parameters, body)) || refusal(404, 'Not Found');
    const answer = given instanceof Answer ? given : this.paged(given, url, parameters);
    const whole = wholeReply(operation, answer.status, answer.body);
    report(faultsOfReply(operation, answer.status, whole));
    return new Answer(answer.status, whole, answer.headers);
  }

  /** A list is the whole reply, or its one array beside a `total_count`. GitHub's links name the repository by its number. */
  private paged(body, url: URL, { page = 1, per_page = 30 }): Answer {
    const key = body.total_count !== undefined && Object.keys(body).find((name) => Array.isArray(body[name]));
    const all = key ? body[key] : body;
    if (!Array.isArray(all)) return new Answer(200, body);
    const size = Math.min(per_page, this.pageSize);
    const items = all.slice((page - 1) * size, page * size);
    const next = new URL(url.href.replace(`/repos/${this.name}/`, '/repositories/1/'));
    next.searchParams.set('page', String(page + 1));
    const headers = page * size < all.length ? { link: `<${next}>; rel="next"` } : {};
    return new Answer(200, key ? { ...body, [key]: items } : items, headers);
  }

  private async serveGit(incoming: IncomingMessage, response: ServerResponse, { pathname, search, searchParams }: URL) {
    const path = pathname.slice(`/${this.name}.git`.length);
    const request = {
      line: `${incoming.method} ${path.slice(1)}`,
      query: Object.fromEntries(searchParams),
      at: this.now(),
    };
    const logins = (incoming.headersDistinct.authorization ?? []).map((header) => atob(header.replace(/^Basic /i, '')));
    const status = logins.length > 1 ? 400 : logins[0]?.split(':')[1] === this.token ? 200 : 401;
    this.gitRequests.push({ ...request, status });
    if (status === 200) await this.remote.serve(incoming, response, path, search.slice(1));
    else response.writeHead(status, { 'www-authenticate': 'Basic realm="GitHub"' }).end();
  }

  /** The log is on the API's own origin, where a redirect that was simply followed would keep the token. */
  private async serveLog({ headers }: IncomingMessage, response: ServerResponse, { pathname }: URL) {
    if (headers.authorization) this.faults.push("The token was sent to a log's address.");
    const { log } = this.jobs.get(Number(pathname.split('/').at(-1)));
    const pieces =
      typeof log === 'string' ? [`\uFEFF${log.replace(/^(?=.)/gm, '2026-01-01T00:00:00.0000000Z ')}`] : log();
    response.writeHead(200, { 'content-type': 'text/plain' });
    // The reader hangs up once it has what it needs.
    await pipeline(Readable.from(pieces), response).catch(() => {});
  }
}
