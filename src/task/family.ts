/**
 * This module finds the tasks that an order or a question reaches.
 * A family is a task that a person started, with its attempts and sub-tasks.
 */
import { flagOf, type SettingName } from '../config/settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { readTail } from '../journal/read.js';
import { isWatching } from '../journal/watch.js';
import { UsageError } from '../protocol/errors.js';
import type { TaskState } from '../protocol/state.js';

export const stateOf = (folder: TaskFolder): TaskState => readTail(folder.journal).state;

/** A task with a message in its inbox does not count as ended, since it may be about to go on. */
export const hasEnded = (folder: TaskFolder): boolean => folder.inbox.isEmpty() && stateOf(folder).result !== undefined;

/** Says whether a task that has ended is still open, to watch its pull request or its issue. */
export function isWatchingGitHub(folder: TaskFolder): boolean {
  const state = stateOf(folder);
  return isWatching(state) && !state.watch?.end;
}

export function allAttemptsOf(folder: TaskFolder): TaskFolder[] {
  const kind = folder.kind();
  return kind.is === 'contest' ? folder.others(kind.attempts) : [];
}

/** Lists a contest's attempts. Once the person has followed up the winner, the losers are left out. */
export function attemptsOf(folder: TaskFolder): TaskFolder[] {
  const all = allAttemptsOf(folder);
  const losers = (all.length > 0 && stateOf(folder).losers) || [];
  return all.filter(({ id }) => !losers.includes(id));
}

export function winnerOf(folder: TaskFolder): TaskFolder | undefined {
  const attempts = attemptsOf(folder);
  const { result, losers } = attempts.length > 0 ? stateOf(folder) : {};
  return attempts.find(({ id }) => losers || id === result?.winner);
}

/** Returns the task that has the files and the conversation: a contest's winner, or else the task itself. */
export function workingTaskOf(folder: TaskFolder): TaskFolder {
  const kind = folder.kind();
  if (kind.is === 'backlog')
    throw new UsageError(
      `A backlog's work is its items', and what has landed is on its branch. Name an item: ${folder.id}.ITEM`,
    );
  if (kind.is !== 'contest') return folder;
  const winner = winnerOf(folder);
  if (winner) return winner;
  throw new UsageError(`No attempt of ${folder.id} has won. Name one: ${kind.attempts.join(', ')}`);
}

/** Lists the attempts that may still win, finished or not. One that the person cancelled by name is left out. */
export function contendersOf(folder: TaskFolder): TaskFolder[] {
  const all = attemptsOf(folder);
  if (all.length === 0 || stateOf(folder).result || folder.stop()) return all;
  return all.filter((attempt) => !hasEnded(attempt) || stateOf(attempt).result?.stoppedBy !== 'cancelled');
}

/**
 * Lists the attempts that get a message: those that have asked a question, or else the winner, or else all that may
 * win.
 */
export function recipientsOf(folder: TaskFolder): TaskFolder[] {
  const isAsking = (attempt: TaskFolder): boolean =>
    stateOf(attempt).hold?.reason === 'question' && !attempt.inbox.read().some(({ type }) => type === 'message');
  const asking = attemptsOf(folder).filter(isAsking);
  const winner = winnerOf(folder);
  return asking.length > 0 ? asking : winner ? [winner] : contendersOf(folder);
}

/** Lists the sub-tasks and items that have not ended, at any depth. A contest's attempts are not sub-tasks. */
export function subTasksOf(folder: TaskFolder): TaskFolder[] {
  if (folder.kind().is === 'contest') return [];
  // The latest sub-tasks are included even if they have reported, since a person may have followed one up.
  const { children, subTasks } = stateOf(folder);
  const items =
    folder.kind().is === 'backlog' ? folder.markedOpenBelow().filter((each) => each.kind().is === 'item') : [];
  return folder
    .others([...new Set([...Object.values(children), ...subTasks, ...items.map(({ id }) => id)])])
    .filter((child) => !hasEnded(child))
    .flatMap((child) => [child, ...subTasksOf(child)]);
}

/** Lists the attempts and sub-tasks below a task that have not ended, including those that have yet to start. */
export function openBelow(folder: TaskFolder): TaskFolder[] {
  const attempts = allAttemptsOf(folder);
  return [...attempts.filter((attempt) => !hasEnded(attempt)), ...[folder, ...attempts].flatMap(subTasksOf)];
}

const hasOwnSettings = (folder: TaskFolder): boolean => !['sub-task', 'item'].includes(folder.kind().is);

const holderAbove = (folder: TaskFolder): TaskFolder | undefined =>
  hasOwnSettings(folder) ? undefined : folder.above().findLast(hasOwnSettings);

/**
 * Lists the tasks whose settings an order changes. A contest comes after its attempts.
 * A sub-task or an item has no settings of its own, so the task that it reads them from stands in for it.
 */
export function settingsHoldersOf(folder: TaskFolder): TaskFolder[] {
  const holder = holderAbove(folder);
  return holder ? [holder] : [...attemptsOf(folder), folder];
}

/**
 * Refuses settings that are given to a sub-task or an item.
 * They would change its parent and its siblings too, which the person may not intend.
 */
export function refuseForSubTask(folder: TaskFolder, command: 'amend' | 'resume', [name]: SettingName[]): void {
  const holder = holderAbove(folder);
  const rule =
    folder.kind().is === 'item' ? "An item works under its backlog's" : "A sub-task works under its parent's";
  if (name && holder)
    throw new UsageError(`${rule} settings. Give ${flagOf(name)} to that: dogged ${command} ${holder.id}`);
}
