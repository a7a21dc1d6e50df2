/** A task's checkout: what it has of the person's, what it cannot reach, and what is committed from it. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { Dogged } from '../../src/client.js';
import { sharedMachine, withoutLayers } from '../support/machines.js';
import { gitOf, repository, write } from '../support/rounds.js';
import { bash, call, calls, type Request } from '../support/scripted-model.js';

const machine = sharedMachine();
const slow = { tags: 'slow' };
const OWN = ['--worktree', '--no-plan', '--no-review'];
const workspaceOf = async (task) => (await task.status()).workspace;
const warningsOf = (task) =>
  task
    .entries('warning')
    .map(({ message }) => message)
    .join('\n');
const filesOn = (git, branch: string) => git('ls-tree', '-r', '--name-only', branch).split('\n');

/** A project with a folder of packages that is too large to copy. */
async function withPackages(script, more = {}) {
  const task = await machine.task(script, {
    '.gitignore': 'node_modules/\n.env\nbuilt\n',
    '.env': 'A=1\n',
    'main.txt': 'theirs\n',
    'node_modules/left/index.js': 'left\n',
    ...more,
  });
  for (let count = 0; count < 2000; count++) fs.writeFileSync(task.path(`node_modules/left/${count}`), '');
  return { task, git: repository(task) };
}

describe('a checkout', () => {
  test("has the person's ignored files at their own paths, and changes none of them", async () => {
    const script = [
      ({ messages }: Request) => {
        const theirs = /checkout at (\S+) too/.exec(messages[1].content)[1];
        return bash(
          `echo ours > main.txt; echo B=2 >> .env; echo new > node_modules/new; rm node_modules/left/1; cat ${theirs}/main.txt .env; pwd`,
        );
      },
      ({ last }: Request) =>
        calls(
          ['read', { path: 'node_modules/left/index.js' }],
          ['read', { path: `${last.split('\n')[3]}/node_modules/new` }],
          ['read', { path: 'node_modules/left/1' }],
          ['write', { path: `${last.split('\n')[3]}/more.txt`, content: 'more' }],
          ['write', { path: 'node_modules/left/2', content: 'x' }],
        ),
      'Done.',
    ];
    const { task, git } = await withPackages(script);
    const { commit } = await task.run(OWN);
    expect(task.model.last.results).toEqual([
      `ours\nA=1\nB=2\n${task.workspace}\n[exit code 0]`,
      expect.stringContaining('left'),
      expect.stringContaining('new'),
      expect.stringMatching(/not exist|no such/i),
      expect.not.stringMatching(/outside/),
      expect.stringContaining('only bash can change'),
    ]);
    expect(['main.txt', '.env', 'node_modules/new', 'more.txt'].map((name) => task.read(name))).toEqual([
      'theirs\n',
      'A=1\n',
      '',
      '',
    ]);
    expect(task.has('node_modules/left/1')).toBe(true);
    expect(filesOn(git, commit.branch)).toEqual(['.gitignore', 'main.txt', 'more.txt']);
    expect(warningsOf(task)).toContain('left out of the commit: .env');
    expect(fs.readdirSync(join(await workspaceOf(task), 'node_modules'))).toEqual([]);
  });

  test('lets a command remove a layered folder, at the second try', slow, async () => {
    const reinstall = bash('rm -rf node_modules && mkdir node_modules && ls node_modules && echo fresh');
    const { task } = await withPackages([reinstall, reinstall, 'Done.']);
    await task.run(OWN);
    expect(task.model.last.results).toEqual([expect.stringContaining('can be run again'), 'fresh\n[exit code 0]']);
    expect(task.read('node_modules/left/index.js')).toBe('left\n');
  });

  test('shows a parent the packages that its sub-task has installed', slow, async () => {
    const top = [bash('cat node_modules/right'), call('delegate', { goal: 'PART' }), bash('cat node_modules/right')];
    const { task } = await withPackages(
      ({ messages, turn }: Request) =>
        (messages[1].content.includes('Goal:\nPART') ? [bash('echo right > node_modules/right')] : top)[turn] ??
        'Done.',
    );
    await task.run(OWN);
    expect(task.model.last.last).toBe('right\n[exit code 0]');
  });

  test('is caught editing a layered package, whose own version the clean room then has', slow, async () => {
    const { task } = await withPackages([bash('echo right > node_modules/left/index.js'), 'Done.']);
    expect(await task.run([...OWN, '--check', 'grep right node_modules/left/index.js'])).toMatchObject({
      reason: 'unproven',
      flags: expect.arrayContaining([
        expect.objectContaining({ kind: 'installed_package', path: 'node_modules/left/index.js' }),
      ]),
      evidence: { delivered: { passed: false }, cleanRoom: { passed: false } },
    });
  });

  test('gets real copies where there can be no layer', slow, async () => {
    const { task } = await withPackages([
      bash('echo new > node_modules/left/index.js; ls node_modules/left | wc -l'),
      'Done.',
    ]);
    await task.run(OWN, { env: withoutLayers(machine) });
    expect([task.model.last.last, task.read('node_modules/left/index.js')]).toEqual(['2001\n[exit code 0]', 'left\n']);
  });

  test("keeps the times of files that are as the person's, so that a build is not done again", async () => {
    const files = { '.gitignore': 'built\n', same: '1', edited: '1' };
    const task = await machine.task([bash('find same edited -newer built'), 'Done.'], files);
    repository(task);
    task.write('edited', '2');
    task.write('built');
    for (const name of ['same', 'edited']) fs.utimesSync(task.path(name), 1000, 1000);
    await task.run(OWN);
    expect(task.model.last.last).toBe('edited\n[exit code 0]');
  });

  test('with no sandbox has a virtual environment that leads to its own files', slow, async () => {
    const files = { '.gitignore': '.venv/\n__pycache__/\n', 'src/till.py': 'WHOSE = "theirs"\n' };
    const script = [
      write('src/till.py', 'WHOSE = "ours"\n'),
      bash('python -c "import till; print(till.WHOSE)"'),
      'Done.',
    ];
    const task = await machine.task(script, files);
    repository(task);
    const install = 'python3 -m venv --without-pip .venv && echo $PWD/src > $(echo .venv/lib/*/site-packages)/till.pth';
    await execa('bash', ['-c', install], { cwd: task.workspace });
    await task.run([...OWN, '--sandbox', 'off'], { env: { PATH: `${task.path('.venv/bin')}:${machine.env.PATH}` } });
    expect(task.model.last.last).toBe('ours\n[exit code 0]');
  });

  test("has a git folder of its own, whose settings do not run in the person's git", async () => {
    const wreck = 'git stash clear; git branch -D wip; git tag -d v1; git gc -q --prune=now; git stash list';
    const hook = 'git config core.fsmonitor "touch ran"; echo "touch ran" > .git/hooks/post-checkout';
    const task = await machine.task(
      [bash(`${wreck}; ${hook}; echo 2 > a`), 'Done.', bash('git config core.fsmonitor'), 'Done.'],
      { a: '1' },
    );
    const git = repository(task);
    git('branch', 'wip');
    git('tag', 'v1');
    task.write('a', 'stashed');
    git('stash', '-q');
    const refs = git('for-each-ref', '--format=%(refname)').split('\n');
    await task.run(OWN);
    expect(git('for-each-ref', '--format=%(refname)').split('\n').sort()).toEqual(
      [...refs, `refs/heads/dogged/${task.id}`].sort(),
    );
    expect([git('fsck', '--no-dangling'), git('show', 'stash:a')]).toEqual(['', 'stashed']);

    const workspace = await workspaceOf(task);
    expect(gitOf({ workspace, machine })('status', '--porcelain')).toBe('');
    expect(fs.existsSync(join(workspace, 'ran'))).toBe(false);
    await task.do('say', 'Look.');
    await task.wait();
    expect(task.model.last.last).toContain('touch ran');
  });

  test('leaves nothing to run in a submodule that the task added', slow, async () => {
    const add = 'git clone -q . /tmp/lib && git -c protocol.file.allow=always submodule -q add /tmp/lib lib';
    const arm = `git -C lib config core.fsmonitor 'touch ran' && echo 'touch ran' > .git/modules/lib/hooks/post-checkout`;
    const task = await machine.task([bash(`${add} && ${arm} && echo armed`), 'Done.'], { a: '' });
    repository(task);
    await task.run(OWN);
    expect(task.model.last.last).toMatch(/^armed/);
    const workspace = await workspaceOf(task);
    expect(gitOf({ workspace, machine })('-C', 'lib', 'status', '--porcelain')).toBe('');
    expect(fs.existsSync(join(workspace, '.git/modules/lib/hooks/post-checkout'))).toBe(false);
  });

  test('starts from --ref, and holds the whole repository of a sub-folder', async () => {
    const task = await machine.task([bash('cat ../lock; echo 2 > ../lock; echo x > x'), 'Done.'], {
      lock: 'old\n',
      'app/a': '',
    });
    const git = repository(task);
    git('tag', 'v1');
    task.write('lock', 'new\n');
    git('commit', '-qam', 'Later');
    await expect(task.start([...OWN, '--ref', 'v2'])).rejects.toThrow('--ref v2 is no branch, tag or commit');
    const { commit, changedFiles } = await task.run([...OWN, '--ref', 'v1', '-C', task.path('app')]);
    expect(task.model.last.last).toMatch(/^old\n/);
    expect([git('diff', '--name-only', 'v1', commit.id), git('rev-parse', `${commit.id}^`)]).toEqual([
      'app/x\nlock',
      git('rev-parse', 'v1'),
    ]);
    expect(changedFiles.toSorted()).toEqual(['../lock', 'x']);
  });
});

describe("a checkout's commit", () => {
  test('is the tree that the task had, but for what would do harm, which is named', async () => {
    const work = [
      'mkdir -p src/target __pycache__; echo 1 > src/target/arm.py; echo 1 > __pycache__/a',
      'ln -s /etc out; ln -s ../../up src/up; ln -s ../a src/in; git add out; git commit -qm Mine',
      'git update-index --assume-unchanged a; echo 2 > a; : > .gitignore; git init -q nested; touch .git/index.lock',
    ];
    const task = await machine.task(
      [bash(`git config user.name M; git config user.email m@example.com; ${work.join('; ')}`), 'Done.'],
      { '.gitignore': '.env\n', '.env': 'A=1', a: '1' },
    );
    const git = repository(task);
    const { commit } = await task.run([...OWN, '--setup', 'echo 1 > generated']);
    expect(filesOn(git, commit.branch)).toEqual(['.gitignore', '__pycache__/a', 'a', 'src/in', 'src/target/arm.py']);
    expect(git('show', `${commit.branch}:a`)).toBe('2');
    expect(/left out of the commit: (.*)/.exec(warningsOf(task))[1].split(', ').sort()).toEqual([
      'generated',
      'nested/',
      'out',
      'src/up',
    ]);
  });

  test('has its history though a command replaced the git folder', slow, async () => {
    const task = await machine.task([bash('rm -rf .git; git init -q; echo 2 > a'), 'Done.'], { a: '1', b: '1' });
    const git = repository(task);
    const { commit } = await task.run(OWN);
    git('merge', '--ff-only', commit.branch);
    expect([task.read('a'), task.read('b')]).toEqual(['2\n', '1']);
  });

  test('follows what the person commits on its branch, and never moves the branch under them', async () => {
    const task = await machine.task([write('a', 1), 'Done.', bash('cat a > b'), 'Done.', write('c', 1), 'Done.']);
    const git = repository(task);
    const { commit } = await task.run(OWN);
    git('checkout', '-q', commit.branch);
    task.write('a', 'reviewed');
    git('commit', '-qam', 'Review');

    await task.do('say', 'Copy it.');
    const second = (await task.wait()).commit;
    expect([second.branch, git('status', '--porcelain')]).toEqual([`${commit.branch}-${second.id.slice(0, 8)}`, '']);
    expect(git('show', `${second.branch}:b`)).toBe('reviewed');

    git('checkout', '-q', 'main');
    await task.do('say', 'One more.');
    expect(filesOn(git, (await task.wait()).commit.branch)).toEqual(['a', 'b', 'c']);
    expect(filesOn(git, commit.branch)).toEqual(['a', 'b', 'c']);
  });
});

describe('removing a checkout', () => {
  const remove = async (task, options = {}, env = machine.env) => {
    const told = [];
    await new Dogged({ env, progress: (line) => told.push(line) }).task(task.id).remove(options);
    return told.join('\n');
  };

  test('takes its packages with it, and gives branches to the commits that only it had', slow, async () => {
    const aside =
      'git config user.name M; git config user.email m@example.com; git switch -qc idea; git commit -qm Idea --allow-empty; git switch -q -';
    const { task, git } = await withPackages([bash(`${aside}; echo 1 > node_modules/new; echo 2 > main.txt`), 'Done.']);
    await task.run(OWN);
    const workspace = await workspaceOf(task);
    const [, rescued] = /the branch (\S+), for commits/.exec(await remove(task));
    expect([git('log', '-1', '--format=%s', rescued), fs.existsSync(dirname(workspace))]).toEqual(['Idea', false]);
    expect(task.read('node_modules/left/index.js')).toBe('left\n');
  });

  test.each([
    [{}, true],
    [{ force: true }, false],
  ])('with %j keeps the only copy of an ignored file: %s', async (options, isKept) => {
    const task = await machine.task([bash('echo 1 > results.csv'), 'Done.'], {
      '.gitignore': '*.csv\n',
      'theirs.csv': '1',
    });
    repository(task);
    await task.run(OWN);
    const workspace = await workspaceOf(task);
    expect([(await remove(task, options)).includes('the only copy of results.csv:'), fs.existsSync(workspace)]).toEqual(
      [isKept, isKept],
    );
  });
});
