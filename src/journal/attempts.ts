/** A task with `--attempts` has no work of its own. These say which of its attempts an order or a question is for. */
import { attemptIds } from '../config/task-settings.js';
import { UsageError } from '../protocol/errors.js';
import type { TaskFolder } from './folder.js';
import { readTail } from './read.js';
import { statusOf } from './status.js';

/** Those that have not lost to one that was followed up. Any other task has none. */
export function attemptsOf(folder: TaskFolder): TaskFolder[] {
  const ids = attemptIds(folder.settings());
  const { losers = [] } = ids.length > 0 ? readTail(folder.journal).state : {};
  return folder.others(ids.filter((id) => !losers.includes(id)));
}

export function winnerOf(folder: TaskFolder): TaskFolder | undefined {
  const attempts = attemptsOf(folder);
  const { result, losers } = attempts.length > 0 ? readTail(folder.journal).state : {};
  return attempts.find(({ id }) => losers || id === result?.winner);
}

/** Who hears a message: an attempt that asks, else the winner, else those that are open, else all. */
export function recipientsOf(folder: TaskFolder): TaskFolder[] {
  const all = attemptsOf(folder);
  const winner = winnerOf(folder);
  const asking = all.filter((each) => statusOf(each, true).reason === 'question');
  return (
    [asking, winner ? [winner] : [], all.filter((each) => !readTail(each.journal).state.result)].find(
      ({ length }) => length > 0,
    ) ?? all
  );
}

/** The task that has the files and the conversation. */
export function workerOf(folder: TaskFolder): TaskFolder {
  const ids = attemptIds(folder.settings());
  const worker = ids.length > 0 ? winnerOf(folder) : folder;
  if (worker) return worker;
  throw new UsageError(`No attempt of ${folder.id} has won. Name one: ${ids.join(', ')}`);
}
