/** How soon the CLI answers, in a home of 5,000 tasks. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { CLI } from '../../test/support/machine.js';
import { bash } from '../../test/support/scripted-model.js';
import { markdownTable } from '../table.js';
import { withMachine } from './agents.js';
import { fixed, median, timed } from './measure.js';

const TASKS = 5000;
const ROUNDS = 21;

export function commands(): Promise<string> {
  return withMachine(async (machine) => {
    const task = await machine.task([bash('echo one'), bash('echo two'), 'Done.']);
    await task.run();
    await machine.cli(['down']);
    // One real task, under many names.
    const files = ['journal.jsonl', 'settings.json'].map((name) => [
      name,
      fs.readFileSync(join(task.folder, name), 'utf8'),
    ]);
    for (let copy = 1; copy < TASKS; copy++) {
      for (const [name = '', text = ''] of files)
        machine.write(join(task.folder, `../copy-${copy}`, name), text.replaceAll(task.id, `copy-${copy}`));
    }
    const node = (args: string[]): Promise<{ stdout: string }> =>
      execa(process.execPath, args, { env: machine.env, extendEnv: false });
    const firstList = await timed(1, () => node([CLI, 'list']));
    if ((await node([CLI, 'list'])).stdout.split('\n').length !== TASKS + 1) throw new Error('The list is not whole.');

    const firstJson = await timed(1, () => node([CLI, 'list', '--json']));
    if (JSON.parse((await node([CLI, 'list', '--json'])).stdout).length !== TASKS)
      throw new Error('The JSON is not whole.');

    const measured: [string, string[], number[]][] = [
      ['`node -e 0`', ['-e', '0'], []],
      ['`dogged --help`', [CLI, '--help'], []],
      ['`dogged status ID`', [CLI, 'status', task.id], []],
      ['`dogged list`', [CLI, 'list'], []],
      ['`dogged list --json`', [CLI, 'list', '--json'], []],
    ];
    for (let round = 0; round < ROUNDS; round++)
      for (const [, args, samples] of measured) samples.push(await timed(1, () => node(args)));
    const bare = median(measured[0]?.[2] ?? []);
    const row = (name: string, ms: number): string[] => [name, fixed(ms), fixed(ms / bare, 1)];
    return markdownTable(
      [`With ${fixed(TASKS)} tasks`, 'ms', '× node'],
      [
        ...measured.map(([name, , samples]) => row(name, median(samples))),
        row('`dogged list`, with no index', firstList),
        row('`dogged list --json`, with no index', firstJson),
      ],
    );
  });
}
