/** @module-tag slow */
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { CLI, eventually, GATED, KEY, kill } from '../support/machine.js';
import { ownMachine, sharedMachine } from '../support/machines.js';
import { repository, write } from '../support/rounds.js';
import { bash, call, calls, gate } from '../support/scripted-model.js';
import { inTerminal } from '../support/terminal.js';

const machine = sharedMachine({ viaCli: true });
const ESC = '\u001b';
const CTRL_C = '\u0003';
const CTRL_D = '\u0004';
const SHIFT_TAB = '\u001b[Z';
const DOWN = '\u001b[B';
const RED = 1;
const GREEN = 2;
const FILES = { 'sum.js': 'function sum(a, b) {\n  return a - b;\n}\n' };
const FIX = call('edit', { path: 'sum.js', old_string: 'a - b', new_string: 'a + b' });
const DIFF = /1 {3}function sum\(a, b\) {\n +2 - {3}return a - b;\n +2 \+ {3}return a \+ b;\n +3 {3}}/;
const SERVER = bash('echo listening; exec sleep 600', { background: true });

async function atPrompt(task, args: string[] = [], options = {}) {
  const terminal = inTerminal(task, ['--id', task.id, ...args], options);
  await terminal.shows(/\n>$/);
  const enter = async (line: string, shown: RegExp) => {
    terminal.type(`${line}\r`);
    await terminal.shows(shown);
  };
  return Object.assign(terminal, { enter });
}

describe('seeing the work', () => {
  test('an edit is a coloured diff, a command shows its last lines, and the answer is rendered', async () => {
    const answer =
      '# Fixed\n\nIt **adds** now, see [the docs](https://example.com/x).\n\n| a | b |\n|---|---|\n| 1 | 2 |';
    const noisy = `printf '\\033[2J\\033]0;pwned\\007 10%%\\r99%%\\n'; cat key; ${GATED}`;
    const task = await machine.task([FIX, bash(noisy), answer], { ...FILES, key: `${KEY}\n` });
    const terminal = inTerminal(task, ['run', task.goal, '--id', task.id, '--no-plan'], {
      env: { TERM_PROGRAM: 'ghostty' },
    });
    await terminal.shows(DIFF);
    expect([await terminal.colourOf('a - b'), await terminal.colourOf('a + b')]).toEqual([RED, GREEN]);
    await terminal.shows(
      /\n {4}99%\n {4}\[key removed\]\n {4}so-far\n\n.*turn 2 · .*tokens.*\n {2}scripted · context \d+% of \d+k/,
    );
    expect((await task.do('status')).stdout).toMatch(/Running +printf.*\n +│ 99%\n +│ \[key removed\]\n +│ so-far/);
    task.write('go');
    expect(await terminal.exit).toBe(0);

    expect(await terminal.screen()).toMatch(
      /Fixed\n\nIt adds now, see the docs \(https:\/\/example.com\/x\)\.\n\n┌.*\n│ a │ b │/,
    );
    // biome-ignore lint/suspicious/noControlCharactersInRegex: only our own colours and moves may reach the terminal
    expect(terminal.raw.replace(/\u001b\[(\d*[mACJ]|\?2026[hl])/g, '')).not.toContain(ESC);
    expect(task.model.last.results[0]).toMatch(
      /It now reads:\n1\tfunction sum\(a, b\) {\n2\t {2}return a \+ b;\n3\t}$/,
    );
    expect((await task.do('log', '-v')).stdout).toMatch(DIFF);
  });

  test('piped, a run shows no diff and no job, and leaves Markdown as it is', async () => {
    const task = await machine.task([FIX, SERVER, '**Done**'], FILES);
    const { stdout, stderr } = await task.spawn(['--no-plan']);
    expect([stdout, stderr]).toEqual(['**Done**', expect.not.stringMatching(/return a|job-1/)]);
    expect((await task.status()).result.stoppedJobs).toEqual(['job-1: echo listening; exec sleep 600']);
  });

  test('the tail of a command keeps up after its spool is full', async () => {
    const task = await machine.task([bash(`yes | head -c 11000000; ${GATED}`), 'Done.']);
    await task.start(['--no-plan']);
    await eventually(async () => (await task.status()).commands?.[0].tail.endsWith('y\nso-far'));
    task.write('go');
    await task.wait();
    expect(task.model.last.results[0]).toMatch(/y\nso-far\nreal-output\n\[exit code 0\]$/);
  });

  test('reasoning is shown only when asked for', async () => {
    const thought = { text: 'Four.', delta: { reasoning_content: 'Two and two.' } };
    const task = await machine.task([thought, thought]);
    const terminal = await atPrompt(task);
    await terminal.enter('add', /Four\.\n1 turn/);
    expect(await terminal.screen()).not.toContain('Two and two');
    await terminal.enter('/reasoning', /reasoning is shown/);
    await terminal.enter('again', /┆ Two and two\.\nFour\.\n2 turns/);
    terminal.type(CTRL_D);
    await terminal.exit;
    expect((await task.do('log', '--reasoning')).stdout.match(/Two and two/g)).toHaveLength(2);
  });

  test('a resize leaves one footer and one prompt', async () => {
    const task = await machine.task([bash(`echo ${'wide '.repeat(30)}; ${GATED}`), 'Done.']);
    const terminal = await atPrompt(task, ['--approve', 'writes'], { columns: 200 });
    await terminal.enter('work', /Type y/);
    terminal.type(`${'typed '.repeat(20)}end`);
    await terminal.shows(/end$/);
    for (const [columns, shown] of [
      [60, /typed\n {2}typed.*\n {2}.*end$/],
      [200, /> (typed ){20}end$/],
    ] as const) {
      terminal.resize(columns);
      await terminal.shows(shown);
      const screen = await terminal.screen();
      expect([
        screen.match(/typed/g)?.length,
        screen.match(/· context/g)?.length,
        screen.match(/Type y/g)?.length,
      ]).toEqual([20, 1, 1]);
    }
    terminal.type(`\u0015${CTRL_D}`);
    expect(await terminal.exit).toBe(0);
  });
});

describe('approvals', () => {
  test('of an edit that would be refused are a diff too', async () => {
    const task = await machine.task([call('edit', { path: 'sum.js', old_string: 'a', new_string: 'x' })], FILES);
    const { approval } = await task.run(['--approve', 'writes', '--no-plan']);
    expect(approval.diff).toMatch(/\n-a\n\+x\n.*cannot be shown against the file$/);
  });

  test('show the diff or the command, ask again at a slip, and always allows only that kind', async () => {
    const task = await machine.task(
      [
        FIX,
        write('b', 'b'),
        bash('git status'),
        bash('git status -s'),
        bash('git status; touch c'),
        ({ last }) => last,
      ],
      FILES,
    );
    const terminal = await atPrompt(task, ['--approve', 'writes'], { columns: 100 });
    await terminal.enter('work', /\? Allow edit: sum.js\?/);
    expect(await terminal.screen()).toMatch(DIFF);
    await terminal.enter('yy', /(Type y to approve, a to always allow edits.*\n){2}/);
    expect(task.read('sum.js')).toBe(FILES['sum.js']);
    await terminal.enter('a', /Allow bash\?.*\n {4}git status\nType y to approve, a to always allow `git status`/);
    await terminal.enter('a', /git status; touch c\nType y to approve, a to always allow `touch`/);
    await terminal.enter('n not that', /the person denied it, and said: not that\n6 turns/);
    expect([task.read('b'), task.has('c'), task.entries('hold').length]).toEqual(['b', false, 3]);
    terminal.type(CTRL_D);
    await terminal.exit;
  });

  test('a stricter mode holds from the next action, and a looser one lets a waiting action go', async () => {
    const reply = gate();
    const task = await machine.task([{ ...bash('touch one'), until: reply.opened }, 'Done.']);
    const terminal = await atPrompt(task);
    terminal.type('work\r');
    await eventually(() => task.model.requests.length > 0);
    terminal.type(SHIFT_TAB);
    await terminal.shows(/Ask before edits and commands.*approve: writes/s);
    reply.open();
    await terminal.shows(/Allow bash/);
    expect(task.has('one')).toBe(false);
    expect((await task.do('amend', '--approve', 'never')).stderr).toMatch(/now has --approve never/);
    await terminal.shows(/Done\.\n2 turns/);
    expect([task.has('one'), task.model.last.raw.includes('amended')]).toEqual([true, false]);
    terminal.type(CTRL_D);
    await terminal.exit;
  });

  test('always reaches the parent of the sub-task that asked, and never waives a pattern', async () => {
    machine.config('config.yaml', 'approve_patterns: [touch guarded]');
    const task = await machine.task(
      ({ raw, turn }) =>
        (raw.includes('Goal:\\nchild')
          ? [bash('touch a'), 'Done.']
          : [call('delegate', { goal: 'child' }), bash('touch b'), bash('touch guarded'), 'Done.'])[turn],
    );
    await task.start(['--approve', 'writes', '--no-plan']);
    expect((await task.wait()).approval).toMatchObject({ text: 'touch a', kinds: ['bash: touch'] });
    await task.do('approve', '--always');
    await eventually(async () => (await task.status()).result?.approval?.text === 'touch guarded');
    expect((await task.cli(['approve', task.id, '--always'])).stderr).toMatch(/only be approved once/);
    expect([task.has('b'), task.has('guarded')]).toEqual([true, false]);
    machine.config('config.yaml', '');
  });
});

test("a sub-task's approvals are each asked at the prompt, however close together", async () => {
  const twice = calls(['bash', { command: 'touch a' }], ['bash', { command: 'touch b' }]);
  const task = await machine.task(
    ({ raw, turn }) => [raw.includes('Goal:\\nchild') ? twice : call('delegate', { goal: 'child' }), 'Done.'][turn],
  );
  const terminal = await atPrompt(task, ['--approve', 'writes']);
  await terminal.enter('work', /touch a\nType y/);
  await terminal.enter('y', /touch b\nType y/);
  await terminal.enter('y', /Done\.\n2 turns/);
  terminal.type(CTRL_D);
  expect([await terminal.exit, task.has('b')]).toEqual([0, true]);
});

describe('habits', () => {
  test('@ completes files, ! runs a command for the next message, and a skill is a command', async () => {
    const task = await machine.task(['One.', 'Two.'], {
      'src/parser.ts': '',
      'dist/parser.js': '',
      '.gitignore': 'dist\n',
      '.agents/skills/ship-it/SKILL.md': '---\nname: ship-it\ndescription: Cut a release\n---\n',
    });
    repository(task);
    const terminal = await atPrompt(task);
    await terminal.enter('!echo mine $OPENAI_API_KEY; exit 3', /mine sk-.*\n\[exit code 3\]/);
    await terminal.enter('!echo begun; sleep 600', /\nbegun/);
    terminal.type(ESC);
    await terminal.shows(/\[stopped\]/);
    terminal.type('read @pars');
    await terminal.shows(/> read @pars\n.*src\/parser.ts$/);
    await terminal.enter('\tnow', /One\.\n1 turn/);
    expect(task.model.last.last).toMatch(
      /read @src\/parser.ts now\n\nI ran this myself: echo mine.*\nmine \[key removed\]\n\[exit code 3\]/,
    );
    terminal.type('/shi');
    await terminal.shows(/\/ship-it +Cut a release$/);
    await terminal.enter('\tv2', /Two\.\n2 turns/);
    expect(task.model.last.last).toMatch(/^Use the skill ship-it, with the arguments: v2\nRead .*ship-it\/SKILL.md/);
    terminal.type(CTRL_D);
    await terminal.exit;
  });

  test('/check, /diff, /undo, /model, /cost, /report and /clear', async () => {
    const task = await machine.task([FIX, 'Fixed.', write('more', 'x'), 'More.'], FILES);
    const terminal = await atPrompt(task, ['--no-review'], { columns: 120 });
    await terminal.enter("/check grep -q 'a + b' sum.js", /An answer must pass/);
    await terminal.enter('fix', /Success: the check passed/);
    await terminal.enter('/model other', /The model is other\.\nother · /);
    await terminal.enter('more', /More\..*Success/s);
    expect(task.model.last.body.model).toBe('other');
    task.write('mine', 'my own');
    await terminal.enter('/diff', /diff --git a\/more.*\+ {2}return a \+ b;/s);
    await terminal.enter('/cost', /tokens: .* in and .* out, over 4 turns/);
    await terminal.enter('/report', /Success\.\n\nWhether to trust it/);
    await terminal.enter('/undo', /remove +more\nPut back 1 file/);
    await terminal.enter('/check', /\n✓ grep -q/);
    await terminal.enter('/undo', /restore +sum.js\nPut back 1 file/);
    await terminal.enter('/check', /\n✗ grep -q/);
    expect([task.has('more'), task.read('sum.js'), task.read('mine')]).toEqual([false, FILES['sum.js'], 'my own']);
    await terminal.enter('/undo redo', /Put back 1 file\.\n/);
    expect(task.read('sum.js')).toContain('a + b');
    await terminal.enter('/clear', /starts a new task/);
    terminal.type(CTRL_D);
    await terminal.exit;
  });

  test('bash completes commands, flags, their choices and task ids', async () => {
    const task = await machine.task(['Done.']);
    await task.run(['--no-plan']);
    const offered = async (...words: string[]) => {
      const script = `dogged() { node ${CLI} "$@"; }; eval "$(dogged completion bash)"
        COMP_WORDS=(dogged "$@"); COMP_CWORD=$#
        $(complete -p dogged | sed 's/.*-F \\([^ ]*\\).*/\\1/'); echo "\${COMPREPLY[@]}"`;
      return (await execa('bash', ['-c', script, '-', ...words], { env: machine.env, extendEnv: false })).stdout;
    };
    expect([
      await offered('stat'),
      await offered('run', '--max-c'),
      await offered('run', '--approve', 'w'),
      await offered('attach', task.id.slice(0, 6)),
    ]).toEqual(['status', '--max-cost --max-context-tokens', 'writes', task.id]);
  });
});

describe.each(['workspace', 'off'])('background jobs at the prompt, with the sandbox %s', (sandbox) => {
  const jobsOf = async (task) => (await task.status()).commands?.map(({ key }) => key) ?? [];

  test("outlive an answer and an Esc, leave the person's edits theirs, and end with /stop or the prompt", async () => {
    const task = await machine.task([
      SERVER,
      'Serving.',
      bash(GATED),
      SERVER,
      call('wait', { job: 'job-1', timeout_s: 0 }),
      write('own', 'x'),
      'Both.',
    ]);
    const terminal = await atPrompt(task, ['--sandbox', sandbox]);
    await terminal.enter('serve', /Serving\.\n2 turns.*● job-1: echo listening.*\n {4}listening\n/s);
    task.write('mine', 'saved while the server ran');
    await terminal.enter('build', /\n {4}so-far/);
    terminal.type(ESC);
    await terminal.shows(/Interrupted\./);
    expect([await jobsOf(task), task.commands().map(({ command }) => command)]).toEqual([['job-1'], ['sleep 600']]);

    await terminal.enter('another', /Both\.\n7 turns/);
    expect(task.model.last.results.at(-2)).toMatch(/listening\n\[still running\]/);
    expect((await task.status()).result.changedFiles).toEqual(['ledger', 'own']);
    await terminal.enter('/stop 1', /Stopped job-1/);
    expect(await jobsOf(task)).toEqual(['job-2']);
    terminal.type(CTRL_D);
    await terminal.shows(/Stopping job-2/);
    await eventually(() => task.commands().length === 0);
    expect(task.entries('warning').filter(({ toModel }) => toModel)).toEqual([]);
  });

  test.each(['a killed prompt', 'dogged cancel'])('end with %s', async (how) => {
    const task = await machine.task([bash('(sleep 600 &); echo ok'), 'Serving.']);
    const terminal = await atPrompt(task, ['--sandbox', sandbox]);
    await terminal.enter('serve', /Serving\.\n2 turns/);
    expect(task.commands()).toHaveLength(1);
    if (how === 'dogged cancel') await task.do('cancel');
    else
      await kill(
        ...machine
          .processes()
          .filter(({ command }) => command.endsWith(`${task.id} --sandbox ${sandbox}`))
          .map(({ pid }) => pid),
      );
    await eventually(() => task.commands().length === 0);
    if (how === 'dogged cancel') terminal.type(CTRL_D);
    await terminal.exit;
  });
});

test('top shows who needs you first, and its keys approve, attach and cancel', async () => {
  const own = ownMachine();
  const one = await own.task([bash(GATED), 'Done.']);
  const two = await own.task([FIX, bash('touch x'), 'Fixed.'], FILES);
  await one.start(['--no-plan']);
  await two.start(['--no-plan', '--approve', 'writes']);
  await two.wait();
  const terminal = inTerminal(one, ['top'], { columns: 100 });
  await terminal.shows(
    new RegExp(`2 open tasks, 1 waiting for you\n.*\n▸ ${two.id} +needs you.*\n {2}${one.id} +running`),
  );
  await terminal.shows(DIFF);
  terminal.type('y');
  await terminal.shows(/touch x.*y approve/s);
  terminal.type('nnever\r');
  await terminal.shows(new RegExp(`${one.id} +running.*\n▸ ${two.id} +done, unchecked`));
  expect(two.model.last.last).toMatch(/denied it, and said: never/);
  terminal.type('k');
  await terminal.shows(/│ so-far/);
  terminal.type('\r');
  await terminal.shows(/so-far.*Ctrl-C leaves/s);
  terminal.type(CTRL_C);
  await terminal.shows(/1 open task.*so-far/s);
  terminal.type('c');
  await terminal.shows(new RegExp(`Cancel ${one.id}\\? y/n`));
  terminal.type(`y${DOWN}`);
  expect((await one.wait()).stoppedBy).toBe('cancelled');
  terminal.type('q');
  expect(await terminal.exit).toBe(0);
});
