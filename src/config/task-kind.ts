/** What kind of task this is. Whoever treats the kinds differently asks here, and does not read the stored fields. */
import type { TaskId } from '../protocol/task.js';

export type TaskKind =
  /** It does its own work, for the person who started it. */
  | { is: 'plain' }
  /** It runs one action of the library, which a person named. */
  | { is: 'action' }
  /** It does no work itself, and takes its result from the best of its `attempts`. */
  | { is: 'contest'; attempts: TaskId[] }
  /** It is one try at its parent's goal, with files and settings of its own. */
  | { is: 'attempt'; parent: TaskId }
  /** It does a part of its parent's work. The workspace and the settings are those of `owner`, which is no sub-task. */
  | { is: 'sub-task'; parent: TaskId; owner: TaskId; depth: number };

/** The stored fields that say what a task's kind is. */
export interface Kinded {
  id: TaskId;
  ancestors: TaskId[];
  attemptOf?: TaskId;
  attempts?: number;
  manual?: object;
}

export function kindOf({ id, ancestors, attemptOf, attempts, manual }: Kinded): TaskKind {
  const [owner] = ancestors;
  if (owner) return { is: 'sub-task', parent: ancestors.at(-1) ?? owner, owner, depth: ancestors.length };
  if (attemptOf) return { is: 'attempt', parent: attemptOf };
  if (attempts) return { is: 'contest', attempts: Array.from({ length: attempts }, (_, at) => `${id}.${at + 1}`) };
  return { is: manual ? 'action' : 'plain' };
}

export const isSubTask = (task: Kinded): boolean => kindOf(task).is === 'sub-task';

export const isContest = (task: Kinded): boolean => kindOf(task).is === 'contest';

/** Whether its own answer must be proven. A sub-task's is proven with its parent's, and a contest's by its attempts. */
export const answersForItsWork = (task: Kinded): boolean => ['plain', 'attempt'].includes(kindOf(task).is);

export function parentOf(task: Kinded): TaskId | undefined {
  const kind = kindOf(task);
  return 'parent' in kind ? kind.parent : undefined;
}

/** The task whose workspace and settings this one uses. That is the task itself, unless it is a sub-task. */
export function ownerOf(task: Kinded): TaskId {
  const kind = kindOf(task);
  return kind.is === 'sub-task' ? kind.owner : task.id;
}

export function attemptIds(task: Kinded): TaskId[] {
  const kind = kindOf(task);
  return kind.is === 'contest' ? kind.attempts : [];
}
