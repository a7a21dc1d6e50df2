/** `npm run bench:recovery`: how soon a task goes on after its worker dies, and how soon a cancel stops a command. */
import { setTimeout as sleep } from 'node:timers/promises';
import findPrograms from '../test/support/global-setup.js';
import { eventually, isRunning, kill, Machine } from '../test/support/machine.js';
import { random } from '../test/support/random.js';
import { bash } from '../test/support/scripted-model.js';

const SAMPLES = 20;

function report(what: string, samples: number[]): void {
  const sorted = samples.toSorted((a, b) => a - b);
  console.log(`${what}: median ${sorted[sorted.length >> 1]} ms, worst ${sorted.at(-1)} ms, of ${sorted.length}`);
}

await findPrograms();
const machine = new Machine();
const next = random(1);
try {
  for (const [what, command] of [
    ['a task that never pauses', 'true'],
    ['a task in mid-command', 'sleep 0.5'],
  ]) {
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
    report(`From kill -9 of the worker to the next request, ${what}`, samples);
    await task.do('cancel');
  }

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
  report('From starting dogged cancel to the death of the command', samples);
} finally {
  await machine.dispose();
}
