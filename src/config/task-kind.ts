/** Code that treats kinds of task differently asks this module, rather than reading the stored fields. */
import type { TaskId } from '../protocol/task.js';

export type TaskKind =
  /** A plain task does its own work, for the person who started it. */
  | { is: 'plain' }
  /** An action runs one action of the library, which a person named. */
  | { is: 'action' }
  /** A contest does no work itself, and takes its result from the best of its `attempts`. */
  | { is: 'contest'; attempts: TaskId[] }
  /** An attempt is one try at its parent's goal, with files and settings of its own. */
  | { is: 'attempt'; parent: TaskId }
  /** A backlog does no work itself. It starts its items, and lands their work on its branch. */
  | { is: 'backlog' }
  /** An item is one entry of its parent's list, with a checkout and a proof of its own, under its parent's settings. */
  | { is: 'item'; parent: TaskId; item: string }
  /**
   * A sub-task does a part of its parent's work.
   * It uses the settings and the /tmp of `owner`, its nearest ancestor that is not a sub-task.
   */
  | { is: 'sub-task'; parent: TaskId; owner: TaskId; depth: number };

/** The stored fields that say what a task's kind is. */
export interface Kinded {
  id: TaskId;
  ancestors: TaskId[];
  attemptOf?: TaskId;
  attempts?: number;
  manual?: object;
  isBacklog?: boolean;
  itemOf?: TaskId;
}

export function kindOf({ id, ancestors, attemptOf, attempts, manual, isBacklog, itemOf }: Kinded): TaskKind {
  const [owner] = ancestors;
  if (owner) return { is: 'sub-task', parent: ancestors.at(-1) ?? owner, owner, depth: ancestors.length };
  if (itemOf) return { is: 'item', parent: itemOf, item: id.slice(itemOf.length + 1) };
  if (isBacklog) return { is: 'backlog' };
  if (attemptOf) return { is: 'attempt', parent: attemptOf };
  if (attempts) return { is: 'contest', attempts: Array.from({ length: attempts }, (_, at) => `${id}.${at + 1}`) };
  return { is: manual ? 'action' : 'plain' };
}

export const isSubTask = (task: Kinded): boolean => kindOf(task).is === 'sub-task';

export const isContest = (task: Kinded): boolean => kindOf(task).is === 'contest';

/**
 * Says whether the task's own answer must be proven.
 * A sub-task's is proven with its parent's, a contest's by its attempts, and a backlog's by its items.
 */
export const needsOwnProof = (task: Kinded): boolean => ['plain', 'attempt', 'item'].includes(kindOf(task).is);

export function parentOf(task: Kinded): TaskId | undefined {
  const kind = kindOf(task);
  return 'parent' in kind ? kind.parent : undefined;
}

/** Returns the task whose settings and /tmp this one uses. That is the task itself, unless it is a sub-task. */
export function ownerOf(task: Kinded): TaskId {
  const kind = kindOf(task);
  return kind.is === 'sub-task' ? kind.owner : task.id;
}

/** Returns the task that stores the settings which this one works under, and to which a person gives new ones. */
export const holderOf = (task: Kinded): TaskId => task.itemOf ?? ownerOf(task);

export function attemptIds(task: Kinded): TaskId[] {
  const kind = kindOf(task);
  return kind.is === 'contest' ? kind.attempts : [];
}
