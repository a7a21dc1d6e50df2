import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { eventually } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, calls, plan } from '../support/scripted-model.js';
import { CHECK, SUMS } from '../support/sums.js';

const machine = sharedMachine();
const REASON = 'I need $(touch pwned) a STRIPE_KEY.';
const BLOCKED = { stoppedBy: 'guardrail', reason: 'blocked', message: REASON, exitCode: 3 };
const giveUp = call('give_up', { reason: REASON });
const finish = (step: number) => call('finish_step', { step });
const slow = { tags: 'slow' };

describe('give_up', () => {
  test('ends the task at once, its reason reaches the person, and say goes on', async () => {
    const task = await machine.task([plan('Deploy'), giveUp, bash('touch up'), finish(1), 'Deployed.']);
    const notify = 'echo "$DOGGED_REASON $DOGGED_MESSAGE" >> told';
    expect(await task.run(['--check', 'test -f up', '--notify', notify])).toMatchObject({ ...BLOCKED, iterations: 2 });
    expect(await eventually(() => task.read('told'))).toBe(`blocked ${REASON}\n`);
    expect((await task.do('status')).stdout).toContain(REASON);
    expect((await machine.cli(['list'])).stdout).toMatch(new RegExp(`${task.id} +blocked[^]*STRIPE_KEY`));
    expect(task.has('pwned')).toBe(false);
    await task.do('say', 'It is in .env.');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'success', answer: 'Deployed.' });
  });

  test('is named to a model with no check, and resume goes on', slow, async () => {
    const task = await machine.task([giveUp, 'Done.']);
    expect(await task.run()).toMatchObject(BLOCKED);
    expect(task.model.last.messages[0].content).toContain('call give_up');
    await task.do('resume');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'model', iterations: 2 });
  });

  test('works in CodeAct', slow, async () => {
    const task = await machine.task([`\`\`\`python\ngive_up(${JSON.stringify(REASON)})\n\`\`\``]);
    expect(await task.run(['--mode', 'codeact', '--check', 'false'])).toMatchObject({ ...BLOCKED, iterations: 1 });
  });

  test('in a sub-task tells its parent why', slow, async () => {
    const task = await machine.task(({ messages, turn }) =>
      messages[1].content?.includes('Goal:\nShip it')
        ? giveUp
        : [call('delegate', { goal: 'Ship it', check: 'false' }), 'It is blocked.'][turn],
    );
    expect(await task.run()).toMatchObject({ stoppedBy: 'model' });
    expect(task.model.last.last).toContain(REASON);
  });

  test('is offered to a model whose answer is sent back', slow, async () => {
    const task = await machine.task(['A credential is missing.', giveUp]);
    expect(await task.run(['--check', 'false'])).toMatchObject({ ...BLOCKED, iterations: 2 });
    expect(task.model.last.last).toContain('call give_up');
  });
});

describe('the start', () => {
  test('a check that cannot run is reported before -d returns', async () => {
    const task = await machine.task([giveUp]);
    const { stderr } = await task.spawn(['-d', '--check', 'pytset -q']);
    expect(stderr).toMatch(/pytset -q.*command not found/s);
    await task.wait();
  });

  test("the model sees the check's output and git's state, and may read for as long as it needs", async () => {
    const look = (limit: number) => call('read', { path: 'sums.py', limit });
    const task = await machine.task([look(1), look(2), look(3), giveUp], SUMS);
    await execa('git', ['init', '-q'], { cwd: task.workspace });
    await task.run(['--check', CHECK]);
    const { requests } = task.model;
    expect(requests[0].last).toMatch(/It is in git.*Before any work, this check failed.*25 != 42.*Before you change/s);
    expect(requests.filter(({ body }) => body.tool_choice)).toEqual([]);
  });
});

describe("the plan's evidence", () => {
  test('shows a tick that no longer holds, a dropped step and a swapped check', async () => {
    const made = { title: 'Make a', check: 'test -f a' };
    const built = { title: 'Build', check: 'test -f built' };
    const task = await machine.task([
      calls(['plan', { steps: [made, built, { title: 'Write docs' }] }], ['bash', { command: 'touch a' }]),
      finish(1),
      calls(['bash', { command: 'rm a' }], ['plan', { steps: [made, { ...built, check: 'true' }] }]),
      finish(2),
      'Done.',
    ]);
    expect((await task.run()).evidence.steps).toEqual([
      { ...built, change: 'check_changed', now: 'true' },
      { title: 'Write docs', change: 'dropped' },
      { ...made, change: 'lapsed' },
    ]);
    expect(task.todo).toMatch(/Make a \(.*no longer/);
    expect((await task.do('status')).stdout).toMatch(/Make a.*no longer/);
  });

  test("a step that fails the person's own check does not invite another check", slow, async () => {
    const task = await machine.task([plan({ title: 'Mend', check: 'exit 2' }), finish(1), giveUp]);
    await task.run(['--check', 'exit 2']);
    expect(task.model.last.last).toContain("the person's own check");
    expect(task.model.last.last).not.toMatch(/call plan|revise/);
  });
});
