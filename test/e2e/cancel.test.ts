import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { CLI, eventually, GATED, type TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, calls, never, refusal } from '../support/scripted-model.js';

const machine = sharedMachine();

const WAYS: Record<string, [cancel: (task: TestTask) => Promise<unknown>, ending: object, status: string]> = {
  'dogged cancel': [
    (task) => task.do('cancel', 'wrong', 'branch'),
    { reason: 'cancelled', message: 'wrong branch' },
    'CANCELED',
  ],
  'the cancel signal': [
    (task) => machine.temporal('workflow', 'signal', '-w', task.id, '--name', 'cancel', '--input', '"by signal"'),
    { reason: 'cancelled', message: 'by signal' },
    'CANCELED',
  ],
  "Temporal's Cancel": [
    (task) => machine.temporal('workflow', 'cancel', '-w', task.id),
    { reason: 'cancelled' },
    'CANCELED',
  ],
  "Temporal's Terminate": [
    (task) => machine.temporal('workflow', 'terminate', '-w', task.id),
    { reason: 'terminated' },
    'TERMINATED',
  ],
};

/** Ignores TERM after noting it, and has a child in a session of its own. */
const STUBBORN = `trap 'touch got-term' TERM; setsid sleep 600 & echo so-far; touch ready; while :; do sleep 0.05; done`;

describe.each(Object.entries(WAYS))('%s', (_, [cancel, ending, status]) => {
  test('stops a stream, then a command, then a back-off, and the task goes on after each', async () => {
    const replies = [
      { text: 'Thinking', until: never },
      calls(['bash', { command: STUBBORN }], ['write', { path: 'late', content: '' }]),
      refusal(429, 'Slow down', {}, { 'retry-after': '3600' }),
    ];
    const task = await machine.task(() => replies.shift() ?? 'Done.');
    const expectCancelled = async () => {
      await cancel(task);
      expect(await task.wait()).toMatchObject({ stoppedBy: 'cancelled', ...ending, exitCode: 130 });
      await eventually(async () => (await task.workflow()).status === `WORKFLOW_EXECUTION_STATUS_${status}`);
    };

    await task.start();
    await eventually(() => task.model.requests.length === 1);
    await expectCancelled();
    expect(task.model.last.aborted).toBe(true);

    await task.do('resume');
    await eventually(() => task.has('ready'));
    await expectCancelled();
    expect({ term: task.has('got-term'), late: task.has('late'), left: task.commands() }).toEqual({
      term: true,
      late: false,
      left: [],
    });

    await task.do('say', 'Try again.');
    await eventually(() => task.entries('waiting').length > 0);
    expect(task.model.last.results).toEqual([
      expect.stringMatching(/^so-far\n.*\[cancelled/s),
      expect.stringContaining('before this action started'),
    ]);
    await expectCancelled();

    await task.do('resume');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'model', iterations: 2 });
    expect(task.model.requests).toHaveLength(4);
  });

  test('holds when no worker is up', { tags: 'slow' }, async () => {
    const task = await machine.task([bash(GATED), 'Done.']);
    await task.start();
    await eventually(() => task.read('ledger'));
    await machine.crash(machine.pid('keeper'), machine.pid('worker'));
    await cancel(task);
    expect(await task.wait()).toMatchObject({ stoppedBy: 'cancelled', ...ending });
    expect(task.commands()).toEqual([]);
    expect(task.entries('action')).toMatchObject([{ status: 'cancelled', output: expect.stringContaining('so-far') }]);
  });
});

test('dogged cancel stops a command while the worker is frozen, and the first reason is kept', async () => {
  const task = await machine.task([bash(GATED)]);
  await task.start();
  await eventually(() => task.read('ledger'));
  const worker = machine.pid('worker');
  process.kill(worker, 'SIGSTOP');
  const first = task.cli(['cancel', task.id, 'first']);
  await eventually(() => task.commands().length === 0);
  await machine.temporal('workflow', 'signal', '-w', task.id, '--name', 'cancel', '--input', '"second"');
  process.kill(worker, 'SIGCONT');
  await first;
  expect(await task.wait()).toMatchObject({ stoppedBy: 'cancelled', message: 'first' });
  expect((await task.do('cancel', 'third')).stderr).toContain('already ended');
});

test('a cancel whose sender died before it rang still aborts a stream', async () => {
  const task = await machine.task([{ text: 'Thinking', until: never }]);
  await task.start();
  await eventually(() => task.model.requests.length === 1);
  machine.write(`${task.folder}/stop`, JSON.stringify({ stoppedBy: 'cancelled', reason: 'cancelled', at: Date.now() }));
  expect(await task.wait()).toMatchObject({ stoppedBy: 'cancelled' });
  expect(task.model.last.aborted).toBe(true);
});

test('a cancel needs no room on the disk', async () => {
  const task = await machine.task([bash(GATED)]);
  await task.start();
  await eventually(() => task.read('ledger'));
  await execa('prlimit', ['--fsize=0', process.execPath, CLI, 'cancel', task.id], {
    env: machine.env,
    extendEnv: false,
  });
  expect([(await task.status()).state, task.commands()]).toEqual(['cancelled', []]);
});

test('stopping the engine cancels nothing, and status and list say that it is down', { tags: 'slow' }, async () => {
  const task = await machine.task([bash(`${GATED}; touch finished`), 'Done.']);
  await task.start();
  await eventually(() => task.read('ledger'));
  await machine.cli(['down']);
  expect(await machine.cli(['list'])).toMatchObject({
    stdout: expect.stringMatching(`${task.id} +interrupted`),
    stderr: expect.stringContaining('dogged up'),
  });
  expect(await task.status()).toMatchObject({ state: 'interrupted' });
  expect(machine.pid('keeper')).toBe(0);
  task.write('go');
  await eventually(() => task.has('finished'));
  await machine.cli(['up']);
  expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });
  expect(task.model.last.last).toBe('so-far\nreal-output\n[exit code 0]');
});

test('pause holds at the next boundary, through a restart and a message, until resume', { tags: 'slow' }, async () => {
  const task = await machine.task([
    calls(['bash', { command: GATED }], ['write', { path: 'next', content: '' }]),
    'Done.',
  ]);
  await task.start();
  await eventually(() => task.read('ledger'));
  await task.do('pause');
  task.write('go');
  const paused = { stoppedBy: 'needs_input', reason: 'paused', exitCode: 4 };
  expect(await task.wait()).toMatchObject(paused);
  await machine.cli(['down']);
  expect((await task.viaCli.do('say', 'Meanwhile.')).stderr).toContain('paused');
  expect(await task.wait()).toMatchObject(paused);
  expect([task.has('next'), task.model.requests.length]).toEqual([false, 1]);

  await task.do('resume');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });
  expect(task.model.last).toMatchObject({
    results: [expect.stringContaining('real-output'), expect.stringContaining('next')],
    last: 'Meanwhile.',
  });
});

test('a message that was sent before a cancel does not undo it', async () => {
  const task = await machine.task([bash(GATED), 'Done.']);
  await task.start();
  await eventually(() => task.read('ledger'));
  await task.do('say', 'Earlier.');
  await task.do('cancel');
  await task.closedWorkflow();
  expect(await task.wait()).toMatchObject({ stoppedBy: 'cancelled', iterations: 1 });
  await task.do('resume');
  await task.wait();
  expect(task.model.last.raw.match(/Earlier\./g)).toHaveLength(1);
});
