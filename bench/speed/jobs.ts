/** How well a backlog's items overlap. */
import { setTimeout as sleep } from 'node:timers/promises';
import { itemOf, listed } from '../../test/support/backlog.js';
import type { Machine } from '../../test/support/machine.js';
import { repository, write } from '../../test/support/rounds.js';
import { verdict } from '../../test/support/scripted-model.js';
import { markdownTable } from '../table.js';
import { withMachine } from './machine.js';
import { fixed } from './measure.js';

const MODEL_MS = 2000;
const ITEMS = 12;

/** Each item writes a file, answers and is reviewed. This gives the seconds that all of them take. */
async function run(machine: Machine, count: number, modelMs: number, jobs: number): Promise<number> {
  const task = await machine.task(
    (request) => sleep(modelMs, request.turn === 0 ? write(`items/${itemOf(request)}`, 1) : 'The file is written.'),
    { 'items/README': '' },
  );
  task.model.reviewWith(() => sleep(modelMs, verdict(true)));
  repository(task);
  const ids = Array.from({ length: count }, (_, number) => `${1001 + number}`);
  const items = ids.map((id) => ({ id, goal: `Write file ${id}`, check: `test -e items/${id}` }));
  const began = performance.now();
  const { exitCode, message, stderr } = await task.run([...listed(task, items), '--no-plan', `--jobs=${jobs}`]);
  if (exitCode !== 0) throw new Error(`The backlog failed: ${message ?? stderr}`);
  return (performance.now() - began) / 1000;
}

export function jobs(): Promise<string> {
  return withMachine(async (machine) => {
    // The first backlog starts the engine.
    await run(machine, 1, 0, 1);
    const one = await run(machine, ITEMS, MODEL_MS, 1);
    const four = await run(machine, ITEMS, MODEL_MS, 4);
    return markdownTable(
      [`${ITEMS} items, with a model of ${MODEL_MS / 1000} s`, 'Seconds', 'Of one job'],
      [
        ['`--jobs 1`', fixed(one, 1), '1.00'],
        ['`--jobs 4`', fixed(four, 1), fixed(four / one, 2)],
      ],
    );
  });
}
