/** @module-tag slow */
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually, GATED, kill, outcome, ROOT } from '../support/machine.js';
import { fileMachine } from '../support/machines.js';
import { bash, call, plan, refusal } from '../support/scripted-model.js';

const machine = fileMachine({ DOGGED_LLAMA_BIN: join(ROOT, 'test/support/llama-server.mjs') });
const servers = () => machine.processes().filter(({ command }) => command.includes('llama-server.mjs --model'));
const gguf = (url?: string) => `GGUF${JSON.stringify({ url, window: 6000 })}`;
const rightCall = call('read', { path: 'notes-41.txt' });

test("doctor makes one tool call, and says which mode suits the model or why it won't do", async () => {
  const examine = async (script) => {
    const task = await machine.task(script);
    const { stdout, exitCode } = await task.cli(['doctor']);
    return `${exitCode} ${task.model.requests.length} ${/. model .*(?=\n. temporal)/s.exec(stdout)?.[0].replace(/\s+/g, ' ')}`;
  };
  expect(await examine([rightCall])).toMatch(/^0 1 ✓ .*Use tool mode/);
  expect(await examine(['I cannot read files.'])).toMatch(/^0 1 ! .*called no tool.*--mode codeact/);
  expect(await examine(({ body }) => (body.tools ? refusal(500, 'template error') : 'Hello'))).toMatch(
    /^0 2 ! .*not when offered a tool.*--mode codeact/,
  );
  expect(await examine([refusal(401, 'Incorrect API key')])).toMatch(/^1 1 ✗ .*Incorrect API key/);
});

test('doctor tries a local model, and leaves no server behind', async () => {
  const task = await machine.task([rightCall]);
  task.write('my model.gguf', gguf(task.model.url));
  const { stdout } = await task.cli(['doctor', '--local', 'my model.gguf']);
  expect(stdout).toMatch(/✓ model +my model, on this machine, with a window of 6,000 tokens/);
  expect(servers()).toEqual([]);
});

test('a model that cannot be run is named, with the cause', async () => {
  const task = await machine.task([], { 'page.gguf': '<html>', 'new.gguf': gguf() });
  for (const [flags, message] of [
    [['--local', 'gone.gguf'], /no such file/],
    [['--local', 'page.gguf'], /page.gguf is not a GGUF file/],
    [['--local', 'new.gguf', '--model', 'other'], /no --model or --base-url/],
  ] as const)
    expect(await task.spawn([...flags])).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(message) });
  expect(await task.run(['--local', 'new.gguf'])).toMatchObject({
    exitCode: 1,
    message: expect.stringMatching(/did not start with .*new.gguf: .*unknown model architecture/),
  });
});

test('a local model outlives the worker, comes back when it dies, sets the window, and goes with the engine', async () => {
  let turn = 0;
  const task = await machine.task(({ body }) =>
    !body.tools
      ? 'Done: some. Remaining: more.'
      : ++turn < 8
        ? bash(turn < 3 ? `${GATED}; rm go` : `seq ${turn} 900`)
        : 'Done.',
  );
  task.write('small.gguf', gguf(task.model.url));
  machine.config('config.yaml', `local: ${task.path('small.gguf')}\nlocal_args: [--threads, 2]`);
  const running = task.cli(['run', '--local', 'Do the thing', '--id', task.id, '--json']);
  await eventually(() => task.read('ledger'));
  const [first] = servers();
  expect(first.command).toMatch(/--ctx-size 16384 .*--threads 2 --host 127.0.0.1/);

  await kill(machine.pid('worker'));
  task.write('go');
  await eventually(() => task.read('ledger') === 'started\nstarted\n');
  expect(servers()).toEqual([first]);
  await kill(first.pid);
  task.write('go');

  expect(outcome(await running)).toMatchObject({ stoppedBy: 'model', answer: 'Done.' });
  expect(task.entries('compaction').length).toBeGreaterThan(0);
  expect(Math.max(...task.model.requests.map(({ raw }) => raw.length / 4))).toBeLessThan(6000);
  expect((await task.status()).model).toBe('small');
  expect(servers()).toHaveLength(1);
  await machine.cli(['down']);
  expect(servers()).toEqual([]);
});

test('a model that talks instead of acting is never forced to act, and is shown what a write lost', async () => {
  const script = [
    plan('Set the port'),
    'I would edit it.',
    'It cannot be done.',
    call('write', { path: 'app.ini', content: 'port=2' }),
    call('finish_step', { step: 1 }),
    'Done.',
  ];
  const task = await machine.task(script, { 'app.ini': 'host=a\nport=1\nsize=3\n' });
  task.goal = 'Set the port in app.ini';
  await task.run(['--model', 'qwen3:4b']);
  const { requests } = task.model;
  expect(requests[0].last).toContain('<file path="app.ini">\nhost=a\n');
  expect(requests.slice(1).filter(({ body }) => body.tool_choice)).toEqual([]);
  expect(requests[4].last).toMatch(/Most of the file is gone.*host=a\nport=1\nsize=3$/s);
});

test('one step stands for a list of one', async () => {
  const script = [
    'I would make it.',
    call('plan', { steps: { title: 'Make it' } }),
    call('write', { path: 'a', content: '' }),
    call('finish_step', { step: 1 }),
    'Done.',
  ];
  const task = await machine.task(script);
  expect(await task.run(['--check', 'test -f a'])).toMatchObject({ stoppedBy: 'success' });
  expect(task.todo).toContain('- [x] Make it');
});

test('in CodeAct, a block of nothing but comments is an answer', async () => {
  const task = await machine.task([
    '```python\n# Make it\nopen("a", "w")\n```',
    'Done.\n```python\n  # Nothing more\n\n```',
  ]);
  const result = await task.run(['--mode', 'codeact', '--check', 'test -f a']);
  expect(result).toMatchObject({ stoppedBy: 'success', iterations: 2 });
});

test('in CodeAct, a reply that runs on after its block is stopped, and a bare finish_step is run', async () => {
  const block = '```python\nplan(["One"])\nprint("""\n```\n""")\n```';
  const task = await machine.task([{ text: `${block}\n`, more: 'And then ' }, 'finish_step(1)', 'Done.']);
  expect(await task.run(['--mode', 'codeact'])).toMatchObject({ stoppedBy: 'model', iterations: 3 });
  const [first, second] = task.model.requests;
  expect([first.aborted, second.messages[2].content, second.last]).toEqual([
    true,
    block,
    expect.stringMatching(/^Observation:\n+```\n/),
  ]);
});
