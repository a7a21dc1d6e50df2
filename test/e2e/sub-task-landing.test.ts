import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { makeRepository, startTemporal, startWorker } from '../support/cluster.js';
import { eventually, kill } from '../support/machine.js';
import { ownMachine, sharedMachine } from '../support/machines.js';
import { repository, write } from '../support/rounds.js';
import { bash, type Call, call, calls, type Request } from '../support/scripted-model.js';

const machine = sharedMachine();
const slow = { tags: ['slow'] };
const partOf = ({ messages }: Request) => /Goal:\nPART (\w+)/.exec(messages[1].content ?? '')?.[1] ?? 'top';
const together = (checks: Record<string, string | undefined>) =>
  calls(...Object.entries(checks).map(([name, check]): Call => ['delegate', { goal: `PART ${name}`, check }]));
const byPart = (scripts) => (request: Request) => {
  const line = scripts[partOf(request)]?.[request.turn] ?? 'Done.';
  return typeof line === 'function' ? line(request) : line;
};
const once = (hasHappened: () => boolean, line) => () => eventually(hasHappened, 'a sibling').then(() => line);
const requestsOf = (task, part: string) => task.model.requests.filter((request) => partOf(request) === part);
const reported = (task, key: string) => task.entries('action').some((entry) => entry.key === key);

function checkoutsOf({ machine, id }) {
  const all = join(machine.env.HOME, '.local/share/dogged/worktrees');
  return fs.readdirSync(all).flatMap((home) => fs.readdirSync(join(all, home)).filter((name) => name.startsWith(id)));
}

describe('sub-tasks that run together', () => {
  test("work apart, go back on a conflict or a sibling's check, and land as the task's change", slow, async () => {
    const task = await machine.task(
      byPart({
        top: [together({ a: 'grep -x 1 limit && test -e out/a', b: 'grep b list', c: 'test -e c' })],
        a: [bash('sed -i s/one/a/ list; cp mine copy; mkdir out; touch out/a')],
        b: [
          once(() => reported(task, '1.1'), bash('ls; sed -i s/one/b/ list')),
          'Done.',
          'There is nothing to resolve.',
          bash("cat list; sed -i '/^[<=>a]/d; s/^b/ab/' list"),
        ],
        c: [
          once(() => reported(task, '1.2'), bash('echo 2 > limit; touch c; sed -i s/three/c/ list')),
          'Done.',
          bash('echo 1 > limit'),
        ],
      }),
      { list: 'one\ntwo\nthree\n', limit: '1\n', '.gitignore': 'out\n' },
    );
    const git = repository(task);
    task.write('mine', 'uncommitted');
    const result = await task.run(['--no-plan']);

    const [, looked, conflict, markers, resolved] = requestsOf(task, 'b').map(({ last }) => last);
    expect(looked).toMatch(/^limit\nlist\nmine\n/);
    expect(conflict).toContain('It conflicts with what has landed, in list');
    expect(markers).toContain('It leaves conflict markers in list');
    expect(resolved).toContain('<<<<<<< yours\nb\n=======\na\n>>>>>>> landed\ntwo');
    expect(requestsOf(task, 'c')[2].last).toContain('this check fails: grep -x 1 limit');
    expect(task.model.last.results.map((report) => /It changed: (.*)/.exec(report)?.[1])).toEqual([
      'copy, list',
      'list',
      'c, list',
    ]);
    expect(result).toMatchObject({
      changedFiles: ['c', 'copy', 'list'],
      usage: { outputTokens: 10 * task.model.requests.length },
    });
    expect([task.read('list'), task.read('copy'), task.has('out/a')]).toEqual(['ab\ntwo\nc\n', 'uncommitted', true]);
    expect(checkoutsOf(task)).toEqual([]);
    await task.do('undo', '--yes');
    expect(git('status', '--porcelain')).toBe('?? mine');
  });

  test('leave work that does not land to be read, until the task is removed', slow, async () => {
    const task = await machine.task(
      byPart({
        top: [together({ a: 'test ! -e b', b: undefined, c: undefined }), bash('cat .dogged/tasks/*/*.1-2.patch')],
        a: [write('a', 1)],
        b: [once(() => reported(task, '1.1'), write('b', 'breaks a'))],
        c: [write('c', 1), call('give_up', { reason: 'There is no key.' })],
      }),
    );
    expect(await task.run(['--no-plan'])).toMatchObject({ changedFiles: ['a'] });
    const [, b, c, patch] = task.model.last.results;
    expect(requestsOf(task, 'b').filter(({ last }) => last.includes('has not landed'))).toHaveLength(3);
    expect(b).toMatch(/did not land.*none of its changes to: b\n.*test ! -e b.*\.1-2\.patch/s);
    expect(c).toMatch(/none of its changes to: c\n.*There is no key/s);
    expect(patch).toContain('+breaks a');
    expect([task.has('b'), task.has('c')]).toEqual([false, false]);
    const { stdout } = await machine.cli(['diff', `${task.id}.1-2`]);
    expect(stdout.match(/^diff --git .*/gm)).toEqual(['diff --git a/b b/b']);
    expect(checkoutsOf(task)).toHaveLength(2);
    await task.do('rm');
    expect(checkoutsOf(task)).toEqual([]);
  });

  test("land two deep in a task's own checkout, and so in its commit", slow, async () => {
    const looks = (name: string) => bash(`git log --format=%s > ${name}; cat draft >> ${name}`);
    const task = await machine.task(
      byPart({
        top: [write('draft', 'new'), together({ a: undefined, b: 'test -s b' })],
        a: [together({ x: 'git cat-file -e HEAD:old', y: 'git cat-file -e HEAD:old && test -s y' })],
        b: [looks('b')],
        x: [looks('x')],
        y: [looks('y')],
      }),
      { old: 'x' },
    );
    const git = repository(task);
    await task.run(['--no-plan', '--worktree']);
    expect(task.model.last.results[1]).toContain('It changed: x, y\n');
    expect(['b', 'x', 'y'].map((name) => git('show', `dogged/${task.id}:${name}`))).toEqual(
      Array(3).fill('Start\nnew'),
    );
    expect(git('status', '--porcelain')).toBe('');
  });

  test('have the packages of a sub-folder, and leave the parent to install new ones', slow, async () => {
    const manifest = (dependencies = {}) => JSON.stringify({ name: 'app', dependencies });
    const check = 'test -e node_modules/left/1999 && test -e ../top';
    const task = await machine.task(
      byPart({
        top: [together({ a: check, b: check })],
        a: [write('a', 1)],
        b: [
          once(() => reported(task, '1.1'), write('package.json', manifest({ right: '1' }))),
          bash('touch node_modules/right'),
        ],
      }),
      { top: '', '.gitignore': 'node_modules\n', 'app/package.json': manifest(), 'app/node_modules/left/0': '' },
    );
    for (let count = 0; count < 2000; count++) fs.writeFileSync(task.path(`app/node_modules/left/${count}`), '');
    repository(task);
    expect(await task.run(['--no-plan', '-C', task.path('app')])).toMatchObject({
      changedFiles: ['a', 'package.json'],
    });
    expect(task.model.last.results[1]).toMatch(/To install them here: .*npm/);
    expect(task.has('app/node_modules/right')).toBe(false);
  });

  test.each([[[]], [['--worktree']]])('lose no change beside a sub-folder in silence, with %j', slow, async (flags) => {
    const task = await machine.task(
      byPart({
        top: [together({ a: undefined, b: undefined })],
        a: [bash('touch a; echo new > ../lock')],
        b: [write('b', 1)],
      }),
      { lock: 'old', 'app/index': '' },
    );
    repository(task);
    const result = await task.run(['--no-plan', '-C', task.path('app'), ...flags]);
    expect(task.model.last.results[0]).toContain('../lock is outside the workspace');
    expect(result.changedFiles).toEqual(['b']);
  });

  test("land with no sandbox on checks that name the parent's path, and are followed up there", slow, async () => {
    const task = await machine.task(
      byPart({
        top: [() => together({ a: `test -e ${task.workspace}/a`, b: undefined })],
        a: [bash('touch a'), 'Done.', bash('cp b later')],
        b: [once(() => reported(task, '1.1'), bash('echo b > b'))],
      }),
    );
    expect(await task.run(['--no-plan', '--sandbox', 'off'])).toMatchObject({ changedFiles: ['a', 'b'] });
    await machine.cli(['say', `${task.id}.1-1`, 'One more thing.']);
    expect(await machine.json('wait', `${task.id}.1-1`)).toMatchObject({ stoppedBy: 'success' });
    expect(task.read('later')).toBe('b\n');
  });
});

test('sub-tasks land once, wherever the worker is killed', slow, async () => {
  const own = ownMachine();
  const task = await own.task(
    byPart({
      top: [together({ a: 'test -e a', b: 'test -e b' })],
      a: [bash('touch a; sed -i 1ia list')],
      b: [bash('touch b; echo b >> list')],
    }),
    { list: 'one\ntwo\n' },
  );
  const points = ['sub-task-checked-out', 'merge-move', 'sub-task-merged', 'undo-draft', 'sub-task-caught-up'];
  let reached = own.failAt(points[0]);
  await task.start(['--no-plan']);
  for (const next of [...points.slice(1), undefined]) {
    const { pid } = await reached;
    if (next) own.write(`${own.folder}/failpoints/${next}`, '');
    await kill(pid);
    if (next) reached = own.failAt(next);
  }
  expect(await task.wait()).toMatchObject({ changedFiles: ['a', 'b', 'list'] });
  expect([task.read('list'), checkoutsOf(task)]).toEqual(['a\none\ntwo\nb\n', []]);
  expect(task.model.requests.filter(({ last }) => last.includes('has not landed'))).toEqual([]);
  await task.do('undo', '--yes');
  expect([task.read('list'), task.has('a'), task.has('b')]).toEqual(['one\ntwo\n', false, false]);
});

test("a pool's sub-tasks work apart, and land after the worker's home has moved", slow, async () => {
  const temporal = await startTemporal();
  onTestFinished(() => temporal.stop());
  const [first, second, sender] = [0, 1, 2].map(() => ownMachine({ TEMPORAL_ADDRESS: temporal.address }));
  let hasMoved = false;
  const model = await sender.model(
    byPart({
      top: [together({ a: 'test -s a', b: 'test -s b' }), bash('git status --short; cat a b version')],
      a: [bash('sed -i 1ia version'), once(() => hasMoved, bash('git log --format=%s > a'))],
      b: [bash('echo b >> version'), once(() => hasMoved, bash('grep -c . version > b'))],
    }),
  );
  const serve = (host) => startWorker(host, ['--pool', 'parts'], { OPENAI_BASE_URL: model.url });
  const before = await serve(first);
  const repo = await makeRepository(sender);
  await sender.cli(['run', 'Work', '--id', 'w', '-d', '--no-plan', '--pool', 'parts', '--repo', repo]);
  await eventually(() => model.requests.filter(({ turn }) => turn === 1).length === 2);
  expect(await sender.json('status', 'w.1-1')).toMatchObject({ workspace: join(first.home, 'clones/w.1-1/w.1-1') });

  await first.crash(...first.processes().map(({ pid }) => pid));
  await before.stop();
  fs.renameSync(first.home, second.home);
  hasMoved = true;
  const after = await serve(second);
  onTestFinished(async () => void (await after.stop()));
  await sender.cli(['wait', 'w']);
  expect(model.last.last).toBe(' M version\n?? a\n?? b\none\n2\na\none\nb\n[exit code 0]');
  expect(fs.readdirSync(join(second.home, 'clones'))).toEqual(['w']);
});
