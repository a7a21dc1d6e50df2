/**
 * Commits all that is in a task's own checkout or clone. Git's ignore rules decide what belongs, so the commit is the tree
 * that the task had. The few things that must not reach the person are left out, and named.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { TASKS_IN_WORKSPACE } from '../../config/paths.js';
import { repositoryOf } from '../../config/repository.js';
import { branchOf, type TaskSettings } from '../../config/task-settings.js';
import { isRemakeable, isRunOutput } from '../../ecosystems/index.js';
import { lstatOrNothing, removeFile } from '../../os/files.js';
import { realOrNothing } from '../../os/paths.js';
import { holderOf } from '../../protocol/checkout.js';
import { DoggedError, UsageError } from '../../protocol/errors.js';
import type { TaskState } from '../../protocol/state.js';
import { type Committed, commitIn } from '../commit/commit.js';
import { leadsOutOfRepository } from '../commit/links.js';
import { fitToPush } from '../commit/message.js';
import { Repository } from '../commit/repository.js';
import { foldersAbove, isFolder, pathOf, textOf } from '../place.js';
import { historyWithoutSecrets, unstageSecrets } from '../secrets/history.js';
import type { Secrets } from '../secrets/holding.js';
import type { Tracker } from '../track/tracker.js';
import { isCheckedOut, moveBranch, type OnBranch, onBranch, publish, sendCommits, tipOf } from './branch.js';
import { asInput, confinedGit, type Git, linesOf, namesOf, orNothing } from './git.js';
import { makeGitFolder } from './git-folder.js';
import { type CheckoutRecord, recordOf } from './record.js';
import { linkTo } from './tracked.js';

const LINK_MODE = '120000';
const LOCK_FILE = /[.-]lock(\.\w+)?$/;
const SUBMODULE_MODE = '160000';

export interface WholeCommit {
  settings: TaskSettings;
  branch: string;
  message: string;
  state: Pick<TaskState, 'setUpAt' | 'createdAt'>;
  secrets: Secrets;
  /** The commit is of this tree, and what has changed since is left out. */
  tree?: string;
}

type OfTree = Pick<WholeCommit, 'settings' | 'state' | 'secrets'>;

/** A checkout whose git folder is in order. */
interface Staging {
  git: Git;
  repository: Repository;
  task: OnBranch | undefined;
  record: CheckoutRecord | undefined;
  start: string | undefined;
  /** Puts the task's work in the index. It gives the commit to build on, and the names that it took out. */
  stage(): Promise<{ parent: string | undefined; unfit: string[]; withSecrets: string[] }>;
  /** Lists the task's work that is not in the index. */
  leftOut(): Promise<string[]>;
}

/** A command may have removed the git folder, or its branch. The files are then committed on what was last known. */
async function restoreHead(git: Git, known: string, settings: TaskSettings, task: OnBranch | undefined): Promise<void> {
  if (await orNothing(git(['merge-base', 'HEAD', known]))) return;
  const theirs = task && repositoryOf(task.checkout.source);
  if (!task || !theirs) return void (await git(['update-ref', 'HEAD', known]));
  const { checkout, branch } = task;
  const aside = fs.mkdtempSync(join(holderOf(checkout), '.replaced-'));
  if (lstatOrNothing(join(checkout.path, '.git'))) fs.renameSync(join(checkout.path, '.git'), join(aside, 'git'));
  const hidden = [...settings.policy.own, ...settings.policy.secret];
  await makeGitFolder(checkout.path, { theirs, link: linkTo(checkout, 0), env: settings.env, hidden }, known, branch);
  await git(['reset', '--quiet']);
}

/** These marks make git overlook a file's changes. Only a sparse checkout has a use for one. */
async function overlookNothing(git: Git): Promise<void> {
  const marked = namesOf(await git(['ls-files', '-v', '-z'])).filter((line) => /^[a-zS]/.test(line));
  if (marked.length === 0) return;
  const isSparse = (await orNothing(git(['config', '--bool', 'core.sparseCheckout']))) === 'true';
  const names = asInput(marked.map((line) => line.slice(2)));
  for (const mark of isSparse ? ['assume-unchanged'] : ['assume-unchanged', 'skip-worktree'])
    await git(['update-index', `--no-${mark}`, '-z', '--stdin'], names);
}

/** The names that differ between the files and the index. A repository inside the checkout ends in a slash. */
export async function unstaged(git: Git): Promise<string[]> {
  const lines = namesOf(
    await git(['status', '--porcelain', '-z', '--no-renames', '-uall', '--ignore-submodules=none']),
  );
  return lines.flatMap((line) => (line[1] === ' ' || line.includes(`${TASKS_IN_WORKSPACE}/`) ? [] : line.slice(3)));
}

export const isAmong = (names: Set<string>, name: string): boolean =>
  [...foldersAbove(name), name, name.replace(/\/$/, '')].some((each) => names.has(each));

/** Whether anybody but the task could have the commit that a submodule is at. */
async function isShared(git: Git, name: string, commit: string): Promise<boolean> {
  const paths = await orNothing(git(['config', '-z', '-f', '.gitmodules', '--get-regexp', '\\.path$']));
  const unshared = await orNothing(git(['-C', textOf(name), 'rev-list', '-1', commit, '--not', '--remotes', '--tags']));
  return paths?.includes(`\n${name}\0`) === true && unshared === '';
}

/** Takes out of the index what would do harm in the person's repository, even if the model has committed it itself. */
async function unstageUnfit(git: Git, root: string, base: string, brought: Set<string>): Promise<string[]> {
  const raw = await git(['diff-index', '--cached', '-z', '--no-renames', '--ignore-submodules=none', base]);
  const unfit: string[] = [];
  const restored: string[] = [];
  for (const [, oldMode, mode, oldId, id = '', name = ''] of raw.matchAll(
    /:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g,
  )) {
    const isUnfit =
      (mode === LINK_MODE && leadsOut(root, name)) ||
      (mode === SUBMODULE_MODE && !(await isShared(git, name, id))) ||
      (Number(oldMode) === 0 && isAmong(brought, name));
    if (!isUnfit) continue;
    unfit.push(name);
    restored.push(`${oldMode} ${oldId}\t${name}`);
  }
  if (unfit.length > 0) await git(['update-index', '-z', '--index-info'], asInput(restored));
  return unfit;
}

function leadsOut(root: string, name: string): boolean {
  const path = pathOf({ workspace: root }, name);
  return lstatOrNothing(path)?.isSymbolicLink() === true && leadsOutOfRepository(name, fs.readlinkSync(path, 'latin1'));
}

/** The ignored files that the task wrote. Packages, build output, logs and lock files are not worth naming. */
async function ignoredWork(git: Git, root: string, brought: Set<string>, workBegan: number): Promise<string[]> {
  const ignored = namesOf(await git(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']));
  const parents = new Set(ignored.flatMap(foldersAbove));
  const isWritten = (name: string): boolean =>
    (lstatOrNothing(pathOf({ workspace: root }, name))?.ctimeMs ?? 0) > workBegan &&
    !(isFolder(name) && isAmong(brought, name));
  return ignored.filter(
    (name) =>
      !parents.has(name) &&
      !isRemakeable(name) &&
      !isRunOutput(name) &&
      !LOCK_FILE.test(name) &&
      !name.includes('.dogged/') &&
      isWritten(name),
  );
}

async function prepare({ place, log }: Tracker, { settings, state, secrets }: OfTree): Promise<Staging> {
  // What was in the files before this time, such as what `--setup` made, is no work of the task's.
  const workBegan = state.setUpAt ?? state.createdAt;
  const repository = new Repository(place);
  const { root = '', folder = '' } = place.repository ?? {};
  const task = onBranch(settings, place);
  const record = task && recordOf(task.checkout);
  const git = task?.ours ?? confinedGit(place, root);
  const start = record?.start ?? log.start?.head ?? (await repository.commitAt('HEAD'));
  if (start) await restoreHead(git, record?.published ?? start, settings, task);
  if (repository.isMidMerge) throw new DoggedError('A merge or a rebase is under way. Finish it first.');
  // Nothing of the task's runs git now, so a lock is one that a killed command left.
  if (realOrNothing(folder) === folder) removeFile(join(folder, 'index.lock'));
  await overlookNothing(git);

  const brought = new Set(record?.brought);
  const edited = new Set([...log.edits.keys()].map((name) => repository.pathOf(name)));
  const goneBefore = new Set(log.start?.uncommitted?.map((name) => repository.pathOf(name)));
  const wasThereBefore = (name: string): boolean => {
    const stats = lstatOrNothing(pathOf({ workspace: root }, name));
    return !edited.has(name) && (stats ? !stats.isDirectory() && stats.ctimeMs < workBegan : goneBefore.has(name));
  };
  // Work that is merged into the person's folder finds their uncommitted files there, and a commit does not.
  const isLeftBehind = (name: string): boolean => !settings.origin && wasThereBefore(name);
  const stage: Staging['stage'] = async () => {
    const changed = await unstaged(git);
    const toStage = changed.filter((name) => !isFolder(name) && !isAmong(brought, name) && !isLeftBehind(name));
    await git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], asInput(toStage));
    const base = start && (await baseOf(git, startsOf({ ...record, start })));
    const unfit = base ? await unstageUnfit(git, root, base, brought) : [];
    const tip = await repository.commitAt('HEAD');
    // Work that is merged into the person's folder is not committed, and must be proved as they get it.
    if (settings.origin) return { parent: tip, unfit, withSecrets: [] };
    const others = [...(start ? startsOf({ ...record, start }) : []), ...(record ? [record.published] : [])];
    // The model's own commits are pushed too, where their messages could close an issue.
    const reword = settings.github?.pr ? (message: string) => fitToPush(message, settings, secrets.mask) : undefined;
    const history = tip ? await historyWithoutSecrets(git, folder, { tip, others, reword }, secrets) : undefined;
    const withSecrets = [...(history?.leftOut ?? []), ...(await unstageSecrets(git, history?.tip, secrets))];
    return { parent: history?.tip, unfit, withSecrets: [...new Set(withSecrets)].map(textOf) };
  };
  const isAsBrought = (name: string): boolean => isAmong(brought, name) && wasThereBefore(name);
  const leftOut = async (): Promise<string[]> => [
    ...(await unstaged(git)).filter((name) => !isAsBrought(name)),
    ...(await ignoredWork(git, root, brought, workBegan)),
  ];
  return { git, repository, task, record, start, stage, leftOut };
}

const treeOfIndex = async (git: Git): Promise<string> => (await git(['write-tree', '--missing-ok'])).trim();

/** Gives the tree that a commit would have now, and what that lacks for holding a secret. The index is put back, since the model may yet go on. */
export async function wholeTree(tracker: Tracker, whole: OfTree): Promise<{ tree: string; withSecrets: string[] }> {
  const { git, stage } = await prepare(tracker, whole);
  const before = await treeOfIndex(git);
  const { withSecrets } = await stage();
  const tree = await treeOfIndex(git);
  await git(['read-tree', '--reset', before]);
  return { tree, withSecrets };
}

/** `id` is null while the branch is where the task began. Running it twice makes only one commit. */
export async function commitWhole(tracker: Tracker, whole: WholeCommit): Promise<Committed> {
  const { branch, message } = whole;
  const { git, repository, task, record, start, ...staging } = await prepare(tracker, whole);
  const { parent, unfit, withSecrets } = await staging.stage();
  if (whole.tree) await git(['read-tree', '--reset', whole.tree]);
  const listing = ['diff', '--cached', '--name-only', '-z', '--no-renames', '--ignore-submodules=dirty'];
  const staged = await git([...listing, ...(parent ? [parent, '--'] : [])]);
  const files = namesOf(staged).map(textOf);
  const tip = files.length > 0 ? await repository.commit(await treeOfIndex(git), parent, message) : parent;
  const leftOut = [...unfit, ...(await staging.leftOut())];
  const outcome = {
    branch,
    files,
    leftOut: [...new Set([...leftOut.map(textOf), ...withSecrets])],
    ...(withSecrets.length > 0 && { withSecrets }),
  };
  if (!tip) return { id: null, ...outcome };
  // The model may have left HEAD on another branch or on none. The task's branch follows the files all the same.
  await git(['update-ref', '-m', 'dogged: commit', `refs/heads/${branch}`, tip]);
  await git(['symbolic-ref', 'HEAD', `refs/heads/${branch}`]);
  const id = tip === start ? null : tip;
  return { id, ...outcome, branch: task && (id || tip !== record?.published) ? await publish(task, tip) : branch };
}

const startsOf = ({ start, mirrored = {} }: { start: string; mirrored?: Record<string, string> }): string[] => [
  start,
  ...Object.values(mirrored),
];

/** The latest commit of HEAD's history that is among those that `others` lead to. */
async function baseOf(git: Git, others: string[]): Promise<string | undefined> {
  const input = ['HEAD', ...others.map((commit) => `^${commit}`), ''].join('\n');
  const listed = linesOf(await git(['rev-list', '--boundary', '--topo-order', '--ignore-missing', '--stdin'], input));
  return listed.length === 0 ? 'HEAD' : listed.find((line) => line.startsWith('-'))?.slice(1);
}

/** For `dogged commit`, which may name another `branch` than the task's own, or come after a commit that failed. */
export async function commitByHand(tracker: Tracker, whole: WholeCommit): Promise<Committed> {
  const { settings, branch, message, secrets } = whole;
  if (branch === branchOf(settings)) return commitWhole(tracker, whole);
  const task = onBranch(settings, tracker.place);
  if (!task) return commitIn(tracker, { branch, message, isOwn: true, secrets });
  if (await isCheckedOut(task.theirs, branch))
    throw new UsageError(`The branch ${branch} is checked out. Merge the task's branch there, or choose another.`);
  await new Repository(tracker.place).checkBranch(branch);
  const theirTip = await tipOf(task.theirs, branch);
  // A new branch gets all that the task's own has. One that exists gets the task's changes on top of what it holds.
  const made = theirTip
    ? await commitOnTheirs(tracker, task, whole, theirTip)
    : await commitWhole(tracker, { ...whole, branch: task.branch });
  if (!made.id) return { ...made, branch };
  await sendCommits(task, [made.id]);
  if (!(await moveBranch(task.theirs, branch, made.id, [theirTip])))
    throw new UsageError(`The branch ${branch} has just moved. Try again, or choose another.`);
  if (theirTip) return made;
  const base = await baseOf(task.ours, startsOf(recordOf(task.checkout)));
  const files = await task.ours(['diff-tree', '-r', '-z', '--name-only', base ?? made.id, made.id]);
  return { ...made, branch, files: namesOf(files).map(textOf) };
}

/** The checkout's copy of the branch may be behind the person's, and a commit on that would drop their newer ones. */
async function commitOnTheirs(
  tracker: Tracker,
  { ours }: OnBranch,
  { branch, message, secrets }: WholeCommit,
  theirTip: string,
): Promise<Committed> {
  const ourTip = await tipOf(ours, branch);
  const isBehind = !ourTip || (await orNothing(ours(['merge-base', ourTip, theirTip]))) === ourTip;
  if (!isBehind)
    throw new UsageError(`The task has commits of its own on a branch named ${branch}. Choose another name.`);
  await ours(['update-ref', `refs/heads/${branch}`, theirTip]);
  return commitIn(tracker, { branch, message, isOwn: true, secrets });
}
