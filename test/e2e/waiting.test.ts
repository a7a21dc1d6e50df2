import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { eventually, GATED, kill } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, type Call, call, calls, gate, type Request, refusal } from '../support/scripted-model.js';

const machine = sharedMachine();

describe('waiting', () => {
  test('a background job outlives the worker, is waited for, and ends with the task', { tags: 'slow' }, async () => {
    const task = await machine.task([
      bash(`${GATED}; exit 3`, { background: true }),
      bash('echo serving; sleep 600', { background: true }),
      calls(['wait', { job: 'job-2', seconds: 0.2, until: '', every_s: 0 }], ['wait', { job: 9 }], ['wait', {}]),
      call('wait', { job: 'job-1' }),
      'Done.',
    ]);
    await task.start();
    await eventually(() => task.model.requests.length === 4);
    await kill(machine.pid('worker'));
    task.write('go');
    await task.wait();
    expect(task.model.last.results).toEqual([
      expect.stringContaining('Started job-1'),
      expect.stringContaining('Started job-2'),
      'Timed out after 0.2 s of waiting. The last output:\nserving\n[still running]',
      'There is no job "9". The latest is job-2.',
      expect.stringContaining('exactly one of'),
      'job-1 has ended.\nso-far\nreal-output\n[exit code 3]',
    ]);
    expect([task.read('ledger'), task.commands()]).toEqual(['started\n', []]);
  });

  test('polling a command calls no model and stores nothing, across a kill', { tags: 'slow' }, async () => {
    const task = await machine.task([
      call('wait', { until: 'echo >> polls; test -e go && echo ready', every_s: 0.01 }),
      'Done.',
    ]);
    await task.start();
    await eventually(() => task.read('polls').length > 1);
    const stored = task.entries().length;
    await kill(machine.pid('worker'));
    await eventually(() => task.read('polls').length > 6);
    expect([task.entries().length, task.model.requests.length]).toEqual([stored, 1]);
    task.write('go');
    await task.wait();
    expect(task.model.last.last).toBe('The command succeeded.\nready\n[exit code 0]');
  });

  test('a sleep of days is a durable timer, which a message or a cancel wakes', async () => {
    const task = await machine.task([call('wait', { seconds: 3 * 86_400 })]);
    const asleep = (turns: number) => eventually(() => task.entries('started').length === turns);
    await task.start();
    await asleep(1);
    await eventually(async () =>
      JSON.stringify(await machine.temporal('workflow', 'show', '-w', task.id)).match(/"startToFireTimeout":"259\d{3}/),
    );
    expect(task.supervisor).toBe(0);
    await task.do('say', 'Any news?');
    await asleep(2);
    expect(task.model.last).toMatchObject({ results: [expect.stringContaining('by a message')], last: 'Any news?' });
    await task.do('cancel');
    expect(task.entries('action')[1].status).toBe('cancelled');
  });

  test('a task keeps its supervisor through a slow reply, and gives it up in a sleep', { tags: 'slow' }, async () => {
    const reply = gate();
    const thinking = await machine.task([bash('true'), { ...bash('true'), until: reply.opened }, 'Done.']);
    await thinking.start();
    await eventually(() => thinking.model.requests.length === 2);
    const { supervisor } = thinking;
    // Its command is the later one, so the other supervisor has been idle for longer when this one goes.
    const sleeping = await machine.task([bash('sleep 2'), call('wait', { seconds: 86_400 })]);
    await sleeping.start();
    await eventually(() => sleeping.model.requests.length === 2);
    await eventually(() => !sleeping.supervisor);
    expect([supervisor > 0, thinking.supervisor]).toEqual([true, supervisor]);
    reply.open();
    await thinking.wait();
    await sleeping.do('cancel');
    expect(thinking.supervisor).toBe(0);
  });

  test('honest polling is not a loop', { tags: 'slow' }, async () => {
    const task = await machine.task(({ turn }) =>
      turn === 14 ? 'Done.' : turn < 7 ? call('wait', { seconds: 0.01 }) : bash('sleep 0.01; echo pending'),
    );
    expect(await task.run()).toMatchObject({ stoppedBy: 'model' });
    expect(task.entries('nudge')).toEqual([]);
  });
});

describe('sub-tasks', () => {
  const goalOf = ({ messages }: Request) => /Goal:\n(.*)/.exec(messages[1].content ?? '')?.[1] ?? '';
  /** Sub-tasks that run together share only their /tmp. */
  const ledgerOf = ({ folder }) =>
    fs.existsSync(`${folder}/tmp/ledger`) ? fs.readFileSync(`${folder}/tmp/ledger`, 'utf8') : '';
  const delegates = (...goals: string[]) => calls(...goals.map((goal): Call => ['delegate', { goal }]));

  test('run together as child workflows with fresh contexts, are found again after a kill, and count', {
    tags: 'slow',
  }, async () => {
    const task = await machine.task((request) => {
      const goal = goalOf(request);
      if (goal.startsWith('part'))
        return request.turn === 0
          ? bash(`cd /tmp; echo ${goal} >> ledger; until [ -e go ]; do sleep 0.02; done`)
          : `Did ${goal}.`;
      return request.turn > 0
        ? 'All done.'
        : calls(
            ['delegate', { goal: 'part-a', check: 'test -e /tmp/go' }],
            ['delegate', { goal: 'part-b', check: 'echo nope; false' }],
          );
    });
    await task.start();
    await eventually(() => ledgerOf(task).length === 14);
    expect((await machine.cli(['status', task.id.slice(0, 6)])).stdout).toContain(
      `Sub-tasks:\n  ${task.id}.1-1  running  part-a\n  ${task.id}.1-2  running  part-b`,
    );
    const { workflowExecutionInfo } = await machine.temporal('workflow', 'describe', '-w', `${task.id}.1-1`);
    expect(workflowExecutionInfo.parentExecution.workflowId).toBe(task.id);
    await kill(machine.pid('worker'));
    machine.write(`${task.folder}/tmp/go`, '');

    const result = await task.wait();
    expect(task.model.last.results).toEqual([
      expect.stringMatching(/its check passed.*Did part-a/s),
      expect.stringMatching(/checks_failing.*nope/s),
    ]);
    expect(ledgerOf(task).split('\n').sort()).toEqual(['', 'part-a', 'part-b']);
    expect(result.usage.outputTokens).toBe(10 * task.model.requests.length);
    const ofPartA = task.model.requests.filter((request) => goalOf(request) === 'part-a');
    expect(ofPartA.map(({ raw }) => [raw.includes(task.goal), raw.includes('part-b')])).toEqual(
      ofPartA.map(() => [true, false]),
    );
    expect(
      (await machine.json('history', task.id))
        .filter(({ parent }) => parent)
        .map(({ parent }) => parent)
        .sort(),
    ).toEqual([`${task.id}/1.1`, `${task.id}/1.2`]);
    await task.do('rm');
    expect(fs.readdirSync(join(machine.home, 'tasks')).filter((id) => id.startsWith(task.id))).toEqual([]);
  });

  test('go two deep and four wide, and a cancel reaches them all', async () => {
    const task = await machine.task(
      (request) =>
        ({ 'Do the thing': delegates('middle'), middle: delegates('1', '2', '3', '4', '5') })[goalOf(request)] ??
        bash(`cd /tmp; ${GATED}`),
    );
    await task.start();
    await eventually(() => ledgerOf(task) === 'started\n'.repeat(4));
    expect(task.model.last.raw).not.toContain('"delegate"');
    await task.do('cancel');
    const [middle] = (await task.status()).subTasks;
    expect([middle, ...middle.subTasks].map(({ state }) => state)).toEqual(Array(5).fill('cancelled'));
    expect(task.commands()).toEqual([]);
    await eventually(
      async () => (await machine.temporal('workflow', 'describe', '-w', middle.id)).workflowExecutionInfo.closeTime,
    );
  });

  test("share the parent's budget", async () => {
    const task = await machine.task((request) =>
      goalOf(request) === task.goal ? delegates('a', 'b') : bash(`echo ${request.turn}`),
    );
    expect(await task.run(['--max-turns', '7'])).toMatchObject({
      stoppedBy: 'guardrail',
      reason: 'max_turns',
      iterations: 1,
    });
    expect(task.model.requests.length).toBeLessThanOrEqual(8);
  });

  test('one that needs a person makes its parent need one, and resume reaches it', async () => {
    const task = await machine.task((request) => {
      if (goalOf(request) === task.goal) return request.turn === 0 ? delegates('a') : 'Done.';
      return request.key === 'topped-up' ? 'Did it.' : refusal(402, 'This request requires more credits.');
    });
    expect(await task.run()).toMatchObject({
      stoppedBy: 'needs_input',
      reason: 'quota',
      message: expect.stringMatching(new RegExp(`resume ${task.id}$`)),
    });
    expect(await task.cli(['resume', task.id, '-f'], { env: { OPENAI_API_KEY: 'topped-up' } })).toMatchObject({
      stdout: 'Done.',
    });
  });
});

test('CodeAct: blocks act, helpers plan and tick, and no tool schema is sent', async () => {
  const block = (code: string, after = '') => `Thinking.\n\`\`\`python\n${code}\n\`\`\`${after}`;
  const task = await machine.task(
    [
      block(
        'plan([{"title": "Write", "check": "test -f out"}])\nprint("planned")',
        '\n```python\nprint("second")\n```',
      ),
      block('finish_step(1)\nwait(seconds=600)'),
      block('x = """\n```\n"""\n1 / 0'),
      block(`import os\nos.system("${GATED}")\nopen("out", "w")\nshout(word="hi")\nfinish_step(step=1)`),
      '```python\nprint("never closed"',
      'Done. Use:\n```sh\ncat out\n```',
    ],
    {
      '.dogged/actions/shout.yml': 'description: Shout\nparameters: { word: string }\nrun: echo "$word!"',
      'json.py': 'raise SystemExit(9)',
    },
  );
  await task.start(['--mode', 'codeact', '--check', 'test -f out']);
  await eventually(() => task.read('ledger'));
  await kill(machine.pid('worker'));
  task.write('go');
  expect(await task.wait()).toMatchObject({
    stoppedBy: 'success',
    iterations: 6,
    answer: expect.stringContaining('cat out'),
  });
  for (const { raw } of task.model.requests) expect(raw).not.toMatch(/"tools"|tool_call|"tool"/);
  expect(task.model.requests.slice(1).map(({ last }) => last)).toEqual([
    expect.stringMatching(/^Observation:\nplanned\n\[exit code 0\]\nplan\(\) said:\n.*Write.*Only the first block/s),
    expect.stringMatching(/^Observation:\n\(no output\)\n.*Step 1 is not done.*after it were not run/s),
    expect.stringMatching(/line 4.*ZeroDivisionError: division by zero\n\[exit code 1\]$/s),
    expect.stringMatching(/real-output\n.*hi!.*Step 1 is ticked/s),
    expect.stringContaining('cut off'),
  ]);
  expect([task.read('ledger'), task.todo]).toEqual(['started\n', expect.stringContaining('- [x] Write')]);
});
