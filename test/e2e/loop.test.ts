import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { sharedMachine } from '../support/machines.js';
import { bash, call, calls, plan, refusal } from '../support/scripted-model.js';

const machine = sharedMachine();

describe('plan, act, observe', () => {
  test('a task plans, acts, ticks checked steps and succeeds', async () => {
    const todos: string[] = [];
    const task = await machine.task(
      [
        plan({ title: 'Write it', check: 'grep -q hi out.txt' }, 'Look at it'),
        call('finish_step', { step: 1 }),
        call('write', { path: 'out.txt', content: 'hi\n' }),
        call('finish_step', { step: 1 }),
        () => {
          todos.push(task.todo);
          return call('finish_step', { step: 2 });
        },
        'All done.',
      ],
      { 'src/main.c': '' },
    );
    await execa('git', ['init', '-q'], { cwd: task.workspace });
    const { events, stderr, ...result } = await task.viaCli.run(['--check', 'test -f out.txt']);

    expect(result).toEqual({
      type: 'result',
      id: task.id,
      stoppedBy: 'success',
      reason: 'checks_passed',
      proof: 'tested',
      answer: 'All done.',
      description: expect.objectContaining({ title: 'Do the thing', text: 'All done.', followUps: [] }),
      iterations: 6,
      checks: [{ command: 'test -f out.txt', passed: true, exitCode: 0, output: '(no output)\n[exit code 0]' }],
      usage: {
        inputTokens: expect.any(Number),
        outputTokens: 70,
        cachedTokens: 0,
        totalTokens: result.usage.inputTokens + 70,
      },
      flags: [],
      evidence: {
        checks: [{ command: 'test -f out.txt', before: { passed: false }, after: { passed: true } }],
        tree: expect.stringMatching(/^[0-9a-f]{16}$/),
        delivered: { passed: true },
        review: { verdict: 'accepted', findings: [], model: 'scripted' },
        steps: [],
      },
      changedFiles: ['out.txt'],
      exitCode: 0,
    });
    const [first, second] = task.model.requests;
    expect(first.body).toMatchObject({ stream: true });
    expect(first.last).toContain('src/ (main.c)');
    expect(second.body.tool_choice).toBeUndefined();
    expect(task.model.last.results[1]).toMatch(/Step 1 is not done.*No such file/s);
    expect(todos[0]).toContain('- [x] Write it (passed its check `grep -q hi out.txt`)\n- [ ] Look at it\n');
    expect(task.todo).toContain('- [x] Look at it (not checked)');
    expect((await execa('git', ['status', '--short'], { cwd: task.workspace })).stdout).toBe('?? out.txt\n?? src/');

    expect(await task.closedWorkflow()).toMatchObject({
      type: { name: 'task' },
      status: 'WORKFLOW_EXECUTION_STATUS_COMPLETED',
    });
    const { queryResult } = await machine.temporal('workflow', 'query', '-w', task.id, '--name', 'status');
    expect(queryResult[0]).toMatchObject({ state: 'success', turn: 6, plan: [{ tick: 'model' }, { tick: 'none' }] });
  });

  test('the prompt and the schemas of every tool stay under 8,000 characters', async () => {
    const task = await machine.task(['Done.']);
    await task.run(['--ask']);
    expect(task.model.last.raw.length).toBeLessThan(8000);
  });

  test("with no check, the model's word is reported as that, and the goal is the one step", async () => {
    const task = await machine.task(['Four.']);
    expect(await task.run()).toMatchObject({
      stoppedBy: 'model',
      reason: 'finished',
      answer: 'Four.',
      iterations: 1,
      exitCode: 0,
    });
    expect(task.todo).toContain('- [x] Do the thing (not checked)');
  });

  test('an invalid plan is an ordinary turn', async () => {
    const task = await machine.task([calls(['plan', { steps: [] }], ['bash', { command: 'touch ran' }]), 'Done.']);
    expect(await task.run(['--check', 'test -f ran'])).toMatchObject({ stoppedBy: 'success', iterations: 2 });
    expect(task.model.last.results[0]).toContain('invalid arguments for plan');
    expect(task.todo).toContain('- [x] Do the thing (passed --check)');
  });

  test('--no-plan forces nothing, and finish_step cannot tick the goal', async () => {
    const task = await machine.task([call('finish_step', { step: 1 }), 'Done.']);
    expect(await task.run(['--no-plan', '--check', 'false'])).toMatchObject({ stoppedBy: 'guardrail' });
    expect(task.model.requests[0].body.tool_choice).toBeUndefined();
    expect(task.todo).toContain('- [ ] Do the thing');
  });

  test('a revised plan keeps the ticks of the steps that did not change', async () => {
    const task = await machine.task([
      plan('A', 'B'),
      calls(['finish_step', { step: 1 }], ['finish_step', { step: 2 }]),
      plan('New', 'A', { title: 'B', check: 'true' }),
    ]);
    await task.run(['--max-turns', '3']);
    expect(task.todo).toContain('- [ ] New\n- [x] A (not checked)\n- [ ] B (check: `true`)\n');
  });

  test('calls decide whether the loop goes on, and each gets one result, in order', async () => {
    const task = await machine.task([
      {
        ...calls(
          ['nope', {}],
          ['bash', '{not json'],
          ['read', { path: true }],
          ['bash', { command: 'echo ok', timeout_s: '5' }],
          ['read', { path: 'gone', limit: null }],
        ),
        text: 'Trying.',
        finish: 'stop',
      },
      'Done.',
    ]);
    expect(await task.run()).toMatchObject({ stoppedBy: 'model', iterations: 2 });
    expect(task.model.last.messages[2]).toMatchObject({ role: 'assistant', content: 'Trying.' });
    expect(task.model.last.results).toEqual([
      expect.stringMatching(/no tool "nope".*bash, python, read, write, edit/),
      expect.stringContaining('not valid JSON'),
      expect.stringContaining('path: Invalid input: expected string'),
      'ok\n[exit code 0]',
      expect.stringContaining('gone'),
    ]);
  });

  test('neighbours of one kind run together, kinds run in order, and so do changes to one file', async () => {
    const meet = (mine: string, other: string) => ({
      command: `touch ${mine}; until [ -e ${other} ]; do sleep 0.02; done; ln -s f ${mine}.link`,
    });
    const edit = (path: string, from: number): [string, object] => [
      'edit',
      { path, old_string: `${from}`, new_string: `${from + 1}` },
    ];
    const task = await machine.task(
      [
        calls(
          ['bash', meet('a', 'b')],
          ['bash', meet('b', 'a')],
          edit('f', 0),
          edit('./f', 1),
          edit('a.link', 2),
          edit('b.link', 3),
          ['read', { path: 'f' }],
        ),
        'Done.',
      ],
      { f: 'n=0\n' },
    );
    await task.run();
    expect(task.model.last.results.at(-1)).toContain('n=4');
  });

  test('--serial runs one action a turn', async () => {
    const task = await machine.task([
      calls(['bash', { command: 'touch a' }], ['bash', { command: 'touch b' }]),
      'Done.',
    ]);
    await task.run(['--serial']);
    expect(task.model.last.raw).toMatch(/"parallel_tool_calls":false|"disable_parallel_tool_use":true/);
    expect([task.has('a'), task.has('b')]).toEqual([true, false]);
    expect(task.model.last.results[1]).toContain('only one action');
  });

  test('a call that the output limit cut short is not run', async () => {
    const task = await machine.task([
      { ...call('write', '{"path":"a.md","content":"first ha'), finish: 'length' },
      'Done.',
    ]);
    await task.run();
    expect(task.has('a.md')).toBe(false);
    expect(task.model.last.results[0]).toContain('in parts');
  });
});

describe('done means checked', () => {
  test('a false claim of done goes back with the output, and ends as guardrail', async () => {
    const task = await machine.task(['All tests pass after:\n```sh\nmake\n```']);
    const result = await task.run(['--check', 'true', '--check', 'echo 2 failing; exit 7']);
    expect(result).toMatchObject({ stoppedBy: 'guardrail', reason: 'checks_failing', exitCode: 3, iterations: 4 });
    expect(result.checks).toMatchObject([{ passed: true }, { passed: false, exitCode: 7 }]);
    expect(task.model.requests[1].last).toMatch(/2 failing\n\[exit code 7\]\n\nOnly if[^\n]*$/);
  });

  test('a call that was written in a sentence, and an edit that is made twice, are each told for what they are', async () => {
    const edit = call('edit', { path: 'notes', old_string: 'recieve', new_string: 'receive' });
    const task = await machine.task(
      ['So: {"name": "bash", "arguments": {"command": "ls"}} it is.', edit, edit, 'Done.'],
      { notes: 'recieve' },
    );
    await task.run(['--check', 'grep receive notes']);
    expect([task.model.requests[1].last, task.model.requests[3].last]).toEqual([
      expect.stringContaining('Nothing in your reply was run'),
      expect.stringContaining('may have been made already'),
    ]);
  });

  test('a model that keeps working gets more chances, and final checks run fresh', async () => {
    const task = await machine.task(({ turn }) => (turn % 2 ? 'Done.' : bash(`echo ${turn} >> n`)));
    const result = await task.run(['--no-precheck', '--check', 'echo >> runs; test $(wc -l < n) = 6']);
    expect(result).toMatchObject({ stoppedBy: 'success', iterations: 12 });
    expect(task.read('runs')).toHaveLength(6);
  });

  test("an answer runs the open steps' checks, and passing checks close the steps that have none", async () => {
    const steps = [
      'Look',
      { title: 'A', check: 'test -f a' },
      { title: 'B', check: 'ls b' },
      { title: 'C', check: 'test -f c' },
    ];
    const task = await machine.task([
      calls(['plan', { steps }], ['bash', { command: 'touch a c' }]),
      'Next I will write b.',
      'Done.',
      bash('touch b'),
      'Done.',
    ]);
    expect(await task.run(['--check', 'test -f c'])).toMatchObject({ stoppedBy: 'success', iterations: 5 });
    const [, , afterNoAnswer, afterAnswer] = task.model.requests.map(({ last }) => last);
    expect(afterNoAnswer).toContain('2. [ ] A');
    expect(afterAnswer).toMatch(/The check of step 3 failed: ls b\n.*No such file.*2\. \[x\] A/s);
    expect(task.entries('tick').map(({ step, by }) => `${step} ${by}`)).toEqual([
      '2 model',
      '3 model',
      '1 none',
      '4 user',
    ]);
    expect(task.todo).not.toContain('[ ]');
  });

  test('open steps go back if nothing checks them, and a check that is denied is not run', async () => {
    const task = await machine.task([plan('A', { title: 'B', check: 'touch ran; sudo -n true' }), 'Done.']);
    expect(await task.run()).toMatchObject({ stoppedBy: 'guardrail', reason: 'steps_open' });
    expect(task.model.last.last).toMatch(/the deny list refuses.*1\. \[ \] A/s);
    expect(task.has('ran')).toBe(false);
  });

  test('a search that finds nothing is not taken for a failed test', async () => {
    const task = await machine.task([bash('grep -r oldName tests'), 'All tests pass.'], { 'tests/a': '' });
    expect(await task.run()).toMatchObject({ stoppedBy: 'model', iterations: 2 });
  });

  test('a check that hangs fails at its own time limit', async () => {
    const task = await machine.task(['Done.']);
    const result = await task.run([
      '--no-precheck',
      '--check',
      'sleep 600',
      '--check-timeout',
      '0.2s',
      '--max-turns',
      '1',
    ]);
    expect(result).toMatchObject({
      reason: 'max_turns',
      checks: [{ passed: false, output: expect.stringContaining('timed out') }],
    });
    expect(task.commands()).toEqual([]);
  });

  test('log --json traces each turn', async () => {
    const task = await machine.task(['Done.', bash('touch x; echo made'), 'Done now.']);
    await task.run(['--check', 'test -f x']);
    const context = { tokens: expect.any(Number), messages: expect.any(Number), cut: false };
    expect(await machine.json('log', task.id)).toMatchObject([
      { turn: 1, outcome: 'sent_back', checks: [{ passed: false }], context },
      {
        turn: 2,
        outcome: 'tool_calls',
        tools: [{ name: 'bash', status: 'success', output: 'made\n[exit code 0]' }],
        context,
      },
      { turn: 3, outcome: 'answer', text: 'Done now.', checks: [{ passed: true }], context },
    ]);
  });
});

describe('errors that end a task', () => {
  test.each([
    [
      'auth',
      refusal(401, 'Incorrect API key provided.', { code: 'invalid_api_key' }),
      /Incorrect API key.*OPENAI_API_KEY/s,
    ],
    [
      'unknown_model',
      refusal(404, 'The model `scripted` does not exist', { code: 'model_not_found' }),
      /does not exist.*MODEL_ID/s,
    ],
  ])('%s, after one request', async (reason, reply, message) => {
    const task = await machine.task([reply]);
    expect(await task.viaCli.run()).toMatchObject({
      stoppedBy: 'error',
      reason,
      exitCode: 1,
      stderr: expect.stringMatching(message),
    });
    expect(task.model.requests).toHaveLength(1);
    expect((await task.closedWorkflow()).status).toBe('WORKFLOW_EXECUTION_STATUS_FAILED');
  });

  test('an endpoint that has never answered', async () => {
    const task = await machine.task([]);
    await task.model.close();
    const result = await task.run();
    expect(result).toMatchObject({
      stoppedBy: 'error',
      reason: 'unreachable',
      message: expect.stringContaining('OPENAI_BASE_URL'),
    });
  });

  test('but the workflow retries a server error, and the history shows its waits', async () => {
    const task = await machine.task(() => (task.model.requests.length < 3 ? refusal(500, 'Oops') : 'Done.'));
    expect(await task.run()).toMatchObject({ stoppedBy: 'model', iterations: 1 });
    const failure = ['turn 1', 'back off: retry', 'the provider'];
    expect((await task.timeline()).slice(1, -1)).toEqual([...failure, ...failure, 'turn 1']);
  });
});
