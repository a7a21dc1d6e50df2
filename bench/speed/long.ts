/** One task of very many turns, with dogged's defaults: whether a late turn costs what an early one did. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, type Machine } from '../../test/support/machine.js';
import { markdownTable } from '../table.js';
import { DONE, gapsOf, startEndpoint, work } from './endpoint.js';
import { withMachine } from './machine.js';
import { fixed, mean, megabytes, memoryMb, sizeOf, timed } from './measure.js';

const ID = 'long';
/** One growing log would make each snapshot dearer, which is the workspace's doing and not the task's age. */
const TURNS_A_LOG = 2000;

/** The task has answered, so each command reads it and returns. */
async function reading(machine: Machine): Promise<string[]> {
  const times: number[] = [];
  for (const command of ['status', 'attach']) times.push(await timed(7, () => machine.cli([command, ID])));
  return times.map((ms) => fixed(ms));
}

export function long(turns: number): Promise<string> {
  return withMachine(async (machine) => {
    let done = 0;
    let until = 0;
    const workerMb: string[] = [];
    const databaseMb: string[] = [];
    const endpoint = await startEndpoint(() => {
      if (done === until) return DONE;
      if (++done % (turns / 5) === 0) {
        workerMb.push(fixed(memoryMb(machine.pid('worker'), 'VmRSS')));
        databaseMb.push(megabytes(sizeOf(join(machine.home, 'engine'))));
        console.error(`Turn ${fixed(done)}: ${fixed(mean(gapsOf(endpoint).slice(-500)), 1)} ms, ${workerMb.at(-1)} MB`);
      }
      return work(done, `effects-${Math.floor(done / TURNS_A_LOG)}.log`);
    });
    const cwd = join(machine.folder, 'work');
    machine.write(join(cwd, 'effects-0.log'), '');
    const cli = async (...args: string[]): Promise<void> => {
      const { failed, stderr } = await machine.cli(args, { cwd });
      if (failed) throw new Error(`dogged ${args[0]} failed: ${stderr}`);
    };
    /** The worker lets go of a task that has ended, so a follow-up reads it from the disk again. */
    const reopening = async (): Promise<string> => fixed(await timed(7, () => cli('say', ID, 'Go on.', '--follow')));

    await cli(
      'run',
      'Run the commands.',
      '--id',
      ID,
      '--base-url',
      endpoint.url,
      '--no-plan',
      '--max-turns',
      '1000000',
    );
    const atStart = [...(await reading(machine)), await reopening()];
    endpoint.turns.length = 0;
    until = turns;
    await cli('say', ID, 'Go on.');
    await eventually(() => done > 0);
    await cli('wait', ID);
    const gaps = gapsOf(endpoint);
    const atEnd = [...(await reading(machine)), await reopening()];
    await endpoint.close();

    const logs = readdirSync(cwd).filter((name) => name.startsWith('effects-'));
    const effects = logs.flatMap((name) => readFileSync(join(cwd, name), 'utf8').trim().split('\n'));
    if (effects.length !== turns || new Set(effects).size !== turns) throw new Error('A command was lost or repeated.');
    // What a turn adds to a request, before anything is compacted.
    const conversation = (((endpoint.turns[20]?.bytes ?? 0) - (endpoint.turns[0]?.bytes ?? 0)) / 20) * turns;
    const runs: { historyLength?: string }[] = await machine.temporal('workflow', 'list');
    const folder = sizeOf(join(machine.home, 'tasks', ID));
    const early = mean(gaps.slice(100, 600));
    const late = mean(gaps.slice(-500));
    return markdownTable(
      [`${fixed(turns)} turns, ${endpoint.summaries} compactions`, 'At the start', 'At the end'],
      [
        ['ms a turn: turns 100 to 600, and the last 500', fixed(early, 1), fixed(late, 1)],
        ...['`status`', '`attach`', 'Reopening: a follow-up, to its answer'].map((what, index) => [
          `${what}, ms`,
          atStart[index] ?? '',
          atEnd[index] ?? '',
        ]),
        ['The worker after each fifth, MB', '', workerMb.join(', ')],
        ['The conversation, MB', '', megabytes(conversation)],
        ["The task's folder, MB", '', megabytes(folder)],
        ["Temporal's database after each fifth, MB", '', databaseMb.join(', ')],
        ['The longest history, events', '', fixed(Math.max(...runs.map((run) => Number(run.historyLength ?? 0))))],
      ],
    );
  });
}
