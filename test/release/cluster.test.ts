import { expect, onTestFinished, test } from 'vitest';
import { startTemporal, startWorker } from '../support/cluster.js';
import { startGateway } from '../support/gateway.js';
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
