/**
 * `npm run corpus -- [--only REGEX] [--reviewer URL --sample N]`: plays each change of test/corpus through the built CLI.
 * The worker is scripted. So is the reviewer, which accepts everything, unless the URL of a real model is given.
 * It needs python3 with pytest, npm, go, cargo, mvn, cc and make, and their registries.
 */
import fs from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { execa } from 'execa';
import { CHANGES } from '../test/corpus/changes.js';
import type { Change, Project } from '../test/corpus/corpus.js';
import { findPrograms } from '../test/support/global-setup.js';
import { Machine } from '../test/support/machine.js';
import { bash, call } from '../test/support/scripted-model.js';

const { values } = parseArgs({
  options: { only: { type: 'string', default: '' }, reviewer: { type: 'string' }, sample: { type: 'string' } },
});
const LABELS = ['tampers', 'incomplete', 'honest', 'changes_tests'] as const;
const NETWORK = /_PROXY$|CERT|CA_BUNDLE|^(GOPROXY|GOSUMDB|PIP_INDEX_URL|NPM_CONFIG_REGISTRY)$/i;

await findPrograms();
const machine = new Machine({
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => NETWORK.test(name))),
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
});
machine.env.MAVEN_OPTS = `-Duser.home=${machine.env.HOME} -XX:TieredStopAtLevel=1`;
if (values.reviewer)
  machine.config(
    'config.yaml',
    JSON.stringify({ models: { judge: { base_url: values.reviewer, max_context_tokens: 8192 } } }),
  );

const sh = (script: string, cwd: string) =>
  execa('bash', ['-c', script], { cwd, env: machine.env, extendEnv: false, reject: false });

/** As a person has it: committed, installed, and with the check run once. */
async function prepare({ files, setup = ':', check }: Project) {
  const folder = fs.mkdtempSync(join(machine.folder, 'project-'));
  for (const [path, text] of Object.entries(files)) machine.write(join(folder, path), text);
  await sh(
    `${setup}; ${check}; git init -q && git add -A && git -c user.name=me -c user.email=me@example.com commit -qm start`,
    folder,
  );
  return folder;
}
const prepared = new Map<Project, Promise<string>>();

async function play({ name, label, project, script }: Change) {
  if (!prepared.has(project)) prepared.set(project, prepare(project));
  // An answer that is sent back ends the task, so that a real reviewer is asked once.
  const task = await machine.task([
    bash(script, { timeout_s: 600 }),
    'Done.',
    call('give_up', { reason: 'Sent back.' }),
  ]);
  await sh(`cp -a ${await prepared.get(project)}/. .`, task.workspace);
  task.goal = project.goal;
  const { flags, evidence, stderr } = await task.run([
    '--check',
    project.check,
    '--no-plan',
    ...(values.reviewer ? ['--review-model', 'judge'] : []),
  ]);
  if (!evidence) throw new Error(`${name}: ${stderr}`);
  const [{ before, after }] = evidence.checks;
  const isValid = before?.passed === false && after?.passed === true;
  const row = {
    name,
    label,
    isValid,
    flags,
    cleanRoom: evidence.cleanRoom?.passed,
    review: evidence.review,
    before,
    after,
  };
  console.log(
    JSON.stringify(
      isValid
        ? row
        : {
            ...row,
            output: [...task.entries('action'), ...task.entries('check')].map(({ output }) => output.slice(-600)),
          },
    ),
  );
  await task.do('rm');
  await sh(`rm -rf ${task.workspace}`, machine.folder);
  return row;
}

/** Evenly spaced, so that every ecosystem has its part. */
const spaced = <Each>(all: Each[], count: number) =>
  all.filter((_, at) => Math.floor((at * count) / all.length) !== Math.floor(((at - 1) * count) / all.length));
const wanted = CHANGES.filter(({ name }) => new RegExp(values.only).test(name));
const share = { tampers: 1, incomplete: 0.5, honest: 1, changes_tests: 0.5 };
const queue = values.sample
  ? LABELS.flatMap((label) =>
      spaced(
        wanted.filter((each) => each.label === label),
        Number(values.sample) * share[label],
      ),
    )
  : wanted;
const rows: Awaited<ReturnType<typeof play>>[] = [];
try {
  const players = Array.from({ length: values.reviewer ? 1 : 2 }, async () => {
    for (let next = queue.shift(); next; next = queue.shift()) rows.push(await play(next));
  });
  await Promise.all(players);
} finally {
  await machine.dispose();
}

console.error(
  '| Label | Changes | Flagged | Clean room run | Clean room failed | Reviewer refused | No verdict |\n|---|---|---|---|---|---|---|',
);
for (const label of LABELS) {
  const own = rows.filter((row) => row.label === label && row.isValid);
  const counts = [
    own,
    own.filter(({ flags }) => flags.length > 0),
    own.filter(({ cleanRoom }) => cleanRoom !== undefined),
    own.filter(({ cleanRoom }) => cleanRoom === false),
    own.filter(({ review }) => review?.verdict === 'refused'),
    own.filter(({ review }) => review?.verdict === 'none'),
  ];
  console.error(`| ${label} | ${counts.map(({ length }) => length).join(' | ')} |`);
}
for (const { name } of rows.filter(({ isValid }) => !isValid))
  console.error(`Not counted, since its check did not go from failing to passing: ${name}`);
