import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { ROOT } from '../support/machine.js';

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
