/** What has no copy is read-only in the person's folder, and what a command destroys there is named at the ending. */
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { eventually, type TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call } from '../support/scripted-model.js';

const machine = sharedMachine();
machine.write(`${machine.env.HOME}/.gitconfig`, '[user]\nname = Test\nemail = test@example.com\n');
const COMMIT = 'git init -q && git add -A && git commit -qm first';
const shell = async (task: TestTask, script: string) =>
  (await execa('bash', ['-ec', script], { cwd: task.workspace, env: { HOME: machine.env.HOME } })).stdout;

test('large files, hooks, links to outside and other worktrees outlive commands, and the rest comes back', async () => {
  const task = await machine.task(
    [
      bash('echo x > big.db; echo x > .hooks/pre-commit; echo x > lin*; git worktree prune'),
      call('write', { path: '.hooks/pre-push', content: 'x' }),
      bash('git clean -fdXq; git branch -D wip'),
      'Done.',
    ],
    { '.gitignore': '*.db\n', 'dev.db': 'rows', '.hooks/pre-commit': 'true', linked: 'shared' },
  );
  const outside = `${task.workspace}-outside`;
  await shell(
    task,
    `${COMMIT}; git branch wip; git config core.hooksPath .hooks; truncate -s 101M big.db
    git worktree add -q --detach ${outside}; ln linked ${outside}/link`,
  );
  const { lostWork, changedFiles } = await task.run();
  expect([lostWork?.files, changedFiles]).toEqual([['dev.db', 'refs/heads/wip'], []]);
  expect(task.model.requests[1].last).toMatch(/big.db read-only, since it is too large.*--allow-write/);
  await task.do('undo', '--recover', '--yes');
  const state = `stat -c %s big.db; cat dev.db .hooks/* linked; git branch --list wip; git -C ${outside} status --short`;
  expect(await shell(task, state)).toBe('105906176\nrowstrueshared  wip\n?? link');
});

test('undo leaves what was saved while only a background job ran', { tags: 'slow' }, async () => {
  const replies = [call('bash', { command: 'sleep 600', background: true }), bash('echo task > a')];
  const task = await machine.task(
    async ({ turn }) => {
      // The file must be saved in a later tick of the clock than the command's end.
      const began = Date.now();
      if (turn === 2) await eventually(() => Date.now() > began + 50).then(() => task.write('notes', 'mine'));
      return replies[turn] ?? 'Done.';
    },
    { a: 'a' },
  );
  await task.run();
  expect((await task.do('undo', '--yes')).stderr).toMatch(/notes while only a background job ran.*--background/);
  expect([task.read('a'), task.read('notes')]).toEqual(['a', 'mine']);
  await task.do('undo', '--yes', '--background');
  expect(task.has('notes')).toBe(false);
});
