/**
 * A home that a released dogged left at work goes on under this build.
 * Its histories need not replay: a task whose history does not is opened again from its journal.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Claims } from '../../src/exec/claims.js';
import { eventually, GATED, isRunning, type Machine, type TestTask } from '../support/machine.js';
import { ownMachine } from '../support/machines.js';
import { byRound, repository, write } from '../support/rounds.js';
import { bash, call, plan, type Reply, refusal, type Script } from '../support/scripted-model.js';
import { isInHistory, RELEASES, release } from './releases.js';

/** A task that was left for one of Temporal's time-outs, or for its own timer, would take longer than this. */
const PROMPTLY_MS = 30_000;
const GATED_OUTPUT = 'so-far\nreal-output\n[exit code 0]';

const supervisorOf = (task: TestTask, key: string) => new Claims(task.folder).read(key).supervisor.pid;
const statesOf = (tasks: TestTask[]) => Promise.all(tasks.map(async (task) => (await task.status()).state));

async function upgrade(machine: Machine) {
  const before = machine.pid('worker');
  const engine = await machine.json('up');
  expect(engine.workerPid).not.toBe(before);
  return engine;
}

async function resultsOf(tasks: TestTask[]) {
  const open = () => tasks.filter(({ machine, id }) => fs.existsSync(join(machine.home, 'open', id)));
  await eventually(() => open().length === 0, 'every task to end', PROMPTLY_MS).catch(() => {});
  expect(open().map((task) => task.entries().slice(-3))).toEqual([]);
  return Promise.all(tasks.map((task) => task.wait()));
}

describe.each(RELEASES)('a home that %s made', (commit) => {
  const testIfBuilt = test.skipIf(!isInHistory(commit));

  testIfBuilt('goes on with its tasks in every state, and its schedule', async () => {
    const machine = ownMachine();
    const old = await release(commit, machine);
    let isDown = true;
    const overloaded: Script = () => (isDown ? refusal(503, 'Overloaded', {}, { 'retry-after': '3600' }) : 'Done.');
    const delegator: Script = ({ turn, messages }) => {
      if (turn > 0) return 'Done.';
      return messages[1].content.includes('A part') ? bash(GATED) : call('delegate', { goal: 'A part' });
    };
    const running = await old.begin([bash(GATED), 'Done.'], ['--check', 'test -e go']);
    const [asleep, asking, retrying, delegating, paused, cancelled] = await Promise.all([
      old.begin([call('wait', { seconds: 86_400 }), 'Done.'], ['--max-time', '3d']),
      old.begin([bash('echo approved >> ledger'), 'Done.'], ['--approve', 'writes']),
      old.begin(overloaded),
      old.begin(delegator),
      old.begin([bash(GATED), bash('echo resumed >> ledger'), 'Done.']),
      old.begin([bash(GATED), 'Done.']),
    ]);
    const scheduled = await machine.task([bash('echo fired >> ledger'), 'Done.']);
    await old.cli(scheduled, 'schedule', 'add', 'nightly', 'Update', '--every', '24h');
    await eventually(() => [running, delegating, paused, cancelled].every((task) => task.read('ledger')));
    await old.cli(paused, 'pause', paused.id);
    paused.write('go');
    await eventually(() => asleep.entries('started')[0] && retrying.entries('waiting')[0]);
    await eventually(() => asking.entries('hold')[0] && paused.entries('hold')[0]);

    const { taskQueue } = await upgrade(machine);
    const tasks = [running, asleep, asking, retrying, delegating, paused];
    expect(await statesOf(tasks)).toEqual(['running', 'running', 'needs_input', 'waiting', 'running', 'needs_input']);

    isDown = false;
    await running.do('amend', '--check', 'test -e ledger');
    for (const task of [running, delegating]) task.write('go');
    await Promise.all([
      asleep.do('say', 'Wake up.'),
      asking.do('approve'),
      retrying.do('resume'),
      paused.do('resume'),
      cancelled.do('cancel'),
    ]);
    await machine.temporal('schedule', 'trigger', '-s', `${taskQueue}:nightly`);
    const results = await resultsOf(tasks);
    expect(results).toMatchObject(tasks.map(() => ({ exitCode: 0, answer: 'Done.' })));
    await eventually(() => scheduled.model.requests.length === 2);

    expect([running, delegating, asking, paused, cancelled, scheduled].map((task) => task.read('ledger'))).toEqual([
      'started\n',
      'started\n',
      'approved\n',
      'started\nresumed\n',
      'started\n',
      'fired\n',
    ]);
    expect(running.model.last.results).toEqual([GATED_OUTPUT]);
    expect(results[0].checks).toMatchObject([{ passed: true }, { command: 'test -e ledger', passed: true }]);
    expect(asleep.model.last.last).toContain('Wake up.');
    expect(delegating.model.requests.flatMap(({ results }) => results)).toEqual([
      GATED_OUTPUT,
      expect.stringMatching(/Sub-task .* says that it is done/),
    ]);
    expect(cancelled.entries('action')).toMatchObject([{ output: expect.stringMatching(/^so-far\n.cancelled/) }]);
    expect(cancelled.commands()).toEqual([]);
    // No reply that was paid for is asked for again.
    expect([running, asleep, asking, paused].map(({ model }) => model.requests.length)).toEqual([2, 2, 2, 3]);
  });

  testIfBuilt('lets its supervisors finish their jobs, and gives new commands to new ones', async () => {
    const machine = ownMachine();
    const old = await release(commit, machine);
    const script = [
      bash(GATED, { background: true }),
      call('wait', { seconds: 86_400 }),
      bash('echo new >> ledger'),
      call('wait', { job: 'job-1' }),
      bash('until [ -e end ]; do sleep 0.02; done; echo last'),
      'Done.',
    ];
    const tasks = [await old.begin(script), await old.begin(script, ['--sandbox', 'off'])];
    await eventually(() => tasks.every((task) => task.read('ledger') && task.entries('started')[1]));
    const earlier = tasks.map((task) => supervisorOf(task, 'job-1'));

    await upgrade(machine);
    await Promise.all(tasks.map((task) => task.do('say', 'Go on.')));
    await eventually(() => tasks.every((task) => task.entries('started')[3]));
    for (const task of tasks) task.write('go');
    // A supervisor that leaves stops all that bears its mark, which must not be the command that is now running.
    await eventually(() => !earlier.some(isRunning));
    for (const task of tasks) task.write('end');

    expect(await resultsOf(tasks)).toMatchObject([{ exitCode: 0 }, { exitCode: 0 }]);
    for (const task of tasks) {
      expect(task.read('ledger')).toBe('started\nnew\n');
      expect(task.model.last.results.slice(3)).toEqual([`job-1 has ended.\n${GATED_OUTPUT}`, 'last\n[exit code 0]']);
      expect(task.entries('warning').filter(({ message }) => /power cut/.test(message))).toEqual([]);
    }
  });

  testIfBuilt('its snapshots and its undo can be seen and taken back', async () => {
    const machine = ownMachine();
    const old = await release(commit, machine);
    const steps = [
      plan('One'),
      bash('echo 1 > a; rm b'),
      call('finish_step', { step: 1 }),
      bash('mkdir d; echo 2 | tee a d/c'),
    ];
    const begin = (last: Reply | string = 'Done.') =>
      old.begin([...steps, last, 'Done.'], [], { a: 'a', b: 'b', '.gitignore': '.env', '.env': 'e' });
    const ended = await begin();
    const undone = await begin();
    const open = await begin(bash(GATED));
    await old.cli(ended, 'wait', ended.id, undone.id);
    await eventually(() => open.read('ledger'));
    const { stdout: patch } = await old.cli(ended, 'diff', ended.id);
    undone.write('a', 'mine');
    await old.cli(undone, 'undo', undone.id, '--yes');
    const files = (task: TestTask) => ['a', 'b', 'd/c', '.env', 'later'].map((name) => task.read(name));

    await upgrade(machine);
    ended.write('later', 'mine');
    expect((await ended.do('diff')).stdout).toBe(patch);
    await ended.do('say', 'Thanks.');
    expect((await ended.wait()).changedFiles).toEqual(['a', 'b', 'd/c']);
    await ended.do('undo', '--step', '1', '--yes');
    expect([...files(ended), ended.has('d')]).toEqual(['1\n', '', '', 'e', 'mine', false]);

    await undone.do('undo', '--redo', '--yes');
    expect(files(undone)).toEqual(['mine', '', '2\n', 'e', '']);

    open.write('go');
    expect((await open.wait()).changedFiles).toEqual(expect.arrayContaining(['a', 'b', 'd/c', 'ledger']));
    await open.do('undo', '--yes');
    expect(files(open)).toEqual(['a', 'b', '', 'e', '']);
  });
});

// The first release had neither rounds nor attempts.
describe.each(RELEASES.slice(1))('a home that %s made', (commit) => {
  test.skipIf(!isInHistory(commit))('goes on in mid-round, and among attempts', async () => {
    const machine = ownMachine();
    const old = await release(commit, machine);
    const ratchet = (direction: string, ...scores: number[]) =>
      old.begin(
        byRound(
          write('score', scores[0]),
          [bash(`echo ${scores[1]} > score; ${GATED}`), 'Done.'],
          write('score', scores[2]),
        ),
        [direction, 'cat score', '--samples', '1', '--target', `${scores[2]}`],
        { score: '100' },
      );
    const gaining = await ratchet('--minimize', 80, 70, 50);
    const losing = await ratchet('--maximize', 120, 110, 150);
    const trying = await machine.task(({ turn, messages }) => {
      const isSecond = /The workspace is \S+\.2\./.test(messages[1].content);
      return [bash(GATED), ...(isSecond ? [write('done', 1)] : [])][turn] ?? 'Done.';
    });
    const git = repository(trying);
    await old.start(trying, '--attempts', '2', '--check', 'test -e done');
    const places = await Promise.all(
      [1, 2].map(async (attempt) => {
        const { stdout } = await old.cli(trying, 'status', `${trying.id}.${attempt}`, '--json');
        return JSON.parse(stdout).workspace;
      }),
    );
    const tasks = [gaining, losing, trying];
    const busy = [gaining.workspace, losing.workspace, ...places];
    await eventually(() => busy.every((place) => fs.existsSync(join(place, 'ledger'))));

    await upgrade(machine);
    expect(await statesOf(tasks)).toEqual(['running', 'running', 'running']);
    await Promise.all([gaining.do('say', 'Use no cache.'), trying.do('say', 'Use tabs.')]);
    await trying.do('amend', '--check', 'test -e ledger');
    for (const place of busy) fs.writeFileSync(join(place, 'go'), '');

    expect(await resultsOf(tasks)).toMatchObject([
      { reason: 'target_reached', metric: { start: 100, best: 50, rounds: 3, kept: 3 } },
      { reason: 'target_reached', metric: { start: 100, best: 150, rounds: 3, kept: 2 } },
      { exitCode: 0, winner: `${trying.id}.2`, checks: [{ passed: true }, { command: 'test -e ledger' }] },
    ]);
    // The round that lost is taken back, with what its command wrote before the upgrade.
    expect([gaining.read('ledger'), losing.has('ledger')]).toEqual(['started\n', false]);
    expect(places.map((place) => fs.readFileSync(join(place, 'ledger'), 'utf8'))).toEqual(['started\n', 'started\n']);
    const afterGate = tasks.map(({ model }) => model.requests.filter(({ results }) => results[0] === GATED_OUTPUT));
    expect(afterGate[0].map(({ last }) => last)).toEqual([expect.stringContaining('Use no cache.')]);
    expect(afterGate[1]).toHaveLength(1);
    expect(afterGate[2].filter(({ turn, raw }) => turn === 1 && raw.includes('Use tabs.'))).toHaveLength(2);
    expect(git('show', `dogged/${trying.id}:done`)).toBe('1');
  });
});

// This is the last release whose worktrees were made by git itself.
test.skipIf(!isInHistory('05ac99e'))(
  'worktree tasks of 05ac99e go on, and are shown, undone, merged and removed',
  async () => {
    const machine = ownMachine();
    const old = await release('05ac99e', machine);
    const ended = await machine.task([bash('echo 2 > a'), 'Done.', bash('echo 1 > b'), 'Done.'], { a: '1\n' });
    const open = await machine.task([bash(GATED), 'Done.'], { '.gitignore': 'go\n' });
    const [git, openGit] = [ended, open].map(repository);
    for (const task of [ended, open]) await old.start(task, '--worktree');
    await old.cli(ended, 'wait', ended.id);
    const { stdout: patch } = await old.cli(ended, 'diff', ended.id);
    const place = JSON.parse((await old.cli(open, 'status', open.id, '--json')).stdout).workspace;
    await eventually(() => fs.existsSync(join(place, 'ledger')));

    await upgrade(machine);
    fs.writeFileSync(join(place, 'go'), '');
    const [{ commit }] = await resultsOf([open]);
    openGit('merge', '--ff-only', commit.branch);
    expect(open.read('ledger')).toBe('started\n');
    expect((await open.do('rm')).stderr).toContain('the only copy of go');

    expect((await ended.do('diff')).stdout).toBe(patch);
    await ended.do('say', 'More.');
    const { changedFiles, commit: second } = await ended.wait();
    expect([changedFiles, git('rev-list', '--count', `main..${second.branch}`)]).toEqual([['a', 'b'], '2']);
    git('merge', '--ff-only', second.branch);
    expect([ended.read('a'), ended.read('b')]).toEqual(['2\n', '1\n']);

    const { workspace } = await ended.status();
    await ended.do('undo', '--yes');
    expect(['a', 'b'].map((name) => fs.existsSync(join(workspace, name)))).toEqual([true, false]);
    await ended.do('commit');
    expect(git('show', `${second.branch}:a`)).toBe('1');
    await ended.do('rm');
    expect([fs.existsSync(workspace), git('worktree', 'list').split('\n').length]).toEqual([false, 1]);
    expect([git('status', '--porcelain'), ended.read('a')]).toEqual(['', '2\n']);
  },
);
