import { expect, onTestFinished, test } from 'vitest';
import { eventually, GATED, kill, type TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, calls, plan } from '../support/scripted-model.js';
import { inTerminal } from '../support/terminal.js';

const machine = sharedMachine();

function configured(text: string) {
  machine.config('config.yaml', text);
  onTestFinished(() => machine.config('config.yaml', ''));
}

async function asked(task: TestTask) {
  const { stoppedBy, reason, exitCode, message } = await task.wait();
  expect({ stoppedBy, reason, exitCode }).toEqual({ stoppedBy: 'needs_input', reason: 'approval', exitCode: 4 });
  return message;
}

test("--approve writes holds each change durably, the model's own checks too, and the model reads the reason", {
  tags: 'slow',
}, async () => {
  const task = await machine.task(
    [
      plan({ title: 'A', check: 'touch checked' }),
      calls(
        ['read', { path: 'f' }],
        ['bash', { command: 'touch one # \u001b]0;; rm x\u0007' }],
        ['bash', { command: 'touch two' }],
      ),
      call('finish_step', { step: 1 }),
      'Done.',
    ],
    { f: 'text' },
  );
  await task.start(['--approve', 'writes']);
  expect(await asked(task)).toContain('bash: touch one # \\u{1b}]0;; rm x');
  await kill(machine.pid('worker'));
  await task.do('say', 'yes');
  expect([await asked(task), task.has('one')]).toEqual([expect.stringContaining('touch one'), false]);
  await task.do('approve');
  expect(await asked(task)).toContain('touch two');
  await task.do('deny', 'not', 'that', 'one');
  expect([await asked(task), task.has('checked')]).toEqual([expect.stringContaining('touch checked'), false]);
  expect(await task.do('approve', 'Good check.', '-f')).toMatchObject({ stdout: 'Done.' });
  expect(task.model.last).toMatchObject({
    last: 'Good check.',
    results: expect.arrayContaining(['Not run: the person denied it, and said: not that one']),
  });
  expect([task.has('one'), task.has('two'), task.has('checked')]).toEqual([true, false, true]);
  expect(await task.cli(['approve', task.id])).toMatchObject({ exitCode: 2 });
});

test.each([[[]], [['run', 'work']]])('--approve always is answered at the prompt of dogged %j', async (args) => {
  const task = await machine.task(
    [calls(['read', { path: 'a' }], ['read', { path: 'b' }]), ({ results }) => results.join(' | ')],
    { a: 'text-a', b: 'text-b' },
  );
  const terminal = inTerminal(task, [...args, '--approve', 'always'], { columns: 140 });
  if (args.length === 0) {
    await terminal.shows(/>$/);
    terminal.type('work\r');
  }
  await terminal.shows(/Allow read\?.*"a"\n +}\nType y.*>$/s);
  terminal.type('y\r');
  await terminal.shows(/"b"\n +}\nType y.*>$/s);
  terminal.type('no, private\r');
  await terminal.shows(/text-a.*\| Not run: the person denied it, and said: private/s);
  if (args.length === 0) terminal.type('\u0004');
  expect(await terminal.exit).toBe(0);
});

test("a pattern or an action's own file asks in any mode, in a step or a sub-task too", async () => {
  configured('approve_patterns: [git push]');
  const task = await machine.task(
    ({ raw, turn }) =>
      (raw.includes('Goal:\\nchild')
        ? [bash('echo git push; true && git push origin'), 'Pushed not.']
        : [bash('echo git push'), call('both', {}), call('delegate', { goal: 'child' }), 'Done.'])[turn],
    {
      '.dogged/actions/safe.yaml': 'description: x\nrun: echo safe >> ledger',
      '.dogged/actions/risky.yaml': 'description: x\nrun: echo risky >> ledger\napprove: true',
      '.dogged/actions/both.yaml': 'description: x\nsteps: [safe, risky]',
    },
  );
  await task.start();
  expect([await asked(task), task.read('ledger')]).toEqual([expect.stringContaining('risky'), 'safe\n']);
  await task.do('approve');
  expect(await asked(task)).toContain('matches "git push"');
  expect(await task.do('deny', '-f')).toMatchObject({ stdout: 'Done.' });
  expect(task.read('ledger')).toBe('safe\nrisky\n');
});

test('repeating a command whose outcome is unknown can need approval', async () => {
  const task = await machine.task([bash(GATED), bash('true'), bash(GATED, { timeout_s: 9 })]);
  await task.start(['--approve-repeats']);
  await eventually(() => task.read('ledger'));
  await kill(task.supervisor);
  expect(await asked(task)).toContain('its last run is unknown');
  await task.do('cancel');
  expect([task.read('ledger'), task.entries('action').map(({ status }) => status)]).toEqual([
    'started\n',
    ['unknown', 'success', 'cancelled'],
  ]);
});

test('the deny list holds in every mode and for every command of the model, and can be changed', async () => {
  configured('deny_commands: ["touch forbidden*"]\nallow_commands: [sudo --version]');
  const task = await machine.task([
    calls(
      ['bash', { command: 'touch ran; false && sudo true' }],
      ['wait', { until: 'touch forbidden-1' }],
      ['bash', { command: 'false && sudo --version; echo > /dev/null' }],
    ),
    plan({ title: 'A', check: 'touch forbidden-2' }),
    call('finish_step', { step: 1 }),
  ]);
  await task.run(['--sandbox', 'off', '--max-turns', '3']);
  expect(task.entries('action').map(({ output }) => output.includes('deny list'))).toEqual([
    true,
    true,
    false,
    false,
    true,
  ]);
  expect(['ran', 'forbidden-1', 'forbidden-2'].filter((name) => task.has(name))).toEqual([]);
});
