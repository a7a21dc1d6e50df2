/** How well a backlog's items overlap, and whether its late items cost more than its early ones. */
import { setTimeout as sleep } from 'node:timers/promises';
import { itemOf, listed } from '../../test/support/backlog.js';
import type { Machine } from '../../test/support/machine.js';
import { repository, write } from '../../test/support/rounds.js';
import { verdict } from '../../test/support/scripted-model.js';
import { markdownTable } from '../table.js';
import { withMachine } from './agents.js';
import { fixed, median } from './measure.js';

const MODEL_MS = 2000;
const OVERLAPPING = 12;

/** Each item writes a file, answers and is reviewed. `checkOf` gives its own check. */
async function run(
  machine: Machine,
  count: number,
  modelMs: number,
  checkOf: (file: string) => string | undefined,
  flags: string[],
) {
  const task = await machine.task(
    (request) => sleep(modelMs, request.turn === 0 ? write(`items/${itemOf(request)}`, 1) : 'The file is written.'),
    { 'items/README': '' },
  );
  task.model.reviewWith(() => sleep(modelMs, verdict(true)));
  repository(task);
  const ids = Array.from({ length: count }, (_, number) => `${1001 + number}`);
  const items = ids.map((id) => ({ id, goal: `Write file ${id}`, check: checkOf(`items/${id}`) }));
  const began = performance.now();
  const { exitCode, message, stderr } = await task.run([...listed(task, items), '--no-plan', ...flags], {
    timeout: 3_600_000,
  });
  if (exitCode !== 0) throw new Error(`The backlog failed: ${message ?? stderr}`);
  return { task, ids, seconds: (performance.now() - began) / 1000 };
}

const ownCheck = (file: string) => `test -e ${file}`;

async function overlap(machine: Machine): Promise<string> {
  await run(machine, 1, 0, ownCheck, []);
  const one = await run(machine, OVERLAPPING, MODEL_MS, ownCheck, ['--jobs', '1']);
  const four = await run(machine, OVERLAPPING, MODEL_MS, ownCheck, ['--jobs', '4']);
  return markdownTable(
    [`${OVERLAPPING} items, with a model of ${MODEL_MS / 1000} s`, 'Seconds', 'Of one job'],
    [one, four].map(({ seconds }, index) => [
      `--jobs ${index ? 4 : 1}`,
      fixed(seconds, 1),
      fixed(seconds / one.seconds, 2),
    ]),
  );
}

/** Every tenth item has a check of its own, which each later landing must run. */
async function growth(machine: Machine, count: number): Promise<string> {
  const { task, ids } = await run(machine, count, 0, (file) => (file.endsWith('0') ? ownCheck(file) : undefined), [
    '--check',
    'true',
  ]);
  const entries = task.entries('item');
  const timeOf = (id: string, wanted: string) => entries.find(({ item, event }) => item === id && event === wanted).at;
  const bytesOf = (id: string) =>
    task.model.requests.filter((request) => itemOf(request) === id).reduce((sum, { raw }) => sum + raw.length, 0);
  const tenth = Math.ceil(count / 10);
  const rows = [tenth, count - tenth].map((from) => {
    const some = ids.slice(from, from + tenth);
    return [
      `${from + 1} to ${from + tenth}`,
      fixed(median(some.map(bytesOf))),
      fixed(1 + (from + tenth / 2) / 10),
      fixed(median(some.map((id) => timeOf(id, 'landed') - timeOf(id, 'proved')))),
      fixed(median(some.map((id) => timeOf(id, 'landed') - timeOf(id, 'started')))),
    ];
  });
  return markdownTable(
    [`Items of ${count}, median`, 'Bytes sent to the model', 'Checks to pass', 'To land, ms', 'In all, ms'],
    rows,
  );
}

export const backlogJobs = (): Promise<string> => withMachine(overlap);
export const longBacklog = (items: number): Promise<string> => withMachine((machine) => growth(machine, items));
