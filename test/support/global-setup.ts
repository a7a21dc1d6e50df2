import { cacheFolder } from '../../src/config/paths.js';
import { ensureProgram } from '../../src/engine/install/programs.js';

/** Tests have temporary homes and caches, so the real programs are found, or installed, once for all of them. */
export default async function setup() {
  const { env } = process;
  const lookup = { cache: cacheFolder(env), env, progress: console.error };
  env.DOGGED_TEMPORAL_BIN = await ensureProgram('temporal', { ...lookup, configured: env.DOGGED_TEMPORAL_BIN });
  env.DOGGED_BWRAP_BIN = await ensureProgram('bwrap', { ...lookup, configured: env.DOGGED_BWRAP_BIN });
}
