/** The checkout that a task works in: one with `--worktree`, an attempt, a fork or a ratchet. */
import fs from 'node:fs';
import { join, relative } from 'node:path';
import { repositoryOf } from '../../config/repository.js';
import { attemptIds } from '../../config/task-kind.js';
import type { TaskSettings } from '../../config/task-settings.js';
import type { TaskFolder } from '../../journal/folder.js';
import { failpoint } from '../../os/failpoint.js';
import { isDiskFull, removeTreeAsync } from '../../os/files.js';
import { type Checkout, holderOf } from '../../protocol/checkout.js';
import { UsageError } from '../../protocol/errors.js';
import { oneLine } from '../../text/strings.js';
import { asName, placeOf, textOf } from '../place.js';
import { headOf, usesRepositoryRules } from '../repository.js';
import { noteMaking, removeAbandoned, unmake } from './abandoned.js';
import { refsOf, tipOf } from './branch.js';
import { orNothing, personsGit } from './git.js';
import { filesToCopy } from './include.js';
import { type CheckoutOrder, checkOutCommit, checkOutFolder, isAProject } from './make.js';
import { keepOriginalSettings } from './park.js';
import { type CheckoutRecord, hasRecord, recordOf, saveRecord } from './record.js';

export interface OwnPlace {
  checkout: Checkout;
  /** Missing if there was no commit to start from. */
  worktree: TaskSettings['worktree'];
  /** If the person was in a sub-folder, this is that sub-folder of the checkout. */
  workspace: string;
  warnings: string[];
}

/** Git allows no branch whose name ends in `.lock`. */
export const branchFor = (id: string): string => `dogged/${id.replace(/\.lock$/, '-lock')}`;

export const checkoutPathOf = (checkouts: string, id: string): string => join(checkouts, id, id);

/** Gives the top of the person's repository. A contest has no checkout, and works on their folder itself. */
export const repositoryRootOf = ({ worktree, policy, workspace }: TaskSettings): string =>
  worktree?.repository ?? policy.git?.root ?? workspace;

/** Gives the record of a task's checkout. A contest has none, but its attempts all began alike. */
export function recordOfFamily(folder: TaskFolder): CheckoutRecord | undefined {
  const [own = folder] = folder.others(attemptIds(folder.settings()));
  const { checkout } = own.settings().policy;
  return checkout && hasRecord(checkout) ? recordOf(checkout) : undefined;
}

/** `checkouts` is the folder of the home's checkouts. The task has no folder yet, so its sandbox gets one for the time. */
export async function withOrder<Value>(
  settings: TaskSettings,
  checkouts: string,
  make: (order: CheckoutOrder) => Promise<Value>,
): Promise<Value> {
  const { id, policy } = settings;
  const path = checkoutPathOf(checkouts, id);
  const holder = holderOf({ path });
  if (fs.existsSync(holder)) throw new UsageError(`${holder} is in the way. Remove it, or choose another --id.`);
  fs.mkdirSync(checkouts, { recursive: true });
  const scratch = fs.mkdtempSync(join(checkouts, '.new-'));
  const order = { place: placeOf(settings, scratch), policy, path, isLasting: true };
  return make(order).finally(() => removeTreeAsync(scratch));
}

/** `settings` are those that the task would have in the person's own folder. It starts from `ref`, or else from HEAD. */
export async function addWorktree(settings: TaskSettings, checkouts: string, ref?: string): Promise<OwnPlace> {
  const { id, workspace, policy, env } = settings;
  if (!policy.git) throw new UsageError(`--worktree needs a git repository, and ${workspace} is not in one.`);
  const theirs = policy.git;
  const repository = theirs.root;
  const git = personsGit(repository, env);
  const commit = await orNothing(git(['rev-parse', '-q', '--verify', '--end-of-options', `${ref ?? 'HEAD'}^{commit}`]));
  if (!commit)
    throw new UsageError(
      ref
        ? `--ref ${oneLine(ref, 100)} is no branch, tag or commit of ${repository}.`
        : `--worktree needs a commit to start from, and ${repository} has none.`,
    );
  const branch = branchFor(id);
  await removeAbandoned(checkouts, env);
  if (await tipOf(git, branch)) throw new UsageError(`The branch ${branch} exists. Remove it, or choose another --id.`);
  const also = (await filesToCopy(settings)).map(asName);
  return withOrder(settings, checkouts, async (order) => {
    const making = { path: order.path, repository, branch, commit };
    noteMaking(order.place.taskFolder, making);
    // The branch is made first, since it keeps the person's `git gc` from dropping the commit.
    await git(['update-ref', '-m', 'dogged: start', `refs/heads/${branch}`, commit, '']).catch((error) => {
      throw isDiskFull(error) ? error : new UsageError(`--worktree: ${error.message}`);
    });
    try {
      const mirrored = await refsOf(git, branch);
      const made = await checkOutCommit(order, theirs, { commit, branch }, also);
      const { checkout, warnings, brought, repositories } = made;
      failpoint('checkout-filled');
      const inside = join(checkout.path, relative(repository, workspace));
      fs.mkdirSync(inside, { recursive: true });
      keepOriginalSettings(checkout, repositories);
      saveRecord(checkout, { start: commit, madeAt: Date.now(), brought, repositories, mirrored, published: commit });
      if (!ref && !made.isClean)
        warnings.unshift(`The worktree starts from HEAD, without the uncommitted changes in ${repository}.`);
      return { checkout, worktree: { repository, path: checkout.path, branch }, workspace: inside, warnings };
    } catch (error) {
      await unmake(making, env);
      throw error;
    }
  });
}

async function copyFolder(order: CheckoutOrder): Promise<OwnPlace> {
  // Git reads the ignore files of a folder that is no repository only if it is given an empty one.
  const { taskFolder, store, env } = order.place;
  await personsGit(taskFolder, env)(['init', '--quiet', '--bare', store]);
  const { checkout, warnings } = await checkOutFolder(order);
  return { checkout, worktree: undefined, workspace: checkout.path, warnings };
}

/** For a fork that has no commit to start from. */
export const copyWorkspace = (settings: TaskSettings, checkouts: string): Promise<OwnPlace> =>
  withOrder(settings, checkouts, copyFolder);

/** For a ratchet with no branch, or a sub-task. It starts from the person's files as they are, and adds nothing to their repository. */
export async function checkOutAsItIs(settings: TaskSettings, checkouts: string): Promise<OwnPlace> {
  const { workspace, policy, env } = settings;
  if (!isAProject(workspace, { policy, path: checkouts }))
    throw new UsageError(
      `Rounds work in a copy of the workspace, and ${workspace} holds your home. Choose one with -C.`,
    );
  await removeAbandoned(checkouts, env);
  const also = (await filesToCopy(settings)).map(asName);
  return withOrder(settings, checkouts, async (order) => {
    const theirs = policy.git;
    const isItsProject = theirs && isAProject(theirs.root, order) && (await usesRepositoryRules(order.place));
    const commit = isItsProject && (await headOf(order.place));
    if (!theirs || !commit) return copyFolder(order);
    noteMaking(order.place.taskFolder, { path: order.path, repository: theirs.root, commit });
    const branch = await orNothing(personsGit(theirs.root, env)(['symbolic-ref', '-q', 'HEAD']));
    const start = { commit, branch: branch && textOf(branch).replace('refs/heads/', ''), asItIs: true };
    const { checkout, warnings, brought, repositories } = await checkOutCommit(order, theirs, start, also);
    const inside = join(checkout.path, relative(theirs.root, workspace));
    fs.mkdirSync(inside, { recursive: true });
    saveRecord(checkout, { start: commit, madeAt: Date.now(), brought, repositories, mirrored: {}, published: commit });
    return { checkout, worktree: undefined, workspace: inside, warnings };
  });
}

/** The settings that a task in a worktree would have in the person's own folder, from which its fork is made too. */
export function inPersonsFolder(settings: TaskSettings): TaskSettings {
  const { worktree, origin, workspace, policy } = settings;
  if (origin)
    return { ...settings, workspace: origin.workspace, policy: { ...policy, git: origin.git, checkout: undefined } };
  if (!worktree) return settings;
  const theirs = join(worktree.repository, relative(worktree.path, workspace));
  return {
    ...settings,
    workspace: theirs,
    policy: { ...policy, git: repositoryOf(worktree.repository), checkout: undefined },
  };
}

/** Removes a checkout and its branch without looking for work in them. It is only for one that no task has used. */
export async function discard(
  { checkout, worktree }: Pick<OwnPlace, 'worktree'> & { checkout: Pick<Checkout, 'path'> },
  env: TaskSettings['env'],
): Promise<void> {
  await removeTreeAsync(holderOf(checkout));
  if (worktree)
    await orNothing(personsGit(worktree.repository, env)(['update-ref', '-d', `refs/heads/${worktree.branch}`]));
}
