/** All that a backlog does to an item goes through a `Crew`, so that the backlog need not know where its items work. */
import type { ItemSettings } from '../../config/item-settings.js';
import type { ItemEvent } from '../../protocol/items.js';
import type { TaskId, TaskResult } from '../../protocol/task.js';

export type Work = Pick<
  ItemSettings,
  'id' | 'goal' | 'checks' | 'excused' | 'install' | 'isHeldOut' | 'brief' | 'notes' | 'shares'
>;

export type Seen =
  /** A `refusal` says why another worker does not have the item. */
  | { is: 'removed' | 'unstarted' | 'working'; refusal?: string }
  /** A `held` item's result says what it needs of a person. */
  | {
      is: 'held' | 'ended';
      result: TaskResult;
      facts: Pick<ItemEvent, 'resumption' | 'usage' | 'turns' | 'workedSeconds' | 'lacksReview'>;
    };

/** With no `text`, the item is only resumed. */
export interface Word {
  text?: string;
  isReturn?: boolean;
}

export interface Crew {
  /** Says whether the item can be set to work now. A pool's workers may all be busy. */
  hasRoom(task: TaskId): Promise<boolean>;
  /**
   * Makes the item's task, with a checkout of `tip`. A `UsageError` says why it cannot be made.
   * `key` is the same on each try of one start, so that a try can clear away what an earlier one left.
   */
  make(work: Work, tip: string, key: string): Promise<void>;
  /** Sees to it that an item which has been made begins. Gives true if the backlog's workflow is to start it, as a child. */
  launch(task: TaskId): boolean;
  look(task: TaskId): Seen;
  /** Puts the item's proved commit in the backlog's repository, and gives it. There is none if it changed nothing. */
  fetch(result: TaskResult): Promise<string | undefined>;
  /** Makes an item that has ended go on. It first takes in all that has landed. */
  send(task: TaskId, word: Word): void;
  stop(task: TaskId): Promise<void>;
  /** Removes the checkout and the branch of an item that has landed. */
  retire(task: TaskId): Promise<void>;
}
