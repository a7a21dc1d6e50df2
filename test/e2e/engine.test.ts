import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, GATED, isRunning } from '../support/machine.js';
import { ownMachine } from '../support/machines.js';
import { bash } from '../support/scripted-model.js';

test('racing commands start one engine: the real server, on loopback, with its UI', async () => {
  const machine = ownMachine();
  const [info, ...others] = await Promise.all([1, 2, 3].map(() => machine.json('up')));
  expect(others).toEqual([info, info]);
  await eventually(() => machine.processes().length === machine.enginePids().length);
  const engine = machine.enginePids();
  expect(engine.slice(0, 3)).toEqual([info.workerPid, info.serverPid, info.keeperPid]);
  // The server has not read its own file to hash it, and still goes by its name.
  const ofServer = (file: string) => fs.readFileSync(`/proc/${info.serverPid}/${file}`, 'utf8');
  expect(Number(/^rchar: (\d+)/.exec(ofServer('io'))?.[1])).toBeLessThan(50_000_000);
  expect(ofServer('comm')).toBe('temporal\n');

  expect((await fetch(info.ui)).status).toBe(200);
  expect((await machine.cli(['ui'])).stdout).toBe(info.ui);
  expect((await fetch(`${info.ui}/api/v1/namespaces/default`)).status).toBe(200);
  const { config } = await machine.temporal('operator', 'namespace', 'describe', '-n', 'default');
  expect(config.workflowExecutionRetentionTtl).toBe(`${90 * 24 * 3600}s`);

  const sockets = (await execa('ls', ['-l', `/proc/${machine.record('server').gate.pid}/fd`], { reject: false }))
    .stdout;
  const listening = ['tcp', 'tcp6']
    .flatMap((table) =>
      fs.existsSync(`/proc/net/${table}`) ? fs.readFileSync(`/proc/net/${table}`, 'utf8').split('\n') : [],
    )
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => fields[3] === '0A' && sockets.includes(`socket:[${fields[9]}]`));
  expect(new Set(listening.map(([, local]) => local.split(':')[0]))).toEqual(new Set(['0100007F']));

  expect(await machine.cli(['doctor', '--no-call'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/✓ engine +up/),
  });
  await machine.cli(['down']);
  expect(engine.filter(isRunning)).toEqual([]);
});

test('the server may be started by a script that reads itself', { tags: 'slow' }, async () => {
  const machine = ownMachine();
  const script = join(machine.folder, 'temporal');
  const text = `#!/bin/sh\ntest -s "$(readlink -f "$0")" && exec "${machine.env.DOGGED_TEMPORAL_BIN}" "$@"\n`;
  fs.writeFileSync(script, text, { mode: 0o755 });
  machine.env.DOGGED_TEMPORAL_BIN = script;
  expect((await fetch((await machine.json('up')).ui)).status).toBe(200);
});

test('a port that is taken is left alone, and the engine stops when idle, but not under an open task', {
  tags: 'slow',
}, async () => {
  const squatter = createServer().listen(0, '127.0.0.1');
  await once(squatter, 'listening');
  onTestFinished(() => void squatter.close());
  const { port } = squatter.address() as { port: number };
  const machine = ownMachine({ DOGGED_PORT: `${port}`, DOGGED_IDLE_MINUTES: '0.03' });
  const task = await machine.task([bash('sleep 4'), 'Done.']);
  await task.start();
  const before = await machine.json('up');
  expect(before.address).not.toBe(`127.0.0.1:${port}`);
  expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });
  expect(machine.record('worker').pid).toBe(before.workerPid);
  await eventually(() => machine.processes().length === 0);
});

test('with TEMPORAL_ADDRESS only the worker is ours, and it may run in the foreground', { tags: 'slow' }, async () => {
  const host = ownMachine();
  const { address } = await host.json('up');
  const machine = ownMachine({ TEMPORAL_ADDRESS: address, DOGGED_TEMPORAL_BIN: '/not/needed' });
  const task = await machine.task([bash(GATED), 'Done.']);
  await task.start();
  expect(await machine.json('up')).toMatchObject({ address, serverPid: null });
  await eventually(() => task.read('ledger'));
  const other = await machine.cli(['up'], { env: { TEMPORAL_ADDRESS: '127.0.0.1:1' } });
  expect(other).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('dogged down') });
  await machine.cli(['down']);

  const worker = machine.cli(['worker']);
  await once(worker.stderr, 'data');
  task.write('go');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });
  expect(await machine.json('up')).toMatchObject({ workerPid: worker.pid, keeperPid: null });
  await host.temporal('workflow', 'describe', '-w', task.id);
  worker.kill('SIGTERM');
  expect((await worker).exitCode).toBe(0);
});

test('a server that dies as the worker connects does not fail the launch', { tags: 'slow' }, async () => {
  const machine = ownMachine();
  const task = await machine.task(['Done.']);
  const stopped = machine.failAt('connecting');
  const running = task.spawn();
  const worker = (await stopped).pid;
  const keeper = machine.pid('keeper');
  // Held, so that the server is not back before the worker tries it.
  process.kill(keeper, 'SIGSTOP');
  await machine.crash(machine.pid('server'));
  process.kill(worker, 'SIGCONT');
  await eventually(() => !isRunning(worker));
  process.kill(keeper, 'SIGCONT');
  expect(await running).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('Done.') });
});

test('a Temporal that cannot be had is explained, and no task is left behind', async () => {
  const machine = ownMachine();
  const broken = join(machine.folder, 'temporal');
  fs.writeFileSync(broken, '#!/bin/sh\necho "exec format error" >&2; exit 1\n', { mode: 0o755 });
  for (const [env, message] of [
    [{ TEMPORAL_ADDRESS: '127.0.0.1:1' }, /Cannot use Temporal at 127.0.0.1:1.*TEMPORAL_ADDRESS/],
    [{ DOGGED_TEMPORAL_BIN: broken }, /did not start: exec format error/],
    [{ DOGGED_TEMPORAL_BIN: '/missing' }, /DOGGED_TEMPORAL_BIN is \/missing/],
  ] as const) {
    expect(await machine.cli(['run', 'x'], { env })).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(message),
    });
    expect(machine.processes()).toEqual([]);
  }
  expect(await machine.json('list')).toEqual([]);
  const doctor = await machine.cli(['doctor'], { env: { DOGGED_TEMPORAL_BIN: broken } });
  expect(doctor).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(/✗ temporal .*does not run/) });
});
