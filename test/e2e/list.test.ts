import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Dogged } from '../../dist/client.js';
import { copyTask } from '../support/copy-task.js';
import { eventually, GATED } from '../support/machine.js';
import { ownMachine } from '../support/machines.js';
import { bash } from '../support/scripted-model.js';

test('the list stays true through follow-ups, a damaged cache and the reuse of an id, and keeps no removed goal', {
  tags: 'slow',
}, async () => {
  const machine = ownMachine();
  const dogged = new Dogged({ env: machine.env });
  const cache = join(machine.home, 'tasks/.listing-v1.jsonl');
  const rows = () => dogged.overview().map(({ id, state, turn, goal }) => `${id} ${state} ${turn} ${goal}`);
  const task = await machine.task(['One.', bash(GATED), 'Two.']);
  const other = await machine.task(['Done.']);
  const closed = () => eventually(() => fs.readdirSync(join(machine.home, 'open')).length === 0);
  task.goal = 'A secret\n\u001b[31mgoal';
  await other.run();
  await task.run();
  await closed();
  const otherRow = `${other.id} model 1 Do the thing`;
  expect(rows()).toEqual([`${task.id} model 1 A secret goal`, otherRow]);

  // An ended task's folder is not read.
  fs.renameSync(other.journalPath, `${other.journalPath}.aside`);
  expect(rows()).toContain(otherRow);
  fs.renameSync(`${other.journalPath}.aside`, other.journalPath);

  const [, stale] = fs.readFileSync(cache, 'utf8').split('\n');
  await task.do('say', 'More.');
  await eventually(() => task.read('ledger'));
  expect(rows()[0]).toBe(`${task.id} running 2 A secret goal`);
  task.write('go');
  await closed();
  const ended = [`${task.id} model 3 A secret goal`, otherRow];
  // A slow reader adds what it saw before the follow-up, and a crash tears a line.
  for (const added of [`${JSON.stringify({ ...JSON.parse(stale), found: true })}\n`, '{"id":"to', '\n', '']) {
    fs.appendFileSync(cache, added);
    expect(rows()).toEqual(ended);
  }
  expect(await machine.json('list', '-n', '1')).toMatchObject([{ id: task.id, result: { answer: 'Two.' } }]);

  expect(fs.readFileSync(cache, 'utf8')).toContain('secret');
  await task.do('rm');
  expect(rows()).toEqual([otherRow]);
  expect(fs.readFileSync(cache, 'utf8')).not.toContain('secret');

  fs.rmSync(other.folder, { recursive: true });
  expect(rows()).toEqual([]);
  other.goal = 'Another';
  await other.run();
  await closed();
  expect(rows()).toEqual([`${other.id} model 1 Another`]);
});

test('the whole statuses of many tasks are cached, follow every change, and go with a removed task', {
  tags: 'slow',
}, async () => {
  const machine = ownMachine();
  const dogged = new Dogged({ env: machine.env });
  const cache = join(machine.home, 'tasks/.statuses-v2.json');
  const task = await machine.task(['A secret answer.']);
  await task.run();
  await machine.cli(['down']);
  copyTask(task, 200);
  const isCached = () => dogged.list() && fs.existsSync(cache);
  const expectTrueList = () =>
    expect(dogged.list()).toEqual(dogged.overview().map(({ id }) => dogged.task(id).status()));
  await eventually(isCached);
  expectTrueList();

  const cached = fs.readFileSync(cache, 'utf8');
  fs.writeFileSync(cache, cached.replaceAll('secret', 'cached'));
  expect(dogged.list().some(({ result }) => result?.answer === 'A cached answer.')).toBe(true);
  fs.writeFileSync(cache, cached.slice(0, 1000));
  expectTrueList();

  await dogged.task('copy-1').amend({ maxTurns: 7 });
  fs.appendFileSync(join(task.folder, '../copy-2/hosts-v1'), 'reached a.test\n');
  expect(dogged.list().find(({ id }) => id === 'copy-1')?.limits?.turns).toBe(7);
  expectTrueList();

  await eventually(isCached);
  await dogged.task('copy-3').remove();
  expect(fs.existsSync(cache)).toBe(false);
});
