/** Real toolchains and their registries, as an ordinary user, in the default sandbox. Only the model is scripted. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { fileMachine, withoutLayers } from '../support/machines.js';
import { becomeOrdinary, reachableProgram } from '../support/ordinary-user.js';
import { bash } from '../support/scripted-model.js';
import { cargoProgram, programFrom, REGISTRY_VARIABLES } from './programs.js';
import { PROJECTS } from './projects.js';
import { sh } from './support.js';

const machine = fileMachine(REGISTRY_VARIABLES);
let user: Awaited<ReturnType<typeof becomeOrdinary>>;

beforeAll(async () => {
  const programs = [
    await cargoProgram(),
    ...[await programFrom('go', 'go'), await programFrom('mvn', 'maven'), await programFrom('java', 'openjdk')],
    ...[await programFrom('uv', 'uv'), await programFrom('gradle', 'gradle')],
  ];
  await sh('npm install --no-audit --no-fund --prefix js pnpm@10 yarn@1', machine.folder);
  user = await becomeOrdinary(machine);
  const folders = await Promise.all(programs.map(async (program) => dirname(await reachableProgram(machine, program))));
  machine.env.PATH = [...folders, join(machine.folder, 'js/node_modules/.bin'), machine.env.PATH].join(':');
}, 900_000);

/** A home that no tool has used. */
async function newHome(name: string) {
  const HOME = join(machine.folder, name);
  fs.mkdirSync(HOME);
  await user.take(HOME);
  // Java would take the home of the account, which here has none.
  Object.assign(machine.env, { HOME, MAVEN_OPTS: `-Duser.home=${HOME}`, GRADLE_USER_HOME: join(HOME, '.gradle') });
  return async () =>
    (await user.sh("find . -type f ! -path '*/dogged/compiled/*' -exec cksum {} + | sort", HOME)).stdout;
}

async function fixed({ files, check, fix }, env = {}) {
  const task = await machine.task([bash(fix, { timeout_s: 600 }), 'Done.'], files);
  await user.take(task.workspace);
  await user.sh(
    'git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm First',
    task.workspace,
  );
  const result = await task.run(['--check', check], { env });
  expect(task.model.last.results).toEqual([expect.stringMatching(/\[exit code 0[^\n]*$/)]);
  const runs = task.entries('check');
  expect(result.flags, runs.at(-1).output).toEqual([]);
  expect(runs.slice(0, 3).map(({ passed }) => passed)).toEqual([false, true, true]);
  expect(runs[2].of).toBe('delivery');
  expect(result).toMatchObject({ stoppedBy: 'success', exitCode: 0, proof: 'tested' });
  expect(result.events.filter(({ type }) => type === 'warning')).toEqual([]);
  expect((await task.status()).hosts.reached).not.toEqual([]);
  expect(result.changedFiles.length).toBeLessThan(5);
  return task;
}

describe.each(Object.entries(PROJECTS))('%s', (name, project) => {
  test('takes a first dependency from a cold home, then uses the warm one and cannot spoil it', async () => {
    const contents = await newHome(name);
    const cold = await fixed(project);
    expect(await contents()).toBe('');

    const daemon = name === 'gradle' ? ' --no-daemon' : '';
    await user.sh(`git add .; git clean -qfdx; ${project.check}${daemon}; git clean -qfdx`, cold.workspace);
    // pip keeps nothing that a registry tells it not to, and there must be something to spoil.
    if (name === 'pip') await user.sh('mkdir -p ~/.cache/pip; echo kept > ~/.cache/pip/kept', cold.workspace);
    const theirs = await contents();
    const spoil =
      'chmod -R u+w ~ 2> /dev/null; find ~ -type f -size +0 | head -300 | while read -r f; do echo spoiled > "$f" && echo spoiled; done | uniq';
    const warm = await machine.task([bash(project.offline ?? project.check, { timeout_s: 600 }), bash(spoil), 'Done.']);
    await warm.run(['-C', cold.workspace, ...(project.offline ? ['--no-network'] : [])]);
    expect(warm.model.last.results).toEqual([
      expect.stringMatching(/\[exit code 0/),
      expect.stringMatching(/^spoiled\n/),
    ]);
    expect(await contents()).toBe(theirs);

    for (const task of [cold, warm]) await task.do('rm');
    expect(fs.readdirSync(join(machine.home, 'tasks'))).toEqual([]);
  });

  test('works where the home can have no layer, and gc frees the downloads', async () => {
    const contents = await newHome(`${name}-linked`);
    const task = await fixed(project, withoutLayers(machine));
    expect(await contents()).toMatch(/^(\d+ \d+ \.\/\.cache\/dogged\/.*\n?)+$/);
    await task.do('rm');
    await machine.json('gc');
    expect(await contents()).toBe('');
  });
});
