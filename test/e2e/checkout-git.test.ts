/** Checkouts of repositories that are not plain, and the commands and accidents that meet a checkout. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { TaskStore } from '../../src/journal/store.js';
import { addWorktree, discard } from '../../src/workspace/checkout/worktree.js';
import { sharedMachine, withoutLayers } from '../support/machines.js';
import { bash, type Request } from '../support/scripted-model.js';

const machine = sharedMachine();
const slow = { tags: 'slow' };
const OWN = ['--worktree', '--no-plan', '--no-review'];
const HOME = machine.env.HOME as string;
const START = 'git init -q; git add -A; git commit -qm Start --allow-empty';
machine.write(
  join(HOME, '.gitconfig'),
  `[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[protocol "file"]\nallow = always
  [uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n`,
);

const sh = async (script: string, cwd: string) =>
  (await execa('bash', ['-ec', script], { cwd, env: { HOME, PATH: process.env.PATH }, extendEnv: false })).stdout;
const workspaceOf = async (task) => (await task.status()).workspace;
const warningsOf = (task) => task.entries('warning').map(({ message }) => message);
const said = (output: string) => `${output}\n[exit code 0]`;

/** A task whose model runs each command and ends, in a folder that the person's `script` has prepared. */
async function prepared(script: string, commands: string[], files = {}) {
  const task = await machine.task([...commands.map((command) => bash(command)), 'Done.'], files);
  const theirs = (command: string) => sh(`UP=${task.workspace}.up; ${command}`, task.workspace);
  await theirs(script);
  return { task, theirs };
}

describe('submodules', slow, () => {
  const WITH_LIBRARY = `git init -q $UP; (cd $UP; echo 1 > file; echo built > .gitignore; git add .; git commit -qm One)
    git init -q; git submodule -q add $UP 'the lib'; git commit -qm Top`;

  test('have their ignored files, and one that the person never fetched stays empty', async () => {
    const { task } = await prepared(
      `${WITH_LIBRARY}; echo made > 'the lib/built'
      git submodule -q add $UP unused; git commit -qm Unused; git submodule -q deinit unused; rm -rf .git/modules/unused`,
      ["cat 'the lib/built'; ls unused; git status --porcelain; git submodule status | cut -c1; echo 1 > new"],
    );
    const { commit } = await task.run(OWN);
    expect([task.model.last.last, warningsOf(task), commit.branch]).toEqual([
      said('made\n \n-'),
      [],
      `dogged/${task.id}`,
    ]);
  });

  test('that the task moves to a commit which others have are committed so', async () => {
    const { task, theirs } = await prepared(
      `${WITH_LIBRARY}; git -C $UP commit -qm Two --allow-empty; git -C 'the lib' fetch -q`,
      ["git -C 'the lib' checkout -q origin/main"],
    );
    const { commit } = await task.run(OWN);
    expect(await theirs(`git rev-parse '${commit.branch}:the lib'`)).toBe(await theirs('git -C $UP rev-parse HEAD'));
    const workspace = await workspaceOf(task);
    await task.do('rm');
    expect(fs.existsSync(workspace)).toBe(false);
  });

  test.each([
    ['an edit', 'echo 2 > file'],
    ['a commit', 'echo 2 > file; git commit -qam Two'],
    ['a stash', 'echo 2 > file; git stash -q'],
    ['an ignored file', 'echo 2 > built'],
  ])("with %s of the task's change nothing of the person's, and rm keeps it", async (what, work) => {
    const { task, theirs } = await prepared(WITH_LIBRARY, [`echo 1 > new; cd 'the lib'; ${work}`]);
    const { commit } = await task.run(OWN);
    expect(await theirs(`git diff --name-only main ${commit.branch}; git status --porcelain`)).toBe('new');
    if (/edit|commit/.test(what)) expect(warningsOf(task)).toEqual([expect.stringMatching(/commit: the lib$/)]);
    const workspace = await workspaceOf(task);
    expect((await task.do('rm')).stderr).toContain('the only copy of the lib');
    expect(fs.existsSync(workspace)).toBe(true);
  });
});

describe('Git LFS', slow, () => {
  const WITH_LFS = `git lfs install > /dev/null; git init -q; git lfs track '*.bin'; echo real > old.bin; ${START}`;

  test("files have their content with no server, and a new one reaches the person's repository", async () => {
    const spoil = 'find .git/lfs -type f -links +1 | wc -l';
    const { task, theirs } = await prepared(WITH_LFS, [
      `cat old.bin; ${spoil}; rm old.bin; git checkout -q old.bin; cat old.bin; echo fresh > new.bin; git status -s`,
    ]);
    const { commit } = await task.run([...OWN, '--no-network']);
    expect([task.model.last.last, warningsOf(task)]).toEqual([said('real\n0\nreal\n?? new.bin'), []]);
    await task.do('rm');
    expect(
      await theirs(`git merge -q ${commit.branch}; git show HEAD:new.bin | head -1; cat new.bin; git lfs fsck`),
    ).toBe('version https://git-lfs.github.com/spec/v1\nfresh\nGit LFS fsck OK');
  });

  test('files that the person never fetched stay pointers', async () => {
    const { task } = await prepared(
      `${WITH_LFS}; git show HEAD:old.bin > old.bin; rm -r .git/lfs; git add -A; git remote add origin http://127.0.0.1:1/a`,
      ['head -c 8 old.bin; echo; git status -s'],
    );
    await task.run(OWN);
    expect(task.model.last.last).toBe(said('version '));
  });
});

describe('a repository that is', slow, () => {
  const UPSTREAM = `git init -q $UP; (cd $UP; mkdir in out; for n in 1 2 3; do echo $n | tee in/a out/b; git add .; git commit -qm $n; done)`;
  const cloned = (flags: string) => `${UPSTREAM}; git clone -q ${flags} file://$UP .`;
  const SPARSE = 'git sparse-checkout set in';

  test.each([
    ['sparse', `${cloned('')}; ${SPARSE}`, 'in\n3'],
    ['sparse in its index too', `${cloned('')}; ${SPARSE} --sparse-index`, 'in\n3'],
    ['partial', cloned('--filter=blob:none'), 'in\nout\n3'],
    ['partial and sparse', `${cloned('--filter=blob:none --sparse')}; ${SPARSE}`, 'in\n3'],
    ['without old trees', cloned('--filter=tree:0'), 'in\nout\n3'],
    ['shallow', cloned('--depth 1'), 'in\nout\n1'],
    ['a linked worktree', `${UPSTREAM}; git -C $UP worktree add -q $PWD`, 'in\nout\n3'],
    [
      'a worktree of a bare one',
      `${UPSTREAM}; git clone -q --bare $UP $UP.git; git -C $UP.git worktree add -q $PWD`,
      'in\nout\n3',
    ],
    ['borrowing from another', `${UPSTREAM}; mv $UP ~/lender; git clone -q --shared ~/lender .`, 'in\nout\n3'],
    ['hashed with SHA-256', `export GIT_DEFAULT_HASH=sha256; ${cloned('')}`, 'in\nout\n3'],
  ])('%s has a checkout like itself, whose commit merges with no remote at hand', async (kind, script, seen) => {
    const { task, theirs } = await prepared(script, ['ls; git rev-list --count HEAD; git status -s; echo 4 > in/a']);
    if (!/linked|borrowing/.test(kind)) await theirs('mv $UP $UP.away');
    const grant = /borrowing/.test(kind) ? ['--allow-read', '~/lender/.git/objects'] : [];
    const { commit, changedFiles } = await task.run([...OWN, ...grant]);
    expect([task.model.last.last, warningsOf(task), changedFiles]).toEqual([said(seen), [], ['in/a']]);
    const workspace = await workspaceOf(task);
    expect((await task.do('rm')).stderr).not.toContain('so is');
    expect(fs.existsSync(workspace)).toBe(false);
    expect(await theirs(`git merge -q ${commit.branch}; git diff --name-only HEAD^; cat in/a`)).toBe('in/a\n4');
  });
});

describe('a checkout', slow, () => {
  test('carries names with spaces, line ends and bytes that are not UTF-8', async () => {
    const names = `names=('a b' $'caf\\xe9' $'two\\nlines' '-n' ':(top)*' 'né')`;
    const { task, theirs } = await prepared(
      `${names}; echo '*.kept' > .gitignore
      for n in "\${names[@]}"; do echo 1 > "./$n"; mkdir -- "$n.kept"; echo 1 > "./$n.kept/$n"; done; ${START}`,
      [`${names}; for n in "\${names[@]}"; do cat "./$n.kept/$n" | tee -a "./$n" > "./$n.new"; done`],
    );
    const { commit } = await task.run(OWN);
    expect([warningsOf(task), await theirs(`git diff --shortstat main ${commit.branch}`)]).toEqual([
      [],
      ' 12 files changed, 12 insertions(+)',
    ]);
    expect((await task.do('rm')).stderr).not.toContain('so is');
  });

  test.each([
    [[], /Read-only file system/],
    [['--copy', 'big.db'], /^300000001\n/],
  ])('with %j has an ignored file that is too large to copy', async (flags, output) => {
    const { task } = await prepared(`echo '*.db' > .gitignore; truncate -s 300MB big.db; ${START}`, [
      'echo >> big.db && stat -c %s big.db',
    ]);
    const { stderr } = await task.viaCli.spawn([...OWN, ...flags]);
    expect(task.model.last.last).toMatch(output);
    expect(stderr.includes('commands can only read them: big.db')).toBe(flags.length === 0);
    expect(fs.statSync(task.path('big.db')).size).toBe(300e6);
  });

  test.each([
    ['off', 'A\nchanged', ['a']],
    ['read-only', 'A', []],
  ])('with --sandbox %s has the ignored files, and leaves the person theirs', async (mode, output, changed) => {
    const { task } = await prepared(
      `echo packages > .gitignore; mkdir packages; (cd packages; touch {1..2001}; echo A > a); echo 1 > a; ${START}`,
      ['cat packages/a; { echo B > packages/a && echo 2 > a && echo changed; } 2> /dev/null; git log -0'],
    );
    const { changedFiles } = await task.run([...OWN, '--sandbox', mode]);
    expect([task.model.last.last, changedFiles.filter((name) => name === 'a')]).toEqual([said(output), changed]);
    expect([task.read('packages/a'), task.read('a')]).toEqual(['A\n', '1\n']);
  });

  test('with no layer to be had runs its held-out check on a copy', async () => {
    const { task } = await prepared(
      `echo packages > .gitignore; mkdir packages $UP; (cd packages; touch {1..2001}); touch $UP/unseen; ${START}`,
      ['touch packages/new made'],
    );
    const heldOut = ['--holdout', `${task.workspace}.up`, '--holdout-check', 'rm unseen made packages/{1,new}'];
    const result = await task.run([...OWN, ...heldOut], { env: withoutLayers(machine) });
    expect(result.evidence.holdout).toMatchObject({ passed: true });
    expect([task.has('packages/1'), fs.existsSync(join(await workspaceOf(task), 'packages/new'))]).toEqual([
      true,
      true,
    ]);
  });

  test("is not stopped by a lock in the person's git folder, and never writes their index", async () => {
    const { task, theirs } = await prepared(
      `echo built > .gitignore; touch built a; ${START}; git branch wip; touch .git/refs/heads/wip.lock; touch -d 2001-01-01 a`,
      ['git branch -qD wip'],
    );
    const index = await theirs('cksum .git/index');
    await task.run(OWN);
    expect([task.model.last.last, await theirs('cksum .git/index')]).toEqual([said('(no output)'), index]);
  });

  test.each([
    ['a tracked file', `head -c 2000000 /dev/urandom > big; ${START}`],
    ['an ignored file', `head -c 2000000 /dev/urandom > big; echo big > .gitignore; ${START}`],
  ])('that has no room for %s says so, and leaves nothing', async (_what, script) => {
    const { task, theirs } = await prepared(script, []);
    await machine.json('up');
    // The checkouts go to a disk of one megabyte, which only this shell has.
    const XDG_DATA_HOME = fs.mkdtempSync(join(HOME, 'small-'));
    const small = ['--dev-bind', '/', '/', '--size', '1000000', '--tmpfs', XDG_DATA_HOME];
    const shell = ['sh', '-c', '"$@"; echo $?; find "$0" -mindepth 4', XDG_DATA_HOME];
    const run = [...machine.argv, 'run', 'Go', '--id', task.id, ...OWN];
    const options = { cwd: task.workspace, env: { ...machine.env, XDG_DATA_HOME }, extendEnv: false };
    const { stdout, stderr } = await execa(machine.env.DOGGED_BWRAP_BIN, [...small, ...shell, ...run], options);
    expect(stderr).toContain('no space on the disk for a checkout');
    expect([stdout, await theirs('git branch'), fs.existsSync(task.folder)]).toEqual(['1', '* main', false]);
  });

  test.each(['checkout-filled', 'checkout-made'])(
    'that a process left when it was killed at %s gives way to the next',
    async (point) => {
      const { task, theirs } = await prepared(START, ['echo 1 > a']);
      await machine.json('up');
      const reached = machine.failAt(point);
      const killed = task.viaCli.spawn(OWN);
      await machine.crash((await reached).pid);
      await killed;
      const { commit } = await task.run(OWN);
      expect(await theirs(`git show ${commit.branch}:a`)).toBe('1');
      expect(await sh("find . -name '.new-*'", HOME)).toBe('');
    },
  );

  test.each([
    ['a repository', START],
    ['a plain folder', ':'],
  ])('that a killed fork left in %s gives way to the next', async (_place, script) => {
    const { task } = await prepared(script, ['echo 1 > a']);
    await task.run(['--no-plan', '--no-review']);
    const fork = ['fork', task.id, '--id', `${task.id}-fork`, '--json', 'Go on.'];
    const reached = machine.failAt('checkout-made');
    const killed = task.cli(fork);
    await machine.crash((await reached).pid);
    await killed;
    expect(await task.cli(fork)).toMatchObject({ exitCode: 0 });
    const { workspace } = await machine.json('status', `${task.id}-fork`);
    expect(fs.readFileSync(join(workspace, 'a'), 'utf8')).toBe('1\n');
  });

  test('of many files is made and removed while other work goes on', async () => {
    const { task } = await prepared(
      `echo '*.o' > .gitignore; for n in {1..30}; do mkdir $n; (cd $n; touch {1..200}.c {1..1000}.o); done; ${START}`,
      [],
    );
    await task.run(['--no-plan']);
    const settings = new TaskStore({ tasks: dirname(task.folder), open: join(machine.home, 'open') })
      .folder(task.id)
      .settings();
    // Time on the processor is counted, since other programs may keep this one waiting.
    let longestMs = 0;
    let last = process.cpuUsage();
    const ticks = setInterval(() => {
      const { user, system } = process.cpuUsage(last);
      longestMs = Math.max(longestMs, (user + system) / 1000);
      last = process.cpuUsage();
    }, 1);
    try {
      const made = await addWorktree(settings, join(machine.folder, `${task.id}.checkouts`));
      expect(fs.readdirSync(join(made.workspace, '30'))).toHaveLength(1200);
      await discard(made, settings.env);
    } finally {
      clearInterval(ticks);
    }
    expect(longestMs).toBeLessThan(150);
  });

  test.each(['commit-made', 'commit-sent', 'commit-published'])('has one commit after a kill at %s', async (point) => {
    const { task, theirs } = await prepared(START, ['echo 1 > a']);
    await machine.json('up');
    const reached = machine.failAt(point);
    await task.start(OWN);
    await machine.crash((await reached).pid);
    const { commit } = await task.wait();
    expect([commit.branch, warningsOf(task)]).toEqual([`dogged/${task.id}`, []]);
    expect(await theirs(`git log --format=%H main..${commit.branch}; git fsck --no-dangling; git branch | wc -l`)).toBe(
      `${commit.id}\n2`,
    );
  });
});

describe('a task in a checkout', slow, () => {
  test('is shown, committed on another branch, undone and committed again', async () => {
    const { task, theirs } = await prepared(`echo 1 > a; ${START}`, ['echo 2 > a; echo 1 > b']);
    const { commit } = await task.run(OWN);
    expect((await task.do('diff')).stdout).toMatch(/-1\n\+2\n.*b\/b/s);
    expect((await task.do('commit')).stderr).toBe('There is nothing to commit.');
    await task.do('commit', '--branch', 'fix/it');
    expect(await theirs('git diff --name-only main fix/it')).toBe('a\nb');
    expect((await task.cli(['commit', task.id, '--branch', 'main'])).stderr).toContain('is checked out');
    expect(await theirs('git log --format=%s; git status -s')).toBe('Start');

    await theirs('git branch release');
    await task.do('commit', '--branch', 'release');
    await theirs('git switch -q release; git rm -q b; git commit -qm Theirs; git switch -q main');
    await task.do('commit', '--branch', 'release');
    expect(await theirs('git log --format=%s release | grep -c Theirs; git show release:a')).toBe('1\n2');

    await task.do('undo', '--yes');
    expect(await sh('cat a; ls', await workspaceOf(task))).toBe('1\na');
    await task.do('commit');
    expect(await theirs(`git diff --name-only main ${commit.branch}`)).toBe('');
    expect((await task.do('rm')).stderr).not.toContain('so is');
  });

  /** Each fork adds a line to `log` when it is told to. */
  const forking = ({ last }: Request) =>
    last.includes('[exit code') ? 'Done.' : bash('cat packages/1 >> log; cat log');
  const FILES = { '.gitignore': 'packages\n', 'packages/1': 'line\n' };

  test.each([
    ['a repository', START, OWN],
    ['a folder with no git', ':', ['--no-plan', '--no-review']],
  ])('of %s is forked, and so is its fork, which outlives both', async (_what, script, flags) => {
    const task = await machine.task(forking, FILES);
    await sh(`(cd packages; touch {2..2001}); ${script}`, task.workspace);
    await task.run(flags);
    const [first, second] = [`${task.id}-1`, `${task.id}-2`];
    const cli = async (...args: string[]) => {
      const { exitCode, stderr } = await task.cli(args);
      expect(exitCode, stderr).toBe(0);
    };
    await cli('fork', task.id, 'More.', '--id', first);
    await cli('fork', first, 'More.', '--id', second);
    expect(task.model.last.last).toBe(said('line\nline\nline'));
    for (const id of [task.id, first]) await cli('rm', id, '--force');
    await cli('say', second, 'More.');
    await cli('wait', second);
    expect(task.model.last.last).toBe(said('line\nline\nline\nline'));
    if (flags === OWN)
      expect(await sh(`git show dogged/${second}:log | wc -l; git status -s`, task.workspace)).toBe('4');
    else expect(task.read('log')).toBe('line\n');
  });

  test("that wins a contest is on the contest's branch, and no attempt sees another's stash", async () => {
    const { task, theirs } = await prepared(`echo 1 > a; ${START}`, [
      'echo 2 > a; git stash -q; git stash list | wc -l; git stash pop -q',
    ]);
    const { commit } = await task.run(['--attempts', '2', '--check', 'grep 2 a', '--no-plan', '--no-review']);
    expect(task.model.requests.flatMap(({ results }) => results)).toEqual([said('1'), said('1')]);
    await task.do('rm');
    expect([commit.branch, await theirs(`git merge -q ${commit.branch}; cat a`)]).toEqual([`dogged/${task.id}`, '2']);
  });
});
