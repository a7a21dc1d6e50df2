import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cacheFolder } from '../../src/config/paths.js';
import { ensureProgram } from '../../src/engine/install/programs.js';
import { Machine } from './machine.js';

/** Tests have temporary homes and caches, so the real programs are found, or installed, once for all of them. */
export async function findPrograms() {
  const { env } = process;
  const lookup = { cache: cacheFolder(env), env, progress: console.error };
  env.DOGGED_TEMPORAL_BIN = await ensureProgram('temporal', { ...lookup, configured: env.DOGGED_TEMPORAL_BIN });
  env.DOGGED_BWRAP_BIN = await ensureProgram('bwrap', { ...lookup, configured: env.DOGGED_BWRAP_BIN });
}

/** Makes a place for the engines that test files share, and gives what stops them. */
export default async function setup() {
  await findPrograms();
  const machines = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-test-')));
  process.env.TEST_MACHINES = machines;
  return async () => {
    const ends = await Promise.all(
      fs.readdirSync(machines).map((name) => new Machine({}, join(machines, name)).dispose()),
    );
    if (!process.env.KEEP_TEST_FOLDERS) fs.rmSync(machines, { recursive: true });
    const leftovers = ends.flatMap(({ leftovers }) => leftovers);
    if (leftovers.length > 0) throw new Error(`Processes were left over: ${JSON.stringify(leftovers)}`);
  };
}
