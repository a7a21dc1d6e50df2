import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually, GATED, jsonLines, kill, outcome } from '../support/machine.js';
import { fileMachine, ownMachine } from '../support/machines.js';
import { bash, call, calls, plan, refusal } from '../support/scripted-model.js';

const machine = fileMachine();

test('wait takes several tasks and a time limit, and gc removes only what ended long enough ago', async () => {
  const [quick, stuck, slow] = await Promise.all([
    machine.task(['Done.']),
    machine.task([bash('true')]),
    machine.task([bash(GATED), 'Done.']),
  ]);
  await Promise.all([quick.run(), stuck.run(['--max-turns', '1']), slow.start()]);
  const early = await machine.cli(['wait', slow.id, quick.id, '--timeout', '1s', '--json']);
  expect([early.exitCode, jsonLines(early.stdout)]).toMatchObject([
    124,
    [{ id: quick.id }, { type: 'timeout', ids: [slow.id] }],
  ]);
  expect(await machine.json('gc')).toEqual([]);
  expect((await machine.json('gc', '--older-than', '0', '--dry-run')).sort()).toEqual([quick.id, stuck.id].sort());

  slow.write('go');
  const all = await machine.cli(['wait', slow.id, stuck.id, quick.id, '--timeout', '30d']);
  expect([all.exitCode, all.stdout]).toEqual([3, 'Done.\nDone.']);
  await slow.closedWorkflow();
  expect(await machine.json('gc', '--older-than', '0')).toHaveLength(3);
  expect([fs.readdirSync(join(machine.home, 'tasks')), slow.has('ledger')]).toEqual([[], true]);
});

test('a private task leaves none of its words in Temporal, and loses none of them', async () => {
  const script = [
    plan({ title: 'SECRET step', check: 'echo SECRET' }),
    { text: 'SECRET remark', ...calls(['write', { path: 'SECRET.txt', content: 'x' }], ['SECRET_tool', {}]) },
    call('wait', { until: 'echo SECRET; test -e again || ! touch again', every_s: 0.1 }),
    call('delegate', { goal: 'SECRET part' }),
    call('finish_step', { step: 1 }),
    'SECRET answer',
  ];
  let busy = true;
  const task = await machine.task(({ turn, messages }) => {
    if (messages[1].content.includes('SECRET part')) return 'SECRET report';
    if (turn < script.length) return script[turn];
    busy = !busy;
    return busy ? refusal(400, 'SECRET refusal') : refusal(503, 'SECRET outage');
  });
  const { id, answer } = outcome(
    await task.cli(['run', 'SECRET goal', '--private', '--json', '--check', 'echo SECRET']),
  );
  expect(answer).toBe('SECRET answer');
  expect(outcome(await task.cli(['say', id, 'SECRET more', '--json']))).toMatchObject({
    stoppedBy: 'error',
    message: expect.stringContaining('SECRET refusal'),
  });

  const runs = await eventually(async () => {
    const listed = await machine.temporal(
      'workflow',
      'list',
      '-q',
      `WorkflowId STARTS_WITH "${id}" AND ExecutionStatus != "Running"`,
    );
    return listed.some(({ status }) => status.endsWith('FAILED')) && listed;
  });
  expect(runs.length).toBeGreaterThan(2);
  const decoded = (key, value) => (key === 'data' ? atob(value) : value);
  const histories = await Promise.all(
    runs.map(({ execution }) =>
      machine.temporal('workflow', 'show', '-w', execution.workflowId, '-r', execution.runId),
    ),
  );
  const stored = JSON.stringify([runs, histories], decoded);
  expect(stored).toContain('Step 1');
  expect(stored).not.toMatch(new RegExp(`secret|${task.workspace}`, 'i'));
});

test('a schedule starts ordinary tasks, skips a firing that would overlap, and outlasts the database', async () => {
  const task = await machine.task([bash(`${GATED}; rm go`), 'Done.']);
  const add = (name: string, ...flags: string[]) =>
    task.cli(['schedule', 'add', name, 'Update', '--check', 'test -s ledger', ...flags]);
  for (const [flags, message] of [
    [[], /Say when/],
    [['--cron', '61 * * * *'], /Temporal refuses that time/],
    [['--every', '1s', '-C', 'nowhere'], /does not exist/],
  ] as const)
    expect(await add('deps', ...flags)).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(message) });
  expect(await add('leap', '--cron', '30 2 29 2 *', '--time-zone', 'Asia/Tokyo')).toMatchObject({
    stdout: expect.stringMatching(/Next +\d+-02-28T17:30/),
  });
  await add('deps', '--every', '1s');
  const { last } = await eventually(async () =>
    (await machine.json('schedule', 'list')).find(({ last }) => last?.outcome.startsWith('skipped')),
  );
  const [id] = /deps-\d{8}-\d{6}/.exec(last.outcome);
  await eventually(() => task.read('ledger'));
  expect(task.read('ledger')).toBe('started\n');

  await machine.cli(['down']);
  fs.rmSync(join(machine.home, 'engine/temporal.db'));
  await machine.cli(['up']);
  task.write('go');
  expect(outcome(await machine.cli(['wait', id, '--json']))).toMatchObject({ stoppedBy: 'success' });
  await eventually(() => task.read('ledger') === 'started\nstarted\n');
  for (const name of ['deps', 'leap']) await machine.cli(['schedule', 'rm', name]);
  expect(await machine.json('schedule', 'list')).toEqual([]);
  await expect(
    machine.temporal('schedule', 'describe', '-s', `${(await machine.json('up')).taskQueue}:leap`),
  ).rejects.toThrow(/not found/i);
});

test('an ephemeral run leaves no process, however it ends, and its task can be read afterwards', async () => {
  const own = ownMachine();
  const begin = async (command: string) => {
    const task = await own.task([bash(`setsid sleep 600 & ${command}`), 'Done.']);
    const running = task.spawn(['--ephemeral', '--json']);
    await eventually(() => task.read('ledger'));
    return { task, running };
  };
  const [finished, stopped] = await Promise.all([begin('echo started > ledger'), begin(GATED)]);
  stopped.running.kill('SIGTERM');
  expect([(await finished.running).exitCode, (await stopped.running).exitCode, own.processes()]).toEqual([0, 130, []]);
  expect((await own.json('diff', finished.task.id)).files).toMatchObject([{ path: 'ledger' }]);
  expect(await stopped.task.status()).toMatchObject({ state: 'cancelled' });

  await kill((await begin(GATED)).running.pid);
  await eventually(() => own.processes().length === 0);
  expect(fs.readdirSync(join(own.home, 'ephemeral'))).toEqual([]);
});
