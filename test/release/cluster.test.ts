import { expect, onTestFinished, test } from 'vitest';
import { startTemporal, startWorker } from '../support/cluster.js';
import { startGateway } from '../support/gateway.js';
import { eventually, GATED } from '../support/machine.js';
import { ownMachine } from '../support/machines.js';
import { bash } from '../support/scripted-model.js';

test('a cluster with mutual TLS and an API key works, though it will register no search attribute', async () => {
  const temporal = await startTemporal();
  onTestFinished(temporal.stop);
  const machine = ownMachine();
  const gateway = await startGateway(temporal.address, machine.folder, 'dummy-temporal-key');
  onTestFinished(gateway.close);
  Object.assign(machine.env, gateway.env);
  expect(await machine.cli(['list'], { env: { TEMPORAL_API_KEY: 'wrong' } })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/Cannot use Temporal at .*Unauthenticated/),
  });

  const worker = await startWorker(machine, []);
  const task = await machine.task([bash('env'), 'Done.']);
  expect(await task.run()).toMatchObject({ stoppedBy: 'model' });
  expect(task.model.last.last).not.toMatch(/dummy-temporal-key|PRIVATE KEY/);
  expect(worker.log().filter(({ level }) => level === 'warn')).toMatchObject([
    { message: expect.stringMatching(/search attributes/), error: 'PermissionDenied' },
  ]);

  // It has joined no pool, so Temporal is no way to give it orders.
  const order = [
    '--type',
    'order',
    '-t',
    (await machine.json('up')).taskQueue,
    '-i',
    `"${task.id}"`,
    '-i',
    '{"type":"say","text":"More"}',
  ];
  await expect(temporal.cli('workflow', 'execute', ...order)).rejects.toThrow(/joined no pool/);
  expect([await worker.stop(), task.entries('message')]).toEqual([0, []]);
});

test('on a cluster a command has few heartbeats, and neither a new worker nor a cancel waits for one', async () => {
  const temporal = await startTemporal();
  onTestFinished(temporal.stop);
  const machine = ownMachine({ TEMPORAL_ADDRESS: temporal.address });
  const worker = await startWorker(machine, []);
  const task = await machine.task([bash(GATED), 'Done.']);
  const pending = async () => (await temporal.cli('workflow', 'describe', '-w', task.id)).pendingActivities?.[0];
  await task.start();
  await eventually(() => task.read('ledger'));
  await worker.stop('SIGKILL');
  const next = await startWorker(machine, []);
  await eventually(async () => (await pending())?.attempt === 2);
  await task.do('cancel');
  expect([(await task.wait()).stoppedBy, task.commands(), task.read('ledger')]).toEqual(['cancelled', [], 'started\n']);

  const { events } = await temporal.cli('workflow', 'show', '-w', task.id);
  const scheduled = events.flatMap((event) => event.activityTaskScheduledEventAttributes ?? []);
  expect(scheduled.find(({ activityType }) => activityType.name === 'act').heartbeatTimeout).toBe('120s');
  expect(JSON.stringify(events)).not.toContain('TIMEOUT_TYPE_HEARTBEAT');
  await next.stop();
});
