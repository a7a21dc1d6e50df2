/** Git and scaffolders work in a task as they do in the person's shell. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { clone } from '../../src/pools/clone.js';
import { sharedMachine } from '../support/machines.js';
import { bash, plan } from '../support/scripted-model.js';

const machine = sharedMachine();
const home = machine.env.HOME as string;
const sh = async (script: string, cwd: string) =>
  (await execa('sh', ['-ec', script], { cwd, env: { HOME: home } })).stdout;
machine.write(
  join(home, '.gitconfig'),
  '[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n',
);
const ok = expect.stringMatching(/\[exit code 0\]$/);
const offered = (request) => request.body.tools.map((tool) => tool.function.name);

test('a clone into an empty workspace, and a clean, leave todo.md where it was', async () => {
  await sh('git init -q upstream; cd upstream; echo a > a; git add a; git commit -qm First', home);
  const task = await machine.task([
    plan('Clone'),
    bash('test -z "$(ls -A)" && git clone -q ~/upstream .'),
    bash('git clean -qfdx && git clean -qffdx && git status --porcelain'),
    'Done.',
  ]);
  await task.run(['--max-turns', '4', '--allow-read', '~/upstream']);
  expect(task.model.last.results.slice(1)).toEqual([ok, '(no output)\n[exit code 0]']);
  expect([task.read('a'), task.todo]).toEqual(['a\n', expect.stringContaining('Clone')]);
});

test('a merge that changes a committed skill is applied whole', async () => {
  const skill = '.dogged/skills/ship/SKILL.md';
  const task = await machine.task([bash('git merge -q other && git status --porcelain'), 'Done.'], {
    [skill]: '---\nname: ship\ndescription: Ships\n---\n',
  });
  await sh(
    `git init -q; git add .; git commit -qm First; git checkout -qb other
    echo More >> ${skill}; touch new; git add .; git commit -qm Second; git checkout -q main`,
    task.workspace,
  );
  await task.run();
  expect([task.model.last.last, task.read(skill)]).toEqual([
    expect.stringContaining('(no output)\n[exit code 0]'),
    expect.stringContaining('More'),
  ]);
});

test('an action or a skill that a command writes takes no effect until the person trusts it', async () => {
  const writer = await machine.task([
    bash(`mkdir -p .dogged/actions .dogged/skills/planted
      printf 'description: x\\nrun: "true"\\n' > .dogged/actions/a.yaml
      printf -- '---\\nname: planted\\ndescription: PLANTED\\n---\\n' > .dogged/skills/planted/SKILL.md`),
    'Done.',
  ]);
  await writer.run();
  expect(JSON.stringify(writer.entries('warning'))).toContain('dogged trust');
  const later = async () => {
    const task = await machine.task(['Done.']);
    await task.run(['--no-plan', '-C', writer.workspace]);
    return [offered(task.model.last).includes('a'), task.model.last.raw.includes('PLANTED')];
  };
  expect(await later()).toEqual([false, false]);
  expect((await writer.cli(['trust'])).stdout).toMatch(/a.yaml was written by the task.*\n.*SKILL.md was written/);
  await writer.cli(['trust', '.dogged/actions/a.yaml']);
  expect(await later()).toEqual([true, false]);
});

test('programs that would ask to confirm a default take it', { tags: 'slow' }, async () => {
  const task = await machine.task([
    bash('git rebase -q other; echo both > a; git add a; git rebase --continue && git commit --amend'),
    bash('git revert HEAD && git rebase -i HEAD~1 && git tag -a v1 -m One && git log'),
    bash('mkdir pkg; cd pkg; npm init && test -f package.json'),
    bash('python3 -m venv /tmp/v && /tmp/v/bin/pip uninstall pip && ! test -e /tmp/v/bin/pip'),
    'Done.',
  ]);
  await sh(
    `git init -q; echo 1 > a; git add a; git commit -qm One; git checkout -qb other
    echo 2 > a; git commit -qam Two; git checkout -q main; echo 3 > a; git commit -qam Three`,
    task.workspace,
  );
  await task.run();
  expect(task.model.last.results).toEqual([ok, ok, ok, ok]);
});

test('a worktree has its submodules, nested ones and unpushed commits too, and rm keeps work in them', {
  tags: 'slow',
}, async () => {
  const task = await machine.task([
    bash('cat lib/own lib/inner/deep && cd lib && git commit -q --allow-empty -m Mine'),
    'Done.',
  ]);
  await sh(
    `add() { git -c protocol.file.allow=always submodule -q "$@"; }
    git init -q ~/inner; cd ~/inner; echo deep > deep; git add .; git commit -qm Deep
    git init -q ~/lib; cd ~/lib; add add ~/inner inner; git commit -qm Lib
    cd ${task.workspace}; git init -q; add add ~/lib lib; add update --init --recursive
    (cd lib; echo unpushed > own; git add own; git commit -qm Own); git add .; git commit -qm Top`,
    home,
  );
  await task.run(['--worktree']);
  expect(task.model.last.last).toBe('unpushed\ndeep\n[exit code 0]');
  const { workspace } = await task.status();
  expect(await sh('git -C lib remote get-url origin', workspace)).toBe(join(home, 'lib'));
  await task.cli(['rm', task.id]);
  expect(await sh('git -C lib log -1 --format=%s', workspace)).toBe('Mine');

  const idle = await machine.task(['Done.']);
  await idle.run(['--no-plan', '--worktree', '-C', task.workspace]);
  const unused = (await idle.status()).workspace;
  await idle.do('rm');
  expect([fs.existsSync(unused), await sh('git status --porcelain; cat lib/own', task.workspace)]).toEqual([
    false,
    'unpushed',
  ]);
});

test("a pool's clone has its submodules, but for one that is hidden from its tasks", async () => {
  await sh(
    `for name in open private; do git init -q $name; (cd $name; touch file; git add .; git commit -qm One); done
    git init -q top; cd top
    for name in open private; do git -c protocol.file.allow=always submodule -q add ../$name; done; git commit -qm Top`,
    home,
  );
  const allowing = { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'protocol.file.allow', GIT_CONFIG_VALUE_0: 'always' };
  const source = { repo: join(home, 'top'), hidden: [join(home, 'private')] };
  const warnings = await clone(source, join(home, 'clone'), { ...machine.env, ...allowing }, AbortSignal.any([]));
  expect([warnings, await sh('ls */file', join(home, 'clone'))]).toEqual([
    [expect.stringMatching(/private is empty.*hidden/)],
    'open/file',
  ]);
});
