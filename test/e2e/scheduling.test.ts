import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Temporal } from '../../src/temporal/connection.js';
import { eventually } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash } from '../support/scripted-model.js';

const machine = sharedMachine();
/** The model is slow enough that work which did not wait for the workflow would have begun by then. */
const count = (turn: number) => async () => (await sleep(150)) ?? bash(`echo ${turn} >> ledger`);

async function connected() {
  await machine.cli(['up']);
  const temporal = new Temporal({ address: `127.0.0.1:${machine.record('server').port}`, namespace: 'default' });
  onTestFinished(() => temporal.close());
  await temporal.connection.ensureConnected();
  return temporal.client.workflow;
}

describe('the workflow', () => {
  test('schedules each model call and command before it starts, and stops at a limit', async () => {
    const task = await machine.task([count(1), count(2), count(3), count(4)]);
    expect(await task.run(['--no-plan', '--max-turns', '3'])).toMatchObject({ reason: 'max_turns' });
    expect([task.model.requests.length, task.read('ledger')]).toEqual([3, '1\n2\n3\n']);
    const { events } = await machine.temporal('workflow', 'show', '-w', task.id);
    const scheduled = (name: string) =>
      events
        .filter((event) => event.activityTaskScheduledEventAttributes?.activityType.name === name)
        .map(({ eventTime }) => Date.parse(eventTime));
    const inTime = (name: string, effects) => effects.map(({ at }, index) => scheduled(name)[index] <= at);
    expect(inTime('think', task.model.requests)).toEqual([true, true, true]);
    expect(inTime('act', task.entries('started'))).toEqual([true, true, true]);
  });

  test.each([
    ['a signal', (handle) => handle.signal('cancel')],
    ["Temporal's Cancel", (handle) => handle.cancel()],
    ["Temporal's Terminate", (handle) => handle.terminate()],
  ])('obeys %s that came just before the reply', { tags: 'slow' }, async (_name, stop) => {
    const workflows = await connected();
    const cancelled = async () => {
      await stop(workflows.getHandle(task.id));
      return bash('echo late >> ledger');
    };
    const task = await machine.task([count(1), count(2), cancelled]);
    expect(await task.run(['--no-plan'])).toMatchObject({ stoppedBy: 'cancelled' });
    expect([task.read('ledger'), task.entries('started').filter(({ unrun }) => !unrun).length]).toEqual(['1\n2\n', 2]);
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
