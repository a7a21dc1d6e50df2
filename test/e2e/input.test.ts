/** @module-tag slow */
import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { Link } from '../../src/client/link.js';
import { Dogged } from '../../src/client.js';
import { PoolSettings } from '../../src/pools/settings.js';
import { CLI, outcome, type TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash } from '../support/scripted-model.js';
import { inTerminal } from '../support/terminal.js';

const machine = sharedMachine({ viaCli: true });
const settingsOf = (id: string) => JSON.parse(fs.readFileSync(`${machine.home}/tasks/${id}/settings.json`, 'utf8'));
const envOf = (task: TestTask) => ({ ...machine.env, OPENAI_BASE_URL: task.model.url });
const shell = (task: TestTask, script: string, options = {}) =>
  execa('bash', ['-c', script], {
    cwd: task.workspace,
    env: { ...envOf(task), RUN: `${process.execPath} ${CLI} run --no-plan` },
    extendEnv: false,
    stdin: 'ignore',
    ...options,
  });

describe('piped text', () => {
  test('is added to a goal or a message, however late its command writes it, and grants no host', async () => {
    const task = await machine.task(['Done.'], { 'wrapper.sh': '$RUN "$@"\ntrue', 'notes.txt': 'FILE' });
    const late = 'until grep -qs Waiting told; do sleep 0.05; done; echo "refused: http://localhost:5432"';
    await shell(task, `(${late}) | $RUN --id ${task.id} "Fix https://example.com" 2> told`);
    const { goal, policy } = settingsOf(task.id);
    expect(goal).toBe('Fix https://example.com\n\n<stdin>\nrefused: http://localhost:5432\n</stdin>');
    expect(policy.reach.named).toEqual(['example.com:80', 'example.com:443']);

    await task.cli(['say', task.id, 'And this', '-f'], { input: 'MORE\r\n' });
    expect(task.model.last.last).toContain('And this\n\n<stdin>\nMORE\n</stdin>');
    await shell(task, 'echo WRAPPED | sh wrapper.sh Fix');
    expect(JSON.stringify(task.model.last.messages)).toContain('WRAPPED');
    await shell(task, `sh -c 'read x < /dev/null; $RUN Fix < notes.txt; true'`);
    expect(JSON.stringify(task.model.last.messages)).toContain('FILE');
  });

  test("is left to a shell's loop, from a file or a pipe, unless - asks for it", async () => {
    const loop = (name: string) => `while read -r goal; do $RUN --id "${name}-$goal" "$goal"; done`;
    const task = await machine.task(['Done.'], { goals: 'one\ntwo\n' });
    const { id } = task;
    task.write('loop.sh', loop(`${id}b`));
    const { stderr } = await shell(task, `${loop(`${id}a`)} < goals; cat goals | sh loop.sh`);
    const ids = ['a-one', 'a-two', 'b-one', 'b-two'];
    expect(ids.map((each) => settingsOf(id + each).goal)).toEqual(['one', 'two', 'one', 'two']);
    expect(stderr).toContain('Standard input is left unread');
    await shell(task, `{ read -r goal; $RUN --id ${id} "$goal" -; } < goals`);
    expect(settingsOf(id).goal).toBe('one\n\n<stdin>\ntwo\n</stdin>');
  });

  test('does not hold a run up when the parent never closes its pipe', async () => {
    const task = await machine.task(['Done.']);
    const running = task.spawn(['--no-plan'], { stdin: 'pipe' });
    running.stdin.write('SO FAR\n');
    expect(await running).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('has been silent') });
    expect(settingsOf(task.id).goal).toBe(`${task.goal}\n\n<stdin>\nSO FAR\n</stdin>`);
  });
});

test('a paste without brackets is one message, and none of its lines is a command', async () => {
  const task = await machine.task(['One.', 'Two.']);
  const terminal = inTerminal(task, ['--id', task.id]);
  await terminal.shows(/\n>$/);
  const lines = ['!touch first', ...Array.from({ length: 500 }, (_, at) => `\tat größe.js:${at} \\`), '!touch last'];
  terminal.type(lines.join('\r'));
  await terminal.shows(/> \[paste 1: 502 lines\]$/);
  terminal.type('\r');
  await terminal.shows(/One\.\n1 turn/);
  terminal.type('/exit\r\n/undo\r\n');
  await terminal.shows(/Two\.\n2 turns/);
  terminal.type('\u0004');
  await terminal.exit;
  expect([settingsOf(task.id).goal, task.model.last.last]).toEqual([lines.join('\n'), '/exit\n/undo']);
  expect([task.has('first'), task.has('last')]).toEqual([false, false]);
});

describe("a project's config file", () => {
  const FILE = '.dogged/config.yaml';
  const CONFIG = `check: |
  test -f done
  echo http://localhost:5432
setup: touch ready
protect: spec.txt
copy: [notes.txt, absent.txt]
`;
  const COMMIT = 'git init -q && git add . && git -c user.name=a -c user.email=a@b.c commit -qm first';
  const FLAGS = ['--no-plan', '--no-review'];

  test('checks and sets up a worktree, is shown, and grants no host', async () => {
    const task = await machine.task(['Not yet.', bash('cat ready notes.txt && touch done'), 'Done.'], {
      'spec.txt': 'x',
    });
    await shell(task, COMMIT);
    task.write(FILE, CONFIG);
    task.write('notes.txt', 'untracked');
    const ran = await task.run([...FLAGS, '--worktree']);
    expect(ran).toMatchObject({ stoppedBy: 'success', iterations: 3 });
    expect(ran.stderr).toContain(`From ${FILE}:
  check    test -f done
           echo http://localhost:5432
  setup    touch ready
  protect  spec.txt
  copy     notes.txt
  There is nothing to copy for absent.txt.`);
    expect(settingsOf(task.id)).toMatchObject({ protectGlobs: ['spec.txt'], policy: { reach: { named: [] } } });
  });

  test("counts in a pool's clone, and is shown when a schedule is added", async () => {
    const task = await machine.task(['Done.'], { [FILE]: CONFIG, 'spec.txt': 'x' });
    await shell(task, COMMIT);
    fs.mkdirSync(`${machine.home}/clones`, { recursive: true });
    const pool = new PoolSettings(new Link({ env: envOf(task) }), {}, false);
    const request = (more = {}) => ({ version: 1, pool: 'p', options: { goal: 'Go', repo: task.workspace, ...more } });
    const { signal } = new AbortController();
    expect(await pool.prepare(`${task.id}a`, 'run', request(), signal)).toMatchObject({
      checks: [expect.stringContaining('test -f done')],
      setup: 'touch ready',
      copy: undefined,
      warnings: [expect.stringContaining(`From ${FILE}`)],
      policy: { reach: { learned: [] } },
    });
    const without = await pool.prepare(`${task.id}b`, 'run', request({ projectConfig: false }), signal);
    expect(without.checks).toEqual([]);

    const added = await task.cli(['schedule', 'add', task.id, 'Go', '--every', '24h', '--attempts', '2']);
    await task.cli(['schedule', 'rm', task.id]);
    expect(added).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('setup    touch ready') });
  });

  test('gives way to flags, holds no conversation to its check, and waits for trust once a task has written it', async () => {
    const files = { [FILE]: CONFIG, 'spec.txt': 'x', 'mine.txt': 'y' };
    const rewriting = ({ last }) => (last.includes('Rewrite') ? bash(`echo 'check: true' > ${FILE}`) : 'Hello.');
    const task = await machine.task([rewriting, 'Done.'], files);
    expect(await task.cli(['-p', 'hi'])).toMatchObject({ exitCode: 0, stdout: 'Hello.' });
    await task.run([...FLAGS, '--check', 'test -d .', '--protect', 'mine.txt']);
    const { checks, protect, setup } = settingsOf(task.id);
    expect([checks, Object.keys(protect), setup]).toEqual([['test -d .'], ['mine.txt', 'spec.txt'], undefined]);

    const again = (goal: string, ...flags: string[]) => task.cli(['run', goal, '--json', ...FLAGS, ...flags]);
    expect(outcome(await again('Rewrite', '--no-project-config'))).toMatchObject({ stoppedBy: 'model' });
    expect(await again('Go')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringMatching(/written by the task.*dogged trust/),
    });
    await task.cli(['trust', FILE]);
    const options = { goal: 'Go', workspace: task.workspace, plan: false, review: false };
    expect(await new Dogged({ env: envOf(task) }).run(options)).toMatchObject({ checks: [{ command: 'true' }] });
  });
});

test('an action stops at its first failing line, and so does its observer', async () => {
  const task = await machine.task([], {
    '.dogged/actions/ship.yaml': 'description: d\nrun: |\n  ./build.sh | tee log\n  touch published\n',
    '.dogged/actions/seen.yaml': 'description: d\nrun: "true"\nobserver:\n  run: |\n    test -f live\n    echo live\n',
  });
  for (const name of ['ship', 'seen']) expect((await task.cli(['actions', 'run', name])).exitCode).toBe(1);
  expect([task.has('log'), task.has('published')]).toEqual([true, false]);
});
