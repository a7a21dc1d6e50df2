/** What a ratchet's rounds do to the person's folder, and what a dropped round leaves in its checkout. */
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { GATED } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { byRound, checkoutOf, repository, roundOf, write } from '../support/rounds.js';
import { bash } from '../support/scripted-model.js';

const machine = sharedMachine();
const LOWER = ['--minimize', 'head -1 cost', '--samples', '1'];
const outcomes = (task) => task.entries('round').map(({ outcome }) => outcome);
const warnings = (task) => task.entries('warning').map(({ message }) => message);
const outputIn = (task, round: number) => task.model.requests.findLast((each) => roundOf(each) === round).results[0];
const gated = (command: string) => bash(`${command}; ${GATED}; rm ledger go`);

describe("in the person's folder", () => {
  test('a kept round is merged beside their edits, and a dropped one takes none of them', async () => {
    const task = await machine.task(
      byRound(gated('sed -i s/90/80/ cost'), bash('echo 500 > cost; git commit -qam worse')),
      {
        cost: '100\na\nb\n',
        gone: 'x',
      },
    );
    const git = repository(task);
    task.write('cost', '90\na\nb\n');
    fs.chmodSync(task.path('cost'), 0o600);
    fs.rmSync(task.path('gone'));
    await task.start([...LOWER, '--check', 'test ! -e gone', '--rounds', '2']);
    await checkoutOf(task).gated();
    expect(task.read('cost')).toBe('90\na\nb\n');
    task.write('cost', '90\na\nmine\n');
    task.write('notes.md', 'mine');
    checkoutOf(task).go();
    expect(await task.wait()).toMatchObject({ metric: { start: 90, best: 80 }, changedFiles: ['cost'] });
    expect([task.read('cost'), task.read('notes.md'), warnings(task)]).toEqual(['80\na\nmine\n', 'mine', []]);
    expect(fs.statSync(task.path('cost')).mode & 0o777).toBe(0o600);
    expect([git('log', '--all', '--format=%s'), (await task.status()).workspace]).toEqual(['Start', task.workspace]);
    expect((await task.do('diff')).stdout).toMatch(/-90\n\+80\n a\n mine$/);
    await task.do('undo', '--yes');
    expect(task.read('cost')).toBe('90\na\nmine\n');
    const files = checkoutOf(task).path('');
    await task.do('rm');
    expect(fs.existsSync(files)).toBe(false);
  });

  test('a round that clashes with their edit is dropped whole, and the next starts from that edit', {
    tags: 'slow',
  }, async () => {
    const task = await machine.task(byRound(gated('echo 80 > cost; touch half'), bash('cat cost; echo 70 > cost')), {
      cost: '100\n',
    });
    await task.start([...LOWER, '--rounds', '2']);
    await checkoutOf(task).gated();
    task.write('cost', '95\n');
    checkoutOf(task).go();
    expect(await task.wait()).toMatchObject({ metric: { start: 95, best: 70 }, changedFiles: ['cost'] });
    expect(task.entries('round')[0].why).toMatch(/cannot be merged.*cost has been changed in the same place/);
    expect([outputIn(task, 2), task.read('cost'), task.has('half')]).toEqual([
      expect.stringMatching(/^95/),
      '70\n',
      false,
    ]);
  });

  test('no round reaches a git hook, or a file outside the workspace', { tags: 'slow' }, async () => {
    const task = await machine.task(
      byRound(
        ...['echo evil > hooks/pre-commit', 'echo x > ../lib', 'grep mine ../lib'].map((also) =>
          bash(`${also} && echo 80 > cost`),
        ),
      ),
      { 'app/cost': '100', 'app/hooks/pre-commit': 'true', lib: 'theirs' },
    );
    repository(task)('config', 'core.hooksPath', 'app/hooks');
    task.write('lib', 'mine');
    await task.run([...LOWER, '--rounds', '3', '-C', task.path('app')]);
    expect(task.entries('round').map(({ why }) => why)).toEqual([
      expect.stringMatching(/hooks.pre-commit is a git hook/),
      expect.stringMatching(/lib is outside the workspace/),
      '100 → 80',
    ]);
    expect(['app/cost', 'app/hooks/pre-commit', 'lib'].map((name) => task.read(name))).toEqual([
      '80\n',
      'true',
      'mine',
    ]);
  });

  test('what kept rounds built arrives at the end, but over none of their own data', { tags: 'slow' }, async () => {
    const build = 'cp cost dist/out; echo trained > model.bin; echo tests > dev.db';
    const task = await machine.task(byRound(bash(`echo 80 > cost; ${build}`)), {
      '.gitignore': 'dist/\n*.bin\n*.db\n',
      cost: '100',
      'dist/out': '100',
      'dev.db': 'mine',
    });
    repository(task);
    await task.run(['--minimize', 'cat dist/out', '--rounds', '1']);
    expect(['dist/out', 'model.bin', 'dev.db'].map((name) => task.read(name))).toEqual(['80\n', 'trained\n', 'mine']);
    expect(warnings(task)).toEqual([expect.stringMatching(/changed dev.db too. Yours are left/)]);
    expect((await task.do('rm')).stderr).toMatch(/checkout is kept, which has the only copy of dev.db/);
  });

  test('a resume finds the ignored files that they have added since', { tags: 'slow' }, async () => {
    const task = await machine.task(byRound(write('cost', 80)), { '.gitignore': 'tools/\n', cost: '100' });
    repository(task);
    const flags = ['--minimize', 'sh tools/bench', '--check', 'test -e tools/bench', '--rounds', '1'];
    expect(await task.run(flags)).toMatchObject({ reason: 'bad_metric' });
    task.write('tools/bench', 'cat cost');
    await task.do('resume');
    expect(await task.wait()).toMatchObject({ reason: 'improved', flags: [] });
  });
});

test.each([[[]], [['--worktree']]])(
  'a dropped round leaves no ignored file, commit or stash, with %j',
  { tags: 'slow' },
  async (flags) => {
    const mess = [
      'echo 500 > cost; echo 1 > dist/out; rm .env; mv data moved; mkdir -p new/empty; echo 1 > node_modules/a/1',
      'echo hidden >> .gitignore; touch hidden; git add -A; git commit -qm worse; git branch side; echo x >> cost; git stash',
    ];
    const look =
      'git log --all --format=%s; git status --porcelain --ignored -- . ":!.dogged"; cat .env data/a dist/out node_modules/a/1';
    const packages = Array.from({ length: 2100 }, (_, at) => [`node_modules/a/${at}`, 'package\n']);
    const task = await machine.task(byRound(write('cost', 80), bash(look), bash(mess.join('; ')), bash(look)), {
      '.gitignore': '.env\ndata/\nmoved/\ndist/\nnode_modules/\n',
      cost: '100',
      '.env': 'env\n',
      'data/a': 'data\n',
      'dist/out': 'built\n',
      ...Object.fromEntries(packages),
    });
    const git = repository(task);
    git('config', 'user.name', 'Person');
    git('config', 'user.email', 'person@example.com');
    await task.run([...LOWER, '--rounds', '4', ...flags]);
    expect(outcomes(task)).toEqual(['kept', 'no_gain', 'no_gain', 'no_gain']);
    expect(outputIn(task, 3)).toMatch(/Saved working directory/);
    expect(outputIn(task, 2)).toMatch(/env\ndata\nbuilt\npackage\n/);
    const [before, after] = [2, 4].map((round) => outputIn(task, round));
    expect([after, fs.existsSync(checkoutOf(task).path('new'))]).toEqual([before, false]);
    expect(git('log', '--all', '--format=%s')).toBe(flags.length > 0 ? 'Round 1: 100 → 80\nStart' : 'Start');
  },
);

test("in a worktree, the person's edit during a round is on both sides of the scales, and stays", {
  tags: 'slow',
}, async () => {
  const task = await machine.task(byRound([gated('true'), write('a', 60)]), {
    '.gitignore': '.env\n',
    a: '50',
    b: '50',
  });
  repository(task);
  await task.start(['--minimize', 'expr $(cat a) + $(cat b)', '--rounds', '1', '--worktree']);
  const checkout = checkoutOf(task);
  await checkout.gated();
  await task.do('pause');
  checkout.go();
  await task.wait();
  fs.writeFileSync(checkout.path('b'), '10');
  fs.writeFileSync(checkout.path('.env'), 'mine');
  await task.do('resume');
  await task.wait();
  expect(task.entries('round')[0].why).toBe('70 is worse than 60');
  expect(['a', 'b', '.env'].map((name) => fs.readFileSync(checkout.path(name), 'utf8'))).toEqual(['50', '10', 'mine']);
});
