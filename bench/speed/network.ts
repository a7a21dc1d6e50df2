/** What the list of hosts costs: a cold `npm ci` of a web server's dependencies, and the start of a sandbox. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { REGISTRY_VARIABLES } from '../../test/release/programs.js';
import type { Machine } from '../../test/support/machine.js';
import { bash } from '../../test/support/scripted-model.js';
import { markdownTable } from '../table.js';
import { withMachine } from './agents.js';
import { fixed, median } from './measure.js';

const DEPENDENCIES = { express: '4.21.2' };
const STEPS = {
  "A task's first command": 'mkdir /tmp/project; cp package*.json /tmp/project',
  'Its second': ':',
  'A cold `npm ci`': 'npm ci --ignore-scripts --no-audit --cache /tmp/cache --prefix /tmp/project',
};

/** The packages go to the task's /tmp, so that no snapshot of them is timed. */
async function timesOf(machine: Machine, flags: string[]): Promise<number[]> {
  const files = ['package.json', 'package-lock.json'].map((name) => [
    name,
    fs.readFileSync(join(machine.folder, name)),
  ]);
  const script = Object.values(STEPS).map((command) => bash(command, { timeout_s: 900 }));
  const task = await machine.task([...script, 'Done.'], Object.fromEntries(files));
  await task.run(flags, { env: REGISTRY_VARIABLES });
  const actions = task.entries('action');
  const failed = actions.find(({ status }) => status !== 'success');
  if (failed) throw new Error(`A command failed: ${failed.output}`);
  await task.do('rm');
  return actions.map(({ ms }) => ms);
}

export function network(repeats: number): Promise<string> {
  return withMachine(async (machine) => {
    machine.write(join(machine.folder, 'package.json'), JSON.stringify({ dependencies: DEPENDENCIES }));
    const env = { ...machine.env, ...REGISTRY_VARIABLES };
    await execa('npm', ['install', '--package-lock-only', '--no-audit'], {
      cwd: machine.folder,
      env,
      extendEnv: false,
    });
    const open = { flags: ['--network'], runs: [] as number[][] };
    const listed = { flags: [], runs: [] as number[][] };
    // The first run starts the engine, and warms whatever caches lie between here and the registry.
    await timesOf(machine, listed.flags);
    for (let repeat = 0; repeat < repeats; repeat++)
      for (const { flags, runs } of repeat % 2 ? [open, listed] : [listed, open])
        runs.push(await timesOf(machine, flags));
    const rows = Object.keys(STEPS).map((name, step) => {
      const [without = 0, withList = 0] = [open, listed].map(({ runs }) => median(runs.map((run) => run[step] ?? 0)));
      return [name, fixed(without), fixed(withList), fixed(withList / without, 2)];
    });
    return markdownTable(['In ms', '`--network`', 'Default', '×'], rows);
  });
}
