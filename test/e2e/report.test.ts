import fs from 'node:fs';
import { expect, test } from 'vitest';
import { eventually, GATED } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, plan, refusal } from '../support/scripted-model.js';
import { CHECK, FIX, SUMS } from '../support/sums.js';

const machine = sharedMachine();
const slow = { tags: 'slow' };

test('a report says what was asked, what happened, whether to trust it, what it cost and what is left', async () => {
  const answer = 'Mended `total`.\n# ![x](http://127.0.0.1/x) <img src=x> \x1b[2J';
  const task = await machine.task([plan('Mend it'), bash(FIX), call('finish_step', { step: 1 }), answer], SUMS);
  await task.run(['--check', CHECK]);
  const { stdout } = await task.do('report');
  expect(stdout.replace(/scripted, .*/, 'scripted')).toBe(`# Do the thing
**Success.**

## What was asked
> Do the thing

## What happened
> Mended \`total\`.
> \\# !\\[x\\](http://127.0.0.1/x) \\<img src=x> 

- [x] Mend it (not checked)

1 file changed:

- \`sums.py\` modified +1 −1

## Whether to trust it
- Proof: tested (what failed on the starting code passes now)
- Check: ${CHECK}: 2 failed, 1 passed → 3 passed
- Review: accepted by scripted

## What it cost
4 turns of scripted

## What is left
Nothing.`);
  expect((await task.do('status')).stdout).toMatch(/Answer +Mended.*Changed +sums\.py/s);
});

test('an open task has a report, and so has one that was cancelled and lost its workspace', slow, async () => {
  const task = await machine.task(['Done.', bash(GATED)], SUMS);
  await task.start(['--check', CHECK]);
  await eventually(() => task.read('ledger'));
  expect((await task.do('report')).stdout).toMatch(
    /\*\*Running\.\*\*.*`ledger` added.*Running now: bash.*To do: Do the thing.*failed:\n\n```text.*FAILED.*dogged attach/s,
  );
  await task.do('cancel', 'Wrong branch');
  fs.rmSync(task.workspace, { recursive: true });
  expect(await machine.json('report', task.id)).toMatchObject({
    state: 'cancelled',
    message: 'Wrong branch',
    failing: [{ command: CHECK }],
  });
});

test('a task that never had a turn has a report', slow, async () => {
  const task = await machine.task([refusal(401, 'Incorrect API key')]);
  await task.run();
  expect((await task.do('report')).stdout).toMatch(/\*\*Error\.\*\*.*Incorrect API key.*no check.*dogged resume/s);
  expect((await task.do('report', '--html')).stdout).toContain('Incorrect API key');
});

test('log --tail shows the latest turns, and list the cost', slow, async () => {
  const task = await machine.task([bash('echo one'), bash('echo two'), 'Done.']);
  await task.run(['--model', 'gpt-4o']);
  expect((await task.do('log', '--tail', '2')).stdout.match(/turn \d/g)).toEqual(['turn 2', 'turn 3']);
  expect((await machine.json('log', task.id, '--tail', '1')).map(({ turn }) => turn)).toEqual([3]);
  expect((await machine.cli(['list'])).stdout).toMatch(new RegExp(`COST[^]*${task.id} .* \\$0\\.\\d\\d `));
});
