/** Lists the submodules of a clone. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../config/paths.js';
import { realOrNothing } from '../os/paths.js';
import { gitAsPerson as git } from '../workspace/git.js';

export async function submodulesOf(folder: string, env: Env): Promise<{ name: string; path: string }[]> {
  if (!existsSync(join(folder, '.gitmodules'))) return [];
  const { said } = await git(
    folder,
    env,
    'config',
    '-z',
    '--file',
    '.gitmodules',
    '--get-regexp',
    '^submodule\\..*\\.path$',
  );
  return [...said.matchAll(/submodule\.(.*)\.path\n([^\0]*)/g)]
    .map(([, name = '', path = '']) => ({ name, path }))
    .filter(({ path }) => join(folder, path) !== folder && realOrNothing(join(folder, path))?.startsWith(`${folder}/`));
}
