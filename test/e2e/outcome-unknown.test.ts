import { spawn } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { lockOf, socketName } from '../../src/exec/builds.js';
import { eventually, GATED, isRunning, kill, type TestTask } from '../support/machine.js';
import { ownMachine, sharedMachine } from '../support/machines.js';
import { bash } from '../support/scripted-model.js';

const machine = sharedMachine();

const UNKNOWN = /^so-far\n\[outcome unknown/;

async function midCommand() {
  const task = await machine.task([bash(GATED), () => `${task.commands().length} left`]);
  await task.start();
  const spool = join(task.folder, 'commands/1.1.out');
  await eventually(() => fs.existsSync(spool) && fs.readFileSync(spool, 'utf8').includes('so-far'));
  return task;
}

async function expectUnknown(task: TestTask) {
  expect(await task.wait()).toMatchObject({ stoppedBy: 'model', answer: '0 left' });
  expect(task.model.last.last).toMatch(UNKNOWN);
  expect(task.read('ledger')).toBe('started\n');
}

async function reboot() {
  await machine.crash(...machine.processes().map(({ pid }) => pid));
}

test('after a reboot, status says that the engine was down, and the model is told that the outcome is unknown', async () => {
  const task = await midCommand();
  await reboot();
  const { stdout, stderr } = await task.do('status');
  expect(stdout).toContain(`${task.id}  interrupted`);
  expect(stderr).toContain('The engine is down');
  await eventually(() => task.entries('result').length > 0);
  await expectUnknown(task);
});

test('if only the supervisor dies, its command is stopped and reported as unknown', async () => {
  const task = await midCommand();
  await kill(task.supervisor);
  await expectUnknown(task);
});

test('a supervisor that dies between its claim and the spawn leaves a command that is never started', async () => {
  const task = await machine.task([bash(GATED), 'Done.']);
  const stopped = machine.failAt('claimed');
  await task.start();
  await kill((await stopped).pid);
  await task.wait();
  expect(task.model.last.last).toContain('outcome unknown');
  expect(task.has('ledger')).toBe(false);
});

test.each([
  ['was started later', (record: object) => ({ ...record, start: '1' })],
  ['is of another boot', (record: object, start: string) => ({ ...record, start, boot: 'an-earlier-boot' })],
])('a stranger that has our pid, but %s, is left alone', { tags: 'slow' }, async (_, disguise) => {
  const task = await midCommand();
  await reboot();
  const stranger = spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
  onTestFinished(() => void stranger.kill());
  const pid = stranger.pid as number;
  const start = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ')[21];
  const locks = [...['worker', 'keeper'].map((part) => join(machine.home, `engine/${part}.lock`)), lockOf(task.folder)];
  const records = [
    ...locks.flatMap((lock) => fs.readdirSync(lock).map((name) => join(lock, name))),
    ...['server', 'worker'].map((name) => join(machine.home, `engine/${name}.json`)),
    join(task.folder, 'commands/1.1.claim'),
  ];
  for (const path of records) {
    const reassign = (_key: string, value: { pid?: number }) =>
      value?.pid ? disguise({ ...value, pid }, start) : value;
    const lines = fs.readFileSync(path, 'utf8').split('\n');
    fs.writeFileSync(path, lines.map((line) => JSON.stringify(JSON.parse(line, reassign))).join('\n'));
  }
  await expectUnknown(task);
  expect(isRunning(pid)).toBe(true);
});

test('a check that is interrupted is run again', async () => {
  const task = await machine.task(['Done.']);
  await task.start(['--no-precheck', '--check', GATED]);
  await eventually(() => task.read('ledger'));
  await machine.crash(task.supervisor, ...task.commands().map(({ pid }) => pid));
  await eventually(() => task.read('ledger') === 'started\nstarted\n');
  task.write('go');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'success', iterations: 1 });
});

test('a frozen worker keeps its home, and when it wakes past its time-outs nothing is done twice', {
  tags: 'slow',
}, async () => {
  const task = await midCommand();
  const frozen = machine.pid('worker');
  process.kill(frozen, 'SIGSTOP');
  expect(await machine.cli(['worker'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(`pid ${frozen}`),
  });
  const attempt = async () =>
    (await machine.temporal('workflow', 'describe', '-w', task.id)).pendingActivities?.[0].attempt;
  await eventually(async () => (await attempt()) > 1);
  process.kill(frozen, 'SIGCONT');
  task.write('go');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'model', iterations: 2 });
  expect(machine.pid('worker')).toBe(frozen);
  expect(task.read('ledger')).toBe('started\n');
  expect(task.entries('action')).toMatchObject([{ output: 'so-far\nreal-output\n[exit code 0]' }]);
  expect(task.model.requests).toHaveLength(2);
});

test('a supervisor is reached whatever is removed, or the task says why not, and can be cancelled', {
  tags: 'slow',
}, async () => {
  const deep = ownMachine();
  deep.env.DOGGED_HOME = join(deep.folder, 'a-long-path'.repeat(10));
  const task = await deep.task([
    bash(GATED),
    bash('echo second'),
    bash(`rm go; ${GATED}`),
    bash('echo never'),
    'Done.',
  ]);
  await task.start();
  await eventually(() => task.read('ledger'));
  const socket = join(task.folder, socketName());
  for (const path of [deep.env.TMPDIR as string, socket]) fs.rmSync(path, { recursive: true });
  task.write('go');
  await eventually(() => task.read('ledger') === 'started\nstarted\n');

  fs.rmSync(socket);
  fs.mkdirSync(socket);
  task.write('go');
  await eventually(async () => /supervisor cannot be reached/.test((await task.status()).message));
  await task.do('cancel');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'cancelled' });
  expect(task.entries('action').map(({ status }) => status)).toEqual(['success', 'success', 'success', 'cancelled']);
});
