/** Real projects in a checkout, with what the person's own tools have installed and built, as an ordinary user. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { fileMachine } from '../support/machines.js';
import { becomeOrdinary, reachableProgram } from '../support/ordinary-user.js';
import { bash } from '../support/scripted-model.js';
import { BUILT_PROJECTS } from './built-projects.js';
import { cargoProgram, programFrom, REGISTRY_VARIABLES } from './programs.js';
import { sh } from './support.js';

const machine = fileMachine(REGISTRY_VARIABLES);
let user: Awaited<ReturnType<typeof becomeOrdinary>>;

const OWN = ['--worktree', '--no-plan', '--no-review'];
const COMMIT = 'git add -A; git commit -qm Work';
const PASSED = /\[exit code 0[^\n]*$/;
const FAILED = /\[exit code [1-9][^\n]*$/;
const patient = (command: string) => bash(command, { timeout_s: 600 });

beforeAll(async () => {
  const programs = [await cargoProgram(), await programFrom('go', 'go')];
  await sh('npm install --no-audit --no-fund --prefix js pnpm@10 husky@9 lefthook@1', machine.folder);
  machine.write(join(machine.env.HOME, '.gitconfig'), '[user]\nname = Test\nemail = test@example.com\n');
  user = await becomeOrdinary(machine);
  await user.sh('python3 -m venv py; py/bin/pip install pre-commit', machine.folder);
  const folders = await Promise.all(programs.map(async (program) => dirname(await reachableProgram(machine, program))));
  machine.env.PATH = [
    ...folders,
    join(machine.folder, 'js/node_modules/.bin'),
    machine.env.PATH,
    join(machine.folder, 'py/bin'),
  ].join(':');
}, 900_000);

/** Every name, mode, time and byte of the folder. Of git's own folder, only the task's objects and branch may change. */
async function contentsOf(folder: string) {
  const found = "find . \\( -path './.git/objects' -o -path './.git/*/dogged' \\) -prune -o ! -type d";
  const script = `{ ${found} -printf '%p %m %T@ %l\\n'; ${found} -type f -exec cksum {} +; } | sort`;
  return (await user.sh(script, folder)).stdout.split('\n');
}

describe.each(Object.entries(BUILT_PROJECTS))('%s', (name, project) => {
  test("is tested in a checkout with no set-up, builds only what changed, and leaves the person's folder alone", async () => {
    const { files, prepare, check, spoil, install, rebuilt, large } = project;
    const steps = [check, `${spoil}; ${check}`, `git checkout -q . && ${install}`];
    const task = await machine.task([...steps.map(patient), 'Done.'], files);
    await user.take(task.workspace);
    const activated = `export VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH`;
    const env =
      name === 'pip' ? { VIRTUAL_ENV: task.path('.venv'), PATH: `${task.path('.venv/bin')}:${machine.env.PATH}` } : {};
    await user.sh(`git init -q; ${prepare}; ${COMMIT}; ${name === 'pip' ? activated : ':'}; ${check}`, task.workspace);
    const before = await contentsOf(task.workspace);

    // The held-out run has a copy of the checkout, which must have the task's new package and the task's source.
    const heldOut = fs.mkdtempSync(join(machine.folder, 'held-out-'));
    machine.write(join(heldOut, 'unseen.sh'), `${install.split(' && ')[1]} && ${check} && ${spoil} && ! { ${check}; }`);
    await user.take(heldOut);
    const result = await task.run([...OWN, '--holdout', heldOut, '--holdout-check', 'sh unseen.sh'], { env });

    const { results } = task.model.last;
    expect(results).toEqual([PASSED, FAILED, PASSED].map((ending) => expect.stringMatching(ending)));
    expect(results.slice(0, 2).map(rebuilt), results.join('\n')).toEqual([[], ['prices']]);
    expect(result).toMatchObject({ stoppedBy: 'success', evidence: { holdout: { passed: true, tries: 1 } } });
    expect(result.events.filter(({ type }) => type === 'warning')).toEqual([]);
    expect(await contentsOf(task.workspace)).toEqual(before);

    const { workspace } = await task.status();
    if (large) expect(fs.readdirSync(join(workspace, large))).toEqual([]);
    expect((await task.do('rm')).stderr).not.toContain('the checkout');
    expect(fs.existsSync(dirname(workspace))).toBe(false);
    expect(await contentsOf(task.workspace)).toEqual(before);
  });
});

const REFUSE = 'echo refused-by-the-hook; exit 1';

test.each([
  ['husky', 'husky', { '.husky/pre-commit': REFUSE }],
  ['lefthook', 'lefthook install', { 'lefthook.yml': `pre-commit:\n  commands:\n    no:\n      run: ${REFUSE}\n` }],
  [
    'pre-commit',
    'pre-commit install',
    {
      '.pre-commit-config.yaml': `repos:\n- repo: local\n  hooks:\n  - {id: refuse, name: refuse, language: system, entry: "sh -c '${REFUSE}'"}\n`,
    },
  ],
])("%s installs its hooks in a checkout, and not in the person's repository", async (_name, setup, files) => {
  const task = await machine.task([bash(`echo 1 > new; ${COMMIT}`), 'Done.'], files);
  await user.take(task.workspace);
  await user.sh(`git init -q; ${COMMIT}`, task.workspace);
  const before = await contentsOf(task.workspace);
  const { commit, events } = await task.run([...OWN, '--setup', setup]);
  expect(task.model.last.last).toMatch(/refused-by-the-hook.*\[exit code 1/s);
  expect(events.filter(({ type }) => type === 'warning')).toEqual([]);
  expect(await contentsOf(task.workspace)).toEqual(before);
  expect((await user.sh(`git diff --name-only HEAD ${commit.branch}`, task.workspace)).stdout).toBe('new');
});
