/** This is all that dogged asks of GitHub, for one repository. It has no way to merge, close or delete anything. */

import * as z from 'zod';
import {
  type Account,
  type Check,
  type Comment,
  GitHubError,
  type Issue,
  type Pull,
  type Repository,
  type Review,
  type ReviewComment,
  unless,
  type WorkflowRun,
  webUrlOf,
} from '../protocol/github.js';
import { type Access, Api } from './api.js';
import { checksOf, logOf, workflowRunsOf } from './checks.js';
import * as Replies from './replies.js';

export { visibleText } from './visible.js';

/** Someone who loses their write access may be obeyed for this long afterwards. */
const RIGHTS_MS = 60_000;
const ACCOUNT_MS = 86_400_000;
const LOG_CHARACTERS = 12_000;

const Permission = z.object({ permission: z.string() });
const Viewer = z.object({ data: z.object({ viewer: z.object({ login: z.string() }) }).nullish() });
const Ref = z.object({ object: z.object({ sha: z.string() }) });
const Listed = z.array(z.object({ number: z.number(), head: z.object({ ref: z.string() }) }));
const Events = z.array(
  z.object({
    event: Replies.text,
    actor: Replies.Account,
    created_at: Replies.time,
    label: Replies.maybe(z.object({ name: z.string() })),
  }),
);
const Edited = z.object({
  data: z
    .object({
      repository: z.object({ issue: z.object({ lastEditedAt: Replies.time.nullable() }).nullish() }).nullish(),
    })
    .nullish(),
});
const LAST_EDITED =
  'query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt } } }';

/** Somebody did something to an issue at this time. */
export interface IssueEvent {
  login: string;
  at: number;
}

const sinceOf = (since: number | undefined): string | undefined =>
  since ? new Date(since).toISOString().replace(/\.\d+Z$/, 'Z') : undefined;

export class GitHub {
  private readonly api: Api;

  constructor(
    private readonly access: Access,
    { signal }: { signal?: AbortSignal } = {},
  ) {
    this.api = new Api(access, signal);
  }

  /** Gives the time by GitHub's clock, as its latest reply showed it. It may be up to a second or two behind. */
  now(): number {
    return Date.now() + this.api.memory.clockAhead;
  }

  repository(): Promise<Repository> {
    return this.api.get('', {}, Replies.Repository);
  }

  /** Gives the token's own account. The tokens of Actions and of apps may not ask for it by REST, but may by GraphQL. */
  self(): Promise<Account | undefined> {
    const { api } = this;
    return api.memory.recent('self', ACCOUNT_MS, async () => {
      const user = await api.get('/user', {}, Replies.Account).catch(unless('forbidden'));
      if (user) return user;
      const asked = api.write('POST', '/graphql', { query: '{ viewer { login } }' }, Viewer);
      const login = (await asked.catch(unless('forbidden', 'missing')))?.data?.viewer.login;
      return login ? { login: login.replace(/(\[bot\])?$/, '[bot]'), isBot: true } : undefined;
    });
  }

  /** A token that cannot learn its own name is an app's, so it goes by whether an app wrote this. */
  async isOwn({ author }: { author: Account }): Promise<boolean> {
    const self = await this.self();
    return self ? self.login.toLowerCase() === author.login.toLowerCase() : author.isBot;
  }

  /** A comment's `author_association` is not used, since a member or a collaborator may have only read access. */
  async canWrite(login: string): Promise<boolean> {
    if (login === '' || login.endsWith('[bot]')) return false;
    const { api, access } = this;
    return api.memory.recent(`rights of ${login} in ${access.repository}`, RIGHTS_MS, async () => {
      const found = await api.get('collaborators/{login}/permission', { login }, Permission).catch(unless('missing'));
      return found?.permission === 'admin' || found?.permission === 'write';
    });
  }

  /** Lists all who may write. A token needs more rights for this than for `canWrite`. */
  async writers(): Promise<string[]> {
    const all = await this.api.list('collaborators', { permission: 'push' }, z.array(Replies.Account));
    return all.map(({ login }) => login);
  }

  issue(number: number): Promise<Issue> {
    return this.api.get(`issues/${number}`, {}, Replies.Issue);
  }

  /** Gives the open issues that have all these labels, oldest first. It stops reading once it has more than `most`. */
  async issuesLabelled(labels: string[], most = Infinity): Promise<Issue[]> {
    const query = { labels: labels.join(), state: 'open', sort: 'created', direction: 'asc' };
    const issues = new Map<number, Issue>();
    for await (const page of this.api.pages('issues', query, z.array(Replies.Issue))) {
      for (const issue of page) if (!issue.isPull) issues.set(issue.number, issue);
      if (issues.size > most) break;
    }
    return [...issues.values()];
  }

  /** Gives the latest time that each of these labels was put on an issue, and the latest change of its title. */
  async historyOf(number: number, labels: string[]): Promise<{ labelled: IssueEvent[]; renamed?: IssueEvent }> {
    const events = await this.api.list(`issues/${number}/events`, {}, Events);
    const latest = (isWanted: (each: (typeof events)[number]) => boolean): IssueEvent | undefined => {
      const found = events.findLast(isWanted);
      return found && { login: found.actor.login, at: found.created_at };
    };
    const labelled = labels.flatMap(
      (name) =>
        latest(({ event, label }) => event === 'labeled' && label?.name.toLowerCase() === name.toLowerCase()) ?? [],
    );
    return { labelled, renamed: latest(({ event }) => event === 'renamed') };
  }

  /** Gives when an issue's text was last edited, or 0 if never. Only GraphQL tells that, and it may decline to. */
  async editedAt(number: number): Promise<number | undefined> {
    const [owner, name] = this.access.repository.split('/');
    const asked = this.api.write(
      'POST',
      '/graphql',
      { query: LAST_EDITED, variables: { owner, name, number } },
      Edited,
    );
    const issue = (await asked.catch(unless('forbidden', 'missing')))?.data?.repository?.issue;
    return issue ? (issue.lastEditedAt ?? 0) : undefined;
  }

  /** Gives the comments of an issue or a pull request, oldest first. With `since`, only those written or edited from then on. */
  comments(number: number, since?: number): Promise<Comment[]> {
    return this.api.list(`issues/${number}/comments`, { since: sinceOf(since) }, z.array(Replies.Comment));
  }

  comment(number: number, body: string): Promise<Comment> {
    return this.api.write('POST', `issues/${number}/comments`, { body }, Replies.Comment);
  }

  editComment(id: number, body: string): Promise<Comment> {
    return this.api.write('PATCH', `issues/comments/${id}`, { body }, Replies.Comment);
  }

  /** Gives the comments of all issues and pull requests that were written or edited from `since` on, oldest first. */
  commentsOfRepository(since: number): Promise<(Comment & { issue: number })[]> {
    const query = { since: sinceOf(since), sort: 'created', direction: 'asc' };
    return this.api.list('issues/comments', query, z.array(Replies.IssueComment));
  }

  /** Reacting twice in the same way makes one reaction. */
  async react(kind: 'comment' | 'reviewComment', id: number, content: '+1' | 'eyes' | 'confused'): Promise<void> {
    const path = `${kind === 'comment' ? 'issues' : 'pulls'}/comments/${id}/reactions`;
    await this.api.write('POST', path, { content }, z.unknown());
  }

  pull(number: number): Promise<Pull> {
    return this.api.get(`pulls/${number}`, {}, Replies.Pull);
  }

  /** Gives the newest pull request from this branch, in any state. */
  async pullFrom(branch: string): Promise<Pull | undefined> {
    // GitHub ignores a filter whose owner it does not know, and the owner may have changed since the task began.
    const [owner] = (await this.repository()).name.split('/');
    const query = { head: `${owner}:${branch}`, state: 'all', sort: 'created', direction: 'desc' };
    const found = (await this.api.get('pulls', query, Listed)).find(({ head }) => head.ref === branch);
    return found && this.pull(found.number);
  }

  /** Opens a draft, or a plain pull request where the repository's plan has no drafts. */
  async openPull(pull: { head: string; base: string; title: string; body: string }): Promise<Pull> {
    const open = (draft: boolean): Promise<Pull> => this.api.write('POST', 'pulls', { ...pull, draft }, Replies.Pull);
    return open(true).catch((error) => {
      const hasNoDrafts = error instanceof GitHubError && /draft pull requests are not supported/i.test(error.message);
      return hasNoDrafts ? open(false) : Promise.reject(error);
    });
  }

  editPull(number: number, { title, body }: { title?: string; body?: string }): Promise<Pull> {
    return this.api.write('PATCH', `pulls/${number}`, { title, body }, Replies.Pull);
  }

  async reviews(number: number): Promise<Review[]> {
    const all = await this.api.list(`pulls/${number}/reviews`, {}, z.array(Replies.Review));
    return all.filter(({ state }) => state !== 'PENDING');
  }

  reviewComments(number: number, since?: number): Promise<ReviewComment[]> {
    const query = { sort: 'created', direction: 'asc', since: sinceOf(since) };
    return this.api.list(`pulls/${number}/comments`, query, z.array(Replies.ReviewComment));
  }

  /** `commentId` must be the first comment of its thread, since GitHub takes no reply to a reply. */
  reply(number: number, commentId: number, body: string): Promise<ReviewComment> {
    return this.api.write('POST', `pulls/${number}/comments/${commentId}/replies`, { body }, Replies.ReviewComment);
  }

  async branchHead(branch: string): Promise<string | undefined> {
    const path = `git/ref/heads/${branch.split('/').map(encodeURIComponent).join('/')}`;
    // An empty repository answers with a conflict.
    return (await this.api.get(path, {}, Ref).catch(unless('missing', 'refused')))?.object.sha;
  }

  checks(sha: string): Promise<Check[]> {
    return checksOf(this.api, sha, this.access.repository);
  }

  /** A workflow that is queued, awaits approval or could not start has a run here, and as yet no check. */
  workflowRuns(sha: string): Promise<WorkflowRun[]> {
    return workflowRunsOf(this.api, sha);
  }

  logOf(check: Check, characters = LOG_CHARACTERS): Promise<string> {
    return logOf(this.api, check, characters);
  }

  /**
   * Gives what one `git push` or `git fetch` needs. The token is only in the variables, which no other user can read, and
   * git sends it only to this address. The caller must keep git from running hooks, which would inherit them.
   */
  async gitAccess(): Promise<{ url: string; env: Record<string, string> }> {
    const { apiUrl, token, route } = this.access;
    const url = (await this.repository()).cloneUrl;
    const isWeb = /^https?:/i.test(url);
    const isLocal = /^(\/|file:)/.test(url) && new URL(apiUrl).protocol === 'http:';
    if (!isLocal && !(isWeb && new URL(url).origin === webUrlOf(apiUrl)))
      throw new GitHubError('refused', `${apiUrl} says that the repository is at ${url}, which is another host.`);
    const login = Buffer.from(`x-access-token:${token}`).toString('base64');
    const ofUrl = [
      // An empty header clears those that were set before, as the checkout of GitHub Actions sets one.
      [`http.${url}.extraHeader`, ''],
      [`http.${url}.extraHeader`, `Authorization: Basic ${login}`],
      [`http.${url}.followRedirects`, 'false'],
    ];
    const settings = [['credential.helper', ''], ...(isWeb ? ofUrl : [])];
    const numbered = settings.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]);
    const { http, https, no } = route?.proxy ?? {};
    const proxies = Object.entries({ http_proxy: http, https_proxy: https, no_proxy: no }).filter(([, value]) => value);
    const fixed = { GIT_CONFIG_COUNT: String(settings.length), GIT_TERMINAL_PROMPT: '0', GIT_ASKPASS: '' };
    return { url, env: { ...Object.fromEntries([...numbered, ...proxies]), ...fixed } };
  }
}
