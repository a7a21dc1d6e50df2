/**
 * Where a checkout cannot be shown at its source's path, whatever holds that path would lead to the person's own files.
 * A check would then test those, and pass whatever the task had broken.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../../config/paths.js';
import { isWithin, withPathReplaced } from '../../os/paths.js';
import type { Checkout } from '../../protocol/checkout.js';
import { someOf } from '../../text/strings.js';
import { isFolder, textOf } from '../place.js';
import { linesOf, runProgram } from './git.js';

/** The files of a Python virtual environment that name the project: its scripts, and what editable installs leave. */
const NAMING_THE_PROJECT = ['bin/*', 'lib/*/site-packages/{*.pth,*.egg-link,__editable__*.py}'];
const LARGEST_SCRIPT = 1_000_000;

/** Any of the `ignored` folders may be a virtual environment. One that ignores itself, as uv's do, is listed by its contents. */
export async function relocateEnvironments({ path, source }: Checkout, ignored: string[]): Promise<void> {
  const environments = ignored
    .map((name) => name.replace(/(?<=^|\/)pyvenv\.cfg$/, ''))
    .filter(isFolder)
    .map((name) => join(path, textOf(name)))
    .filter((each) => fs.existsSync(join(each, 'pyvenv.cfg')));
  const { glob } = await import('tinyglobby');
  for (const cwd of environments)
    for (const file of await glob(NAMING_THE_PROJECT, { cwd, absolute: true, dot: true, followSymbolicLinks: false })) {
      const stats = fs.lstatSync(file);
      const text = stats.isFile() && stats.size <= LARGEST_SCRIPT ? fs.readFileSync(file, 'utf8') : '';
      if (text.includes(source) && !text.includes('\0')) fs.writeFileSync(file, withPathReplaced(text, source, path));
    }
}

/** An editable install in an environment outside the project cannot be mended, so it is named. `env` is the commands'. */
export async function pathsToTheSource({ source }: Checkout, env: Env): Promise<string[]> {
  const listing = ['python3', '-c', 'import sys; print(*sys.path, sep="\\n")'];
  const paths = await runProgram('python3', listing, { env, timeout: 10_000 }).then(linesOf, () => []);
  const theirs = paths.filter((each) => each.startsWith('/') && isWithin(source, each));
  return theirs.length > 0
    ? [
        `An editable install makes Python load ${someOf(theirs, 3)}, so a check may test your files and not the checkout's. Install the project in the checkout with --setup.`,
      ]
    : [];
}

export const relocatedEnv = <Given extends Env>({ source, path }: Checkout, env: Given): Given =>
  Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, value && withPathReplaced(value, source, path)]),
  ) as Given;
