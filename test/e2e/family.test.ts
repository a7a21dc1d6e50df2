/** An order holds for all of a task's children: those at work, those that have finished and those about to start. */
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Dogged } from '../../src/client.js';
import { eventually, GATED } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { repository, write } from '../support/rounds.js';
import { bash, call, calls, gate, type Request } from '../support/scripted-model.js';

const machine = sharedMachine();
const library = (task, id = task.id) =>
  new Dogged({ env: { ...machine.env, OPENAI_BASE_URL: task.model.url } }).task(id);

const opening = ({ messages }: Request) => messages[1].content ?? '';
const partOf = (request: Request) => /Goal:\n(PART \w+)/.exec(opening(request))?.[1] ?? 'top';
const attemptOf = (request: Request) => /The workspace is \S+\.(\d+)\./.exec(opening(request))?.[1];
const delegate = (name: string) => ['delegate', { goal: `PART ${name}` }] as [string, object];
/** A script for each conversation, which answers once its lines run out. */
const scripted = (whose, scripts) => (request: Request) => {
  const line = scripts[whose(request)][request.turn] ?? 'Done.';
  return typeof line === 'function' ? line(request) : line;
};
const requestsOf = (task, part: string) => task.model.requests.filter((request) => partOf(request) === part);

describe('a sub-task', () => {
  test("knows the person's goal and messages, once each, whenever they were written", async () => {
    const thinking = gate();
    const task = await machine.task(
      scripted(partOf, {
        top: [{ ...calls(delegate('a')), until: thinking.opened }],
        'PART a': [calls(delegate('b'))],
        'PART b': [bash(GATED)],
      }),
      { 'bench/a': '1' },
    );
    task.goal = 'Port the parser';
    await task.start(['--no-plan', '--protect', 'bench/**']);
    await eventually(() => task.model.requests.length === 1);
    await task.do('say', 'EARLY: keep the API');
    thinking.open();
    await eventually(() => task.has('ledger'));
    await task.do('say', 'LATE: leave the docs');
    task.write('go');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });

    const [first, second] = requestsOf(task, 'PART b');
    expect(opening(first)).toMatch(/Port the parser.*EARLY: keep the API.*bench\/\*\*.*Goal:\nPART b/s);
    expect(second.last).toMatch(/to the whole task.*\nLATE: leave the docs$/);
    for (const part of ['top', 'PART a', 'PART b'])
      expect(
        requestsOf(task, part)
          .at(-1)
          .raw.match(/EARLY|LATE/g),
      ).toEqual(['EARLY', 'LATE']);
  });

  test("shares its parent's /tmp, and reports the files that it alone changed", async () => {
    const task = await machine.task(
      scripted(partOf, {
        top: [
          bash('echo note > /tmp/note; echo 1 > mine'),
          calls(delegate('a'), delegate('b')),
          bash('cat /tmp/reply'),
        ],
        'PART a': [bash('cp /tmp/note /tmp/reply; cp /tmp/note a; rm old; touch scratch'), bash('rm scratch')],
        'PART b': [write('b', 1)],
      }),
      { old: 'x' },
    );
    await task.run(['--no-plan']);
    const [, a, b, reply] = task.model.last.results;
    expect(a).toContain('It changed: a, old\n');
    expect(b).toContain('It changed: b\n');
    expect(reply).toMatch(/^note\n/);
  });

  test("has its parent's settings as they are now, and stores none of them", async () => {
    const thinking = gate();
    const task = await machine.task(
      scripted(partOf, { top: [{ ...calls(delegate('a')), until: thinking.opened }], 'PART a': [bash('touch made')] }),
    );
    await task.start(['--no-plan']);
    await eventually(() => task.model.requests.length === 1);
    await library(task).amend({ approve: 'writes' });
    thinking.open();
    const child = `${task.id}.1-1`;
    expect([(await task.wait()).approval.id, task.has('made')]).toEqual([`${child}/1.1`, false]);
    expect(fs.readFileSync(join(task.folder, '..', child, 'settings.json'), 'utf8')).not.toMatch(/sk-dummy|limits/);

    await expect(library(task, child).amend({ approve: 'never' })).rejects.toThrow(
      `Give --approve to that: dogged amend ${task.id}`,
    );
    await library(task).amend({ approve: 'never' });
    expect([(await task.wait()).stoppedBy, task.has('made')]).toEqual(['model', true]);
  });

  test('is not run again once it is removed, and what it spent still counts', async () => {
    const usage = { prompt_tokens: 5000, completion_tokens: 7000 };
    const task = await machine.task(
      scripted(partOf, { top: [calls(delegate('a'))], 'PART a': [{ ...bash(GATED), usage }] }),
    );
    await task.start(['--no-plan']);
    await eventually(() => task.has('ledger'));
    expect((await task.status()).usage.outputTokens).toBe(7010);
    await library(task, `${task.id}.1-1`).remove({ force: true });
    expect(await task.wait()).toMatchObject({ stoppedBy: 'model', usage: { outputTokens: 7020 } });
    expect([task.read('ledger'), task.model.last.last]).toEqual(['started\n', expect.stringContaining('cancelled')]);
  });

  test("is held by its parent's pause, which only the parent's resume lifts", async () => {
    const task = await machine.task(
      scripted(partOf, { top: [calls(delegate('a'))], 'PART a': [bash(GATED), bash('touch later')] }),
    );
    await task.start(['--no-plan']);
    await eventually(() => task.has('ledger'));
    await library(task).pause();
    task.write('go');
    const child = library(task, `${task.id}.1-1`);
    expect(await child.wait()).toMatchObject({ message: `Paused. To go on: dogged resume ${task.id}` });
    await expect(child.resume()).rejects.toThrow(`${task.id}, which is paused`);
    expect(requestsOf(task, 'PART a')).toHaveLength(1);
    await task.do('resume');
    expect([(await task.wait()).stoppedBy, task.has('later')]).toEqual(['model', true]);
  });
});

describe('an attempt that has finished', () => {
  /** The first attempt has succeeded, and the second is still thinking. */
  async function halfDone(secondTry) {
    const thinking = gate();
    const task = await machine.task(
      scripted(attemptOf, {
        1: [write('done', 1), 'Done.', secondTry],
        2: [{ ...bash('touch done lint litter'), until: thinking.opened }],
      }),
    );
    const git = repository(task);
    await task.start(['--attempts', '2', '--check', 'test -e done', '--no-plan', '--no-review']);
    expect(await library(task, `${task.id}.1`).wait()).toMatchObject({ stoppedBy: 'success' });
    const finish = async () => {
      thinking.open();
      const { winner } = await task.wait();
      return [winner.slice(-1), git('ls-tree', '--name-only', `dogged/${task.id}`).split('\n')];
    };
    return { task, finish };
  }

  test('must pass an added check to win', async () => {
    const { task, finish } = await halfDone({ ...call('give_up', { reason: 'No linter.' }) });
    await library(task).amend({ checks: ['test -e lint'] });
    expect(await finish()).toEqual(['2', expect.arrayContaining(['lint'])]);
    const actions = new Dogged({ env: machine.env }).history(50).filter((action) => action.task.startsWith(task.id));
    expect(new Set(actions.map((action) => action.task)).size).toBe(2);
    expect(library(task).history()).toEqual(actions);
  });

  test('hears a message, and goes on', { tags: 'slow' }, async () => {
    const { task, finish } = await halfDone(write('asked', 1));
    await task.do('say', 'Add the file asked.');
    expect(await finish()).toEqual(['1', expect.arrayContaining(['asked'])]);
  });

  test('is not set to work again by a new limit', { tags: 'slow' }, async () => {
    const { task, finish } = await halfDone(write('needless', 1));
    await library(task).amend({ maxTurns: 50 });
    expect(await finish()).toEqual(['1', expect.not.arrayContaining(['needless'])]);
  });
});

test('an attempt that was cancelled by name stays so through a pause and a resume', { tags: 'slow' }, async () => {
  const task = await machine.task([bash(`${GATED}; touch done`), 'Done.']);
  repository(task);
  await task.start(['--attempts', '2', '--check', 'test -e done', '--no-plan', '--no-review']);
  const [kept, dropped] = [1, 2].map((number) => library(task, `${task.id}.${number}`));
  await dropped.cancel();
  await dropped.wait();
  await library(task).pause();
  await task.do('resume');
  machine.write(join(kept.status().workspace, 'go'), '');
  expect([(await task.wait()).winner, dropped.status().state]).toEqual([kept.id, 'cancelled']);
});

test('a pause that comes behind a follow-up, while a task is ending, holds that follow-up', async () => {
  const task = await machine.task(['Done.']);
  const ending = machine.failAt('before-result');
  await task.start(['--no-plan']);
  const { pid } = await ending;
  await library(task).say('More.');
  await library(task).pause();
  process.kill(pid, 'SIGCONT');
  expect([(await task.wait()).reason, task.model.requests.length]).toEqual(['paused', 1]);
  await library(task).cancel();
});

test('a check that is added while a task is ending still binds it', async () => {
  const task = await machine.task([write('done', 1), 'Done.', write('lint', 1), 'Linted.']);
  const ending = machine.failAt('before-result');
  await task.start(['--no-plan', '--check', 'test -e done']);
  const { pid } = await ending;
  await library(task).amend({ checks: ['test -e lint'] });
  process.kill(pid, 'SIGCONT');
  expect(await task.wait()).toMatchObject({ answer: 'Linted.', checks: [{ passed: true }, { passed: true }] });
});

test('the held-out run has the checks as they are amended, and is never left with none', async () => {
  const task = await machine.task([write('done', 1), 'Done.']);
  const held = join(machine.folder, `${task.id}-held`);
  machine.write(join(held, 'hidden'), '');
  const flags = ['--no-plan', '--no-review', '--check', 'test -e typo', '--holdout', held];
  expect(await task.run(flags)).toMatchObject({ reason: 'checks_failing' });
  await expect(library(task).amend({ dropChecks: ['1'] })).rejects.toThrow('no command to run');
  await library(task).amend({ dropChecks: ['1'], checks: ['test -e done'] });
  await task.do('resume');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'success', evidence: { holdout: { passed: true } } });
});

test('cancel tells ids from a reason, and says which tasks it left open', async () => {
  const task = await machine.task([call('wait', { seconds: 600 })]);
  const dogged = new Dogged({ env: { ...machine.env, OPENAI_BASE_URL: task.model.url } });
  const ids = ['1', '2', '3', '4', '5'].map((number) => `${task.id}-${number}`);
  for (const id of [...ids, 'stuck-build']) await dogged.start({ id, goal: 'Sleep', workspace: task.workspace });
  const endings = () => [...ids, 'stuck-build'].map((id) => dogged.task(id).status().result?.message ?? null);

  await machine.cli(['cancel', ids[0], ids[1], 'wrong branch']);
  expect((await machine.cli(['cancel', ids[2], 'stuck'])).stderr).toContain('Task stuck-build is still open.');
  expect((await machine.cli(['cancel', ids[3], 'typo', '--reason', 'no'])).stderr).toContain('no task "typo"');
  expect(endings()).toEqual(['wrong branch', 'wrong branch', 'stuck', null, null, null]);
  const { stderr } = await machine.cli(['cancel', ids[3], ids[4], 'stuck-build']);
  expect(stderr.match(/^Cancelled /gm)).toHaveLength(3);
});
