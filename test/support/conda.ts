import fs from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from '../../src/config/paths.js';
import { findConda, installFromConda } from '../../src/engine/install/conda.js';

/** A program of a conda-forge package, kept in our cache. */
export async function fromConda(spec: string, program: string) {
  const { env } = process;
  const cache = cacheFolder(env);
  const folder = join(cache, 'tests', spec);
  const conda = findConda(env);
  if (!fs.existsSync(join(folder, 'done'))) {
    if (!conda) throw new Error(`This installs ${spec} from conda-forge, and needs micromamba, mamba or conda.`);
    fs.rmSync(folder, { recursive: true, force: true });
    await installFromConda(conda, spec, folder, { cache, env });
    fs.writeFileSync(join(folder, 'done'), '');
  }
  return join(folder, 'env/bin', program);
}
