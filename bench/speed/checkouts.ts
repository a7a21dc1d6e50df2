/** What a further checkout of a large repository costs, beside a worktree that git makes, which has no ignored files. */

import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import type { TaskSettings } from '../../src/config/task-settings.js';
import { TaskStore } from '../../src/journal/store.js';
import { holderOf } from '../../src/protocol/checkout.js';
import { addWorktree, inPersonsFolder } from '../../src/workspace/checkout/worktree.js';
import { type Machine, withoutLayers } from '../../test/support/machine.js';
import { markdownTable } from '../table.js';
import { withMachine } from './agents.js';
import { DONE, startEndpoint } from './endpoint.js';
import { largeRepository, TRACKED_FILES } from './large-repository.js';
import { fixed, median, megabytes } from './measure.js';

const IGNORED_FILES = 100_000;

type Cost = { ms: number; cpuMs: number; bytes: number };

/** Of this process and the children that it has waited for. Linux counts it in hundredths of a second. */
function familyCpuMs(): number {
  const fields = fs.readFileSync('/proc/self/stat', 'latin1').replace(/.*\) /s, '').split(' ');
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks) * 10, 0);
}

/** `make` gives the folders that it has made. They stay until the end, since ext4 is slow to reuse what was just freed. */
async function costOf(make: () => Promise<string[]>): Promise<Cost> {
  await execa('sync');
  const began = performance.now();
  const cpuBefore = familyCpuMs();
  const folders = await make();
  const times = { ms: performance.now() - began, cpuMs: familyCpuMs() - cpuBefore };
  const { stdout } = await execa('du', ['-skc', ...folders]);
  return { ...times, bytes: Number(/(\d+)\s+total$/.exec(stdout)?.[1]) * 1024 };
}

/** Runs the first task in a checkout, and gives the settings from which its checkout was made. */
async function firstTask(machine: Machine, cwd: string): Promise<TaskSettings> {
  const endpoint = await startEndpoint(() => DONE);
  const flags = ['--id', 'first', '--worktree', '--no-plan', '--base-url', endpoint.url];
  const { exitCode, stderr } = await machine.cli(['run', 'Go.', ...flags], { cwd });
  await endpoint.close();
  if (exitCode !== 0) throw new Error(`The task failed: ${stderr}`);
  await machine.cli(['down']);
  const store = new TaskStore({ tasks: join(machine.home, 'tasks'), open: join(machine.home, 'open') });
  return inPersonsFolder(store.folder('first').settings());
}

export function checkouts(repeats: number): Promise<string> {
  return withMachine(async (machine) => {
    const { cwd, git } = await largeRepository(machine, IGNORED_FILES);
    const settings = await firstTask(machine, cwd);
    const folder = join(machine.folder, 'made');
    const checkOut = async (id: string, bwrap: string | undefined, layers: number): Promise<string[]> => {
      const { checkout, warnings } = await addWorktree(
        { ...settings, id, policy: { ...settings.policy, bwrap } },
        folder,
      );
      if (checkout.layered.length !== layers || warnings.length > 0)
        throw new Error(`The checkout has ${checkout.layered.length} layers. ${warnings.join(' ')}`);
      return [holderOf(checkout)];
    };
    const ways: Record<string, (id: string) => Promise<string[]>> = {
      '`git worktree add`': async (id) => {
        await git('worktree', 'add', '-q', join(folder, id));
        return [join(folder, id), join(cwd, '.git/worktrees', id)];
      },
      'A checkout': (id) => checkOut(id, settings.policy.bwrap, 1),
      'A checkout, with no overlay': (id) => checkOut(id, withoutLayers(machine).DOGGED_BWRAP_BIN, 0),
    };

    // The ways take turns, so that other work on the machine weighs on each alike.
    const rows = Object.entries(ways).map(([name, make]) => ({ name, make, costs: [] as Cost[] }));
    for (let repeat = 0; repeat < repeats; repeat++)
      for (const [way, { make, costs }] of rows.entries()) costs.push(await costOf(() => make(`c${repeat}-${way}`)));
    const middle = (costs: Cost[], field: keyof Cost): number => median(costs.map((cost) => cost[field]));
    const gitsMs = middle(rows[0]?.costs ?? [], 'ms');
    return markdownTable(
      [
        `${fixed(TRACKED_FILES)} tracked and ${fixed(IGNORED_FILES)} ignored files, median of ${repeats}`,
        'Ready, ms',
        "Times git's",
        'CPU, ms',
        'MB on the disk',
      ],
      rows.map(({ name, costs }) => [
        name,
        fixed(middle(costs, 'ms')),
        fixed(middle(costs, 'ms') / gitsMs, 2),
        fixed(middle(costs, 'cpuMs')),
        megabytes(middle(costs, 'bytes')),
      ]),
    );
  });
}
