import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { eventually, GATED, kill, type TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, gate, refusal, type Script } from '../support/scripted-model.js';

const machine = sharedMachine();
const database = join(machine.home, 'engine/temporal.db');

async function midCommand(script: Script = [bash('echo one >> ledger'), bash(GATED), 'Done.']) {
  const task = await machine.task(script);
  await task.start();
  await eventually(() => task.read('ledger').includes('started'));
  return task;
}

async function expectToFinish(task: TestTask) {
  task.write('go');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'model', iterations: 3 });
  expect(task.read('ledger')).toBe('one\nstarted\n');
  expect(task.model.requests.map(({ turn }) => turn)).toEqual([0, 1, 2]);
  expect(task.model.last.last).toBe('so-far\nreal-output\n[exit code 0]');
}

describe("Temporal's database", () => {
  test('deleted under the running server', async () => {
    const task = await midCommand();
    fs.rmSync(database);
    await eventually(() => fs.existsSync(`${database}.ready`) && fs.existsSync(database));
    await expectToFinish(task);
  });

  test.each([
    [
      'left half made',
      () => ['', '.ready'].map((suffix) => (suffix ? fs.rmSync(database + suffix) : fs.truncateSync(database, 4096))),
    ],
    ['overwritten', () => fs.writeFileSync(database, 'not a database'.repeat(1000))],
  ])('%s', { tags: 'slow' }, async (_, damage) => {
    const task = await midCommand();
    await machine.cli(['down']);
    for (const suffix of ['-wal', '-shm']) fs.rmSync(database + suffix, { force: true });
    damage();
    await expectToFinish(task);
  });

  test('a Reset repeats nothing, whether the task is running or done', async () => {
    const task = await midCommand();
    const reset = (...where: string[]) =>
      machine.temporal('workflow', 'reset', '-w', task.id, '--reason', 'test', ...where);
    const { events } = await machine.temporal('workflow', 'show', '-w', task.id);
    const decisions = events.filter(({ eventType }) => eventType === 'EVENT_TYPE_WORKFLOW_TASK_COMPLETED');
    await reset('--event-id', decisions[2].eventId);
    await eventually(() => task.entries('opened').length === 2);
    await expectToFinish(task);

    await reset('--type', 'FirstWorkflowTask');
    await eventually(async () => task.entries('opened').length === 3 && (await task.workflow()).closeTime);
    await expectToFinish(task);
    expect(task.entries('result')).toHaveLength(1);
  });
});

describe('a message is read exactly once', () => {
  const timesSeen = (task: TestTask) => task.model.last.raw.match(/One more thing/g)?.length;

  test('when it arrives during the last reply', async () => {
    const reply = gate();
    const task = await machine.task([{ text: 'Done.', until: reply.opened }, 'That too.']);
    const running = task.run();
    await eventually(() => task.model.requests.length === 1);
    await task.do('say', 'One more thing');
    reply.open();
    expect(await running).toMatchObject({ answer: 'That too.', iterations: 2 });
    expect([timesSeen(task), task.model.requests.length, task.entries('result').length]).toEqual([1, 2, 1]);
  });

  test.each(['before-result', 'after-result'])('when it arrives as the workflow completes (%s)', async (point) => {
    const task = await machine.task(['Done.', 'That too.']);
    const stopped = machine.failAt(point);
    await task.start();
    const worker = await stopped;
    await task.do('say', 'One more thing');
    process.kill(worker.pid, 'SIGCONT');
    expect(await task.wait()).toMatchObject({ answer: 'That too.', iterations: 2 });
    expect(timesSeen(task)).toBe(1);
    // A result can be read before the worker is past it, and this task must not stop at the next test's point.
    await task.closedWorkflow();
  });

  test('when the worker dies with it journaled but still in the inbox', async () => {
    const task = await machine.task(['Done.', 'That too.']);
    await task.run();
    const stopped = machine.failAt('after-message');
    await task.do('say', 'One more thing');
    await kill((await stopped).pid);
    expect(await task.wait()).toMatchObject({ answer: 'That too.', iterations: 2 });
    expect(timesSeen(task)).toBe(1);
  });

  test('when it arrives as the workflow continues as new', { tags: 'slow' }, async () => {
    let stopped: Promise<{ pid: number }> | undefined;
    const task = await machine.task(({ turn, raw }) => {
      if (turn === 1) stopped = machine.failAt('before-opened');
      return raw.includes('One more thing') ? 'Done.' : bash(`echo ${turn}`);
    });
    await task.start();
    await eventually(() => task.model.requests.length > 1);
    const worker = await stopped;
    await task.do('say', 'One more thing');
    process.kill(worker?.pid as number, 'SIGCONT');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });
    expect([timesSeen(task), task.entries('opened').length]).toEqual([1, 2]);
    expect(task.model.requests.map(({ turn }) => turn)).toEqual(task.model.requests.map((_, index) => index));
  });
});

describe('the journal', () => {
  test('with a torn last record and a damaged line in the middle: a warning, and the rest is kept', {
    tags: 'slow',
  }, async () => {
    const task = await midCommand();
    await machine.cli(['down']);
    const lines = fs.readFileSync(task.journalPath, 'utf8').split('\n');
    const damaged = lines.map((line) => (line.startsWith('{"type":"action"') ? `${line.slice(0, 30)}\0\0\0` : line));
    fs.writeFileSync(task.journalPath, damaged.join('\n').slice(0, -25));
    expect((await task.do('log')).stderr).toMatch(/line at byte \d+ is damaged/);
    await expectToFinish(task);
    expect(task.model.last.results[0]).toContain('damaged');
    expect((await task.do('log')).stdout).toMatch(/Warning: The journal's line at byte \d+ is damaged/);
  });

  test('on a full disk: the task waits, says why, and goes on', async () => {
    const task = await midCommand();
    // A limit on the size of the worker's files makes its writes fail as a full disk does, part way through.
    const limit = (size: string) => execa('prlimit', [`--pid=${machine.pid('worker')}`, `--fsize=${size}:unlimited`]);
    await limit(`${fs.statSync(task.journalPath).size + 20}`);
    task.write('go');
    await eventually(async () => (await task.status()).state === 'waiting');
    expect((await task.do('status')).stdout).toContain('The disk is full');
    await limit('unlimited');
    await expectToFinish(task);
    expect(task.entries('warning')).toEqual([]);
  });
});

describe('the provider', () => {
  test('goes down: the task waits visibly, and goes on when it is back', { tags: 'slow' }, async () => {
    const task = await midCommand([bash(GATED), 'Done.']);
    await task.model.close();
    task.write('go');
    await eventually(() => task.entries('waiting').length > 3);
    expect(await task.status()).toMatchObject({
      state: 'waiting',
      message: expect.stringContaining('cannot be reached'),
    });
    await machine.model(['Back.'], { port: task.model.port });
    expect(await task.wait()).toMatchObject({ answer: 'Back.' });
  });

  test('asks for a wait: it holds through a restart and a message', async () => {
    const task = await machine.task(() =>
      task.model.requests.length === 1 ? refusal(429, 'Slow down', {}, { 'retry-after': '7' }) : 'Done.',
    );
    await task.start();
    await eventually(() => task.entries('waiting').length > 0);
    await machine.crash(machine.pid('worker'), machine.pid('server'));
    await task.do('say', 'Hurry up.');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });
    const [first, second] = task.model.requests;
    expect(second.at - first.at).toBeGreaterThanOrEqual(7000);
  });

  test('asks for a wait: wakes that cross the refusal do not skip it', async () => {
    const refused = gate();
    const task = await machine.task(async () => {
      await refused.opened;
      return task.model.requests.length === 1 ? refusal(429, 'Slow down', {}, { 'retry-after': '3600' }) : 'Done.';
    });
    await task.start();
    await eventually(() => task.model.requests.length === 1);
    await task.do('say', 'Hurry up.');
    // While the message is unread, each touch of the marker wakes the workflow.
    const ring = () => fs.utimesSync(join(machine.home, 'open', task.id), new Date(), new Date());
    const ringing = setInterval(ring, 1);
    refused.open();
    await eventually(() => task.entries('failure').length > 0).finally(() => clearInterval(ringing));
    await eventually(() => task.entries('waiting').length > 0 || task.model.requests.length > 1);
    expect(task.model.requests).toHaveLength(1);
    await task.do('cancel');
  });

  test('asks for a wait of days: status shows until when, and resume tries at once', async () => {
    const task = await machine.task(() =>
      task.model.requests.length === 1 ? refusal(429, 'Slow down', {}, { 'retry-after': '200000' }) : 'Done.',
    );
    await task.start();
    await eventually(() => task.entries('waiting').length > 0);
    expect((await task.do('status')).stdout).toMatch(/waiting.*Slow down.*Next try .*in 2d 7h/s);
    await task.do('resume');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });
  });

  test.each([
    [
      'quota',
      refusal(429, 'You exceeded your current quota.', { type: 'insufficient_quota', code: 'insufficient_quota' }),
    ],
    ['auth', refusal(401, 'This key has expired.')],
  ])("needs a person (%s): resume takes the new shell's key and environment", async (reason, refused) => {
    const task = await machine.task(({ turn, key }) => {
      if (turn === 0) return bash('echo $COLOUR');
      return key === 'a-new-dummy-key' ? [bash('echo $COLOUR'), 'Done.'][turn - 1] : refused;
    });
    const result = await task.run(['--model', 'chosen'], { env: { COLOUR: 'red' } });
    expect(result).toMatchObject({
      stoppedBy: 'needs_input',
      reason,
      exitCode: 4,
      message: expect.stringContaining('dogged resume'),
    });
    expect((await machine.cli(['list'])).stdout).toMatch(new RegExp(`${task.id} +needs you`));
    await task.cli(['resume', task.id], { env: { OPENAI_API_KEY: 'a-new-dummy-key', COLOUR: 'blue' } });
    expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });
    expect(task.model.last).toMatchObject({
      results: ['red\n[exit code 0]', 'blue\n[exit code 0]'],
      body: { model: 'chosen' },
    });
  });
});
