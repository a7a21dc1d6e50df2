/** Removing a task's checkout, with its packages and build output, unless it holds the only copy of anything. */
import fs from 'node:fs';
import { join } from 'node:path';
import { TASKS_IN_WORKSPACE } from '../../config/paths.js';
import type { TaskSettings } from '../../config/task-settings.js';
import { isRemakeable } from '../../ecosystems/index.js';
import { lstatOrNothing, removeTreeAsync, unlessMissing } from '../../os/files.js';
import { holderOf, layersOf } from '../../protocol/checkout.js';
import { messageOf } from '../../protocol/errors.js';
import { someOf } from '../../text/strings.js';
import { asName, foldersAbove, type Place, pathOf, textOf } from '../place.js';
import { historyWithoutSecrets } from '../secrets/history.js';
import type { Secrets } from '../secrets/holding.js';
import { pacing } from '../track/walk.js';
import { moveBranch, type OnBranch, onBranch, sendCommits, spareBranch } from './branch.js';
import { isAmong } from './commit.js';
import { confinedGit, type Git, linesOf, namesOf, orNothing, personsGit } from './git.js';
import { recordOf } from './record.js';

type Worktree = NonNullable<TaskSettings['worktree']>;

const MOST_COMMITS = 1000;

/** Whether any file at or below a name has changed since `time`. */
async function hasChangedSince(
  time: number,
  root: string,
  name: string,
  pace: ReturnType<typeof pacing>,
): Promise<boolean> {
  const queue = [name.replace(/\/$/, '')];
  for (const each of queue) {
    await pace();
    const path = pathOf({ workspace: root }, each);
    const stats = lstatOrNothing(path);
    if (stats && !stats.isDirectory() && stats.ctimeMs > time) return true;
    if (stats?.isDirectory() && !isRemakeable(`${each}/`))
      for (const entry of fs.readdirSync(path, 'latin1')) queue.push(`${each}/${entry}`);
  }
  return false;
}

/** The files that are in no commit, and are neither the person's as they were brought nor something that a tool can make again. */
async function unsavedFiles(
  git: Git,
  { path }: Worktree,
  task: OnBranch | undefined,
  since?: number,
): Promise<string[]> {
  const { madeAt = 0, brought = [], repositories = [''] } = task ? recordOf(task.checkout) : {};
  const broughtNames = new Set(brought);
  const args = [
    'status',
    '--porcelain',
    '-z',
    '--no-renames',
    '-unormal',
    '--ignored=matching',
    '--ignore-submodules=none',
  ];
  const pace = pacing();
  const unsaved: string[] = [];
  // Git's status says nothing of the ignored files in a submodule, so each is asked by itself.
  for (const at of repositories.filter((each) => !each || fs.existsSync(join(path, each, '.git'))))
    for (const line of namesOf(await git(['-C', at, ...args]))) {
      await pace();
      const name = asName(at && `${at}/`) + line.slice(3);
      const isIgnored = line.startsWith('!!');
      if (name.includes(`${TASKS_IN_WORKSPACE}/`)) continue;
      if (isIgnored && [...foldersAbove(name), name].some(isRemakeable)) continue;
      const mayBeOld = since !== undefined || isIgnored || isAmong(broughtNames, name);
      if (!mayBeOld || (await hasChangedSince(since ?? madeAt, path, name, pace))) unsaved.push(textOf(name));
    }
  // Only the task's commands write to a layer.
  if (since) return unsaved;
  const layered = task?.checkout.layered.filter(({ name }) => !isRemakeable(`${name}/`)) ?? [];
  const written = layered.filter(
    ({ name }) => task && unlessMissing(() => fs.readdirSync(join(layersOf(task.checkout), name)).length),
  );
  return [...unsaved, ...written.map(({ name }) => `${name}/`)];
}

/** The submodules that have a commit which neither a remote nor the person's own copy has. */
async function unsavedSubmodules(git: Git, { path, repository }: Worktree, env: Place['env']): Promise<string[]> {
  if (!fs.existsSync(join(path, '.gitmodules'))) return [];
  const listing = `git rev-list -n ${MOST_COMMITS} --all --reflog --not --remotes | while read -r id; do echo "$id $displaypath"; done`;
  const commits = new Map<string, string>();
  for (const line of linesOf(await git(['submodule', '--quiet', 'foreach', '--recursive', listing]))) {
    const [, commit = '', name = ''] = /^(\w+) (.*)$/.exec(textOf(line)) ?? [];
    commits.set(name, `${commits.get(name) ?? ''}${commit}\n`);
  }
  const unsaved: string[] = [];
  for (const [name, ids] of commits) {
    const found = await orNothing(personsGit(join(repository, name), env)(['cat-file', '--batch-check'], ids));
    if (found === undefined || found.includes(' missing')) unsaved.push(name);
  }
  return unsaved;
}

/**
 * Gives a branch in the person's repository to the commits that only the checkout leads to: those of other branches that
 * the task made, of its stash, and of a HEAD that it left. What the task's branch held before an amend or a rebase is not kept.
 */
async function rescueCommits(
  git: Git,
  theirs: Git,
  { branch }: Worktree,
  task: OnBranch | undefined,
  secrets: Secrets,
): Promise<string[]> {
  const visited = async (ref: string): Promise<string[]> =>
    linesOf((await orNothing(git(['rev-list', '--walk-reflogs', '-n', `${MOST_COMMITS}`, ref, '--']))) ?? '');
  const [current, ...earlier] = await visited(`refs/heads/${branch}`);
  // A worktree that git itself made shares the person's stash and branches.
  const own = task
    ? [...(await visited('refs/stash')), ...linesOf(await git(['rev-parse', '--branches', '--tags']))]
    : [];
  const safe = [
    ...linesOf(await theirs(['rev-parse', '--branches', '--tags', '--remotes'])),
    ...earlier.filter((each) => each !== current),
    // The checkout's copy of a branch that has since been deleted is no work of the task's.
    ...Object.values(task ? recordOf(task.checkout).mirrored : {}),
  ];
  const input = ['HEAD', ...(await visited('HEAD')), ...own, ...safe.map((commit) => `^${commit}`), ''].join('\n');
  const unsaved = linesOf(await git(['rev-list', '-n', `${MOST_COMMITS}`, '--ignore-missing', '--stdin'], input));
  if (unsaved.length === 0) return [];
  const tips: string[] = [];
  for (const tip of linesOf(await git(['merge-base', '--independent', ...unsaved]))) {
    const clean =
      task && (await historyWithoutSecrets(git, join(task.checkout.path, '.git'), { tip, others: safe }, secrets));
    tips.push(clean?.tip ?? tip);
  }
  if (task) await sendCommits(task, tips);
  for (const tip of tips) await moveBranch(theirs, spareBranch(branch, tip), tip, []);
  return tips.map((tip) => spareBranch(branch, tip));
}

export interface Removal {
  /** Remove it though it holds the only copy of something. */
  force: boolean;
  /** Who is using it, if anybody is. It is then kept whatever else is said. */
  user: string | undefined;
  /** The task's work was delivered at this time, so only a file that has changed since is worth keeping. */
  deliveredAt?: number;
}

/** Gives a sentence on what is kept. A commit that is given a branch loses its `secrets`. */
export async function removeCheckout(
  settings: TaskSettings,
  place: Place,
  { force, user, deliveredAt }: Removal,
  secrets: Secrets,
): Promise<string | undefined> {
  const { worktree, policy, workspace } = settings;
  const folder = policy.checkout ? holderOf(policy.checkout) : (worktree?.path ?? workspace);
  if (!worktree) {
    // A fork with no repository has its work in its files alone.
    if (user || !force) return `The fork's files are kept in ${workspace}.`;
    return removeTreeAsync(folder).then(() => undefined);
  }

  const task = onBranch(settings, place);
  const git = task?.ours ?? confinedGit(place, worktree.path);
  const theirs = personsGit(worktree.repository, place.env);
  const kept = [`The branch ${worktree.branch} is kept`];
  let why = user && `which ${user} is using`;
  try {
    if (!why && fs.existsSync(worktree.path)) {
      for (const name of await rescueCommits(git, theirs, worktree, task, secrets))
        kept.push(`the branch ${name}, for commits that no branch had`);
      const unsaved = [
        ...(await unsavedFiles(git, worktree, task, deliveredAt)),
        ...(await unsavedSubmodules(git, worktree, place.env)),
      ];
      if (unsaved.length > 0 && !force) why = `which has the only copy of ${someOf([...new Set(unsaved)], 5)}`;
    }
  } catch (error) {
    if (!force) why = `since it is not known what it holds (${messageOf(error)})`;
  }
  if (why) kept.push(`the checkout, ${why}: ${worktree.path}`);
  else {
    await removeTreeAsync(folder);
    // Git keeps a record of a worktree that it made itself.
    if (!task) await orNothing(theirs(['worktree', 'remove', '--force', worktree.path]));
  }
  return `${kept.join(', and so is ')}.`;
}
