/** This module deletes a task, with its attempts, items and sub-tasks. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Placed } from '../config/sub-task-place.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { storedSecretsOf } from '../journal/secrets.js';
import { listFolder, removeTreeAsync } from '../os/files.js';
import { isWithin, realOrNothing } from '../os/paths.js';
import { until } from '../os/process.js';
import { holderOf } from '../protocol/checkout.js';
import { UsageError } from '../protocol/errors.js';
import { someOf } from '../text/strings.js';
import { hasReported } from './budget.js';
import type { Door } from './door.js';
import { allAttemptsOf, hasEnded, isWatchingGitHub, openBelow, stateOf } from './family.js';
import type { OrderOf } from './order.js';
import type { Delivery } from './post.js';
import { cancel, stopJobs } from './stop.js';

const TIMEOUT_MS = 15_000;

export async function remove(folder: TaskFolder, { force }: OrderOf<'remove'>, via: Delivery): Promise<undefined> {
  const { door } = via;
  const below = openBelow(folder);
  if ((!hasEnded(folder) || below.length > 0) && !force)
    throw new UsageError(`Task ${folder.id} is still open. Cancel it first, or run: dogged rm --force ${folder.id}`);
  if (isWatchingGitHub(folder) && !force)
    throw new UsageError(
      `Task ${folder.id} still watches GitHub. Cancel it first, or run: dogged rm --force ${folder.id}`,
    );
  const onlyCopies = force ? undefined : await onlyCopiesHeldBy(folder);
  if (onlyCopies) throw new UsageError(`${onlyCopies} To delete it all the same: dogged rm --force ${folder.id}`);
  const attempts = allAttemptsOf(folder);
  const wasOpen = await cancel(folder, { type: 'cancel', reason: 'Removed.' }, via);
  for (const attempt of attempts.filter(hasEnded)) await stopJobs(attempt);
  const isClosed = (): boolean => [folder, ...attempts, ...below].every((each) => !each.isOpen());
  if (wasOpen || door.engine.isUp()) await until(isClosed, TIMEOUT_MS);
  await waitUntilReported(folder, door);
  await removeAll(door, folder, force);
}

/** Says what of the person's destroyed work only this task's folder still holds, if there is any. */
export async function onlyCopiesHeldBy(folder: TaskFolder): Promise<string | undefined> {
  const { onlyCopiesIn } = await import('../workspace/changes/index.js');
  const names = ['sub-task', 'backlog'].includes(folder.kind().is) ? [] : await onlyCopiesIn(folder);
  if (names.length === 0) return undefined;
  return `Task ${folder.id} has the only copy of your work in ${someOf(names, 5)}. To bring that back: dogged undo ${folder.id} --recover.`;
}

/** A working parent reads its child's ending and spending from the child's journal, so the removal waits for that. */
async function waitUntilReported(child: TaskFolder, { engine }: Door): Promise<void> {
  const parent = child.above().at(-1);
  const isReported = (): boolean => !parent?.exists() || hasReported(child.id, stateOf(child), stateOf(parent));
  if (isReported()) return;
  await engine.up();
  await until(isReported, TIMEOUT_MS, 50);
}

/** A task whose settings are damaged must still be removable. */
function settingsOf(folder: TaskFolder): TaskSettings | undefined {
  try {
    return folder.settings();
  } catch {
    return undefined;
  }
}

/** Names an open task of another family that works in this folder, or else a process that stands in it. */
function userOf(path: string, folder: TaskFolder, { store }: Door): string | undefined {
  const isOurs = (other: TaskFolder): boolean => [...other.above(), other].some(({ id }) => id === folder.id);
  const task = folder
    .others(store.openIds())
    .find((other) => !isOurs(other) && isWithin(path, settingsOf(other)?.workspace ?? ''));
  if (task) return `the open task ${task.id}`;
  const pid = listFolder('/proc').find(
    (name) => /^\d+$/.test(name) && isWithin(path, realOrNothing(`/proc/${name}/cwd`) ?? ''),
  );
  return pid && `process ${pid}`;
}

/** The person's repository may be gone, and the task must be removable all the same. */
async function removeMergedRefs(settings: TaskSettings): Promise<void> {
  const { dropMergedRefs } = await import('../workspace/checkout/branch.js');
  const { personsGit } = await import('../workspace/checkout/git.js');
  const { repositoryRootOf } = await import('../workspace/checkout/worktree.js');
  await dropMergedRefs(personsGit(repositoryRootOf(settings), settings.env), settings.id).catch(() => {});
}

async function removeOwnFiles(folder: TaskFolder, door: Door, force: boolean): Promise<void> {
  const settings = folder.kind().is === 'sub-task' ? undefined : settingsOf(folder);
  if (settings?.github) await removeMergedRefs(settings);
  if (!settings || !(settings.worktree ?? settings.forkOf ?? settings.origin)) return;
  // An item that has landed has no checkout or branch left.
  if (settings.itemOf && !existsSync(settings.workspace)) return;
  const [{ removeCheckout }, { placeOf }] = await Promise.all([
    import('../workspace/checkout/remove.js'),
    import('../workspace/place.js'),
  ]);
  const user = userOf(settings.worktree?.path ?? settings.workspace, folder, door);
  const { removeMerged } = await import('../workspace/origin/remove.js');
  const kept = settings.origin
    ? await removeMerged(folder, { force, user })
    : await removeCheckout(settings, placeOf(settings, folder.path), { force, user }, storedSecretsOf(folder));
  if (kept) door.progress(kept);
}

/** A sub-task that ran beside others has a checkout and snapshots of its own. */
async function removeFilesOfSubTask(folder: TaskFolder): Promise<void> {
  const settings: Placed | undefined = settingsOf(folder);
  if (!settings?.place) return;
  await removeTreeAsync(holderOf(settings.place.checkout));
  await (await import('../workspace/store/shared.js')).leaveSharedStore(folder.path);
}

/**
 * Removes a task that has ended, with its sub-tasks, attempts, clone and checkout.
 * Without `force`, a checkout stays if it holds the only copy of anything.
 */
export async function removeAll(door: Door, folder: TaskFolder, force = false): Promise<void> {
  const { store, home } = door;
  await removeOwnFiles(folder, door, force);
  // A child's id starts like its parent's, so the other tasks' settings need not be read.
  const relatives = store.ids().filter((id) => id.startsWith(folder.id.slice(0, 70)) && id.includes('.'));
  const below = folder.others(relatives).filter((each) => each.above().some(({ id }) => id === folder.id));
  // A sub-task's settings can be read only while its parent is there.
  for (const each of [folder, ...below]) await removeFilesOfSubTask(each);
  for (const each of below) if (each.kind().is === 'sub-task') store.remove(each);
  for (const each of below) if (['attempt', 'item'].includes(each.kind().is)) await removeAll(door, each, force);
  await removeTreeAsync(join(home.clones, folder.id));
  await (await import('../workspace/store/shared.js')).leaveSharedStore(folder.path);
  store.remove(folder);
  for (const { id } of [folder, ...below]) door.engine.records.noteRemoved(id);
}
