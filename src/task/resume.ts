/** The `configure` and `resume` orders give a task the caller's settings. `resume` also makes it go on. */
import * as z from 'zod';
import { namesGiven, parseOptions } from '../config/task-options.js';
import { metricOf, type TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { statusOf } from '../journal/status.js';
import { isToBePushed } from '../journal/watch.js';
import { UsageError } from '../protocol/errors.js';
import { GivenServer, MCP_TIMEOUTS } from '../protocol/mcp.js';
import type { Door } from './door.js';
import {
  contendersOf,
  hasEnded,
  openBelow,
  refuseForSubTask,
  settingsHoldersOf,
  stateOf,
  subTasksOf,
} from './family.js';
import { refuseIfLanded } from './items.js';
import type { OrderOf } from './order.js';
import type { Delivery, Post } from './post.js';
import { rewrite } from './rewrite.js';

const Given = z.object({ mcpServers: z.array(GivenServer) });

/** Replaces the servers that the task was given, and those of them that it forgot. A pool's task has its worker's. */
function withServers(settings: TaskSettings, mcpServers: GivenServer[] | undefined): TaskSettings {
  if (!mcpServers || settings.pool) return settings;
  const { forgotten } = settings;
  return {
    ...settings,
    mcpGiven: parseOptions(Given, { mcpServers }).mcpServers.map((server) => ({ ...MCP_TIMEOUTS, ...server })),
    forgotten: forgotten && { ...forgotten, givenServers: [] },
  };
}

function renew<Value>(
  folder: TaskFolder,
  { options, mcpServers }: Omit<OrderOf<'configure'>, 'type'>,
  door: Door,
  announce: () => Value,
): Promise<Value> {
  refuseForSubTask(folder, 'resume', namesGiven(options));
  if (options.jobs && folder.kind().is !== 'backlog') throw new UsageError('--jobs is for a backlog.');
  return rewrite(folder, {
    check: () => refuseIfLanded(folder),
    holders: () => settingsHoldersOf(folder),
    change: (before) => door.renewed(withServers(before, mcpServers), options),
    announce,
  });
}

/** A working task reloads its settings before each model call and action, so no message is posted. */
export function configure(folder: TaskFolder, order: OrderOf<'configure'>, { door }: Delivery): Promise<undefined> {
  return renew(folder, order, door, () => undefined);
}

export function resume(folder: TaskFolder, { options }: OrderOf<'resume'>, { door, post }: Delivery): Promise<boolean> {
  const paused = folder.pausedAt();
  if (paused && paused.id !== folder.id)
    throw new UsageError(
      `Task ${folder.id} is a part of ${paused.id}, which is paused. To go on: dogged resume ${paused.id}`,
    );
  return renew(folder, { options }, door, () => goOn(folder, post));
}

/** Says whether the model has had no turn since the latest amendment. */
function isNewlyAmended(folder: TaskFolder): boolean {
  const { amended, turn } = stateOf(folder);
  return (folder.settings().amendments?.length ?? 0) > (amended?.count ?? 0) || amended?.turn === turn;
}

function hasNothingToDo(folder: TaskFolder): boolean {
  const { result, watch } = stateOf(folder);
  const stoppedBy = watch && hasEnded(folder) ? result?.stoppedBy : statusOf(folder, true).stoppedBy;
  // A metric can always be improved further.
  const isDone = (stoppedBy === 'success' || stoppedBy === 'model') && !metricOf(folder.settings());
  return isDone && !folder.undoNote() && !isNewlyAmended(folder);
}

/** Says whether the work is proved, and it is the watching that has stopped, been cancelled or been paused. */
function isHeldUpOnGitHub(folder: TaskFolder): boolean {
  const { result, watch } = stateOf(folder);
  if (!result || !watch?.wantsPull || watch.end === 'merged' || !isToBePushed(result)) return false;
  return (watch.stop ?? watch.trouble ?? watch.end ?? folder.pausedAt()) !== undefined;
}

function goOn(folder: TaskFolder, post: Post): boolean {
  if (isHeldUpOnGitHub(folder)) {
    folder.setPaused(false);
    post(folder, { type: 'github', event: 'asked' });
    return true;
  }
  if (hasNothingToDo(folder)) {
    // The person may have followed up a child by name, and then paused it through this task.
    const paused = openBelow(folder).filter((child) => child.pausedAt()?.id === child.id);
    return paused.map((child) => goOn(child, post)).includes(true);
  }
  // The pause is lifted first, or a child that reads its message at once would pause again.
  const subTasks = subTasksOf(folder);
  for (const task of [folder, ...subTasks]) task.setPaused(false);
  for (const attempt of contendersOf(folder)) goOn(attempt, post);
  for (const subTask of subTasks) post(subTask, { type: 'resume', isRelayed: true });
  post(folder, { type: 'resume' });
  return true;
}
