/** The client against the stand-in, which holds each request and reply to GitHub's OpenAPI description. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test, vi } from 'vitest';
import { errorOf } from '../../src/github/errors.js';
import { GitHub } from '../../src/github/index.js';
import { standInGitHub } from '../support/github/for-test.js';
import { Answer, refusal } from '../support/github/index.js';
import { faultsOfReply, readRequest, wholeReply } from '../support/github/openapi.js';

async function connected(options = {}) {
  const hub = await standInGitHub(options);
  return { hub, github: new GitHub(hub.settings) };
}

const bodies = (comments) => comments.map(({ body }) => body);
const faultOf = (promise: Promise<unknown>) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );

describe("GitHub's description", () => {
  const read = (method: string, path: string, body?: object) =>
    readRequest(method, new URL(`http://127.0.0.1/repos/a/b/${path}`), body);

  test.each([
    ['PUT', 'pulls/1/merge', {}, 'no such operation'],
    ['GET', 'issues/one', undefined, 'issue_number must be integer'],
    ['GET', 'issues?label=bug', undefined, 'no parameter label'],
    ['GET', 'issues?state=opened', undefined, 'allowed values'],
    ['GET', 'issues/1/comments?since=5', undefined, 'date-time'],
    ['POST', 'pulls', { head: 'a' }, "required property 'base'"],
    ['POST', 'pulls', { head: 'a', base: 'b', isDraft: true }, 'additional properties'],
  ])('refuses %s %s', (method, path, body, fault) => expect(read(method, path, body).faults.join()).toContain(fault));

  test('refuses a wrong reply, and the stand-in keeps each fault', async () => {
    const { operation } = read('GET', 'issues/1');
    const issue = wholeReply(operation, 200, { user: { login: 'a' } });
    expect(faultsOfReply(operation, 200, issue)).toEqual([]);
    expect(faultsOfReply(operation, 200, { ...issue, title: null })).toEqual(['reply/title must be string']);
    expect(faultsOfReply(operation, 200, { ...issue, user: { login: 'a' } })[0]).toContain('required property');
    expect(faultsOfReply(operation, 201, issue)).toEqual(['the status 201 is not described']);
    expect(() => wholeReply(operation, 200, { is_locked: true })).toThrow('no field "is_locked"');

    const { hub, github } = await connected();
    hub.addIssue();
    hub.comment(1, 'x').updatedAt = 8e15;
    await github.comments(1);
    await faultOf(github.react('comment', 1, 'wave'));
    expect(hub.faults.splice(0)).toEqual([expect.stringContaining('updated_at'), expect.stringContaining('content')]);
  });
});

describe('requests', () => {
  test('are paged, and cost nothing while nothing changes, even when a page begins after a full one', async () => {
    const { hub, github } = await connected({ isEnterprise: true });
    hub.addIssue();
    const texts = Array.from({ length: 200 }, (_, index) => hub.comment(1, `${index}`).body);
    expect(bodies(await github.comments(1))).toEqual(texts);
    hub.comment(1, 'late');
    expect(bodies(await github.comments(1))).toEqual([...texts, 'late']);
    const { used } = hub.quota;
    expect(bodies(await new GitHub(hub.settings).comments(1))).toEqual([...texts, 'late']);
    expect([hub.quota.used, hub.requests.slice(-3).map(({ status }) => status)]).toEqual([used, [304, 304, 304]]);
  });

  test('never follow a link to another host', async () => {
    const { hub, github } = await connected();
    const other = await standInGitHub();
    hub.addIssue();
    hub.pageSize = 1;
    for (const body of ['one', 'two']) hub.comment(1, body);
    hub.once(
      /comments/,
      (_, serve) => new Answer(200, serve().body, { link: `<${other.origin}/x?page=2>; rel="next"` }),
    );
    expect([bodies(await github.comments(1)), other.requests]).toEqual([['one', 'two'], []]);

    hub.once(/issues/, () => new Answer(301, {}, { location: `${other.origin}/repos/acme/shop/issues/1` }));
    other.token = hub.token;
    expect(await faultOf(github.issue(1))).toMatchObject({ status: 401 });
  });

  test('that read are tried again, and a reply that was cut off is no empty list; a write is made once', async () => {
    const { hub, github } = await connected();
    hub.addIssue();
    hub.once(/POST/, (_, serve) => serve() && 'drop');
    expect(await faultOf(github.comment(1, 'once'))).toMatchObject({ kind: 'down' });
    hub.once(/GET/, () => 'cut');
    hub.once(/GET/, () => refusal(502, 'Server Error'));
    expect([bodies(await github.comments(1)), hub.count(/POST/)]).toEqual([['once'], 1]);
  });

  test("stop for every task with that token while a limit holds, by GitHub's clock", async () => {
    const { hub, github } = await connected();
    hub.now = () => Date.now() - 86_400_000;
    hub.exhaust(600);
    const { kind, retryAt } = await faultOf(github.repository());
    expect([kind, Math.round((retryAt - Date.now()) / 60_000)]).toEqual(['limit', 10]);
    expect(await faultOf(new GitHub(hub.settings).comment(1, 'x'))).toMatchObject({ kind: 'limit', retryAt });
    expect(hub.requests).toHaveLength(1);
    vi.spyOn(Date, 'now').mockReturnValue(retryAt + 1);
    expect(await github.repository()).toMatchObject({ name: 'acme/shop' });
    expect(Math.abs(github.now() - hub.now())).toBeLessThan(1000);
  });

  test('go a few at a time, and end with their signal', async () => {
    const { hub, github } = await connected();
    const stop = new AbortController();
    let [waiting, most] = [0, 0];
    hub.intercept = async () => {
      most = Math.max(most, ++waiting);
      await new Promise(setImmediate);
      waiting--;
    };
    await Promise.all(Array.from({ length: 40 }, (_, index) => github.canWrite(`user${index}`)));
    expect([hub.requests.length, most <= 8]).toEqual([40, true]);
    hub.intercept = () => new Promise(() => stop.abort(new Error('stopped')));
    await expect(new GitHub(hub.settings, { signal: stop.signal }).repository()).rejects.toThrow('stopped');
  });

  const SPENT = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '300' };
  test.each([
    [403, 'API rate limit exceeded', SPENT, 'limit', 300_000],
    [429, 'x', { ...SPENT, 'retry-after': '5' }, 'limit', 300_000],
    [403, 'x', { 'retry-after': '7', 'x-ratelimit-remaining': '9', 'x-ratelimit-reset': '300' }, 'limit', 7000],
    [403, 'You have exceeded a secondary rate limit', {}, 'limit', 60_000],
    [403, 'Resource not accessible by integration', {}, 'forbidden', undefined],
    [401, 'Bad credentials', {}, 'token', undefined],
    [404, 'Not Found', SPENT, 'missing', undefined],
    [422, 'Validation Failed', {}, 'refused', undefined],
    [503, undefined, {}, 'down', undefined],
  ])('class %i "%s"', (status, message, headers, kind, retryAt) =>
    expect(errorOf({ status, headers, data: { message } }, 'GET /', 0)).toMatchObject({ kind, retryAt }),
  );

  test('never put the token in an error', async () => {
    const { hub, github } = await connected();
    hub.once(/GET/, () => refusal(403, `No ${hub.token}`, { 'x-accepted-github-permissions': 'issues=read' }));
    const error = await faultOf(github.issue(1));
    expect(error.message).toBe(
      'GitHub does not allow GET /repos/acme/shop/issues/1: No [token]. The token needs: issues=read.',
    );
    expect(`${error.stack}${JSON.stringify(error)}${error.cause}`).not.toContain(hub.token);
  });
});

test.each([
  ['classic', { login: 'me', isBot: false }, true],
  ['actions', { login: 'github-actions[bot]', isBot: true }, undefined],
])('a token of the kind %s knows its own comments, and who may write', async (tokenKind, self, canPush) => {
  const { hub, github } = await connected({ tokenKind, isEnterprise: true });
  hub.addIssue();
  const own = await github.comment(1, 'mine');
  for (const by of ['other[bot]', 'maintainer', 'reader', 'triager', 'stranger', 'ghost', null])
    hub.comment(1, 'x', by);
  await github.editComment(own.id, 'edited');
  await github.react('comment', own.id, 'eyes');
  const [first, ...others] = await github.commentsOfRepository(own.createdAt);
  expect([await github.self(), (await github.repository()).canPush]).toEqual([self, canPush]);
  expect([first, await github.isOwn(first)]).toMatchObject([{ body: 'edited', issue: 1 }, true]);
  expect(await Promise.all(others.map((comment) => github.isOwn(comment)))).not.toContain(true);
  const rights = await Promise.all(others.map(({ author }) => github.canWrite(author.login)));
  expect(rights).toEqual([false, true, false, false, false, false, false]);
});

test('a branch is pushed with the token, and its pull request is opened, reviewed, in conflict and merged', async () => {
  const { hub, github } = await connected();
  const clone = join(dirname(hub.remote.path), 'clone');
  fs.mkdirSync(clone);
  fs.writeFileSync(join(clone, 'a.txt'), 'one\n');
  hub.adopt(clone);
  const { url, env } = await github.gitAccess();
  const git = (args: string, more = {}) =>
    execa('git', args.split(' '), {
      cwd: clone,
      extendEnv: false,
      reject: false,
      env: { PATH: process.env.PATH, GIT_TERMINAL_PROMPT: '0', ...more },
    });
  expect((await git(`push ${url} HEAD:refs/heads/dogged/t`)).failed).toBe(true);
  // The checkout of GitHub Actions leaves a header of its own.
  await git(`config http.${hub.origin}/.extraheader Authorization:Basic`);
  expect((await git(`push ${url} HEAD:refs/heads/dogged/t`, env)).stderr).toContain('new branch');

  const wanted = { head: 'dogged/t', base: 'main', title: 'Two', body: 'Closes #1' };
  await expect(github.openPull(wanted)).rejects.toThrow('No commits between main and dogged/t');
  const sha = hub.remote.push('dogged/t', { 'a.txt': 'two\n' });
  hub.addIssue();
  expect([
    await github.pullFrom('dogged/t'),
    await github.branchHead('dogged/t'),
    await github.branchHead('no'),
  ]).toEqual([undefined, sha, undefined]);
  expect(await github.openPull(wanted)).toMatchObject({
    number: 2,
    isDraft: true,
    mergeable: undefined,
    head: { sha },
  });
  await expect(github.openPull(wanted)).rejects.toMatchObject({ kind: 'refused' });
  expect(await github.editPull(2, { title: 'Three' })).toMatchObject({
    title: 'Three',
    body: 'Closes #1',
    mergeable: true,
  });

  const place = { path: 'a.txt', line: 1 };
  const comments = [
    { ...place, body: 'now' },
    { ...place, body: 'old', isOutdated: true },
    { path: 'a.txt', body: 'file' },
  ];
  const review = hub.review(2, { state: 'CHANGES_REQUESTED', comments });
  hub.review(2, { by: 'me', state: 'PENDING' });
  await github.reply(2, review.comments[0].id, 'done');
  await github.react('reviewComment', review.comments[0].id, '+1');
  expect((await github.reviews(2)).map(({ state }) => state)).toEqual(['CHANGES_REQUESTED', 'COMMENTED']);
  expect(await github.reviewComments(2)).toMatchObject([
    { ...place, isOutdated: false, reviewId: review.id },
    { ...place, isOutdated: true },
    { body: 'file', isOutdated: false },
    { body: 'done', inReplyTo: review.comments[0].id },
  ]);

  hub.remote.push('main', { 'a.txt': 'other\n' });
  expect([(await github.pull(2)).mergeable, (await github.pull(2)).mergeable]).toEqual([undefined, false]);
  hub.remote.push('main', { 'a.txt': 'one\n' });
  hub.merge(2);
  expect([await github.pullFrom('dogged/t'), await github.issue(1)]).toMatchObject([
    { state: 'merged' },
    { state: 'closed' },
  ]);
  expect(hub.remote.read('main', 'a.txt')).toBe('two\n');

  hub.allowsDrafts = false;
  hub.remote.push('other', { 'b.txt': '' });
  expect(await github.openPull({ ...wanted, head: 'other' })).toMatchObject({ number: 3, isDraft: false });
  hub.once(/^GET $/, (_, serve) => new Answer(200, { ...serve().body, clone_url: 'https://else.invalid/a/b.git' }));
  await expect(github.gitAccess()).rejects.toThrow('another host');
});

describe('CI', () => {
  const sha = randomBytes(20).toString('hex');
  const states = (checks) => Object.fromEntries(checks.map(({ name, state }) => [name, state]));

  test('is read from check runs, statuses and workflows, or from jobs by a token that may not read check runs', async () => {
    const ci = () => [
      { name: 'test', state: 'timed_out', log: 'a\n\u001b[31mb\u001b[0m\nPost job cleanup.\nnoise\n' },
      { name: 'lint', state: 'in_progress' },
      { name: 'gone', state: 'failure', annotations: [{ path: 'x.js', line: 1, message: 'expired' }] },
      {
        name: 'app',
        kind: 'app',
        state: 'action_required',
        summary: 'Look',
        annotations: [{ path: 'a.js', line: 3, message: 'bad' }],
      },
      { name: 'jenkins', kind: 'status', state: 'error', summary: 'It broke' },
      { name: 'deploy', kind: 'workflow', state: 'startup_failure' },
    ];
    const { hub, github } = await connected();
    Object.assign(hub, { ci, pageSize: 3 });
    const checks = await github.checks(sha);
    const ofActions = { test: 'failed', lint: 'pending', gone: 'failed', jenkins: 'failed' };
    expect(states(checks)).toEqual({ ...ofActions, app: 'blocked' });
    expect(states(await github.workflowRuns(sha))).toEqual({ CI: 'pending', deploy: 'failed' });
    expect(await Promise.all(checks.map((check) => github.logOf(check)))).toEqual([
      'a\nb',
      '',
      'x.js:1: expired',
      'Look\na.js:3: bad',
      'It broke',
    ]);

    const fine = await connected({ tokenKind: 'fine-grained' });
    fine.hub.ci = ci;
    await fine.github.checks(sha);
    const jobs = await fine.github.checks(sha);
    expect([states(jobs), await fine.github.logOf(jobs[0]), fine.hub.count(/check-runs/)]).toEqual([
      ofActions,
      'a\nb',
      1,
    ]);
  });

  test('gives the end of a huge log, up to where its step failed', async () => {
    const { hub, github } = await connected();
    const noise = '2026-01-01T00:00:00.0000000Z ok é\r\n'.repeat(30_000);
    function* log() {
      for (let count = 0; count < 10; count++) yield noise;
      yield '2026-01-01T00:00:00.0000000Z not ok\r\n##[error]Process completed with exit code 1.\r\n';
      for (let count = 0; count < 10; count++) yield noise;
    }
    hub.ci = () => [{ name: 'test', state: 'failure', log }];
    const end = await github.logOf((await github.checks(sha))[0], 1000);
    expect(end).toMatch(/^…\n(ok é\n)+not ok\n##\[error\]Process completed with exit code 1\.$/);
    expect([end.length > 900, end.length <= 1000]).toEqual([true, true]);
  });
});
