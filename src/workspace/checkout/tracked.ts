/** Fills a checkout with the files of a commit, and its submodules with theirs. */
import fs from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../../config/paths.js';
import { repositoryOf } from '../../config/repository.js';
import { isDiskFull, lstatOrNothing } from '../../os/files.js';
import { type Checkout, holderOf } from '../../protocol/checkout.js';
import { messageOf } from '../../protocol/errors.js';
import type { Policy } from '../../protocol/sandbox.js';
import { oneLine } from '../../text/strings.js';
import { asName, foldersAbove, pathOf, textOf } from '../place.js';
import { pacing } from '../track/walk.js';
import { type Git, namesOf, orNothing, personsGit } from './git.js';
import { makeGitFolder } from './git-folder.js';

const SUBMODULE_MODE = '160000';

export interface Filled {
  borrowed: Checkout['borrowed'];
  /** The paths of the checkout's repositories, from its root. The first is the empty one. */
  repositories: string[];
  /** What the person's repositories ignore, and the checkout does not have yet. */
  ignored: string[];
  warnings: string[];
}

export interface Filling {
  checkout: Pick<Checkout, 'path'>;
  env: Env;
  hidden: string[];
  signal?: AbortSignal;
}

export const linkTo = (checkout: Pick<Checkout, 'path'>, number: number): string =>
  join(holderOf(checkout), `.git-${number}`);

async function ignoredBy(git: Git): Promise<string[]> {
  const names = namesOf(await git(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']));
  // Git also lists a folder that is not ignored itself but holds only what is. Its contents are listed too, and are kept.
  const parents = new Set(names.flatMap(foldersAbove));
  return names.filter((name) => !parents.has(name));
}

/**
 * Make, Cargo and their like go by times, and would build everything again for files that are new. So a file that is the
 * same as the person's gets the time of theirs, which the build output that comes with it was made from.
 */
async function giveTheirTimes(theirs: string, ours: string, names: string[], signal?: AbortSignal): Promise<void> {
  const pace = pacing(signal);
  for (const name of names) {
    await pace();
    const original = lstatOrNothing(pathOf({ workspace: theirs }, name));
    const path = pathOf({ workspace: ours }, name);
    if (original?.isFile() && lstatOrNothing(path)?.size === original.size)
      fs.lutimesSync(path, original.atimeMs / 1000, original.mtimeMs / 1000);
  }
}

export async function fillFromCommit(
  filling: Filling,
  theirs: NonNullable<Policy['git']>,
  { commit, branch }: { commit: string; branch?: string },
  at = '',
  filled: Filled = { borrowed: [], repositories: [], ignored: [], warnings: [] },
): Promise<Filled> {
  const { checkout, env, hidden, signal } = filling;
  const root = join(checkout.path, at);
  const link = linkTo(checkout, filled.borrowed.length);
  filled.borrowed.push({ link, from: theirs.common });
  filled.repositories.push(at);
  const git = personsGit(root, env);
  const theirGit = personsGit(theirs.root, env);
  await makeGitFolder(root, { theirs, link, env, hidden }, commit, branch);
  const [ignored, differing, listing] = await Promise.all([
    ignoredBy(theirGit),
    orNothing(theirGit(['diff', '--name-only', '-z', '--no-renames', '--ignore-submodules', commit, '--'])),
    theirGit(['ls-tree', '-r', '-z', commit]),
    git(['-c', 'checkout.workers=0', 'reset', '--hard', '--quiet', '--no-recurse-submodules']),
  ]);
  const entries = namesOf(listing).map((line) => ({ line, name: line.slice(line.indexOf('\t') + 1) }));

  // The commit's own file, or a link of its on the way, is never written over or through.
  const isFree = (name: string): boolean =>
    !lstatOrNothing(pathOf({ workspace: root }, name)) &&
    foldersAbove(name).every((each) => lstatOrNothing(pathOf({ workspace: root }, each))?.isDirectory() !== false);
  filled.ignored = filled.ignored.concat(ignored.filter(isFree).map((name) => asName(at && `${at}/`) + name));
  if (ignored.length > 0 && differing !== undefined) {
    const changed = new Set(namesOf(differing));
    const same = entries.flatMap(({ name }) => (changed.has(name) ? [] : name));
    await giveTheirTimes(theirs.root, root, same, signal);
    await orNothing(git(['update-index', '-q', '--refresh']));
  }

  for (const { line, name } of entries) {
    // A sparse checkout has no folder for a submodule that it leaves out.
    if (!line.startsWith(SUBMODULE_MODE) || !fs.existsSync(join(root, textOf(name)))) continue;
    const wanted = line.split(/[ \t]/)[2] ?? '';
    const source = join(theirs.root, textOf(name));
    const inner = fs.existsSync(join(source, '.git')) ? repositoryOf(source) : undefined;
    // The person's own copy needs no network or login, and has the commits that they never pushed.
    const hasIt =
      inner && (await orNothing(personsGit(source, env)(['cat-file', '-e', `${wanted}^{commit}`]))) !== undefined;
    if (hasIt) await fillFromCommit(filling, inner, { commit: wanted }, join(at, textOf(name)), filled);
    else
      await git(['submodule', '--quiet', 'update', '--init', '--recursive', '--', textOf(name)]).catch((error) => {
        if (isDiskFull(error)) throw error;
        filled.warnings.push(
          `The submodule ${oneLine(join(at, textOf(name)), 200)} is empty in the checkout: ${messageOf(error)}`,
        );
      });
  }
  return filled;
}
