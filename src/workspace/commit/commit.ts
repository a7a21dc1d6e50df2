/** Committing a task's changes, and nothing of the person's. Doing it twice makes one commit. */
import { IS_CACHE } from '../../ecosystems/index.js';
import { DoggedError } from '../../protocol/errors.js';
import { someOf } from '../../text/strings.js';
import { applied, isShared, standsAt } from '../changes/edits.js';
import { foldersAbove, isApart, isFolder, textOf } from '../place.js';
import { isUncopied, partsOf } from '../store/version.js';
import type { Tracker } from '../track/tracker.js';
import { type Entries, Repository } from './repository.js';

const NAMED = 10;

export interface CommitOptions {
  /** Commit there, and make it from HEAD if it is new. The checkout stays on its own branch. */
  branch?: string;
  /** The default is made from the goal and the result. */
  message?: string;
}

export interface Committed {
  /** The tip of the branch. Null if it has no commit. */
  id: string | null;
  /** Null if HEAD is detached. */
  branch: string | null;
  /** Empty if there was nothing to commit. */
  files: string[];
  /** Changed, but ignored by git, or inside a submodule. */
  leftOut: string[];
}

function gitMode(version: string): string {
  const { mode, isLink } = partsOf(version);
  return isLink ? '120000' : mode & 0o100 ? '100755' : '100644';
}

/** What git's `entry` becomes with the task's changes to that file alone, or why that cannot be told. */
async function merged(
  { log, objects }: Tracker,
  repository: Repository,
  name: string,
  entry: string | undefined,
): Promise<{ entry: string | undefined } | 'clash' | 'theirs'> {
  const path = repository.pathOf(name);
  const steps = log.edits.get(name)?.filter(standsAt(Infinity)) ?? [];
  const versions = steps.flatMap(({ from, to }) => [from ?? [], to ?? []].flat());
  if (steps.length === 0 || !(entry || log.versionOf(name))) return { entry };
  if (!entry && steps[0]?.from) return 'theirs';
  if (versions.some(isUncopied)) return 'clash';
  const [mode = '', id = ''] = entry?.split(' ') ?? [];
  // Git keeps less of a mode than a version does.
  const fullMode = partsOf(versions.find((each) => gitMode(each) === mode) ?? mode).mode;
  const base = entry ? await objects.put(fullMode, await repository.checkedOut(path, id)) : null;
  // An earlier commit may hold the first of the steps.
  let done = steps.length;
  while (done > 0 && (await applied(objects, base, steps.slice(0, done), true)).version !== base) done--;
  const { version, clashed } = await applied(objects, base, steps.slice(done), true);
  if (clashed) return 'clash';
  if (!version || version === base) return { entry: version ? entry : undefined };
  const [bytes = Buffer.alloc(0)] = await objects.contents(version);
  return { entry: `${gitMode(version)} ${await repository.store(path, bytes)}` };
}

/** With `isOwn`, the checkout is the task's, so a file whose changes cannot be parted is taken whole. */
export async function commitIn(
  tracker: Tracker,
  { branch, message, isOwn }: CommitOptions & { message: string; isOwn: boolean },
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
  const entries: Entries = new Map();
  const toStage: Entries = new Map();
  const whole: string[] = [];
  const leftOut: string[] = [];
  const entangled: string[] = [];
  for (const [name, chain] of log.edits) {
    if (isFolder(name) || isApart(name) || !chain.some(({ by }) => by === 'task')) continue;
    const path = repository.pathOf(name);
    const present = log.versionOf(name);
    // What was ignored once stays out, whatever the task has done to the ignore files.
    const wasIgnored =
      [...foldersAbove(name), name].some((each) => log.ignored.has(each)) ||
      (chain[0]?.from && !dirty.has(name) && !atStart.has(path));
    if (!before.has(path) && (wasIgnored || IS_CACHE.test(name) || !addable.has(path))) {
      if (present !== chain[0]?.from && !IS_CACHE.test(name)) leftOut.push(textOf(name));
      continue;
    }
    const isAllItsOwn = !isShared(log, name) && !dirty.has(name) && before.get(path) === atHead.get(path);
    const part = isAllItsOwn ? undefined : await merged(tracker, repository, name, before.get(path));
    if (part === undefined || (part === 'clash' && isOwn)) present ? whole.push(path) : entries.set(path, undefined);
    else if (typeof part === 'string') (isOwn ? leftOut : entangled).push(textOf(name));
    else {
      entries.set(path, part.entry);
      // What the person has staged stays staged, on top of the commit.
      const isStaged = isCurrent && staged.get(path) !== before.get(path);
      const theirs = isStaged ? await merged(tracker, repository, name, staged.get(path)) : part;
      toStage.set(path, typeof theirs === 'string' ? staged.get(path) : theirs.entry);
    }
  }
  if (entangled.length > 0)
    throw new DoggedError(
      `Nothing was committed: the task's changes cannot be parted from yours in ${someOf(entangled, NAMED)}. Commit that with git, then run this again for the rest.`,
    );

  const tree = await repository.treeWith(parent, entries, whole);
  const touched = [...whole, ...entries.keys()];
  const files = touched.filter((path) => tree.entries.get(path) !== before.get(path));
  const said = {
    branch: ref === 'HEAD' ? null : ref.slice('refs/heads/'.length),
    files: files.map(textOf).sort(),
    leftOut,
  };
  if (files.length === 0) return { id: tip ?? null, ...said };
  const id = await repository.commit(tree.id, parent, message);
  // The index first: a crash in between then leaves the changes staged, and not seemingly reverted.
  if (isCurrent)
    await repository.stage(
      new Map(files.map((path) => [path, (toStage.has(path) ? toStage : tree.entries).get(path)])),
    );
  await repository.move(ref, tip, id);
  return { id, ...said };
}
