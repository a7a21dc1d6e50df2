/** Settles what a pull request needs while the person is there to answer: its base, the right to push, and whose commits it shows. */
import { setTimeout as sleep } from 'node:timers/promises';
import { parentOf } from '../config/task-kind.js';
import type { TaskOptions } from '../config/task-options.js';
import { isChecked, isReviewed, type TaskSettings } from '../config/task-settings.js';
import { GitHub } from '../github/index.js';
import type { TaskFolder } from '../journal/folder.js';
import { statusOf } from '../journal/status.js';
import { isToBePushed } from '../journal/watch.js';
import { DoggedError, UsageError } from '../protocol/errors.js';
import { GitHubError, type GitHubSettings } from '../protocol/github.js';
import type { PullRequestStatus } from '../protocol/watch.js';
import { apply } from '../task/apply.js';
import { stateOf } from '../task/family.js';
import type { OrderOf, PullOptions } from '../task/order.js';
import { counted, oneLine, shellWord } from '../text/strings.js';
import { type Git, orNothing } from '../workspace/checkout/git.js';
import { branchFor, recordOfFamily, repositoryRootOf } from '../workspace/checkout/worktree.js';
import { textOf } from '../workspace/place.js';
import { Remote } from '../workspace/remote/remote.js';
import { gitHubFor } from './github.js';
import type { Link } from './link.js';

const POLL_MS = 50;

/** Gives the names that the branch which `ref` stands for may have on GitHub. */
async function namesOnGitHub(git: Git, ref: string): Promise<string[]> {
  const fullName = (name: string): Promise<string | undefined> =>
    orNothing(git(['rev-parse', '--verify', '--symbolic-full-name', '--end-of-options', name]));
  const names = [await fullName(ref), await fullName(`${ref}@{upstream}`)];
  return names.flatMap((name) => /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec(textOf(name ?? ''))?.[1] ?? []);
}

/** The base is the branch that the work starts from, if GitHub has that, and otherwise the default one. */
async function baseFor(api: GitHub, git: Git, given: string | undefined, refs: string[]): Promise<string> {
  if (given) {
    if (await api.branchHead(given)) return given;
    throw new UsageError(`--base ${oneLine(given, 100)}: GitHub has no such branch.`);
  }
  for (const ref of refs) for (const name of await namesOnGitHub(git, ref)) if (await api.branchHead(name)) return name;
  return (await api.repository()).defaultBranch;
}

async function remoteFor(settings: TaskSettings, api: GitHub, signal?: AbortSignal): Promise<Remote> {
  return new Remote(repositoryRootOf(settings), settings.env, await api.gitAccess(), signal);
}

const cannotPush =
  ({ repository }: GitHubSettings) =>
  (error: unknown): never => {
    if (!(error instanceof GitHubError) || error.kind === 'down') throw error;
    throw new UsageError(`The token may not push to ${repository}. It needs to write its contents. ${error.message}`);
  };

/** Gives the options that a new task with `--pr` is to run with. Without a check, only a review can prove the work. */
export async function readyForPull(
  options: TaskOptions,
  settings: TaskSettings,
  github: GitHubSettings,
  signal?: AbortSignal,
): Promise<Pick<TaskOptions, 'base' | 'review'>> {
  if (!settings.policy.git)
    throw new UsageError(`--pr needs a git repository, and ${settings.workspace} is not in one.`);
  const needsReview = !isChecked(settings);
  if (needsReview && !isReviewed({ ...settings, reviewsAlone: true }))
    throw new UsageError('--pr pushes only proved work, so it needs a --check or --review.');
  const api = new GitHub(github, { signal });
  const remote = await remoteFor(settings, api, signal);
  const { git } = remote;
  const { ref = 'HEAD' } = options;
  const base = await baseFor(api, git, options.base, [ref]);
  const ready = { base, ...(needsReview && { review: true }) };
  const start = await orNothing(git(['rev-parse', '-q', '--verify', '--end-of-options', `${ref}^{commit}`]));
  // The making of the checkout says what is wrong with the start.
  if (!start) return ready;
  const branch = branchFor(settings.id);
  if (await api.branchHead(branch)) throw new UsageError(`GitHub has a branch ${branch}. Choose another --id.`);
  const [tip] = await Promise.all([remote.fetch(base), remote.tryPush(start, branch)]).catch(cannotPush(github));
  if (!tip) throw new UsageError(`${github.repository} has no branch ${base} for a pull request. Push one first.`);
  if (!(await orNothing(git(['merge-base', start, tip]))))
    throw new UsageError(`${oneLine(ref, 100)} has no history in common with ${base} of ${github.repository}.`);
  const ahead = Number(await git(['rev-list', '--count', start, `^${tip}`]));
  if (ahead === 0 || settings.pushOwnCommits) return ready;
  throw new UsageError(
    `${oneLine(ref, 100)} has ${counted(ahead, 'commit')} that ${base} on GitHub lacks, and the pull request would publish that. ` +
      `Push it first, leave it out with --ref ${tip.slice(0, 12)}, or give --push-own-commits.`,
  );
}

function refuseUnlessPushable(folder: TaskFolder, settings: TaskSettings): void {
  const { id, worktree, attempts, pool } = settings;
  const [top] = folder.above();
  if (pool) throw new UsageError("A pool's task is pushed by its worker, if it is sent with --push.");
  if (parentOf(settings)) throw new UsageError(`${id} is a part of ${top?.id}. Run: dogged pr ${top?.id}`);
  if (!worktree && !attempts) {
    const copy = shellWord(`${id}-pr`);
    throw new UsageError(
      `Task ${id} worked in your own folder, so its proof rests on whatever else was there. To prove its changes alone, on a branch, and push those: dogged fork ${id} --id ${copy} && dogged pr ${copy}`,
    );
  }
  const { result, watch } = stateOf(folder);
  if (watch?.end === 'merged') throw new UsageError(`The pull request of ${id} has been merged: ${watch.pull?.url}`);
  const canBeProved = isChecked(settings) || isReviewed(settings);
  if (result ? isToBePushed(result) || watch?.pull : canBeProved || settings.isBacklog) return;
  const advice = canBeProved
    ? `To have it go on: dogged resume ${id}`
    : `Give it a check: dogged amend ${id} --check COMMAND`;
  throw new UsageError(`Only proved work is pushed, and task ${id} has none. ${advice}`);
}

/** The person may be on another branch by now. Theirs is chosen only if the task can have begun from it. */
async function branchesAtStart(folder: TaskFolder, git: Git): Promise<string[]> {
  const { start, mirrored = {} } = recordOfFamily(folder) ?? {};
  const current = await orNothing(git(['symbolic-ref', '-q', 'HEAD']));
  const atStart = Object.keys(mirrored).filter((ref) => ref.startsWith('refs/heads/') && mirrored[ref] === start);
  const own = atStart.filter((ref) => !ref.startsWith('refs/heads/dogged/'));
  return (current && own.includes(current) ? [current] : own.length === 1 ? own : []).map(textOf);
}

/** Gives the order that makes a task open its pull request, with this caller's token. */
async function pullOrderFor(link: Link, folder: TaskFolder, options: PullOptions): Promise<OrderOf<'pull'>> {
  const settings = folder.settings();
  refuseUnlessPushable(folder, settings);
  const github = await gitHubFor({ env: link.env, workspace: repositoryRootOf(settings) });
  const placeOf = ({ repository, apiUrl }: typeof github): string => `${repository} at ${apiUrl}`;
  const own = placeOf(settings.github ?? github);
  const named = placeOf(github);
  if (own !== named) throw new UsageError(`Task ${folder.id} belongs to ${own}, and this shell names ${named}.`);
  const api = new GitHub(github);
  const { git } = await remoteFor(settings, api);
  const base = await baseFor(api, git, options.base ?? settings.base, await branchesAtStart(folder, git));
  return { type: 'pull', github, options: { ...options, base } };
}

/** Asks for the pull request, and waits until GitHub has the proved work. A task that is at work is not waited for. */
export async function askForPull(
  link: Link,
  folder: TaskFolder,
  options: PullOptions,
  signal?: AbortSignal,
): Promise<PullRequestStatus | undefined> {
  await apply(link, folder, await pullOrderFor(link, folder, options));
  const isDue = (): boolean => {
    const hasOrders = !folder.inbox.isEmpty();
    const { result, watch } = stateOf(folder);
    const hasUnseenPull = watch?.stage === 'due' && !watch.end && !watch.trouble && !folder.pausedAt();
    return result !== undefined && (hasOrders || hasUnseenPull);
  };
  while (isDue()) {
    await link.engine.revive();
    await sleep(POLL_MS, undefined, { signal });
  }
  const { result, watch } = stateOf(folder);
  const fault = watch?.trouble ?? (watch?.stop?.reason === 'not_pushed' ? watch.stop : undefined);
  if (result && fault) throw new DoggedError(fault.message);
  return statusOf(folder, true).pullRequest;
}
