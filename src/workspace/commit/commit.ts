/** Commits a task's changes, and none of the person's. Running it twice makes only one commit. */
import { DoggedError } from '../../protocol/errors.js';
import { someOf } from '../../text/strings.js';
import { applyEdits, isShared, ofTask, standsAt } from '../changes/edits.js';
import { foldersAbove, isExternal, isFolder, textOf } from '../place.js';
import { addingSecrets, type Secrets } from '../secrets/holding.js';
import { isUncopied, partsOf } from '../store/version.js';
import type { Tracker } from '../track/tracker.js';
import { leadsOutOfRepository } from './links.js';
import { type Entries, Repository } from './repository.js';

const MAX_NAMED_FILES = 10;

export interface CommitOptions {
  /** Commit on this branch, which is made from HEAD if it is new. The checkout stays on its own branch. */
  branch?: string;
  /** The default is made from the goal and the result. */
  message?: string;
}

export interface Committed {
  /** The tip of the branch. Null if it has no commit. */
  id: string | null;
  /** Null if HEAD is detached. */
  branch: string | null;
  /** The committed files. It is empty if there was nothing to commit. */
  files: string[];
  /**
   * The files that changed but were not committed: those that git ignores or that are inside a submodule, links out of
   * the repository, and those that changed while only a background job ran.
   */
  leftOut: string[];
  /** These are among `leftOut` because they newly hold a secret. */
  withSecrets?: string[];
}

function gitMode(version: string): string {
  const { mode, isLink } = partsOf(version);
  return isLink ? '120000' : mode & 0o100 ? '100755' : '100644';
}

/**
 * Applies only the task's changes to git's `entry` for a file. Gives `clash` if they cannot be separated from the
 * person's, and `theirs` if the file is the person's and git does not have it.
 */
async function entryWithTaskEdits(
  { log, objects }: Tracker,
  repository: Repository,
  name: string,
  entry: string | undefined,
): Promise<{ entry: string | undefined } | 'clash' | 'theirs'> {
  const path = repository.pathOf(name);
  const edits = log.edits.get(name)?.filter(standsAt(Infinity)) ?? [];
  const versions = edits.flatMap(({ from, to }) => [from ?? [], to ?? []].flat());
  if (edits.length === 0 || !(entry || log.versionOf(name))) return { entry };
  if (!entry && edits[0]?.from) return 'theirs';
  if (versions.some(isUncopied)) return 'clash';
  const [mode = '', id = ''] = entry?.split(' ') ?? [];
  // Git records only part of a file's mode, so the full mode is taken from one of our versions that matches it.
  const fullMode = partsOf(versions.find((each) => gitMode(each) === mode) ?? mode).mode;
  const base = entry ? await objects.put(fullMode, await repository.checkedOut(path, id)) : null;
  // An earlier commit may already hold the first few edits, and those are skipped.
  let alreadyCommitted = edits.length;
  while (
    alreadyCommitted > 0 &&
    (await applyEdits(objects, base, edits.slice(0, alreadyCommitted), true)).version !== base
  )
    alreadyCommitted--;
  const { version, clashed } = await applyEdits(objects, base, edits.slice(alreadyCommitted), true);
  if (clashed) return 'clash';
  if (!version || version === base) return { entry: version ? entry : undefined };
  const [bytes = Buffer.alloc(0)] = await objects.contents(version);
  return { entry: `${gitMode(version)} ${await repository.store(path, bytes)}` };
}

async function isLinkOut({ log, objects }: Tracker, name: string, path: string): Promise<boolean> {
  const version = log.versionOf(name);
  if (!version || !partsOf(version).isLink) return false;
  const [target = ''] = await objects.contents(version);
  return leadsOutOfRepository(path, target.toString('latin1'));
}

/**
 * `isOwn` means that the checkout is the task's own worktree. A file whose changes conflict is then committed whole.
 */
export async function commitIn(
  tracker: Tracker,
  { branch, message, isOwn, secrets }: CommitOptions & { message: string; isOwn: boolean; secrets: Secrets },
): Promise<Committed> {
  const { log } = tracker;
  const repository = new Repository(tracker.place);
  const [current, head] = await Promise.all([repository.currentRef(), repository.commitAt('HEAD')]);
  const ref = branch === undefined ? (current ?? 'HEAD') : `refs/heads/${branch}`;
  const isCurrent = branch === undefined || ref === current;
  if (!isCurrent) await repository.checkBranch(branch);
  else if (repository.isMidMerge) throw new DoggedError('A merge or a rebase is under way. Finish it first.');
  const tip = isCurrent ? head : await repository.commitAt(ref);
  const parent = tip ?? head;
  const [before, staged, addable] = await Promise.all([
    repository.tree(parent),
    repository.staged(),
    repository.addable(),
  ]);
  const treeOf = async (commit: string | undefined): Promise<Entries> =>
    commit === parent ? before : repository.tree(commit);
  const [atHead, atStart] = await Promise.all([treeOf(head), treeOf(log.start ? log.start.head : head)]);

  const dirty = new Set(log.start?.uncommitted);
  const mayBeDirty = (name: string): boolean => dirty.has(name) || log.start?.isUnknown === true;
  const entries: Entries = new Map();
  const toStage: Entries = new Map();
  const whole: string[] = [];
  const leftOut: string[] = [];
  const inseparable: string[] = [];
  const withSecrets: string[] = [];
  // A file that is committed whole is taken as it is now, so that is what is searched.
  const changes = (await ofTask(log, tracker.objects)).map((each) => ({
    ...each,
    to: log.versionOf(each.name) ?? null,
  }));
  const unfit = new Set((await addingSecrets(tracker.objects, changes, secrets)).map(({ name }) => name));
  for (const [name, chain] of log.edits) {
    if (isFolder(name) || isExternal(name) || !chain.some(({ by }) => by === 'task')) continue;
    const path = repository.pathOf(name);
    const present = log.versionOf(name);
    // A file that was ignored at the start stays out, whatever the task has done to the ignore files.
    const wasIgnored =
      [...foldersAbove(name), name].some((each) => log.ignored.has(each)) ||
      (chain[0]?.from && !mayBeDirty(name) && !atStart.has(path));
    const isUntrackable = !before.has(path) && (wasIgnored || !addable.has(path));
    const mayBeTheirs = !isOwn && chain.some((edit) => edit.unsure && standsAt(Infinity)(edit));
    if (isUntrackable || mayBeTheirs || (await isLinkOut(tracker, name, path))) {
      if (present !== chain[0]?.from) leftOut.push(textOf(name));
      continue;
    }
    if (unfit.has(name)) {
      withSecrets.push(textOf(name));
      continue;
    }
    const isOnlyTasks = !isShared(log, name) && !mayBeDirty(name) && before.get(path) === atHead.get(path);
    const part = isOnlyTasks ? undefined : await entryWithTaskEdits(tracker, repository, name, before.get(path));
    if (part === undefined || (part === 'clash' && isOwn)) {
      if (present) whole.push(path);
      else entries.set(path, undefined);
    } else if (typeof part === 'string') {
      (isOwn ? leftOut : inseparable).push(textOf(name));
    } else {
      entries.set(path, part.entry);
      // What the person has staged stays staged, on top of the commit.
      const isStaged = isCurrent && staged.get(path) !== before.get(path);
      const theirs = isStaged ? await entryWithTaskEdits(tracker, repository, name, staged.get(path)) : part;
      toStage.set(path, typeof theirs === 'string' ? staged.get(path) : theirs.entry);
    }
  }
  if (inseparable.length > 0)
    throw new DoggedError(
      `Nothing was committed: the task's changes cannot be parted from yours in ${someOf(inseparable, MAX_NAMED_FILES)}. Commit that with git, then run this again for the rest.`,
    );

  const tree = await repository.treeWith(parent, entries, whole);
  const touched = [...whole, ...entries.keys()];
  const files = touched.filter((path) => tree.entries.get(path) !== before.get(path));
  const outcome = {
    branch: ref === 'HEAD' ? null : ref.slice('refs/heads/'.length),
    files: files.map(textOf).sort(),
    leftOut: [...leftOut, ...withSecrets],
    ...(withSecrets.length > 0 && { withSecrets: withSecrets.sort() }),
  };
  if (files.length === 0) return { id: tip ?? null, ...outcome };
  const id = await repository.commit(tree.id, parent, message);
  // The index is updated before the branch.
  // A crash in between then leaves the changes staged, instead of looking reverted.
  if (isCurrent)
    await repository.stage(
      new Map(files.map((path) => [path, (toStage.has(path) ? toStage : tree.entries).get(path)])),
    );
  await repository.move(ref, tip, id);
  return { id, ...outcome };
}
