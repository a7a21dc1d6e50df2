/**
 * Make, Cargo and their like go by times, and would build everything again for files that are new. So a file that is the
 * same as the person's gets the time of theirs, which the build output that comes with it was made from.
 */
import fs from 'node:fs';
import { isDiskFull, lstatOrNothing } from '../../os/files.js';
import { bytesOf, foldersAbove, pathOf } from '../place.js';
import { pacing } from '../track/walk.js';
import { asInput, runProgram } from './git.js';

/** Cargo compares some times to the nanosecond, which `cp` keeps and Node cannot set. Only GNU's `cp` can leave the content. */
const COPYING_TIMES = 'xargs -0 -P2 cp -P --attributes-only --preserve=timestamps --parents -t'.split(' ');

/** `same` are plain files that both folders have. A folder keeps a new time if any of `differing` is in it. */
export async function giveTheirTimes(
  theirs: string,
  ours: string,
  { same, differing }: { same: string[]; differing: string[] },
  signal?: AbortSignal,
): Promise<void> {
  const pace = pacing(signal);
  const setTime = (name: string, ms: number): void => {
    const path = pathOf({ workspace: ours }, name);
    if (lstatOrNothing(path)) fs.lutimesSync(path, ms / 1000, ms / 1000);
  };
  const options = { cwd: theirs, env: { PATH: process.env.PATH }, input: bytesOf(asInput(same)), cancelSignal: signal };
  try {
    await runProgram('Copying', [...COPYING_TIMES, ours, '--'], options);
  } catch (error) {
    if (isDiskFull(error) || signal?.aborted) throw error;
    for (const name of same) {
      await pace();
      const original = lstatOrNothing(pathOf({ workspace: theirs }, name));
      if (original?.isFile()) setTime(name, original.mtimeMs);
    }
  }
  const holdingSame = new Set(
    ['', ...same.map((name) => name.slice(0, name.lastIndexOf('/') + 1))].flatMap((folder) => [
      folder,
      ...foldersAbove(folder),
    ]),
  );
  for (const folder of new Set(differing.flatMap(foldersAbove))) {
    await pace();
    if (holdingSame.has(folder)) setTime(folder, Date.now());
  }
}
