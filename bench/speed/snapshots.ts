/** What the first snapshot costs in a large repository, for its first task and for further ones. */

import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { markdownTable } from '../table.js';
import { withMachine } from './agents.js';
import { DONE, shell, startEndpoint } from './endpoint.js';
import { addIgnored, largeRepository, TRACKED_FILES } from './large-repository.js';
import { fixed, median, megabytes, timed } from './measure.js';

const FURTHER = 5;
/** Packages need no copy, and the person's data does. */
const IGNORED = { packages: 95_000, data: 5000 };

/** Room that is not shared with the repository through a hard link. */
const ownBytes = (folder: string): number =>
  fs
    .readdirSync(folder, { recursive: true })
    .map((name) => fs.lstatSync(join(folder, String(name))))
    .reduce((sum, { nlink, blocks }) => sum + (nlink === 1 ? blocks * 512 : 0), 0);

export function snapshots(): Promise<string> {
  return withMachine(async (machine) => {
    const { cwd, git } = await largeRepository(machine);
    const statusMs = await timed(9, () => git('status'));
    await machine.cli(['up']);

    const stores = ['tasks', 'snapshots'].map((name) => join(machine.home, name));
    const stored = (): number => stores.reduce((sum, path) => sum + (fs.existsSync(path) ? ownBytes(path) : 0), 0);
    const runs: { launch: number; reply: number; bytes: number }[] = [];
    while (runs.length < 2 * (1 + FURTHER)) {
      if (runs.length === 1 + FURTHER) {
        addIgnored(machine, cwd, 'node_modules', IGNORED.packages);
        addIgnored(machine, cwd, 'data', IGNORED.data);
        await execa('sync');
      }
      let replied = 0;
      let started = 0;
      const endpoint = await startEndpoint((turn, request) => {
        if (turn === 1) replied = Date.now();
        else started = Number(/at-(\d{13})/.exec(request.toString())?.[1]);
        return turn === 1 ? shell('date +at-%s%3N') : DONE;
      });
      const before = stored();
      const launched = Date.now();
      const { exitCode, stderr } = await machine.cli(['run', 'Go.', '--no-plan', '--base-url', endpoint.url], { cwd });
      await endpoint.close();
      if (exitCode !== 0 || /No snapshot/.test(stderr)) throw new Error(`The task failed: ${stderr}`);
      runs.push({ launch: started - launched, reply: started - replied, bytes: stored() - before });
    }
    const row = (name: string, some: typeof runs): string[] => [
      name,
      fixed(median(some.map(({ reply }) => reply))),
      fixed(median(some.map(({ launch }) => launch))),
      megabytes(median(some.map(({ bytes }) => bytes))),
    ];
    return markdownTable(
      [
        `${fixed(TRACKED_FILES)} files, \`git status\` ${fixed(statusMs)} ms`,
        'To the first command, ms from the reply',
        'From the launch',
        'MB stored',
      ],
      [
        row('The first task', runs.slice(0, 1)),
        row(`Further tasks, median of ${FURTHER}`, runs.slice(1, 1 + FURTHER)),
        row(
          `The first with ${fixed(IGNORED.packages)} files of packages and ${fixed(IGNORED.data)} of ignored data`,
          runs.slice(1 + FURTHER, 2 + FURTHER),
        ),
        row('Further tasks with those', runs.slice(2 + FURTHER)),
      ],
    );
  });
}
