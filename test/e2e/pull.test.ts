import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { byItem, listed } from '../support/backlog.js';
import { refusal } from '../support/github/index.js';
import { eventually, GATED, KEY } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { failingOn, PASSING, taskOnGitHub } from '../support/pulls.js';
import { checkoutOf, roundOf } from '../support/rounds.js';
import { bash, call } from '../support/scripted-model.js';

const machine = sharedMachine({ viaCli: true });
const slow = { tags: 'slow', timeout: 90_000 };
const CHECK = ['--check', 'grep -q new a.txt', '--no-plan'];
const PR = ['--pr', ...CHECK];
const put = (text: string, path = 'a.txt') => bash(`printf '${text}\\n' > ${path}`);
const DONE = [put('new'), 'Made it new.'];

describe('the push', slow, () => {
  test("is of the proved commit alone, whatever git's settings say, and a merge ends the task", async () => {
    const script = [put('new typo'), 'Made it new.', put('new'), 'Mended the typo.'];
    const { hub, task, git, branch, notify, notices, closed } = await taskOnGitHub(machine, script);
    git('tag', '-am', 'Mine', 'v1');
    git('remote', 'set-url', 'origin', 'git@127.0.0.1:acme/shop.git');
    const settings = {
      'push.followTags': 'true',
      'remote.origin.mirror': 'true',
      'remote.origin.push': '+refs/*:refs/*',
    };
    for (const setting of Object.entries(settings)) git('config', ...setting);
    for (const hook of ['pre-push', 'reference-transaction'])
      fs.writeFileSync(task.path(`.git/hooks/${hook}`), `#!/bin/sh\ntouch ${task.path('hooked')}\n`, { mode: 0o755 });
    task.write('private.txt', 'Not committed.');
    const log =
      '\u001b[31merror\u001b[0m: a typo\n##[error]Process completed with exit code 1.\nPost job cleanup.\nCLEANING';
    hub.ci = ({ read }) => {
      const state = read('a.txt').includes('typo') ? 'failure' : 'success';
      // A person renames the pull request while CI runs.
      if (hub.pulls[0]) hub.pulls[0].title = 'My own title';
      return [
        { name: 'test', state, log },
        { name: 'spelling', state, kind: 'status', summary: 'One word is wrong' },
        { name: 'deploy', state: 'skipped' },
      ];
    };

    const { exitCode, stderr } = await task.spawn([...PR, ...notify]);
    const { result, pullRequest } = await task.status();
    expect(exitCode, stderr).toBe(0);
    expect(stderr).toContain(`The pull request is ${pullRequest.url}`);
    expect(task.model.requests[2].last).toMatch(/test, spelling[\s\S]*\nerror: a typo\n[\s\S]*One word is wrong/);
    expect(task.model.requests[2].last).not.toMatch(/CLEANING|2026-/);
    expect(hub.remote.refs()).toEqual([`refs/heads/${branch}`, 'refs/heads/main']);
    expect(hub.remote.history(branch)).toEqual(task.entries('result').map(({ commit }) => commit.id));
    expect(hub.remote.git('ls-tree', '--name-only', result.commit.id)).toBe('a.txt');
    expect(task.has('hooked')).toBe(false);
    expect(hub.pulls).toMatchObject([{ draft: true, base: 'main', title: 'My own title' }]);
    expect(hub.pulls[0].body).toContain('Made it new.');
    expect(hub.pulls[0].body).not.toContain('a typo');
    expect(pullRequest).toMatchObject({ state: 'green', isWatched: true, fixes: 1 });

    expect((await task.cli(['list'])).stdout).toMatch(new RegExp(`${task.id} +success, #1 green`));
    expect((await task.cli(['rm', task.id])).stderr).toContain('still watches GitHub');
    expect((await task.cli(['gc', '--older-than', '0', '--dry-run'])).stdout).not.toContain(task.id);
    await eventually(() => !task.supervisor);
    hub.merge(1);
    await closed();
    expect(await task.status()).toMatchObject({ state: 'success', pullRequest: { state: 'merged' } });
    expect(notices()).toEqual(['success checks_passed']);
    const stored = fs.readFileSync(`${task.folder}/settings.json`, 'utf8') + fs.readFileSync(task.journalPath, 'utf8');
    expect([hub.token, KEY].filter((secret) => stored.includes(secret))).toEqual([]);
    expect((await task.closedWorkflow()).status).toMatch(/COMPLETED/);
  });

  test('is settled at the launch, before anything is made', async () => {
    const { hub, task, git, branch, pushed } = await taskOnGitHub(machine, DONE);
    const refused = async (flags: string[], env = {}) => {
      const { exitCode, stderr } = await task.spawn(flags, { env });
      expect([exitCode, fs.existsSync(task.folder), git('branch', '--list', branch)], stderr).toEqual([2, false, '']);
      return stderr;
    };
    expect(await refused(['--pr', '--no-review'])).toContain('needs a --check or --review');
    expect(await refused([...PR, '--base', 'nope'])).toContain('GitHub has no such branch');
    hub.remote.git('config', 'http.receivepack', 'false');
    expect(await refused(PR)).toContain('The token may not push');
    hub.remote.git('config', 'http.receivepack', 'true');
    hub.remote.push(branch, { theirs: '' });
    expect(await refused(PR)).toContain(`GitHub has a branch ${branch}`);
    hub.remote.git('update-ref', '-d', `refs/heads/${branch}`);

    git('checkout', '-qb', 'next');
    git('push', '-q', hub.remote.path, 'next');
    task.write('mine.txt', 'Mine.');
    git('add', '.');
    git('commit', '-qm', 'Not pushed');
    expect(await refused(PR)).toContain('HEAD has 1 commit that next on GitHub lacks');
    // With no check, the review is the proof.
    expect(await task.run(['--pr', '--no-plan', '--push-own-commits'])).toMatchObject({
      exitCode: 0,
      proof: 'reviewed',
    });
    expect([hub.pulls[0].base, pushed('mine.txt')]).toEqual(['next', 'Mine.']);
  });

  test("can come later, waits for a word on CI's files and on your commits, and overwrites nothing", async () => {
    const script = [
      bash('mkdir -p .github/workflows; echo new | tee a.txt .github/workflows/ci.yml'),
      'Done.',
      put('newer'),
      'Again.',
    ];
    const { hub, task, git, branch, pushed, closed } = await taskOnGitHub(machine, script);
    const pr = (...flags: string[]) => task.cli(['pr', task.id, ...flags]);
    await task.run(['--worktree', ...CHECK]);
    expect(await pr()).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('changes .github/workflows/ci.yml'),
    });
    await closed();
    const theirs = hub.remote.push(branch, { theirs: '' });
    expect((await pr('--push-ci-files')).stderr).toContain("is not this task's");
    expect(hub.remote.history(branch)).toEqual([theirs]);
    hub.remote.git('update-ref', '-d', `refs/heads/${branch}`);

    const urls = [(await pr()).stdout, (await pr()).stdout];
    expect(urls).toEqual([`${hub.origin}/acme/shop/pull/1`, urls[0]]);
    expect([(await task.wait()).exitCode, hub.pulls.length]).toEqual([0, 1]);

    git('checkout', '-q', branch);
    task.write('mine.txt', 'Mine.');
    git('add', '.');
    git('commit', '-qm', 'Not pushed');
    git('checkout', '-q', 'main');
    await task.do('say', 'Make it newer.');
    expect(await task.wait()).toMatchObject({
      exitCode: 3,
      reason: 'not_pushed',
      message: expect.stringContaining('1 commit of yours'),
    });
    expect(pushed('a.txt')).toBe('new\n');
    await pr('--push-own-commits');
    expect([pushed('a.txt'), pushed('mine.txt')]).toEqual(['newer\n', 'Mine.']);
  });

  test('of work in your own folder goes through a fork, and that of unproved work is refused', async () => {
    const { hub, task } = await taskOnGitHub(machine, DONE, { 'b.txt': 'old\n' });
    task.write('b.txt', 'Not committed.');
    await task.run(CHECK);
    const { exitCode, stderr } = await task.cli(['pr', task.id]);
    expect(exitCode).toBe(2);
    for (const command of /: dogged (.*)/.exec(stderr)[1].split(' && dogged ')) {
      const done = await task.cli(command.split(' '));
      expect(done.exitCode, done.stderr).toBe(0);
    }
    expect(['a.txt', 'b.txt'].map((path) => hub.remote.read(hub.pulls[0].sha, path))).toEqual(['new\n', 'old\n']);
    await task.cli(['run', 'Try', '--id', `u${task.id}`, '--worktree', '--no-plan']);
    expect((await task.cli(['pr', `u${task.id}`])).stderr).toContain('Only proved work is pushed');
  });

  test('uploads large files', async () => {
    const script = [bash('echo new > a.txt; echo weights > model.bin'), 'Done.'];
    const attributes = { '.gitattributes': '*.bin filter=lfs diff=lfs merge=lfs -text\n' };
    const { hub, task, git, pushed } = await taskOnGitHub(machine, script, attributes, { transport: 'path' });
    git('lfs', 'install', '--local');
    expect(await task.run(PR)).toMatchObject({ exitCode: 0 });
    const [, oid] = /sha256:(\w+)/.exec(pushed('model.bin'));
    const stored = `${hub.remote.path}/lfs/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`;
    expect(fs.readFileSync(stored, 'utf8')).toBe('weights\n');
  });
});

describe('the watching', slow, () => {
  test("mends a conflict by a merge, stops for a person's push, and goes on when told to", async () => {
    const script = [...DONE, put('new theirs'), 'Resolved.', put('more', 'c.txt'), 'Added c.', 'It all still holds.'];
    const files = { 'a.test.js': 'test("one", () => {});\ntest("two", () => {});\n' };
    const { hub, task, git, branch, pushed, seen } = await taskOnGitHub(machine, script, files);
    await task.run([...PR, '--protect', '*.test.js']);
    const base = hub.remote.push('main', { 'a.txt': 'theirs\n', 'a.test.js': 'test("one", () => {});\n' });
    await seen('fixing');
    expect(await task.wait()).toMatchObject({ exitCode: 0, flags: [], changedFiles: ['a.txt'] });
    expect(JSON.stringify(task.model.requests[2].messages)).toContain('resolve them and leave no marker: a.txt');
    expect(task.model.reviews.at(-1).raw).not.toContain('test(\\"two');
    expect(hub.remote.git('merge-base', 'main', branch)).toBe(base);
    expect(pushed('a.txt')).toBe('new theirs\n');

    hub.remote.push(branch, { 'b.txt': 'By hand.\n' });
    await seen('told', 3);
    expect(await task.wait()).toMatchObject({ exitCode: 3, reason: 'branch_moved' });
    await task.do('say', 'Go on, and add c.');
    expect(await task.wait()).toMatchObject({ exitCode: 0, changedFiles: ['a.txt', 'c.txt'] });
    expect([pushed('b.txt'), pushed('c.txt')]).toEqual(['By hand.\n', 'more\n']);
    const history = hub.remote.history(branch);
    expect(history.map((commit) => hub.remote.git('merge-base', commit, branch))).toEqual(history);
    await task.do('rm', '--force');
    expect(git('for-each-ref', 'refs/dogged')).toBe('');
  });

  test('merges back what the model rewrites, pushes no conflict marker, and gives no success for a close', async () => {
    const amend = bash(
      'echo new 2 > a.txt; git -c user.name=m -c user.email=m@example.test commit -qa --amend -m Mine',
    );
    const script = [put('new typo'), 'Done.', amend, 'Amended.', 'Resolved, I think.', put('new 2'), 'Resolved.'];
    const { hub, task, branch, pushed, notify, notices, seen, closed } = await taskOnGitHub(machine, script);
    hub.ci = (commit) =>
      commit.read('a.txt') === 'new 2\n' ? [{ name: 'test', state: 'queued' }] : failingOn('a.txt', 'typo')(commit);
    await task.start([...PR, ...notify]);
    await seen('checking', 2);
    const [first, ...later] = hub.remote.history(branch);
    expect([later.length, hub.remote.git('merge-base', first, branch), pushed('a.txt')]).toEqual([1, first, 'new 2\n']);
    expect(task.entries('github').flatMap(({ fix }) => fix?.text.slice(0, 16) ?? [])).toEqual([
      'CI fails on the ',
      'The work has rew',
      'Conflict markers',
    ]);
    hub.close(1);
    expect(await task.wait()).toMatchObject({ exitCode: 130, reason: 'closed' });
    await closed();
    await eventually(() => notices().join() === 'cancelled closed');
  });

  test('stops when the base fails too, when a fix changes nothing, and at the limit, and says each once', async () => {
    const script = [...DONE, 'It is not my doing.', put('new 2'), 'Try two.', put('new 3'), 'Try three.'];
    const { hub, task, notify, notices, seen } = await taskOnGitHub(machine, script);
    hub.ci = () => [{ name: 'test', state: 'failure', log: 'error: the registry is down' }];
    expect(await task.run([...PR, ...notify, '--max-fixes', '2'])).toMatchObject({
      exitCode: 3,
      reason: 'base_failing',
    });
    expect(task.model.requests).toHaveLength(2);

    hub.ci = failingOn('a.txt', 'new');
    await task.do('resume');
    expect(await task.wait()).toMatchObject({
      reason: 'ci_failing',
      message: expect.stringContaining('It is not my doing.'),
    });
    await task.do('resume');
    expect(await task.wait()).toMatchObject({
      reason: 'ci_failing',
      message: expect.stringContaining('has tried 2 fixes'),
    });

    hub.ci = () => [{ name: 'test', state: 'success', attempt: 2 }];
    await seen('green');
    expect((await task.wait()).exitCode).toBe(0);
    expect(task.model.requests).toHaveLength(7);
    expect(hub.commentsOn(1).map(({ body }) => /same way|changed nothing|its limit/.exec(body)?.[0])).toEqual([
      'same way',
      'changed nothing',
      'its limit',
    ]);
    await eventually(() => notices().length === 4);
    expect(notices()).toEqual([
      'guardrail base_failing',
      'guardrail ci_failing',
      'guardrail ci_failing',
      'success checks_passed',
    ]);
  });

  test("pushes no fix that is not proved, goes on at a reply, and ends at Temporal's Terminate", async () => {
    const giveUp = call('give_up', { reason: 'Which spelling?' });
    const script = [put('new typo'), 'Done.', put('broken'), giveUp, put('new'), 'Mended.'];
    const { hub, task, branch, pushed, seen, closed } = await taskOnGitHub(machine, script);
    hub.ci = failingOn('a.txt', 'typo');
    expect(await task.run(PR)).toMatchObject({ exitCode: 3, reason: 'blocked' });
    await eventually(() => hub.commentsOn(1).length === 1);
    expect(hub.remote.history(branch)).toHaveLength(1);
    hub.comment(1, 'The plain one.');
    await seen('told');
    expect(pushed('a.txt')).toBe('new\n');

    await machine.temporal('workflow', 'terminate', '-w', task.id);
    await closed();
    expect(await task.status()).toMatchObject({ state: 'success', pullRequest: { isWatched: false } });
    // The log is a program's output, so the reviewer must not take it for the person's word.
    const [ofPerson, ofCi] = task.model.reviews.at(-1).raw.split('Why the work was last sent back');
    expect(ofPerson).toContain('The plain one.');
    expect([ofPerson, ofCi].map((text) => text.includes('a.txt says typo'))).toEqual([false, true]);
  });

  test.each([
    ['a merge', 'merged'],
    ["a person's push", 'branch_moved'],
  ])('lets %s stop a fix in its course', async (_name, reason) => {
    const { hub, task, branch } = await taskOnGitHub(machine, [...DONE, bash(GATED)]);
    hub.ci = failingOn('a.txt', 'new');
    await task.start(PR);
    await checkoutOf(task).gated();
    if (reason === 'merged') hub.merge(1);
    else hub.remote.push(branch, { 'a.txt': 'By hand.\n' });
    const tip = hub.remote.head(branch);
    expect(await task.wait()).toMatchObject({ reason });
    expect([task.commands(), hub.remote.head(branch)]).toEqual([[], tip]);
  });

  test('loses nothing to an outage, a limit or an expired token, and obeys a pause and a cancel', async () => {
    const { hub, task, seen, closed } = await taskOnGitHub(machine, [put('new typo'), 'Done.', put('new'), 'Mended.']);
    hub.ci = ({ read }) => (read('a.txt') === 'old\n' ? PASSING : [{ name: 'test', state: 'queued' }]);
    hub.once(/POST pulls/, (_request, serve) => serve() && refusal(502, 'Bad Gateway'));
    await task.start(PR);
    await seen('untroubled');
    expect(await task.status()).toMatchObject({ state: 'waiting', message: expect.stringContaining('Waiting for CI') });
    hub.exhaust(3);
    await seen('untroubled', 2);
    expect([hub.pulls.length, hub.requests.filter(({ status }) => status === 403).length]).toEqual([1, 1]);

    hub.token = 'ghp_dummyAnotherToken0123456789';
    await seen('trouble', 3);
    expect(await task.wait()).toMatchObject({
      exitCode: 4,
      reason: 'auth',
      message: expect.stringContaining('dogged resume'),
    });
    Object.assign(machine.env, hub.env);
    await task.do('resume');
    await task.do('pause');
    hub.ci = failingOn('a.txt', 'typo');
    const looks = hub.count(/GET pulls\/1$/);
    await eventually(() => hub.count(/GET pulls\/1$/) > looks + 1);
    expect([(await task.wait()).reason, task.model.requests.length]).toEqual(['paused', 2]);
    await task.do('resume');
    expect((await task.wait()).exitCode).toBe(0);

    expect((await task.do('cancel')).stderr).toContain('no longer watches');
    await closed();
    expect(await task.status()).toMatchObject({ state: 'success', pullRequest: { state: 'green', isWatched: false } });
    expect(hub.pulls[0].state).toBe('open');
  });
});

describe('one pull request is mended for', slow, () => {
  /** CI fails on the first push, and the base then moves into a conflict. */
  async function mendedTwice({ hub, task, branch, pushed, seen }, flags: string[], exitCode = 0) {
    hub.ci = failingOn('a.txt', 'typo');
    expect(await task.run(['--pr', '--no-plan', ...flags])).toMatchObject({ exitCode });
    expect(pushed('a.txt')).toBe('new\n');
    const base = hub.remote.push('main', { 'a.txt': 'theirs\n', 'other.txt': 'theirs\n' });
    await seen('fixing', 2);
    const result = await task.wait();
    expect(result).toMatchObject({ exitCode, flags: [] });
    expect([pushed('a.txt'), hub.remote.git('merge-base', 'main', branch)]).toEqual(['new theirs\n', base]);
    expect([hub.pulls.length, hub.remote.refs().length]).toEqual([1, 2]);
    return result;
  }

  test('a backlog, with what has landed', async () => {
    const fixes = new Set();
    const script = byItem((item) => {
      if (item.startsWith('fix-')) return [put(fixes.add(item).size === 1 ? 'new' : 'new theirs')];
      return item === 'a' ? [put('new typo')] : [put('half', 'b.txt'), call('give_up', { reason: 'Too hard.' })];
    });
    const world = await taskOnGitHub(machine, script);
    const items = [
      { id: 'a', goal: 'Do a', check: 'grep -q new a.txt' },
      { id: 'b', goal: 'Do b' },
    ];
    await mendedTwice(world, listed(world.task, items), 3);
    expect(world.pushed('b.txt')).toBeUndefined();
  });

  test('a contest', async () => {
    const script = [put('new typo'), 'Done.', put('new'), 'Mended.', put('new theirs'), 'Resolved.'];
    await mendedTwice(await taskOnGitHub(machine, script), ['--check', 'grep -q new a.txt', '--attempts', '2']);
  });

  test('a ratchet, whose fix need not gain', async () => {
    const work = ['echo 5 > size; echo new typo > a.txt', 'echo new > a.txt', 'echo new theirs > a.txt'];
    const script = (request) => (request.turn === 0 ? bash(work[roundOf(request) - 1]) : 'Done.');
    const world = await taskOnGitHub(machine, script, { size: '9\n' });
    const { metric } = await mendedTwice(world, ['--minimize', 'cat size', '--target', '5', '--samples', '1']);
    expect(metric).toMatchObject({ start: 9, best: 5 });
  });
});
