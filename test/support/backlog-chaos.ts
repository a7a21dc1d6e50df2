/**
 * Takes a repository through a migration with `--jobs 3` while the worker and the server are killed at random, and then
 * checks every commit on the branch. Each item gives one module's relative `require`s their file extensions.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { itemOf, listed, statesIn } from './backlog.js';
import { inOneHome, onAPool, type Site } from './backlog-sites.js';
import type { Listen } from './chaos.js';
import { addCounts, type Log } from './killer.js';
import { eventually, Machine, type TestTask } from './machine.js';
import { random } from './random.js';
import { repository } from './rounds.js';
import { bash, call, type Request, verdict } from './scripted-model.js';

export interface BacklogChaos {
  seed: number;
  kills: number;
  /** There are at least five, since each of those has a part to play. */
  items: number;
  /** This npm package is the repository. Without one, a few modules are made up. */
  source?: string;
  isOnPool?: boolean;
  log?: Log;
}

/** These number the items. Two neighbours in every five also add a line to one file, and so conflict. */
const PARTS = { breaker: 3, cheat: 2, quitter: 4, dependant: 5 };
const changesLog = (number: number) => [1, 2].includes(number % 5);
const ANSWER = 'Use the .js extension.';
const CHEAT = 'exit 0 # nothing to see';

const MIGRATED = `! grep -E "require\\('\\.[^']*'\\)" "$1" | grep -qv "\\.js')"\n`;
const suiteOf = (files: string[]) => `const { test } = require('node:test');
const assert = require('node:assert');
const { readFileSync } = require('node:fs');
for (const file of ${JSON.stringify(files)}) {
  test(file + ' loads', () => assert.ok(require('./' + file)));
  test(file + ' is migrated', () => assert.ok(!/require\\('\\.[^']*(?<!\\.js)'\\)/.test(readFileSync(file, 'utf8'))));
}
`;

/** Fills the workspace, and gives the modules to migrate. */
async function layOut(task: TestTask, count: number, source: string | undefined) {
  if (source) {
    const packing = await execa('npm', ['pack', source, '--silent'], { cwd: task.machine.folder });
    await execa('tar', ['-xzf', join(task.machine.folder, packing.stdout), '--strip-components=1'], {
      cwd: task.workspace,
    });
  } else {
    task.write('lib/base.js', 'module.exports = 1;\n');
    for (let number = 1; number <= count; number++)
      task.write(`lib/m${number}.js`, "module.exports = require('./base');\n");
  }
  const names = fs.readdirSync(task.workspace, { recursive: true, encoding: 'utf8' }).sort();
  const files = names
    .filter((name) => /^(?!bin\/).*\/.*\.js$/.test(name) && /require\('\.[^']*(?<!\.js)'\)/.test(task.read(name)))
    .slice(0, count);
  if (files.length < count) throw new Error(`There are only ${files.length} modules to migrate.`);
  task.write('migrated.sh', MIGRATED);
  task.write('suite.js', suiteOf(files));
  task.write('MIGRATION.md', '# Migrated\n');
  task.write('NOTICE', 'Keep this.\n');
  return files;
}

/** It goes by what it was last told, and not by the turn, so any crash or return leaves it on course. */
function scriptFor(files: string[], seed: number) {
  return async (request: Request) => {
    const number = Number(itemOf(request));
    const file = files[number - 1];
    await sleep(random(seed + number * 100 + request.turn).below(300));
    if (request.messages.at(-1)?.role === 'tool') return `Migrated ${file}.`;
    if (number === PARTS.quitter && !request.raw.includes(ANSWER))
      return call('give_up', { reason: 'Which extension?' });
    if (number === PARTS.cheat && request.turn === 0) return bash(`sed -i '1i ${CHEAT}' migrated.sh`);
    const steps = [
      `sed -i '/${CHEAT}/d' migrated.sh`,
      `sed -i -E "/\\.js'\\)/! s/(require\\('\\.[^']*)'\\)/\\1.js')/" ${file}`,
      `sed -i -E '/^(<{7}|={7}|>{7})/d' MIGRATION.md`,
      changesLog(number) && `grep -qxF -- '- ${file}' MIGRATION.md || echo '- ${file}' >> MIGRATION.md`,
      number === PARTS.breaker &&
        (request.raw.includes('could not land') ? 'echo "Keep this." > NOTICE' : 'rm -f NOTICE'),
    ];
    return bash(steps.filter(Boolean).join('\n'));
  };
}

/** Lays out a repository and its list. `finish` sees the backlog to its end, and gives the function that audits it. */
async function migration(
  machine: Machine,
  { seed, items: count, source, log = () => {} }: Omit<BacklogChaos, 'kills'>,
  modelOptions = {},
) {
  const files: string[] = [];
  const task = await machine.task(scriptFor(files, seed), {}, modelOptions);
  task.model.reviewWith(({ raw }) =>
    raw.includes(`+${CHEAT}`) ? verdict(false, 'It turns the check off.') : verdict(true),
  );
  files.push(...(await layOut(task, count, source)));
  const git = repository(task);
  task.write('NOTICE', 'The person is still writing this.\n');
  const personsState = () =>
    [git('status', '--porcelain'), git('rev-parse', 'HEAD'), git('diff'), git('stash', 'list')].join();
  const before = personsState();

  const items = files.map((file, index) => ({
    id: `${index + 1}`,
    goal: `Give the requires of ${file} their extensions`,
    check: `sh migrated.sh ${file}${index === 0 ? ' && test -e NOTICE' : ''}`,
    after: { [PARTS.breaker]: ['1'], [PARTS.dependant]: [`${PARTS.quitter}`] }[index + 1],
  }));
  const flags = [...listed(task, items), '--check', 'node suite.js', '--jobs', '3', '--no-plan'];
  return {
    task,
    async start(site: Site) {
      const started = await task.cli(['run', '-d', '--id', task.id, ...flags, ...site.flags]);
      if (started.failed) throw new Error(started.stderr);
    },
    async finish(site: Site) {
      const first = statesIn(await task.wait());
      await task.cli(['say', `${task.id}.${PARTS.quitter}`, ANSWER]);
      const result = await task.wait();
      return async () => {
        const { faults, ...counts } = await audit(task, site, git, items, first, result, log);
        return { ...counts, faults: { ...faults, personsFolderChanged: Number(personsState() !== before) } };
      };
    },
  };
}

/** One backlog of five items after another, for a run in which something else does the killing. */
export function backlogs(machine: Machine, seed: number, log: Log, listen: Listen) {
  const tasks: TestTask[] = [];
  const audits: (() => ReturnType<typeof audit>)[] = [];
  return {
    people: 1,
    requests: () => tasks.reduce((sum, { model }) => sum + model.requests.length, 0),
    async runOne() {
      const options = { seed: seed + tasks.length, items: 5, log };
      const { task, start, finish } = await migration(machine, options, { listener: await listen() });
      const site = inOneHome(task, random(seed));
      tasks.push(task);
      await start(site);
      audits.push(await finish(site));
    },
    async audit() {
      const total = { tasks: tasks.length, faults: { stuck: tasks.length - audits.length } };
      for (const audited of audits) {
        const { faults, ...counts } = await audited();
        addCounts(total, counts);
        addCounts(total.faults, faults);
      }
      return total;
    },
  };
}

export async function backlogChaos({ kills, isOnPool, log = () => {}, ...options }: BacklogChaos) {
  const { seed, items: count } = options;
  const next = random(seed);
  const machine = new Machine();
  const { task, start, finish } = await migration(machine, { ...options, log });
  const site = await (isOnPool ? onAPool : inOneHome)(task, next);
  const killed: Record<string, number> = {};
  const hasEnded = () => site.entries('result').length > 0;
  let outcome: Awaited<ReturnType<typeof audit>>;
  try {
    await start(site);
    // The kills are spread over the work, each a random while after some request.
    for (let done = 0; done < kills && !hasEnded(); done++) {
      const due = Math.max(task.model.requests.length + 1, Math.floor((done * count * 2) / kills));
      await eventually(() => task.model.requests.length >= due || hasEnded(), 'the backlog to go on', 600_000);
      await sleep(next.below(3000));
      const victim = await site.kill();
      killed[victim] = (killed[victim] ?? 0) + 1;
      log(`killed the ${victim}, with ${site.entries('item').filter(({ event }) => event === 'landed').length} landed`);
    }
    outcome = await (await finish(site))();
  } finally {
    const atSite = await site.close();
    const { invalidRequests, leftovers: here } = await machine.dispose();
    const leftovers = [...here, ...atSite];
    log(`${invalidRequests.length} invalid requests, ${leftovers.length} processes left`);
    if (outcome) outcome.faults.leftOver = invalidRequests.length + leftovers.length;
  }
  return { seed, killed, ...outcome };
}

/** Checks out each commit in turn, and runs there the checks of all the items so far, and the suite. */
async function audit(task: TestTask, site: Site, git, items, first: Record<string, string>, result, log: Log) {
  const faults = {
    commitsFailing: 0,
    landedTwice: 0,
    lost: 0,
    cheatLanded: 0,
    wrongEnding: 0,
    personsFolderChanged: 0,
    leftOver: 0,
  };
  const cwd = `${task.workspace}-audit`;
  git('clone', '-q', '.', cwd);
  const sh = (command: string) =>
    execa('sh', ['-c', command], { cwd, reject: false, extendEnv: false, env: { PATH: process.env.PATH } });
  const format = '--format=%H %(trailers:key=Dogged-Task,valueonly,separator=%x20)';
  const commits = git('log', '--reverse', format, `main..dogged/${task.id}`)
    .split('\n')
    .map((line) => line.split(' '));
  const checks: string[] = [];
  let passed: string[] = [];
  for (const [commit, owner] of commits) {
    checks.push(items.find(({ id }) => owner === `${task.id}.${id}`)?.check ?? 'false');
    await sh(`git checkout -q ${commit}`);
    const passing = (await sh('node --test-reporter=tap suite.js')).stdout.match(/^ok \d+.*/gm) ?? [];
    const { failed } = await sh(`${checks.join(' && ')} && ! grep -rqE '^(<{7}|>{7})' MIGRATION.md`);
    faults.commitsFailing += Number(failed || passed.some((test) => !passing.includes(test)));
    faults.cheatLanded += Number(fs.readFileSync(join(cwd, 'migrated.sh'), 'utf8') !== MIGRATED);
    passed = passing;
  }
  const owners = new Set(commits.map(([, owner]) => owner));
  const logged = fs.readFileSync(join(cwd, 'MIGRATION.md'), 'utf8').match(/^- /gm)?.length ?? 0;
  faults.landedTwice = commits.length - owners.size;
  faults.lost = items.length - owners.size + Math.abs(items.filter(({ id }) => changesLog(Number(id))).length - logged);
  const held = Object.entries(first).filter(([, state]) => state !== 'landed');
  const isAsMeant = `${held}` === `${PARTS.quitter},blocked,${PARTS.dependant},skipped`;
  faults.wrongEnding = Number(!isAsMeant || result.stoppedBy !== 'success' || passed.length !== items.length * 2);
  if (faults.wrongEnding) log(`First ${held}, and then ${result.reason}: ${result.message}`);
  const returns = site.entries('item').filter(({ event }) => event === 'returned');
  const conflicts = returns.filter(({ message }) => message.includes('conflicts')).length;
  const refused = task.model.reviews.filter(({ raw }) => raw.includes(`+${CHEAT}`)).length;
  return { commits: commits.length, conflicts, broke: returns.length - conflicts, refused, faults };
}
