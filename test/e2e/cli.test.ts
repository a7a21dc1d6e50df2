import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { eventually, GATED, outcome, ROOT } from '../support/machine.js';
import { fileMachine, ownMachine, sharedMachine } from '../support/machines.js';
import { bash, call, gate, plan } from '../support/scripted-model.js';
import { inTerminal } from '../support/terminal.js';

const machine = sharedMachine({ viaCli: true });

describe('wrong usage starts nothing', () => {
  const fresh = fileMachine();
  test.each([
    [['run', 'x'], { OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined }, /export OPENAI_API_KEY=/],
    [['run', '  '], {}, /goal is empty/],
    [['run', 'x', '--max-turns', '1.5'], {}, /whole number/],
    [['run', 'x', '--max-time', '3 parsecs'], {}, /duration/],
    [['run', 'x', '-C', 'nowhere'], {}, /nowhere does not exist/],
    [['run', 'x', '--id', '../up'], {}, /id must be/],
    [['run', 'x', '--check', ''], {}, /check is empty/],
    [['run', 'x', '--base-url', 'localhost:8080'], {}, /no base URL/],
    [['run', 'x', '--env', 'OPENAI_API_KEY'], {}, /model's key/],
    [['run', 'x', '--tools', 'bash,nope'], {}, /no tool "nope"/],
    [['run', 'x', '--protect', 'none/**'], {}, /matches no file/],
    [['run', 'x', '--max-cost', '5'], {}, /needs the price of scripted/],
    [['run', 'x'], { DOGGED_MAX_CONTEXT_TOKENS: 'lots' }, /DOGGED_MAX_CONTEXT_TOKENS/],
    [['run', '-f', 'missing.md'], {}, /no file missing.md/],
    [['run', '-f', '/dev/zero'], {}, /longer than the limit/],
    [['run', 'x', '--nope'], {}, /unknown option/],
    [['stauts'], {}, /unknown command.*status/s],
    [['status', 'nobody'], {}, /no task "nobody"/],
  ])('%j', async (args, env, message) => {
    const { exitCode, stdout, stderr } = await fresh.cli(args, { env });
    expect({ exitCode, stdout, stderr }).toEqual({ exitCode: 2, stdout: '', stderr: expect.stringMatching(message) });
    expect(stderr).not.toMatch(/^\s+at /m);
    expect(fresh.processes()).toEqual([]);
  });
});

test('--version and --help', async () => {
  const { version } = JSON.parse(fs.readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(await machine.cli(['--version'])).toMatchObject({ exitCode: 0, stdout: version });
  expect(await machine.cli(['--help'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/run.*attach.*cancel.*doctor/s),
  });
});

test('piped, the answer is all of stdout, and progress is plain lines with no control sequence', async () => {
  const task = await machine.task([
    { ...bash("printf '\\033[2Jhi'; exit 1"), text: 'Look\u001b]0;pwned\u0007ing.' },
    'The \u001b[31manswer.',
  ]);
  const { stdout, stderr, exitCode } = await task.spawn();
  expect({ stdout, exitCode }).toEqual({ stdout: 'The answer.', exitCode: 0 });
  expect(stderr).toMatch(
    /^Task \w+ {2}http:.*\nLooking\.\n✗ bash: printf.* \(\S+s\)\n {4}hi\n.*no --check.*2 turns, .* tokens$/s,
  );
  for (const text of [stderr, (await task.do('log')).stdout]) expect(text).not.toContain('\u001b');
});

test('on a terminal, text streams above a live checklist, and NO_COLOR is kept', async () => {
  const reply = gate();
  const task = await machine.task([
    plan('First', 'Second'),
    call('finish_step', { step: 1 }),
    { ...bash(GATED), text: 'Half a thou', until: reply.opened },
    call('finish_step', { step: 2 }),
    'The end.',
  ]);
  const terminal = inTerminal(task, ['run', task.goal, '--id', task.id], { env: { NO_COLOR: '1' } });
  await terminal.shows(
    /http:\/\/127.*Half a thou\n\n {2}\[x\] First.*\n {2}\[ \] Second\n. turn 3 · 1\/2 steps · [\d.]+k tokens/s,
  );
  reply.open();
  await terminal.shows(/. bash: echo started.* \([\d.]+s\)\n {4}so-far\n\n {2}\[x\] First/);
  task.write('go');
  expect(await terminal.exit).toBe(0);
  const screen = await terminal.screen();
  expect(screen.match(/Half a thou|The end\.|Ctrl-C/g)).toEqual(['Half a thou', 'The end.']);
  expect(terminal.raw).not.toMatch(/\[3\dm/);
});

test('the goal may come from stdin or a file, however it was saved', async () => {
  const task = await machine.task(['Done.'], { 'goal.txt': Buffer.from('\ufeffFrom a file,\r\nwith ü', 'utf16le') });
  await task.cli(['run'], { input: 'From a pipe\n' });
  await task.cli(['run', '-f', 'goal.txt']);
  expect(task.model.requests.map(({ last }) => /Goal:\n(.*?)\n\n/s.exec(last)?.[1])).toEqual([
    'From a pipe',
    'From a file,\nwith ü',
  ]);
});

test('a detached task can be listed, asked after by prefix, followed, waited for and removed', async () => {
  const task = await machine.task([bash(GATED), 'Done.']);
  expect(await task.spawn(['-d'])).toMatchObject({ exitCode: 0, stdout: task.id });
  await eventually(() => task.read('ledger'));
  expect(await machine.json('status', task.id.slice(0, 6))).toMatchObject({
    id: task.id,
    state: 'running',
    turn: 1,
    doing: [`bash: ${GATED}`],
  });
  expect((await machine.cli(['list'])).stdout).toMatch(new RegExp(`${task.id} +running +0/1 +1 .*Do the thing`));
  expect(await task.spawn()).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(`dogged resume ${task.id}`),
  });
  expect(await task.cli(['rm', task.id])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('still open') });

  const leaving = task.cli(['attach', task.id, '--json']);
  await new Promise((resolve) => leaving.stdout.once('data', resolve));
  leaving.kill('SIGINT');
  expect((await leaving).stderr).toContain('Left task');

  const attached = task.cli(['attach', task.id, '--json']);
  task.write('go');
  expect(outcome(await attached)).toMatchObject({ stoppedBy: 'model', exitCode: 0 });
  expect(await task.do('wait')).toMatchObject({ stdout: 'Done.' });
  await task.do('rm');
  expect(fs.existsSync(task.folder)).toBe(false);
  expect(await task.run()).toMatchObject({ stoppedBy: 'model', iterations: 2 });
});

test('an ambiguous prefix lists its matches', async () => {
  const task = await machine.task(['Done.']);
  for (const id of ['twin-a', 'twin-b']) await task.cli(['run', 'x', '--id', id]);
  expect(await machine.cli(['status', 'twin'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('twin-a, twin-b'),
  });
});

test.each(['SIGINT', 'SIGTERM'] as const)('%s cancels a foreground run', async (signal) => {
  const task = await machine.task([bash(GATED)]);
  const running = task.spawn(['--json']);
  await eventually(() => task.read('ledger'));
  running.kill(signal);
  expect(outcome(await running)).toMatchObject({ stoppedBy: 'cancelled', exitCode: 130 });
  expect(task.commands()).toEqual([]);
});

test('a closed terminal leaves the task running', async () => {
  const task = await machine.task([bash(GATED), 'Done.']);
  const running = task.spawn();
  await eventually(() => task.read('ledger'));
  running.kill('SIGHUP');
  await running;
  task.write('go');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });
});

test('the library does the same, and lets its process end', async () => {
  const task = await machine.task([bash('touch made'), 'Done.']);
  const program = `
    import { Dogged } from 'dogged';
    const task = await new Dogged().start({ goal: 'x', checks: ['test -f made'], workspace: process.argv[1] });
    for await (const event of task.events({ after: 0 })) if (event.type === 'action') console.log(event.name);
    console.log((await task.wait()).stoppedBy, task.status().turn);`;
  const env = { ...machine.env, OPENAI_BASE_URL: task.model.url };
  const { stdout } = await execa('node', ['--input-type=module', '-e', program, task.workspace], {
    cwd: ROOT,
    env,
    extendEnv: false,
  });
  expect(stdout).toBe('bash\nsuccess 2');
});

test('the demo needs no key and no sandbox, kills its worker in mid-command, and finishes', {
  tags: 'slow',
}, async () => {
  const fresh = ownMachine({ OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined });
  const { exitCode, stderr } = await fresh.cli(['demo'], { env: { DOGGED_BWRAP_BIN: '/bin/false' } });
  expect(stderr).toMatch(
    /scripted model.*run with no sandbox.*kill -9.*✓ bash: node build.js.*Success.*started 1 time,/s,
  );
  expect(exitCode).toBe(0);
  expect(fresh.processes()).toEqual([]);
});
