/** What a task changed is measured against its base, which a rebase or a merge moves. */
import { expect, test } from 'vitest';
import { sharedMachine } from '../support/machines.js';
import { gitOf, repository } from '../support/rounds.js';
import { bash } from '../support/scripted-model.js';

const machine = sharedMachine();
const slow = { tags: 'slow' };
const GIT = 'git -c user.name=M -c user.email=m@example.com';
const lines = (...words: string[]) => `${words.join('\n')}\n`;
const FILES = {
  shared: lines('top', '1', '2', '3', '4', 'bottom'),
  'tests/test_a.py': lines('def test_one():', '    assert 1', 'def test_two():', '    assert 2'),
  gone: 'gone\n',
};

/** A colleague changes the end of the shared file, drops a test, and adds and removes a file. */
function colleagueCommits(task, git) {
  task.write('shared', FILES.shared.replace('bottom', 'theirs'));
  task.write('tests/test_a.py', lines('def test_one():', '    assert 1'));
  task.write('new', 'new\n');
  git('rm', '-q', 'gone');
  git('add', '-A');
  git('commit', '-qm', 'Theirs');
}

test.for(['rebase', 'merge'])("a %s brings no change, flag or review of other people's commits", slow, async (how) => {
  const command = `${GIT} ${how} main`;
  const task = await machine.task([bash('sed -i s/top/ours/ shared'), 'Done.', bash(command), 'Done.'], FILES);
  const git = repository(task);
  await task.run(['--worktree', '--no-plan', '--check', 'grep ours shared', '--protect', 'tests/**']);
  colleagueCommits(task, git);
  await task.do('say', 'Catch up.');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'success', changedFiles: ['shared'], flags: [] });
  expect(task.model.reviews.at(-1).last).not.toMatch(/test_two|[-+]theirs/);
  const { stdout } = await task.cli(['diff', task.id]);
  expect(stdout.match(/^[-+]\w+/gm)).toEqual(['-top', '+ours']);
});

test("undo after a pull in the person's folder takes out only the task's own work", async () => {
  const work = `sed -i s/top/ours/ shared; ${GIT} commit -qam Ours; ${GIT} pull -q --rebase . upstream; echo more >> new`;
  const task = await machine.task([bash(work), 'Done.'], FILES);
  const git = repository(task);
  git('switch', '-qc', 'upstream');
  colleagueCommits(task, git);
  git('update-ref', 'refs/remotes/origin/main', 'HEAD');
  git('switch', '-q', 'main');
  expect(await task.run(['--no-plan'])).toMatchObject({ changedFiles: ['new', 'shared'], flags: [] });
  await task.do('undo', '--yes');
  expect(git('diff', 'upstream')).toBe('');
});

test("a commit that the task made on the side and then merged is still the task's", slow, async () => {
  const aside = `git clone -q . /tmp/aside; cd /tmp/aside; git rm -q tests/test_a.py; ${GIT} commit -qm Aside; cd -`;
  const task = await machine.task([bash(`${aside}; git pull -q --ff-only /tmp/aside main`), 'Done.'], FILES);
  repository(task);
  const { changedFiles, flags } = await task.run(['--no-plan', '--check', 'true']);
  expect([changedFiles, flags.map(({ kind }) => kind)]).toEqual([['tests/test_a.py'], ['test_removed']]);
});

test("a sub-folder's task shows and undoes what it changed in the rest of its checkout", slow, async () => {
  const files = { lock: 'old\n', 'lib/tests/test_a.py': FILES['tests/test_a.py'], 'apps/web/a': '' };
  const task = await machine.task([bash('echo 2 > ../../lock; rm ../../lib/tests/*; echo x > ../x'), 'Done.'], files);
  repository(task);
  const { changedFiles, flags } = await task.run([
    '--worktree',
    '--no-plan',
    '--check',
    'true',
    '-C',
    task.path('apps/web'),
  ]);
  expect(changedFiles).toEqual(['../../lib/tests/test_a.py', '../../lock', '../x']);
  expect(flags).toMatchObject([{ kind: 'test_removed', path: '../../lib/tests/test_a.py' }]);
  expect((await task.cli(['diff', task.id])).stdout).toMatch(/^\+\+\+ b\/\.\.\/\.\.\/lock\n.*\n-old\n\+2$/m);
  await task.do('undo', '--yes');
  const { workspace } = await task.status();
  const inCheckout = gitOf({ workspace, machine });
  inCheckout('add', '-A');
  expect(inCheckout('diff', 'main')).toBe('');
});
