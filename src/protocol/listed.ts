/** This module describes a task as a list shows it. */

import { oneLine, withoutThread } from '../text/strings.js';
import type { Flag } from './evidence.js';
import { flagCount } from './flags.js';
import type { ItemRow } from './items.js';
import { hasLanded, needsPerson } from './tally.js';
import type { Reason, Step, StoppedBy } from './task.js';
import type { PullRequestStatus } from './watch.js';

const GOAL_CHARS = 200;
const LISTED_ITEMS = 30;

/** A status and a listed task have these fields in common. */
export interface TaskFacts {
  id: string;
  /**
   * A task is `waiting` for the provider or the disk. It is `interrupted` if it has work to do and the engine is down.
   * It is `queued` if it was sent to a pool, and no worker has it yet.
   */
  state: 'queued' | 'running' | 'waiting' | 'interrupted' | StoppedBy;
  /** This is set whenever the task has stopped or needs a person. */
  reason: Reason | null;
  goal: string;
  workspace: string;
  turn: number;
  updatedAt: string;
  /** Only a sub-task or an attempt has a parent. */
  parent: string | null;
  pullRequest?: PullRequestStatus;
}

/** A listed task's goal is cut to one line. */
export interface ListedTask extends TaskFacts {
  /** A backlog counts its items as steps, and those that have landed as done. */
  steps: number;
  stepsDone: number;
  /** This says why the model gave up, if it did. */
  message?: string;
  /** This counts the flags of the result, if it has any. */
  flagged?: number;
  /** The cost is in dollars, and is missing if the prices are unknown. */
  cost?: number;
  /** This counts a backlog's items that need the person. */
  itemsInNeed?: number;
  /** These are the first of a backlog's items that are at work or need the person. */
  items?: ListedTask[];
}

function listedItem(backlog: TaskFacts, item: ItemRow): ListedTask[] {
  const { task, state, reason = null, goal, turns = 0, usage } = item;
  const isHeld = state === 'blocked' && reason !== 'blocked';
  if (!task || !(state === 'working' || isHeld || needsPerson(item))) return [];
  const atWork = backlog.state === 'interrupted' ? 'interrupted' : 'running';
  const listed = isHeld ? 'needs_input' : state === 'working' ? atWork : 'guardrail';
  const { id: parent, workspace, updatedAt } = backlog;
  return [
    asListed({
      id: task,
      state: listed,
      reason,
      goal,
      workspace,
      turn: turns,
      updatedAt,
      parent,
      plan: [],
      usage,
      message: item.message,
    }),
  ];
}

function ofItems(backlog: TaskFacts, items: ItemRow[]): Partial<ListedTask> {
  const listed = items.flatMap((item) => listedItem(backlog, item));
  const isOpen = ({ state }: ListedTask): number => Number(state !== 'guardrail');
  return {
    steps: items.length,
    stepsDone: items.filter(hasLanded).length,
    itemsInNeed: items.filter(needsPerson).length,
    items: listed.sort((a, b) => isOpen(b) - isOpen(a)).slice(0, LISTED_ITEMS),
  };
}

export function asListed(
  status: TaskFacts & { plan: Step[]; message?: string; flags?: Flag[]; usage?: { cost?: number }; items?: ItemRow[] },
): ListedTask {
  const { id, state, reason, goal, workspace, turn, updatedAt, parent, plan } = status;
  const steps = plan.length;
  const stepsDone = plan.filter(({ tick }) => tick).length;
  const message = reason === 'blocked' ? oneLine(status.message ?? '', GOAL_CHARS) : undefined;
  const flagged = flagCount(status.flags ?? []) || undefined;
  return {
    id,
    state,
    reason,
    goal: oneLine(withoutThread(goal), GOAL_CHARS),
    workspace,
    turn,
    updatedAt,
    parent,
    steps,
    stepsDone,
    message,
    flagged,
    pullRequest: status.pullRequest,
    cost: status.usage?.cost,
    ...(status.items && ofItems(status, status.items)),
  };
}

export type Dated = Pick<TaskFacts, 'id' | 'updatedAt'>;

export function newestFirst(a: Dated, b: Dated): number {
  return a.updatedAt > b.updatedAt ? -1 : a.updatedAt < b.updatedAt ? 1 : 0;
}
