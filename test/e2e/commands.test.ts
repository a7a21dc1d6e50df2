import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { eventually, KEY } from '../support/machine.js';
import { fileMachine } from '../support/machines.js';
import { bash, type Call, call, calls } from '../support/scripted-model.js';

// A home this deep is too long for the path of a socket.
const machine = fileMachine();
machine.env.DOGGED_HOME = join(machine.folder, 'a home with spaces', 'deep'.repeat(25));

async function results(...all: Call[]) {
  const task = await machine.task([calls(...all), 'Done.']);
  expect(await task.run()).toMatchObject({ stoppedBy: 'model' });
  return { task, said: task.model.last.results };
}
const sh = (command: string, more = {}): Call => ['bash', { command, ...more }];
const py = (code: string, more = {}): Call => ['python', { code, ...more }];

test('however a command prints or dies, the account is short, clean and true', async () => {
  const { task, said } = await results(
    sh('echo out; echo err > /dev/stderr; echo again > /dev/stdout; exit 3'),
    sh(String.raw`printf '\033[31mred\033[0m\033]0;title\007\r\n10%%\r100%%\n\xff'`),
    sh('kill -SEGV $$'),
    sh('head -c 3000 /dev/zero'),
    sh(`echo $WORKSPACE # ${'long '.repeat(40_000)}`),
    sh('echo \0'),
    sh('--version'),
  );
  expect(said).toEqual([
    'out\nerr\nagain\n[exit code 3]',
    'red\n100%\n\ufffd\n[exit code 0]',
    '(no output)\n[killed by SIGSEGV]',
    expect.stringMatching(/^\[binary output not shown.*\]\n\[exit code 0\]$/),
    `${task.workspace}\n[exit code 0]`,
    expect.stringContaining('NUL'),
    expect.stringContaining('command not found'),
  ]);
});

test('python runs fresh, in the workspace, with a traceback of its own lines', async () => {
  const task = await machine.task(
    [
      call('python', { code: 'import os\nx = 1\nprint(WORKSPACE == os.environ["WORKSPACE"] == os.getcwd(), "é")' }),
      calls(py('print("a")\nprint(x)'), py('def f(:'), py('raise SystemExit(4)'), py('import mine; print(__name__)')),
      'Done.',
    ],
    { 'mine.py': 'print("mine")' },
  );
  await task.run();
  expect(task.model.last.results).toEqual([
    'True é\n[exit code 0]',
    expect.stringMatching(
      /^a\nTraceback.*\n {2}File "<code>", line 2, in <module>\n {4}print\(x\)\n.*NameError.*\[exit code 1\]$/s,
    ),
    expect.stringContaining('SyntaxError'),
    '(no output)\n[exit code 4]',
    'mine\n__main__\n[exit code 0]',
  ]);
});

test('however python prints or dies, the account is as true as for bash', async () => {
  const { said } = await results(
    py('import os\nprint("before")\nos.abort()'),
    py('import time\nprint("partial")\ntime.sleep(600)', { timeout_s: 3 }),
    py(String.raw`import sys; sys.stdout.buffer.write(b"\x1b[31mred\x1b[0m \xff")`),
    py('import subprocess\nsubprocess.Popen(["sleep", "600"])\nprint("up")'),
    py('import sys\nsys.exit("no such row")'),
    py('def f():\n    f()\nf()'),
    py('print("\\0")\0'),
    py('import multiprocessing as m\ndef twice(n): return 2 * n\nprint(m.Pool(1).map(twice, [21]))'),
    py('for _ in range(2000): print("row " * 1000)\nprint("LAST")'),
  );
  expect(said).toEqual([
    'before\n[killed by SIGABRT]',
    expect.stringMatching(/^partial\n\[timed out after 3 s/),
    'red \ufffd\n[exit code 0]',
    'up\n[exit code 0; what it left in the background runs until the task ends]',
    'no such row\n[exit code 1]',
    expect.stringMatching(/^Traceback.{0,600}RecursionError.{0,100}\[exit code 1\]$/s),
    expect.stringMatching(/null bytes|NUL/),
    '[42]\n[exit code 0]',
    expect.stringMatching(/bytes left out.*LAST\n\[exit code 0\]$/s),
  ]);
});

test('nothing waits for a person', async () => {
  const { said } = await results(
    sh('cat'),
    py('input("name?")'),
    sh('git init -q; git -c user.name=a -c user.email=a@example.com commit --allow-empty'),
    sh('read x < /dev/tty'),
  );
  expect(said).toEqual([
    '(no output)\n[exit code 0]',
    expect.stringContaining('EOFError'),
    expect.stringContaining('empty commit message'),
    expect.stringContaining('[exit code 1]'),
  ]);
});

test('a background child does not hold its command up, and ends with the task', async () => {
  const task = await machine.task([
    calls(
      sh('sleep 600 & echo up'),
      sh('(while :; do echo t; echo >> alive; sleep 0.01; done) & echo up'),
      sh('setsid sleep 600 > /dev/null 2>&1 &'),
    ),
    bash('rm alive; until [ -e alive ]; do sleep 0.01; done'),
    'Done.',
  ]);
  await task.run();
  const [first, second, , later] = task.model.last.results;
  expect(first).toBe('up\n[exit code 0; what it left in the background runs until the task ends]');
  expect(second).toContain('up\n');
  expect(later).toContain('exit code 0');
  expect(task.commands()).toEqual([]);
});

test('a time limit stops children too, even those that ignore TERM or leave the group', async () => {
  const task = await machine.task([
    bash(`echo partial; setsid sleep 600 & (trap '' TERM; sleep 600) & wait`, { timeout_s: 0.5 }),
    () => `${task.commands().length} left`,
  ]);
  expect((await task.run()).answer).toBe('0 left');
  expect(task.model.last.last).toMatch(/^partial\n.*\[timed out after 0.5 s/s);
});

test('long output keeps its head and tail, and the rest is in a capped file that the model can read', {
  tags: 'slow',
}, async () => {
  const task = await machine.task([
    calls(sh('seq 200000'), sh('yes row | head -c 700000000; echo LAST')),
    ({ results }) => call('read', { path: /see (\S+)/.exec(results[0])?.[1], offset: 100_000, limit: 1 }),
    'Done.',
  ]);
  await task.run(['--max-context-tokens', '200000']);
  const [numbers, giant, middle] = task.model.last.results;
  expect(numbers).toMatch(/^1\n2\n.*bytes left out.*\n200000\n\[exit code 0\]$/s);
  expect(giant).toMatch(/699951005 bytes left out.*LAST\n\[exit code 0\]$/s);
  expect(Math.max(numbers.length, giant.length)).toBeLessThan(50_000);
  expect(middle).toMatch(/100000\s+100000/);
  expect(fs.statSync(task.path(/see (\S+)/.exec(giant)?.[1] ?? '')).size).toBeLessThan(11 * 1024 * 1024);
});

test("each task has its own shell's environment, less its secrets", async () => {
  const env = { COLOUR: 'teal', GH_TOKEN: 'dummy-1', NPM_TOKEN: 'dummy-2', DB: 'postgres://u:dummy-3@db/x', COPY: KEY };
  const first = await machine.task([bash('env'), 'Done.']);
  const second = await machine.task([bash('env'), 'Done.']);
  await first.run(['--env', 'NPM_TOKEN'], { env });
  await second.run([], { env: { OPENAI_API_KEY: 'another-dummy-key' } });
  expect(first.model.last.last.match(/teal|dummy-\w+|COPY|OPENAI_API_KEY/g)?.sort()).toEqual(['teal']);
  expect(first.model.last.last).toContain('NPM_TOKEN=[secret: NPM_TOKEN]');
  expect(second.model.last.last).not.toContain('teal');
  expect([first, second].map(({ model }) => model.last.headers.authorization)).toEqual([
    `Bearer ${KEY}`,
    'Bearer another-dummy-key',
  ]);
});

test('the key is nowhere in the folder of a task that has ended, even if a command prints it', async () => {
  const task = await machine.task([bash('cat .env'), 'Done.'], { '.env': `KEY=${KEY}` });
  await task.run();
  expect(task.model.last.last).toContain('KEY=[key removed]');
  await task.do('say', 'And again.');
  await task.wait();
  const { stdout } = await execa('grep', ['-rlF', '-D', 'skip', KEY, task.folder], { reject: false });
  expect(stdout).toBe('');
  expect(fs.statSync(join(task.folder, 'settings.json')).mode & 0o777).toBe(0o600);
  expect(fs.statSync(machine.home).mode & 0o777).toBe(0o700);
  for (const { pid } of machine.processes()) expect(fs.readFileSync(`/proc/${pid}/environ`, 'utf8')).not.toContain(KEY);
});

test('file tools write only in the workspace', async () => {
  const task = await machine.task([
    bash('ln -s .. up'),
    calls(
      ['write', { path: 'up/escaped', content: '' }],
      ['write', { path: '/etc/hostname', content: '' }],
      ['write', { path: 'a/b/c', content: 'x' }],
    ),
    'Done.',
  ]);
  await task.run();
  expect(task.model.last.results.slice(1, 3)).toEqual([
    expect.stringContaining('outside'),
    expect.stringContaining('outside'),
  ]);
  expect([task.has('../escaped'), task.read('a/b/c')]).toEqual([false, 'x']);
});

test('todo.md comes back when a command removes it, and a lost workspace is named', async () => {
  const task = await machine.task([
    bash('rm -rf .dogged'),
    bash('cat .dogged/tasks/*/todo.md'),
    bash('rm -rf "$WORKSPACE"'),
  ]);
  expect(await task.run(['--sandbox', 'off'])).toMatchObject({ stoppedBy: 'error', reason: 'workspace_missing' });
  expect(task.model.last.last).toContain('- [ ] Do the thing');
  await eventually(() => !task.supervisor);
});

test('a key that the model writes itself is run as written, and its label is not written over it', async () => {
  const key = 'sk-no-key-required';
  const task = await machine.task([
    call('plan', { steps: [{ title: 'Configure', check: `grep -q ${key} conf` }] }),
    call('write', { path: 'conf', content: `key=${key}` }),
    bash(`echo ${key} > echoed; cat conf`),
    call('write', { path: 'conf', content: 'key=[key removed]\nmore' }),
    call('finish_step', { step: 1 }),
    'Done.',
  ]);
  expect(await task.run([], { env: { OPENAI_API_KEY: key } })).toMatchObject({ stoppedBy: 'model', iterations: 6 });
  expect([task.read('conf'), task.read('echoed')]).toEqual([`key=${key}\nmore`, `${key}\n`]);
  expect(task.model.last.results.slice(2, 4)).toEqual([
    expect.stringContaining('key=[key removed]'),
    expect.stringContaining('Wrote'),
  ]);
});
