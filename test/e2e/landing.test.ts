import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { eventually, GATED } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { repository, write } from '../support/rounds.js';
import { bash, call } from '../support/scripted-model.js';

const machine = sharedMachine();
const LINES = 'a\nb\nc\nd\ne\n';
const edit = (path: string, old_string: string, new_string: string) => call('edit', { path, old_string, new_string });

describe('a task in a worktree', () => {
  test('commits when it ends, says how to merge, and commits a follow-up on top', async () => {
    const work =
      'echo new > "né w"; rm gone; chmod +x run; ln -s run link; mkdir build __pycache__; touch build/out __pycache__/a.pyc';
    const task = await machine.task([bash(work), 'Made it.', write('more', 1), 'Made more.'], {
      gone: '',
      run: '',
      '.gitignore': 'build\n__pycache__\n',
    });
    const git = repository(task);
    const { stderr } = await task.spawn(['--worktree', '--check', 'test -e link']);
    expect(stderr).toContain(`To merge it: git merge dogged/${task.id}`);
    expect(git('log', '-1', '--format=%an%n%B', `dogged/${task.id}`)).toBe(
      `dogged\nDo the thing\n\nMade it.\n\nProof: tested (what failed on the starting code passes now)\nCheck passed: test -e link\n\nDogged-Task: ${task.id}\n`,
    );
    const hook = task.path('.git/hooks/reference-transaction');
    fs.writeFileSync(hook, '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    await task.do('say', 'More.');
    const { commit } = await task.wait();
    fs.rmSync(hook);
    expect((await task.do('report')).stdout).toContain(`To merge it: \`${commit.command}\``);
    git(...commit.command.split(' ').slice(1));
    expect(git('rev-parse', 'HEAD')).toBe(commit.id);
    expect(git('-c', 'core.quotePath=false', 'diff', '--summary', '--no-renames', 'HEAD~2').split('\n')).toEqual([
      ' delete mode 100644 gone',
      ' create mode 120000 link',
      ' create mode 100644 more',
      ' create mode 100644 né w',
      ' mode change 100644 => 100755 run',
    ]);
  });

  test('that is cancelled says in its commit that it is not verified, and one that changes nothing makes none', async () => {
    const task = await machine.task([bash(GATED)]);
    const idle = await machine.task([bash('true'), 'Nothing to do.']);
    const [git] = [task, idle].map(repository);
    await task.start(['--worktree']);
    const { workspace } = await task.status();
    await eventually(() => fs.existsSync(`${workspace}/ledger`));
    await task.do('cancel');
    expect(git('log', '-1', '--format=%b', `dogged/${task.id}`)).toMatch(
      /^Not verified: the task was not done \(cancelled\)/,
    );
    expect((await idle.run(['--worktree'])).commit).toBeUndefined();
  });

  test('is set up once, with the untracked files that a list names, and commits only the files that it changed', {
    tags: 'slow',
  }, async () => {
    const files = {
      '.gitignore': '.env\n',
      '.worktreeinclude': 'listed\n',
      '.env': 'A=1\n',
      lock: LINES,
    };
    const task = await machine.task(
      [edit('.env', '1', '2'), edit('lock', 'e', 'E'), write('.gitignore', ''), 'Done.'],
      files,
    );
    const git = repository(task);
    for (const name of ['listed', 'local/db.yml', 'other']) task.write(name, `${name}\n`);
    const setup = 'cat .env listed local/db.yml >> deps; sed -i s/a/A/ lock';
    const result = await task.run([
      '--worktree',
      '--copy',
      './local',
      '--setup',
      setup,
      '--check',
      'test -s deps -a ! -e other',
      '--no-review',
    ]);
    expect(result).toMatchObject({ stoppedBy: 'success', changedFiles: ['.env', '.gitignore', 'lock'] });
    await task.do('say', 'Again.');
    await task.wait();
    expect(fs.readFileSync(`${(await task.status()).workspace}/deps`, 'utf8')).toBe('A=1\nlisted\nlocal/db.yml\n');
    expect(git('diff', '--name-only', `dogged/${task.id}`)).toBe('.gitignore\nlock');
    expect(git('show', `dogged/${task.id}:lock`)).toBe('A\nb\nc\nd\nE');
    expect(task.read('.env')).toBe('A=1\n');
  });

  test('whose set-up fails stops before any model call, and a resume tries it again', async () => {
    const task = await machine.task(['Done.']);
    const git = repository(task);
    expect((await task.spawn(['--setup', 'true'])).stderr).toMatch(/--setup is for a new worktree/);
    expect((await task.spawn(['--worktree', '--copy', '.evn'])).stderr).toMatch(
      /--copy .evn matches no ignored or untracked file/,
    );
    expect(git('branch', '--list', 'dogged/*')).toBe('');
    const result = await task.run(['--worktree', '--setup', 'cat tried || { touch tried; false; }']);
    expect(result).toMatchObject({
      exitCode: 1,
      reason: 'setup_failed',
      iterations: 0,
      message: expect.stringMatching(/tried: No such file/),
    });
    await task.do('resume');
    expect((await task.wait()).stoppedBy).toBe('model');
  });
});

describe('commit', () => {
  test("takes the task's lines alone, and leaves the person's staged and unstaged work as it was", async () => {
    const script = [edit('shared', 'c', 'task'), write('own', 1), 'Done.', edit('shared', 'task', 'again'), 'Done.'];
    const task = await machine.task(script, { shared: LINES, theirs: '' });
    const git = repository(task);
    task.write('shared', LINES.replace('a', 'staged'));
    task.write('theirs', 'staged');
    git('add', '-A');
    task.write('shared', LINES.replace('a', 'staged').replace('\ne\n', '\nunstaged\n'));
    task.write('untracked');
    await task.run();
    expect(await machine.json('commit', task.id)).toEqual({
      id: git('rev-parse', 'HEAD'),
      branch: 'main',
      files: ['own', 'shared'],
      leftOut: [],
    });
    expect([git('show', 'HEAD:shared'), git('show', ':shared')]).toEqual(['a\nb\ntask\nd\ne', 'staged\nb\ntask\nd\ne']);
    expect(task.read('shared')).toBe('staged\nb\ntask\nd\nunstaged\n');
    expect(git('status', '--porcelain')).toBe('MM shared\nM  theirs\n?? untracked');
    expect((await task.do('commit')).stderr).toBe('There is nothing to commit.');

    await task.do('say', 'Again.');
    await task.wait();
    await task.do('commit', '-m', '--Mine; $(true)');
    expect([git('log', '-1', '--format=%s'), git('show', 'HEAD:shared')]).toEqual([
      '--Mine; $(true)',
      'a\nb\nagain\nd\ne',
    ]);
  });

  test("on a branch leaves the checkout alone, from a folder of the repository, with the repository's line endings", async () => {
    const task = await machine.task([bash("printf 'c\\r\\n' | tee -a dirty >> clean"), 'Done.'], {
      '.gitattributes': '* text eol=crlf\n',
      'in/clean': 'a\r\nb\r\n',
      'in/dirty': 'a\r\nb\r\n',
    });
    const git = repository(task);
    task.write('in/dirty', 'mine\r\nb\r\n');
    await task.run(['-C', task.path('in')]);
    const before = git('status', '--porcelain', '--branch');
    expect((await task.cli(['commit', task.id, '--branch', 'a..b'])).stderr).toMatch(/no name for a branch/);
    await task.do('commit', '--branch', 'fix/it');
    expect(['clean', 'dirty'].map((name) => git('show', `fix/it:in/${name}`))).toEqual(['a\nb\nc', 'a\nb\nc']);
    expect(git('status', '--porcelain', '--branch')).toBe(before);
  });

  test("refuses what rests on the person's uncommitted work, a task at work, and a folder with no repository", async () => {
    const task = await machine.task([edit('shared', 'mine', 'task'), edit('draft', 'x', 'y'), bash(GATED), 'Done.'], {
      shared: LINES,
    });
    const git = repository(task);
    task.write('shared', LINES.replace('c', 'mine'));
    task.write('draft', 'x');
    await task.start();
    await eventually(() => task.read('ledger'));
    expect((await task.cli(['commit', task.id])).stderr).toMatch(/is at work/);
    task.write('go');
    await task.wait();
    expect(await task.cli(['commit', task.id])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/cannot be parted from yours in shared, draft/),
    });
    expect(git('rev-list', '--count', 'HEAD')).toBe('1');
    git('add', 'shared', 'draft');
    git('commit', '-qm', 'Mine');
    expect((await machine.json('commit', task.id)).files).toEqual(['go', 'ledger']);

    const bare = await machine.task([write('a', 1), 'Done.']);
    await bare.run();
    expect((await bare.cli(['commit', bare.id])).stderr).toMatch(/is not in a git repository/);
  });
});
