import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually, GATED, kill, type Part } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, calls, gate, type Reply } from '../support/scripted-model.js';

const machine = sharedMachine({ viaCli: true });

const PARTS: Part[] = ['worker', 'server', 'keeper'];

test.each(['cli', ...PARTS, 'all'] as const)(
  'kill -9 of %s, at every moment of a task, loses and repeats nothing',
  { tags: 'slow' },
  async (victim) => {
    const firstReply = gate();
    const stops = [0, 1, 2, 3].map(() => gate<{ pid: number }>());
    /** The worker stops at `point` as it handles this reply. */
    const stopAt = (index: number, point: string, reply: Reply) => () => {
      machine.failAt(point).then(stops[index].open, () => {});
      return reply;
    };
    const task = await machine.task(
      [
        { ...bash(GATED), text: 'Thinking', until: firstReply.opened },
        stopAt(0, 'before-action', bash('echo second >> ledger; echo two')),
        stopAt(1, 'before-action', call('edit', { path: 'f', old_string: 'a', new_string: 'ab' })),
        stopAt(2, 'after-action', bash('echo third >> ledger; echo three')),
        stopAt(3, 'after-turn', bash('echo fourth >> ledger; echo four')),
        'Done.',
      ],
      { f: 'a' },
    );
    let cli = task.spawn();
    const crash = async (stopped?: { pid: number }) => {
      const parts = victim === 'all' ? PARTS : PARTS.filter((part) => part === victim);
      const pids = await Promise.all(parts.map((part) => eventually(() => machine.pid(part), part)));
      const withCli = victim === 'cli' || victim === 'all';
      await machine.crash(...pids, ...(withCli ? [cli.pid as number] : []));
      if (stopped && !parts.includes('worker')) process.kill(stopped.pid, 'SIGCONT');
      if (withCli) cli = task.cli(['attach', task.id]);
    };

    await eventually(() => task.model.requests.length > 0);
    await crash();
    firstReply.open();
    await eventually(() => task.read('ledger'));
    await crash();
    task.write('go');
    for (const { opened } of stops) await crash(await opened);

    expect(await cli).toMatchObject({ exitCode: 0, stdout: 'Done.' });
    expect(task.read('ledger')).toBe('started\nsecond\nthird\nfourth\n');
    expect(task.read('f')).toBe('ab');
    expect(task.model.last.results).toEqual([
      'so-far\nreal-output\n[exit code 0]',
      'two\n[exit code 0]',
      expect.stringMatching(/^Edited/),
      'three\n[exit code 0]',
      'four\n[exit code 0]',
    ]);
    // Only the request that was cut off may be repeated.
    expect(task.model.requests.map(({ turn }) => turn).filter(Boolean)).toEqual([1, 2, 3, 4, 5]);
    expect(task.commands()).toEqual([]);
  },
);

test('with nobody acting, the worker brings back the keeper, and that keeper the worker', {
  tags: 'slow',
}, async () => {
  const task = await machine.task([bash(GATED), 'Done.']);
  await task.start();
  await eventually(() => task.read('ledger'));
  await kill(machine.pid('keeper'));
  await eventually(() => machine.pid('keeper'));
  await machine.crash(machine.pid('worker'), machine.pid('server'));
  task.write('go');
  await eventually(() => task.entries('result').length > 0);
  expect(task.model.last.last).toContain('real-output');
});

test('a worker killed between the intent to edit and the edit finishes it once', async () => {
  const task = await machine.task([call('edit', { path: 'f', old_string: 'a', new_string: 'ab' }), 'Done.'], {
    f: 'a',
  });
  const stopped = machine.failAt('after-intent');
  await task.start();
  await kill((await stopped).pid);
  await task.wait();
  expect(task.read('f')).toBe('ab');
});

test('a worker that dies with one result unread does not cost the result of the command beside it', {
  tags: 'slow',
}, async () => {
  const quick = 'until [ -e first ]; do sleep 0.02; done; echo quick';
  const task = await machine.task([calls(['bash', { command: quick }], ['bash', { command: GATED }]), 'Done.']);
  await task.start();
  const claim = join(task.folder, 'commands/1.1.claim');
  await eventually(() => task.read('ledger') && fs.existsSync(claim));
  const worker = machine.pid('worker');
  process.kill(worker, 'SIGSTOP');
  task.write('first');
  await eventually(() => fs.readFileSync(claim, 'utf8').includes('finished'));
  await kill(worker);
  await eventually(() => task.entries('action').length > 0);
  task.write('go');
  await task.wait();
  expect(task.model.last.results).toEqual(['quick\n[exit code 0]', 'so-far\nreal-output\n[exit code 0]']);
});

test('a question is notified once, though the worker dies just after it is asked', { tags: 'slow' }, async () => {
  const task = await machine.task([call('ask_user', { question: 'Which?' }), 'Done.']);
  const stopped = machine.failAt('after-hold');
  await task.start(['--ask', '--no-plan', '--notify', 'echo $DOGGED_REASON >> notices']);
  await kill((await stopped).pid);
  await eventually(() => task.read('notices'));
  await task.do('say', 'This.');
  await task.wait();
  await eventually(() => task.read('notices').split('\n').length > 2);
  expect(task.read('notices').match(/question/g)).toHaveLength(1);
});
