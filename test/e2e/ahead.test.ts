import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Temporal } from '../../src/temporal/connection.js';
import { eventually } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, gate, refusal } from '../support/scripted-model.js';

const machine = sharedMachine();
/** A model that is slow enough for Temporal to catch up in each turn, so that the next is run ahead. */
const slow = (reply) => async () => (await sleep(400)) ?? reply;
const count = (turn: number) => slow(bash(`echo ${turn} >> ledger`));

async function connected() {
  await machine.cli(['up']);
  const temporal = new Temporal({ address: `127.0.0.1:${machine.record('server').port}`, namespace: 'default' });
  onTestFinished(() => temporal.close());
  await temporal.connection.ensureConnected();
  return temporal.client.workflow;
}

describe('work that is begun ahead of the workflow', () => {
  test('is still an activity for each call and command, and stops at a limit', async () => {
    const task = await machine.task([count(1), count(2), count(3), count(4)]);
    expect(await task.run(['--no-plan', '--max-turns', '3'])).toMatchObject({ reason: 'max_turns' });
    expect([task.model.requests.length, task.read('ledger')]).toEqual([3, '1\n2\n3\n']);
    expect((await task.timeline()).slice(1, -1)).toEqual(
      [1, 2, 3].flatMap((turn) => [`turn ${turn}`, `bash: echo ${turn} >> ledger`]),
    );
  });

  test.each([
    ['a signal', (handle) => handle.signal('cancel')],
    ["Temporal's Cancel", (handle) => handle.cancel()],
    ["Temporal's Terminate", (handle) => handle.terminate()],
  ])('does not outrun %s that came just before the reply', { tags: 'slow' }, async (_name, stop) => {
    const workflows = await connected();
    const cancelled = async () => {
      await sleep(400);
      await stop(workflows.getHandle(task.id));
      return bash('echo late >> ledger');
    };
    const task = await machine.task([count(1), count(2), cancelled]);
    expect(await task.run(['--no-plan'])).toMatchObject({ stoppedBy: 'cancelled' });
    expect([task.read('ledger'), task.entries('started').filter(({ unrun }) => !unrun).length]).toEqual(['1\n2\n', 2]);
  });

  test('does not repeat a call that failed before the provider allows it', { tags: 'slow' }, async () => {
    const task = await machine.task([count(1), count(2), refusal(429, 'Slow down', {}, { 'retry-after': '600' })]);
    await task.start(['--no-plan']);
    await eventually(() => task.entries('waiting').length > 0);
    expect([task.model.requests.length, task.entries('failure').length]).toEqual([3, 1]);
    await task.do('cancel');
  });

  test('holds for a pause', { tags: 'slow' }, async () => {
    const paused = gate();
    const task = await machine.task([count(1), { ...bash('echo 2 >> ledger'), until: paused.opened }, 'Done.']);
    await task.start(['--no-plan']);
    await eventually(() => task.model.requests.length === 2);
    const pausing = task.do('pause');
    await eventually(() => task.has(`../home/tasks/${task.id}/pause`));
    paused.open();
    await pausing;
    expect([(await task.wait()).reason, task.read('ledger')]).toEqual(['paused', '1\n']);
    await task.do('resume');
    expect([(await task.wait()).stoppedBy, task.read('ledger')]).toEqual(['model', '1\n2\n']);
  });
});

test("the home's own server keeps only a task's latest runs", { tags: 'slow' }, async () => {
  const workflows = await connected();
  const task = await machine.task(['Done.']);
  await task.run(['--no-plan']);
  for (let more = 0; more < 24; more++) {
    await task.do('say', 'More.');
    await task.wait();
  }
  const kept = async () => (await workflows.count(`WorkflowId = "${task.id}"`)).count;
  await eventually(async () => (await kept()) <= 22, 'old runs to go');
  const runs = task.entries('opened').map(({ run }) => workflows.getHandle(task.id, run));
  await expect(runs[0].describe()).rejects.toThrow(/not found/);
  expect((await runs.at(-20).describe()).closeTime).toBeDefined();
});
