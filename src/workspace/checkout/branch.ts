/** A task's branch, as the person's repository has it, and the person's refs, as the task's checkout has them. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { TaskSettings } from '../../config/task-settings.js';
import { failpoint } from '../../os/failpoint.js';
import { realOrNothing } from '../../os/paths.js';
import type { Checkout } from '../../protocol/checkout.js';
import { bytesOf, type Place, textOf } from '../place.js';
import { confinedGit, type Git, linesOf, orNothing, personsGit } from './git.js';
import { recordOf, saveRecord } from './record.js';

/** Fewer objects than this are stored loose, as git itself does with a push, so that a long task leaves few packs. */
const UNPACK_LIMIT = 100;
const PACK_COUNT_OFFSET = 8;

/** These refs hold what was fetched to be merged. Checkouts get them too, and so know that the commits are other people's. */
const MERGED_REFS = 'refs/dogged/merged';

export const mergedRefsOf = (id: string): string => `${MERGED_REFS}/${id}-commits`;

/** A task that has a checkout and a branch of its own. */
export interface OnBranch {
  checkout: Checkout;
  branch: string;
  /** Git in the checkout, and in the person's repository. */
  ours: Git;
  theirs: Git;
}

export function onBranch({ worktree, policy: { checkout } }: TaskSettings, place: Place): OnBranch | undefined {
  if (!worktree || !checkout) return undefined;
  const theirs = personsGit(worktree.repository, place.env);
  return { checkout, branch: worktree.branch, ours: confinedGit(place, checkout.path), theirs };
}

export const tipOf = (git: Git, branch: string): Promise<string | undefined> =>
  orNothing(git(['rev-parse', '-q', '--verify', `refs/heads/${branch}^{commit}`]));

/** All but the task's own branch. */
export async function refsOf(theirs: Git, branch: string): Promise<Record<string, string>> {
  const format = '--format=%(refname) %(objectname) %(symref)';
  const rows = linesOf(await theirs(['for-each-ref', format, 'refs/heads', 'refs/tags', 'refs/remotes', MERGED_REFS]));
  const refs = rows.map((row) => row.split(' ')).filter(([ref, , target]) => !target && ref !== `refs/heads/${branch}`);
  return Object.fromEntries(refs);
}

export const isCheckedOut = async (theirs: Git, branch: string): Promise<boolean> =>
  (await theirs(['for-each-ref', '--format=%(worktreepath)', `refs/heads/${branch}`])).trim() !== '';

/**
 * Moves one of our branches in the person's repository, unless they have made it theirs: by moving it from where we
 * `expected` it, or by checking it out, so that a move would leave their files behind. Says whether it is at `tip`.
 */
export async function moveBranch(
  theirs: Git,
  branch: string,
  tip: string,
  expected: (string | undefined)[],
): Promise<boolean> {
  const ref = `refs/heads/${branch}`;
  const now = await tipOf(theirs, branch);
  if (now === tip) return true;
  if (now && (!expected.includes(now) || (await isCheckedOut(theirs, branch)))) return false;
  await theirs(['update-ref', '-m', 'dogged: commit', ref, tip, now ?? '']);
  return true;
}

/** Gives the person's repository all that `tips` need. It is sent as a pack, so no git of theirs opens the task's folder. */
export async function sendCommits({ checkout, ours, theirs }: OnBranch, tips: string[]): Promise<void> {
  const { published } = recordOf(checkout);
  const isKnown = (await orNothing(theirs(['cat-file', '-e', published]))) !== undefined;
  const wanted = [...tips, ...(isKnown ? [`^${published}`] : []), ''].join('\n');
  const pack = bytesOf(
    await ours(['pack-objects', '--revs', '--local', '--missing=allow-any', '--stdout', '-q'], wanted),
  );
  const count = pack.readUInt32BE(PACK_COUNT_OFFSET);
  if (count > 0) await theirs(count < UNPACK_LIMIT ? ['unpack-objects', '-q'] : ['index-pack', '--stdin'], pack);
  await theirs(['rev-list', '--objects', '--quiet', '--missing=allow-promisor', ...tips, '--not', '--all']);
  await sendLargeFiles(checkout);
}

/** Git LFS keeps its files beside git's objects. Each is named by its hash, which a task cannot be trusted to have kept to. */
async function sendLargeFiles({ path, borrowed: [theirs] }: Checkout): Promise<void> {
  const cwd = join(path, '.git/lfs/objects');
  if (!theirs || realOrNothing(cwd) !== cwd) return;
  const { glob } = await import('tinyglobby');
  for (const name of await glob('??/??/*', { cwd, followSymbolicLinks: false })) {
    const target = join(theirs.from, 'lfs/objects', name);
    if (fs.existsSync(target)) continue;
    const draft = `${target}.dogged`;
    const hash = createHash('sha256');
    fs.mkdirSync(dirname(target), { recursive: true });
    await fs.promises.copyFile(join(cwd, name), draft, fs.constants.COPYFILE_FICLONE);
    await pipeline(fs.createReadStream(draft), hash);
    if (name.endsWith(`/${hash.digest('hex')}`)) fs.renameSync(draft, target);
    else fs.rmSync(draft);
  }
}

/** Puts the task's commit in the person's repository, and gives the branch that has it. It may be done twice. */
export async function publish(task: OnBranch, tip: string): Promise<string> {
  const { checkout, branch, theirs } = task;
  const record = recordOf(checkout);
  failpoint('commit-made');
  await sendCommits(task, [tip]);
  saveRecord(checkout, { ...record, publishing: tip });
  failpoint('commit-sent');
  if (await moveBranch(theirs, branch, tip, [record.published, record.publishing])) {
    failpoint('commit-published');
    saveRecord(checkout, { ...record, published: tip, publishing: undefined });
    return branch;
  }
  const spare = spareBranch(branch, tip);
  await moveBranch(theirs, spare, tip, []);
  return spare;
}

export async function dropMergedRefs(theirs: Git, id: string): Promise<void> {
  await theirs(
    ['update-ref', '--stdin'],
    await theirs(['for-each-ref', '--format=delete %(refname)', mergedRefsOf(id)]),
  );
}

/** For a commit of the task's that its own branch cannot have. */
export const spareBranch = (branch: string, tip: string): string => `${branch}-${tip.slice(0, 8)}`;

/** Gives the checkout the person's refs as they are now, so that "rebase onto main" means their main. */
export async function mirrorRefs({ checkout, branch, ours, theirs }: OnBranch): Promise<void> {
  const record = recordOf(checkout);
  const mirrored = await refsOf(theirs, branch);
  const moved = Object.keys({ ...record.mirrored, ...mirrored }).filter(
    (ref) => mirrored[ref] !== record.mirrored[ref],
  );
  if (moved.length === 0) return;
  const [held, current] = await Promise.all([refsOf(ours, branch), orNothing(ours(['symbolic-ref', '-q', 'HEAD']))]);
  // A branch or a tag that the task has made, has moved or stands on is left to it.
  const isTheTasks = (ref: string): boolean =>
    ref === current ||
    (!ref.startsWith('refs/remotes/') && held[ref] !== undefined && held[ref] !== record.mirrored[ref]);
  const toChange = moved.filter((ref) => !isTheTasks(ref));
  // A ref must be gone before another can have a name below its own.
  const deletions = toChange.flatMap((ref) => (mirrored[ref] ? [] : `delete ${ref}\n`));
  const updates = toChange.flatMap((ref) => (mirrored[ref] ? `update ${ref} ${mirrored[ref]}\n` : []));
  for (const lines of [deletions, updates]) if (lines.length > 0) await ours(['update-ref', '--stdin'], lines.join(''));
  saveRecord(checkout, { ...record, mirrored });
}

/** If the person has committed on the task's branch, the checkout follows. Gives a note for the model if it did. */
export async function followBranch({ checkout, branch, ours, theirs }: OnBranch): Promise<string | undefined> {
  const record = recordOf(checkout);
  const theirTip = await tipOf(theirs, branch);
  if (!theirTip || [record.published, record.publishing].includes(theirTip)) return undefined;
  // Work that they have not been given yet would be lost.
  const head = await orNothing(ours(['rev-parse', 'HEAD']));
  if (head !== record.published && head !== theirTip) return undefined;
  await ours(['reset', '--keep', '--quiet', theirTip]);
  saveRecord(checkout, { ...record, published: theirTip, publishing: undefined });
  const latest = textOf(await ours(['log', '-1', '--no-show-signature', '--format=%h %s']));
  return `The person has changed the branch ${branch}, and the files are now those of their commit ${latest.trim()}`;
}
