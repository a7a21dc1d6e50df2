/**
 * What a task changed is measured against its base. After a merge or a rebase, the base has other people's commits, so
 * each version in the change log is replaced by what it would have been on top of those.
 */
import { join, relative } from 'node:path';
import { isDiskFull, lstatOrNothing } from '../../os/files.js';
import { recordOf } from '../checkout/record.js';
import { Repository } from '../commit/repository.js';
import { gitInWorkspace, namesIn, unlessNo } from '../git.js';
import { asName, foldersAbove, isBeside, isFolder, isHidden, type Place } from '../place.js';
import { isUncopied, partsOf, type Version } from '../store/version.js';
import { ranSince } from '../track/authorship.js';
import { type Incoming, incomingCommits } from '../track/incoming.js';
import type { Line, Rebased } from '../track/lines.js';
import type { Tracker } from '../track/tracker.js';
import { statsOf } from '../track/walk.js';
import { applyEdits } from './edits.js';

const SUBMODULE_MODE = '160000';
/** Git writes one of these whenever HEAD moves. */
const HEAD_LOGS = ['logs/HEAD', 'reftable/tables.list'];

/** When HEAD had last moved, as of each tracker's latest look at it. */
const followedUpTo = new WeakMap<Tracker, number>();

/** A file as a commit has it. The mode is all zeros if it has none. */
type Blob = { mode: string; id: string };
type Differing = { name: string; path: string; old: Blob; now: Blob };

/** Runs one of git's commands that list differences in its raw form, over the whole repository. */
async function differing({ place }: Tracker, root: string, command: string[]): Promise<Differing[]> {
  const raw = await gitInWorkspace(place, [...command, '-z', '--raw', '--no-abbrev', '--no-renames', '--'], {
    cwd: root,
  });
  const rows = raw.toString('latin1').matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g);
  return [...rows].flatMap(([, oldMode = '', mode = '', oldId = '', id = '', path = '']) => {
    const name = nameAt(place.workspace, root, path);
    const row = { name, path, old: { mode: oldMode, id: oldId }, now: { mode, id } };
    return [oldMode, mode].includes(SUBMODULE_MODE) ? [] : row;
  });
}

const nameAt = (workspace: string, root: string, path: string): string =>
  relative(asName(workspace), join(asName(root), path));

/** Gives the version that a checkout of the blob would have. Most are among those that the log already holds. */
async function versionOfBlob(tracker: Tracker, path: string, { mode, id }: Blob, known: Version[]): Promise<Version> {
  if (Number(mode) === 0) return null;
  const copied = known
    .filter((version): version is string => !!version && !isUncopied(version))
    .map((version) => ({ version, ...partsOf(version) }));
  const gitMode = Number.parseInt(mode, 8);
  // Git keeps only the type of a file, and whether it can be run.
  const alike = copied.filter((each) => (each.mode & 0o170100) === (gitMode & 0o170100));
  const same = alike.find((each) => each.id === id);
  if (same) return same.version;
  const bytes = await new Repository(tracker.place).checkedOut(path, id);
  return tracker.objects.put(alike[0]?.mode ?? (mode === '120000' ? 0o120777 : gitMode), bytes);
}

async function rebaseOnto(tracker: Tracker, root: string, { commit, since }: Incoming): Promise<void> {
  const { log, objects } = tracker;
  const files: Rebased[] = [];
  for (const { name, path, old, now } of await differing(tracker, root, ['diff', since, commit])) {
    const chain = log.edits.get(name) ?? [];
    const known = [...new Set(chain.flatMap(({ from, to }) => [from, to]))];
    if (!chain.some(({ by }) => by === 'task') || known.some(isUncopied)) continue;
    const theirs = {
      from: await versionOfBlob(tracker, path, old, known),
      to: await versionOfBlob(tracker, path, now, known),
    };
    const versions: Rebased['versions'] = [];
    for (const version of known) versions.push([version, (await applyEdits(objects, version, [theirs])).version]);
    files.push({ name, versions });
  }
  const head = log.start?.head ?? commit;
  const isAhead = await gitInWorkspace(tracker.place, ['merge-base', '--is-ancestor', head, commit]).catch(unlessNo);
  objects.sync();
  log.add([{ type: 'based', commit, isHead: isAhead !== undefined, files }]);
}

/** Only git sees the rest of a checkout whose workspace is a sub-folder, so the files that it lists there are tracked too. */
async function trackBeside(tracker: Tracker, root: string): Promise<void> {
  const { log, place } = tracker;
  const { head, at = 0 } = log.start ?? {};
  if (!head || !place.isCheckout || root === place.workspace) return;
  const [changed, untracked] = await Promise.all([
    differing(tracker, root, ['diff', '--ignore-submodules', head]),
    gitInWorkspace(place, ['ls-files', '-z', '--others', '--exclude-standard'], { cwd: root }).then(namesIn),
  ]);
  const added = untracked.map((path) => ({
    name: nameAt(place.workspace, root, path),
    path,
    old: { mode: '0', id: '' },
  }));
  const holds: Line[] = [];
  const names = new Set<string>();
  for (const { name, path, old } of [...changed, ...added]) {
    const isNew = isBeside(name) && !isFolder(path) && !log.files.has(name) && !names.has(name);
    if (!isNew || [...foldersAbove(name), name].some((each) => isHidden(place, each))) continue;
    // What was put there before the first snapshot is no work of the task's, so the look takes it as the first version.
    const isTasks = (statsOf(place, name)?.ctimeMs ?? Infinity) >= at;
    if (isTasks) holds.push({ type: 'hold', name, version: await versionOfBlob(tracker, path, old, []) });
    names.add(name);
  }
  if (names.size === 0) return;
  tracker.objects.sync();
  log.add(holds);
  await tracker.look({ only: [...names], authorOf: () => ({ by: 'task' }) });
}

const personsTips = ({ worktree }: Place): string[] => (worktree ? Object.values(recordOf(worktree).mirrored) : []);

async function followBase(tracker: Tracker): Promise<void> {
  const { log, place } = tracker;
  const { root, folder } = place.repository ?? {};
  if (!log.start?.head || !root || !folder) return;
  await trackBeside(tracker, root);
  const movedAt = Math.max(...HEAD_LOGS.map((name) => lstatOrNothing(join(folder, name))?.ctimeMs ?? 0));
  // A rebase that has stopped at a conflict may yet be given up.
  if (movedAt <= (followedUpTo.get(tracker) ?? log.start.at) || new Repository(place).isMidMerge) return;
  const { at: began, head } = log.start;
  const history = { began, ran: ranSince(place, began), known: [head, ...log.bases], theirs: personsTips(place) };
  for (const incoming of await incomingCommits(place, history)) await rebaseOnto(tracker, root, incoming);
  followedUpTo.set(tracker, movedAt);
}

/**
 * Brings the change log up to date, with the files and with the base.
 * If git fails, as after a command has removed its folder, all that differs from the start stays the task's.
 */
export async function lookWithBase(tracker: Tracker): Promise<void> {
  await tracker.look();
  await followBase(tracker).catch((error) => {
    if (isDiskFull(error)) throw error;
  });
}
