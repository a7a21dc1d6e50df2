/** Merges between a branch and the work that was begun on it. Git runs in a checkout of ours, in its sandbox. */
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { removeFile } from '../../os/files.js';
import { until } from '../../os/process.js';
import { pathOf, textOf } from '../place.js';
import { isCheckedOut, type OnBranch } from './branch.js';
import { isAmong } from './commit.js';
import { type Git, namesOf, orNothing } from './git.js';
import { recordOf } from './record.js';

/** No setting of the person's may make a merge ask, sign, stash or reuse an old resolution. */
const MERGE = ['-c', 'rerere.enabled=false', 'merge', '--quiet', '--no-verify-signatures', '--no-autostash'];
/** Git wants a name even for a merge that it does not commit. No commit with this one reaches the branch. */
const OUR_NAME = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'dogged'],
    [`GIT_${role}_EMAIL`, 'dogged@localhost'],
  ]),
);
const MARKER = '^(<{7}|>{7})( |$)';
const LOCK_WAIT_MS = 5000;

export const treeOfCommit = async (git: Git, commit: string): Promise<string> =>
  (await git(['rev-parse', `${commit}^{tree}`])).trim();

export const isAncestor = async (git: Git, earlier: string, later: string): Promise<boolean> =>
  (await orNothing(git(['merge-base', '--is-ancestor', earlier, later]))) !== undefined;

/** The git of a worker that was killed may still be finishing. A lock that outlasts that was left by a crash. */
async function unlock({ checkout, branch }: OnBranch): Promise<void> {
  const locks = ['index', 'HEAD', 'ORIG_HEAD', `refs/heads/${branch}`].map((name) =>
    join(checkout.path, '.git', `${name}.lock`),
  );
  await until(() => !locks.some(existsSync), LOCK_WAIT_MS);
  locks.forEach(removeFile);
}

/** Gives the names that conflict. Any other failure is thrown. */
async function merge(git: Git, flags: string[], commit: string): Promise<string[]> {
  try {
    await git([...MERGE, ...flags, commit], '', OUR_NAME);
    return [];
  } catch (error) {
    const conflicts = namesOf(await git(['diff', '--name-only', '-z', '--diff-filter=U']));
    if (conflicts.length === 0) throw error;
    return conflicts.map(textOf);
  }
}

/** Makes the checkout hold a commit, and beside it only ignored files and those that came with it. It is only for one in which no model works. */
export async function resetTo(own: OnBranch, commit: string): Promise<void> {
  await unlock(own);
  await own.ours(['reset', '--hard', '--quiet', '--no-recurse-submodules', commit]);
  const brought = new Set(recordOf(own.checkout).brought);
  const strays = namesOf(await own.ours(['ls-files', '-z', '--others', '--exclude-standard']));
  for (const name of strays.filter((each) => !isAmong(brought, each)))
    rmSync(pathOf({ workspace: own.checkout.path }, name), { recursive: true, force: true });
}

/** Merges `work` onto `tip`, and leaves the result in the checkout's files. */
export async function squashOnto(
  own: OnBranch,
  tip: string,
  work: string,
): Promise<{ tree: string } | { conflicts: string[] }> {
  await resetTo(own, tip);
  const conflicts = await merge(own.ours, ['--squash', '--ff'], work);
  return conflicts.length > 0 ? { conflicts } : { tree: (await own.ours(['write-tree', '--missing-ok'])).trim() };
}

/**
 * Brings `tip` into a checkout whose work is committed. A conflict is committed with its markers, so that whoever resolves
 * it needs no git. It gives the names that conflict, or undefined if the checkout had the tip already.
 * With a `message` the merge is to be published, so it is the person's, and is not made where it is not needed.
 */
export async function catchUp(own: OnBranch, tip: string, message?: string): Promise<string[] | undefined> {
  const { ours } = own;
  if (await isAncestor(ours, tip, 'HEAD')) return undefined;
  await unlock(own);
  await orNothing(ours(['merge', '--abort']));
  if (message && (await isAncestor(ours, 'HEAD', tip))) return merge(ours, ['--ff-only'], tip);
  const conflicts = await merge(ours, ['--no-ff', '--no-commit'], tip);
  const names = await ours(['diff', '--name-only', '-z', '--diff-filter=U']);
  await ours(['update-index', '--add', '--remove', '-z', '--stdin'], names);
  const hasName = message && (await orNothing(ours(['var', 'GIT_COMMITTER_IDENT'])));
  await ours(
    ['commit', '--quiet', '--no-verify', '--no-gpg-sign', '-m', message ?? 'Merge what has landed'],
    '',
    hasName ? {} : OUR_NAME,
  );
  return conflicts;
}

export async function changedBetween(git: Git, from: string, to: string, ...filters: string[]): Promise<string[]> {
  return namesOf(await git(['diff-tree', '-r', '-z', '--name-only', '--no-renames', ...filters, from, to])).map(textOf);
}

/** Lists the files that have more conflict markers in `tree` than at `tip`. */
export async function withNewMarkers(git: Git, tip: string, tree: string): Promise<string[]> {
  const markersIn = async (where: string, name: string): Promise<number> => {
    const counted = await orNothing(git(['grep', '-c', '-h', '-I', '-E', MARKER, where, '--', `:(literal)${name}`]));
    return Number(counted ?? 0);
  };
  const marked: string[] = [];
  for (const name of await changedBetween(git, tip, tree, `-G${MARKER}`))
    if ((await markersIn(tree, name)) > (await markersIn(tip, name))) marked.push(name);
  return marked;
}

/** Deletes one of our branches in the person's repository, unless they have moved it or checked it out. */
export async function dropBranch(theirs: Git, branch: string, expected: string): Promise<void> {
  if (!(await isCheckedOut(theirs, branch)))
    await orNothing(theirs(['update-ref', '-d', `refs/heads/${branch}`, expected]));
}
