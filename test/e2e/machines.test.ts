/** What differs from one person's machine and shell to the next. */
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually } from '../support/machine.js';
import { ownMachine, sharedMachine } from '../support/machines.js';
import { bash } from '../support/scripted-model.js';

const machine = sharedMachine();

test('git works without a setting that holds a password, and the setting is named', async () => {
  const env = {
    GIT_CONFIG_COUNT: '2',
    GIT_CONFIG_KEY_0: 'http.proxy',
    GIT_CONFIG_VALUE_0: 'http://me:hunter2@127.0.0.1:1',
    GIT_CONFIG_KEY_1: 'user.name',
    GIT_CONFIG_VALUE_1: 'Kept',
  };
  const task = await machine.task([bash('git config user.name; env | grep -c hunter2; true'), 'Done.']);
  await task.run([], { env });
  expect(task.model.last.last).toBe('Kept\n0\n[exit code 0]');
  expect(task.entries('warning')).toMatchObject([{ message: expect.stringContaining('--env GIT_CONFIG_VALUE_0') }]);
});

test('the same failing test is a repetition, though its timings differ', async () => {
  const task = await machine.task(() => bash('node --test'), {
    'a.test.js': "require('node:test')('sum', () => require('node:assert').equal(1, 2));",
  });
  expect(await task.run(['--max-turns', '10'])).toMatchObject({ reason: 'stuck', iterations: 6 });
  expect(task.entries('nudge')[0].cause).toBe('repetition');
});

test('a cron line with two kinds of day fires on either', async () => {
  const task = await machine.task([]);
  await task.cli(['schedule', 'add', 'either', 'x', '--cron', '0 9 1 * 1', '--time-zone', 'UTC']);
  const { taskQueue } = await machine.json('up');
  const { info } = await machine.temporal('schedule', 'describe', '-s', `${taskQueue}:either`);
  await task.cli(['schedule', 'rm', 'either']);
  const days = info.futureActionTimes.map((time) => new Date(time));
  expect(days.filter((day) => day.getUTCDate() !== 1 && day.getUTCDay() !== 1)).toEqual([]);
  expect([days.length, days.at(-1) - days[0] < 64 * 86_400_000]).toEqual([10, true]);
});

test("a schedule's held-out folder is found from where the schedule was added", { tags: 'slow' }, async () => {
  const task = await machine.task(['Done.']);
  machine.write(join(task.workspace, '../held/secret.txt'), 'x');
  const flags = ['--cron', '0 9 1 1 *', '--check', 'true', '--holdout', '../held', '--holdout-check', 'cat secret.txt'];
  await task.cli(['schedule', 'add', 'held', 'x', ...flags]);
  const { taskQueue } = await machine.json('up');
  await machine.temporal('schedule', 'trigger', '-s', `${taskQueue}:held`);
  const fired = async () => (await machine.json('list')).find(({ id }) => id.startsWith('held-'));
  const { id } = await eventually(fired);
  await task.cli(['schedule', 'rm', 'held']);
  expect((await machine.json('wait', id)).evidence.holdout).toMatchObject({ passed: true });
});

test('a home may have any characters in its path', { tags: 'slow' }, async () => {
  const odd = ownMachine();
  odd.env.DOGGED_HOME = join(odd.folder, 'odd/a #1?b%41 é');
  const task = await odd.task([bash('touch made'), 'Done.']);
  expect(await task.run()).toMatchObject({ stoppedBy: 'model', changedFiles: ['made'] });
  await task.do('undo', '--yes');
  expect([task.has('made'), fs.readdirSync(join(odd.folder, 'odd'))]).toEqual([false, ['a #1?b%41 é']]);
});
