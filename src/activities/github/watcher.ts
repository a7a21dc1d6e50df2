/** A `Watcher` holds what one look at GitHub works with. */
import type { TaskSettings } from '../../config/task-settings.js';
import type { GitHub } from '../../github/index.js';
import type { StoredTask } from '../../journal/task.js';
import type { Reason } from '../../protocol/task.js';
import type { Watch, WatchEvent } from '../../protocol/watch.js';
import { repositoryRootOf } from '../../workspace/checkout/worktree.js';
import { Remote } from '../../workspace/remote/remote.js';

export interface Watcher {
  task: StoredTask;
  /** These are the latest settings. The task's own stay the same during a piece of its work. */
  settings: TaskSettings;
  api: GitHub;
  signal: AbortSignal;
  /** Says whether the task still has the result that it had when the look began, and no order waits. */
  isAtRest(): boolean;
}

export const watchOf = ({ state }: StoredTask): Watch => state.watch ?? { at: state.at, fixes: 0 };

export const record = (task: StoredTask, event: WatchEvent): Promise<void> => task.record({ type: 'github', ...event });

/** Journals a verdict on the task's result, unless the task has gone on while GitHub was being asked. */
export async function conclude({ task, isAtRest }: Watcher, event: WatchEvent): Promise<void> {
  if (isAtRest()) await record(task, event);
}

export const stop = (watcher: Watcher, reason: Reason, message: string): Promise<void> =>
  conclude(watcher, { event: 'stopped', reason, message });

export const howToGoOn = ({ settings }: Watcher): string =>
  `To have it go on, reply on the pull request, or run: dogged resume ${settings.id}`;

export const movedInWords = (watcher: Watcher): string =>
  `Somebody else has pushed to the branch, so dogged has stopped changing it. ${howToGoOn(watcher)}`;

export async function remoteOf({ settings, api, signal }: Watcher): Promise<Remote> {
  return new Remote(repositoryRootOf(settings), settings.env, await api.gitAccess(), signal);
}
