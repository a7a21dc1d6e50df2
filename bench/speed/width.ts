/** Times each feature through the CLI and the library, on a usual input and on one ten times its size. */
import { join } from 'node:path';
import type { Dogged } from '../../src/client.js';
import { itemOf, listed } from '../../test/support/backlog.js';
import { copyTask } from '../../test/support/copy-task.js';
import { type Machine, ROOT, type TestTask } from '../../test/support/machine.js';
import { repository, write } from '../../test/support/rounds.js';
import { bash, type Request } from '../../test/support/scripted-model.js';
import { inTerminal } from '../../test/support/terminal.js';
import { markdownTable } from '../table.js';
import { withMachine } from './machine.js';
import { fixed, median, timed } from './measure.js';
import { fillRepository, lengthen } from './width-inputs.js';

const USUAL = { tracked: 2000, ignored: 4000, changed: 100, tasks: 500, turns: 10_000, items: 2 };
const READINGS = 3;

type Sizes = typeof USUAL;
/** The ms of each feature, through the CLI and then through the library. */
type Times = Record<string, (number | undefined)[]>;

/** The two ways to use one task. */
async function waysTo(task: TestTask) {
  const built: { Dogged: typeof Dogged } = await import(join(ROOT, 'dist/client.js'));
  const dogged = new built.Dogged({ env: { ...task.machine.env, OPENAI_BASE_URL: task.model.url } });
  async function cli(...args: string[]): Promise<string> {
    const { failed, stdout, stderr } = await task.cli(args);
    if (failed) throw new Error(`dogged ${args.join(' ')} failed: ${stderr}`);
    return stdout;
  }
  return { dogged, cli };
}

async function both(times: number, ...ways: (() => unknown)[]): Promise<number[]> {
  const all: number[] = [];
  for (const way of ways) all.push(await timed(times, async () => way()));
  return all;
}

function expectSize(what: string, found: number | undefined, wanted: number): void {
  if (found !== wanted) throw new Error(`${what} has ${found}, and not ${wanted}.`);
}

/** The features that read a task which has ended, or work on its files. `changed` counts the files that it changed. */
async function afterwards(task: TestTask, changed: number): Promise<Times> {
  const { dogged, cli } = await waysTo(task);
  const { id } = task;
  const own = dogged.task(id);
  expectSize('The diff', (await own.diff()).files.length, changed);
  const undoing = async (undo: () => Promise<unknown>): Promise<number> => {
    const ms = await timed(1, undo);
    expectSize('The redo', (await own.undo({ redo: true }))?.length, changed);
    return ms;
  };
  return {
    '`status`': await both(
      READINGS,
      () => cli('status', id),
      () => own.status(),
    ),
    '`diff`': await both(
      READINGS,
      () => cli('diff', id),
      () => own.diff(),
    ),
    '`report`': await both(
      1,
      () => cli('report', id),
      () => own.report(),
    ),
    '`commit`': await both(
      1,
      () => cli('commit', id, '--branch', 'one'),
      () => own.commit({ branch: 'two' }),
    ),
    '`fork`, to its answer': await both(
      1,
      () => cli('fork', id, 'Go on.'),
      async () => (await own.fork({ message: 'Go on.' })).wait(),
    ),
    '`undo`': [await undoing(() => cli('undo', id, '--yes')), await undoing(() => own.undo())],
    'Reopening: a follow-up, to its answer': await both(
      READINGS,
      () => cli('say', id, 'Go on.', '--follow'),
      () => own.say('Go on.').then(() => own.wait()),
    ),
  };
}

/** The model runs one command, and from then on only answers. */
const oneCommand = (command: string) => (request: Request) => (request.turn === 0 ? bash(command) : 'Done.');

async function inRepository(machine: Machine, { tracked, ignored, changed }: Sizes): Promise<Times> {
  const work = `git ls-files 'package-*' | head -${changed} | xargs sed -i '1i // Changed.'`;
  const check = `test $(git grep -l Changed | wc -l) = ${changed}`;
  const task = await machine.task(oneCommand(work));
  const git = await fillRepository(task, tracked, ignored);
  const { dogged, cli } = await waysTo(task);
  await dogged.up();

  /** Runs the task, and gives the time from its launch to its command, and from its answer to its ending. */
  async function stages(id: string, run: () => Promise<unknown>): Promise<number[]> {
    const launched = Date.now();
    await run();
    if (dogged.task(id).status().result?.proof !== 'tested') throw new Error(`${id} was not proved.`);
    const events = [...dogged.task(id).log()].flatMap((event) => ('at' in event ? event : []));
    const at = (type: string): number => events.findLast((event) => event.type === type)?.at ?? Number.NaN;
    return [at('started') - launched, at('stopped') - at('turn')];
  }
  async function byBoth(id: string, worktree: boolean): Promise<number[][]> {
    const options = { goal: task.goal, workspace: task.workspace, checks: [check], plan: false, worktree };
    const byLibrary = await stages(`${id}-2`, () => dogged.run({ ...options, id: `${id}-2` }));
    git('checkout', '-q', '.');
    const flags = ['--id', id, '--check', check, '--no-plan', ...(worktree ? ['--worktree'] : [])];
    const byCli = await stages(id, () => cli('run', task.goal, ...flags));
    return byCli.map((ms, stage) => [ms, byLibrary[stage] ?? Number.NaN]);
  }

  // Only a repository's first task copies its files.
  const [first] = await stages('first', () => cli('run', task.goal, '--id', 'first', '--check', check, '--no-plan'));
  git('checkout', '-q', '.');
  const byGit = await both(1, () => git('worktree', 'add', '-q', `${task.workspace}-by-git`));
  const [checkout = [], proofOfCheckout = []] = await byBoth('checkout', true);
  const [start = [], proof = []] = await byBoth(task.id, false);
  return {
    'The first task, to its first command': [first],
    'A later task, to its first command': start,
    'The same, in a checkout': checkout,
    "Git's own `worktree add`, for comparison": byGit,
    'The proof, from the answer to the ending': proof,
    'The same, in a checkout, with its commit': proofOfCheckout,
    ...(await afterwards(task, changed)),
  };
}

async function ofLongTask(machine: Machine, { turns }: Sizes): Promise<Times> {
  const task = await machine.task(({ raw }) => (raw.includes('echo') ? 'Done.' : bash('echo 1 >> log')), { log: '' });
  repository(task);
  await task.run(['--no-plan', '--max-turns', '1000000']);
  await task.closedWorkflow();
  lengthen(task, turns, 'log');
  return afterwards(task, 1);
}

async function inFullHome(machine: Machine, { tasks }: Sizes): Promise<Times> {
  const task = await machine.task(oneCommand('echo one'));
  await task.run();
  await machine.cli(['down']);
  copyTask(task, tasks - 1);
  const { dogged, cli } = await waysTo(task);
  const first = await both(1, () => cli('list', '--json'));
  expectSize('The list', JSON.parse(await cli('list', '--json')).length, tasks);
  const top: number[] = [];
  while (top.length < READINGS) {
    const terminal = inTerminal(task, ['top']);
    top.push(await timed(1, () => terminal.shows(/q quit/)));
    terminal.type('q');
    await terminal.exit;
  }
  return {
    '`list`': await both(
      READINGS,
      () => cli('list'),
      () => dogged.overview(),
    ),
    '`list --json`': await both(
      READINGS,
      () => cli('list', '--json'),
      () => dogged.list(),
    ),
    'The same, with no index': first,
    '`top`, to its first screen': [median(top)],
  };
}

/** Each item writes a file, and has a check of its own. */
async function ofBacklog(machine: Machine, { items: count }: Sizes): Promise<Times> {
  const task = await machine.task((request) => (request.turn === 0 ? write(`items/${itemOf(request)}`, 1) : 'Done.'));
  repository(task);
  const ids = Array.from({ length: count }, (_, number) => `${1001 + number}`);
  const [, backlog = ''] = listed(
    task,
    ids.map((id) => ({ id, goal: `Write ${id}`, check: `test -e items/${id}` })),
  );
  const { dogged, cli } = await waysTo(task);
  await dogged.up();
  const whole = await both(
    1,
    () => cli('run', '--id', task.id, '--backlog', backlog, '--no-plan'),
    async () =>
      expectSize(
        'The backlog',
        (await dogged.run({ backlog, workspace: task.workspace, plan: false })).items?.filter(
          ({ state }) => state === 'landed',
        ).length,
        count,
      ),
  );
  return {
    'The whole backlog': whole,
    '`status`': await both(
      READINGS,
      () => cli('status', task.id),
      () => dogged.task(task.id).status(),
    ),
    '`report`': await both(
      READINGS,
      () => cli('report', task.id),
      () => dogged.task(task.id).report(),
    ),
  };
}

const INPUTS = {
  [`${fixed(USUAL.tracked)} tracked, ${fixed(USUAL.ignored)} ignored and ${USUAL.changed} changed files`]: inRepository,
  [`A task of ${fixed(USUAL.turns)} turns`]: ofLongTask,
  [`A home of ${USUAL.tasks} tasks`]: inFullHome,
  [`A backlog of ${USUAL.items} items`]: ofBacklog,
};

export async function width(): Promise<string> {
  const tenfold = Object.fromEntries(Object.entries(USUAL).map(([name, size]) => [name, size * 10])) as Sizes;
  const tables: string[] = [];
  for (const [input, measure] of Object.entries(INPUTS)) {
    console.error(`${input}, and then tenfold`);
    const usual = await withMachine((machine) => measure(machine, USUAL));
    const large = await withMachine((machine) => measure(machine, tenfold));
    const rows = Object.keys(usual).map((feature) => [
      feature,
      ...[0, 1].flatMap((way) => {
        const [small, big] = [usual, large].map((times) => times[feature]?.[way]);
        return small && big ? [small, big, big / small].map((value) => fixed(value, value < 10 ? 1 : 0)) : ['', '', ''];
      }),
    ]);
    tables.push(markdownTable([input, 'CLI, ms', 'Tenfold', '×', 'Library, ms', 'Tenfold', '×'], rows));
  }
  return tables.join('\n\n');
}
