/** How soon a task goes on after its worker dies, and how soon a cancel stops a command. */
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, isRunning, kill, type Machine } from '../../test/support/machine.js';
import { random } from '../../test/support/random.js';
import { bash } from '../../test/support/scripted-model.js';
import { markdownTable } from '../table.js';
import { withMachine } from './machine.js';
import { fixed, median } from './measure.js';

const SAMPLES = 20;

const row = (what: string, samples: number[]): string[] => [
  what,
  ...[median(samples), Math.max(...samples)].map((ms) => fixed(ms / 1000, 2)),
];

async function afterKills(machine: Machine, command: string): Promise<number[]> {
  const next = random(1);
  let turns = 0;
  const task = await machine.task(
    ({ body }) => (body.tools ? bash(`${command}; echo ${turns++}`) : 'Notes.'),
    {},
    { remember: false },
  );
  await task.start(['--max-turns', '100000']);
  const samples: number[] = [];
  while (samples.length < SAMPLES) {
    await sleep(500 + next.below(500));
    const killedAt = Date.now();
    await kill(await eventually(() => machine.pid('worker')));
    // A request that was already on its way does not count.
    await sleep(50);
    const before = turns;
    await eventually(() => turns > before);
    samples.push(Date.now() - killedAt);
  }
  await task.do('cancel');
  return samples;
}

async function cancels(machine: Machine): Promise<number[]> {
  const samples: number[] = [];
  while (samples.length < SAMPLES) {
    const task = await machine.task([bash('exec sleep 600')]);
    await task.start();
    const { pid } = await eventually(() => task.commands()[0]);
    const typedAt = Date.now();
    const cancelling = task.do('cancel');
    while (isRunning(pid)) await sleep(2);
    samples.push(Date.now() - typedAt);
    await cancelling;
  }
  return samples;
}

export function recovery(): Promise<string> {
  return withMachine(async (machine) =>
    markdownTable(
      [`${SAMPLES} times each`, 'Median, s', 'Worst, s'],
      [
        row(
          'From `kill -9` of the worker to the next request, in a task that never pauses',
          await afterKills(machine, 'true'),
        ),
        row('The same, in mid-command', await afterKills(machine, 'sleep 0.5')),
        row('From starting `dogged cancel` to the death of the command', await cancels(machine)),
      ],
    ),
  );
}
