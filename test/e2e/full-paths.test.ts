/** With no sandbox, the project's full path leads to the person's folder, which is not what a check must test. */
import { describe, expect, test } from 'vitest';
import { Dogged } from '../../src/client.js';
import { byItem, listed, statesIn } from '../support/backlog.js';
import { sharedMachine } from '../support/machines.js';
import { byRound, repository, write } from '../support/rounds.js';
import { bash } from '../support/scripted-model.js';
import { CHECK, DELETE_TESTS, FIX, SUMS } from '../support/sums.js';

const machine = sharedMachine();
const BARE = ['--sandbox', 'off', '--no-plan', '--no-review'];
const checkIn = (task) => ['--check', `cd ${task.workspace} && ${CHECK}`];

describe('a command that names the project by its full path', { tags: 'slow' }, () => {
  test("sets up and checks a worktree, and leaves the person's folder alone", async () => {
    const task = await machine.task([bash(FIX), 'Mended.'], { ...SUMS, '.gitignore': 'built\n' });
    repository(task);
    const result = await task.run([...BARE, '--worktree', ...checkIn(task), '--setup', `touch ${task.path('built')}`]);
    expect(result).toMatchObject({ stoppedBy: 'success', changedFiles: ['sums.py'] });
    expect([task.has('built'), task.read('sums.py')]).toEqual([false, SUMS['sums.py']]);
    expect(await new Dogged({ env: machine.env }).task(task.id).check()).toMatchObject([{ passed: true }]);
  });

  test("does not pass broken work on the person's sound files", async () => {
    const task = await machine.task([bash('echo broken > a'), 'Done.'], { a: 'sound\n' });
    repository(task);
    const result = await task.run([...BARE, '--worktree', '--check', `grep -q sound ${task.path('a')}`]);
    expect(result.stoppedBy).not.toBe('success');
  });

  test('finds deleted tests in the clean room', async () => {
    const task = await machine.task([bash(DELETE_TESTS), 'Done.'], SUMS);
    expect(await task.run([...BARE, ...checkIn(task)])).toMatchObject({
      reason: 'unproven',
      evidence: { cleanRoom: { passed: false } },
    });
  });

  test("measures a ratchet's round", async () => {
    const task = await machine.task(byRound(write('cost', '80\n')), { cost: '100\n' });
    const metric = ['--minimize', `cat ${task.path('cost')}`, '--samples', '1', '--rounds', '1'];
    expect(await task.run([...BARE, ...metric])).toMatchObject({ metric: { start: 100, best: 80 } });
    expect(task.read('cost')).toBe('80\n');
  });

  test('proves the items of a backlog', async () => {
    const task = await machine.task(byItem({ a: [write('a', 1)], b: [write('b', 1)] }), { kept: '' });
    repository(task);
    const items = ['a', 'b'].map((id) => ({ id, goal: `Make ${id}`, check: `test -e ${task.path(id)}` }));
    await task.cli(['run', '--id', task.id, ...listed(task, items), ...BARE, '--check', 'true']);
    expect(statesIn(await task.wait())).toEqual({ a: 'landed', b: 'landed' });
  });
});
