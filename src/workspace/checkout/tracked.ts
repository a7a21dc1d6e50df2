/** Fills a checkout with the files of a commit, and its submodules with theirs. */
import fs from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../../config/paths.js';
import { repositoryOf } from '../../config/repository.js';
import { isDiskFull, lstatOrNothing } from '../../os/files.js';
import { type Checkout, holderOf } from '../../protocol/checkout.js';
import { DoggedError, messageOf } from '../../protocol/errors.js';
import type { Policy } from '../../protocol/sandbox.js';
import { oneLine } from '../../text/strings.js';
import { asName, foldersAbove, isFolder, pathOf, textOf } from '../place.js';
import { pacing } from '../track/walk.js';
import { type Git, namesOf, orNothing, personsGit, runProgram } from './git.js';
import { makeGitFolder } from './git-folder.js';
import { giveTheirTimes } from './times.js';

const SUBMODULE_MODE = '160000';
/** The mode of a plain file begins so. */
const FILE_MODES = '100';

const nameIn = (entry: string): string => entry.slice(entry.indexOf('\t') + 1);

export interface Filled {
  borrowed: Checkout['borrowed'];
  /** The paths of the checkout's repositories, from its root. The first is the empty one. */
  repositories: string[];
  /** What the person's repositories ignore, and the checkout does not have yet. With `asItIs`, their changed files too. */
  ignored: string[];
  /** Whether the person is known to have no uncommitted changes. */
  isClean: boolean;
  warnings: string[];
}

export interface Filling {
  checkout: Pick<Checkout, 'path'>;
  env: Env;
  hidden: string[];
  signal?: AbortSignal;
  /** The checkout is to have the person's uncommitted changes too. */
  asItIs?: boolean;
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
 * The names that the person has changed or not yet added, or nothing if git cannot tell. `git diff` would write their index.
 */
async function uncommittedIn(git: Git, untracked: 'all' | 'normal'): Promise<string[] | undefined> {
  const status = git(['status', '--porcelain', '-z', '--no-renames', `-u${untracked}`, '--ignore-submodules=dirty']);
  return status.then(
    (lines) => namesOf(lines).map((line) => line.slice(3)),
    () => undefined,
  );
}

/** The names whose files may not be those of `commit` though git's status is silent about them. */
async function unlike(commit: string, git: Git): Promise<string[] | undefined> {
  const listings = Promise.all([
    git(['diff-tree', '-r', '-z', '--name-only', 'HEAD', commit]),
    git(['ls-files', '-z', '-v']),
  ]);
  const overlooked = (marks: string): string[] =>
    namesOf(marks).flatMap((line) => (line[0] === 'H' ? [] : line.slice(2)));
  return listings.then(
    ([committed, marks]) => [...namesOf(committed), ...overlooked(marks)],
    () => undefined,
  );
}

const statsIn = (root: string, name: string): fs.Stats | undefined => lstatOrNothing(pathOf({ workspace: root }, name));

/** Removes the commit's version of each changed name from the checkout, and gives the names that the person still has. */
function makeWayFor(changed: string[], theirs: string, ours: string): string[] {
  const isIn = (root: string, name: string): boolean =>
    foldersAbove(name).every((each) => statsIn(root, each)?.isDirectory()) && statsIn(root, name) !== undefined;
  for (const name of changed) if (isIn(ours, name)) fs.rmSync(pathOf({ workspace: ours }, name), { recursive: true });
  // A file that has become a folder is listed by the files in it.
  return changed.filter((name) => isIn(theirs, name) && statsIn(theirs, name)?.isDirectory() === isFolder(name));
}

/** The commit's own file, or a link of its on the way, is never written over or through. */
async function freeIn(root: string, names: string[], signal?: AbortSignal): Promise<string[]> {
  const pace = pacing(signal);
  const statsOf = (name: string) => statsIn(root, name);
  const free: string[] = [];
  for (const name of names) {
    await pace();
    if (!statsOf(name) && foldersAbove(name).every((each) => statsOf(each)?.isDirectory() !== false)) free.push(name);
  }
  return free;
}

/** Git LFS takes the person's objects as hard links, through which a command could change them. It copies one when it needs it. */
async function unlinkLargeFiles(root: string, env: Env): Promise<void> {
  const folder = join(root, '.git/lfs');
  if (fs.existsSync(folder))
    await runProgram('find', ['find', folder, '-type', 'f', '-links', '+1', '-delete'], { env });
}

export async function fillFromCommit(
  filling: Filling,
  theirs: NonNullable<Policy['git']>,
  { commit, branch }: { commit: string; branch?: string },
  at = '',
  filled: Filled = { borrowed: [], repositories: [], ignored: [], isClean: true, warnings: [] },
): Promise<Filled> {
  const { checkout, env, hidden, signal, asItIs } = filling;
  const root = join(checkout.path, at);
  const link = linkTo(checkout, filled.borrowed.length);
  filled.borrowed.push({ link, from: theirs.common });
  filled.repositories.push(at);
  // A file of Git LFS that cannot be had stays a pointer, as it is in the person's folder.
  const git = personsGit(root, { ...env, GIT_LFS_SKIP_DOWNLOAD_ERRORS: '1' });
  const theirGit = personsGit(theirs.root, env);
  await makeGitFolder(root, { theirs, link, env, hidden }, commit, branch);
  const [ignored, uncommitted, others] = await Promise.all([
    ignoredBy(theirGit),
    uncommittedIn(theirGit, asItIs ? 'all' : 'normal'),
    unlike(commit, theirGit),
    git(['-c', 'checkout.workers=0', 'reset', '--hard', '--quiet', '--no-recurse-submodules']),
  ]);
  filled.isClean &&= uncommitted?.length === 0;
  if (asItIs && !(uncommitted && others))
    throw new DoggedError(`git cannot say which files have changed in ${theirs.root}. Try git status there.`);

  // What a sparse checkout leaves out has another letter than H.
  const entries = namesOf(await git(['ls-files', '-z', '--stage', '-t']));
  const withMode = (mode: string): string[] => entries.filter((line) => line.startsWith(`H ${mode}`));
  const submodules = withMode(SUBMODULE_MODE).map(nameIn);
  const differing = new Set([...(uncommitted ?? []), ...(others ?? [])]);
  const changed = asItIs ? [...differing].filter((name) => !submodules.includes(name)) : [];
  const free = await freeIn(root, [...new Set([...ignored, ...makeWayFor(changed, theirs.root, root)])], signal);
  filled.ignored = filled.ignored.concat(free.map((name) => asName(at && `${at}/`) + name));
  if (ignored.length > 0 && uncommitted && others) {
    const same = withMode(FILE_MODES)
      .map(nameIn)
      .filter((name) => !differing.has(name));
    await giveTheirTimes(theirs.root, root, { same, differing: [...differing] }, signal);
    await orNothing(git(['update-index', '-q', '--refresh']));
  }
  await unlinkLargeFiles(root, env);

  for (const line of withMode(SUBMODULE_MODE)) {
    const name = textOf(nameIn(line));
    const source = join(theirs.root, name);
    const inner = fs.existsSync(join(source, '.git')) ? repositoryOf(source) : undefined;
    // One that the person has left empty may be huge, or not theirs to fetch.
    if (!inner && fs.existsSync(source)) continue;
    const theirHead = asItIs && inner && (await orNothing(personsGit(source, env)(['rev-parse', 'HEAD'])));
    const wanted = theirHead || (line.split(' ')[2] ?? '');
    // The person's own copy needs no network or login, and has the commits that they never pushed.
    const hasIt =
      inner && (await orNothing(personsGit(source, env)(['cat-file', '-e', `${wanted}^{commit}`]))) !== undefined;
    if (hasIt) await fillFromCommit(filling, inner, { commit: wanted }, join(at, name), filled);
    else
      await git(['submodule', '--quiet', 'update', '--init', '--recursive', '--', name]).catch((error) => {
        if (isDiskFull(error)) throw error;
        filled.warnings.push(
          `The submodule ${oneLine(join(at, name), 200)} is empty in the checkout: ${messageOf(error)}`,
        );
      });
  }
  return filled;
}
