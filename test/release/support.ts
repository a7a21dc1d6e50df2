import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { cacheFolder } from '../../src/config/paths.js';
import { findConda, installFromConda } from '../../src/engine/install-conda.js';
import { ROOT } from '../support/machine.js';

/** A program of a conda-forge package, kept in our cache. */
export async function fromConda(spec: string, program: string) {
  const { env } = process;
  const cache = cacheFolder(env);
  const folder = join(cache, 'tests', spec);
  const conda = findConda(env);
  if (!fs.existsSync(join(folder, 'done'))) {
    if (!conda) throw new Error(`This test installs ${spec} from conda-forge, and needs micromamba, mamba or conda.`);
    fs.rmSync(folder, { recursive: true, force: true });
    await installFromConda(conda, spec, folder, { cache, env });
    fs.writeFileSync(join(folder, 'done'), '');
  }
  return join(folder, 'env/bin', program);
}

/** The files that a commit would hold, with no build and no dependencies. */
export async function copySource(to: string) {
  const { stdout } = await execa('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: ROOT,
  });
  for (const path of stdout.split('\0').filter((each) => each && fs.existsSync(join(ROOT, each))))
    fs.cpSync(join(ROOT, path), join(to, path));
  return to;
}

/** The person's own settings for npm, without those that `npm run` adds for this package. */
export const npmEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_(registry|cache|cafile)$)|NODE_ENV$)/.test(name)),
);

export const sh = (script: string, cwd: string, env = npmEnv) =>
  execa('sh', ['-ec', script], { cwd, env, extendEnv: false });
