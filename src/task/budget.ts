/**
 * This module adds up what a family of tasks has spent.
 * Each journal counts its own task's turns, summaries, reviews and failed replies.
 * When a sub-task reports, its count moves into its parent's journal.
 * So the total is a sum over the journals of the tasks that are still working.
 */
import type { Usage } from '../protocol/conversation.js';
import type { TaskState } from '../protocol/state.js';
import type { TaskId } from '../protocol/task.js';
import { addUsage, NO_USAGE, usageSince } from '../protocol/usage.js';
import type { Budget } from '../protocol/workflow.js';

/** Returns undefined for a task that has been removed. */
export type StateOf = (id: TaskId) => TaskState | undefined;

export interface Spending {
  /** Only the turns since the person's latest message count. */
  turns: number;
  usage: Usage;
}

const sum = (a: Spending, b: Spending): Spending => ({ turns: a.turns + b.turns, usage: addUsage(a.usage, b.usage) });

const tokensIn = ({ inputTokens, outputTokens }: Usage): number => inputTokens + outputTokens;

/** Lists the children whose spending is in their own journals, and not yet in this one. */
const countedApart = ({ children, losers = [] }: TaskState): TaskId[] => [...Object.values(children), ...losers];

/** Returns what a task and all the tasks below it have spent. */
export function spentBy(state: TaskState, stateOf: StateOf): Spending {
  const ofChild = (id: TaskId): Spending => {
    const child = stateOf(id);
    const spent = child ? spentBy(child, stateOf) : { turns: 0, usage: state.attemptUsage?.[id] ?? NO_USAGE };
    // An attempt that lost did not get the latest message, so none of its turns came after it.
    return state.losers?.includes(id) ? { ...spent, turns: 0 } : spent;
  };
  const own = { turns: state.turn - state.messageTurn + state.subTurns, usage: state.usage };
  return countedApart(state).map(ofChild).reduce(sum, own);
}

/**
 * Returns the spending that counts against a task's limits.
 * `lineage` runs from the top of the family down to that task.
 */
export function spentByFamily(lineage: TaskId[], stateOf: StateOf): Spending {
  let family: Spending = { turns: 0, usage: NO_USAGE };
  let parent: TaskState | undefined;
  for (const id of lineage) {
    const state = stateOf(id);
    if (!state) continue;
    const isAwaited = parent && !parent.result && Object.values(parent.children).includes(id);
    // A task that its parent is waiting for is already in the parent's total.
    // Any other is either the top of the family, or a child that the person has followed up by name.
    // That child's turns count from the follow-up.
    if (!isAwaited) {
      const { turns, usage } = spentBy(state, stateOf);
      const reported = (parent && state.usageAtFirstEnd) || NO_USAGE;
      const uncounted = parent && countedApart(parent).includes(id) ? NO_USAGE : usageSince(reported, usage);
      family = { turns, usage: addUsage(family.usage, uncounted) };
    }
    parent = state;
  }
  return family;
}

/**
 * An item is bound by its backlog's limits, and by its own share of each. This gives whichever it will reach first.
 * `own` is what it has spent since the person last wrote to it.
 */
export function withinShare({ spent, limits, reserve }: Budget, own: Budget['spent'], shares: number): Budget {
  // The backlog itself stops all its items when its time is up.
  const bound: Required<Omit<Budget, 'reserve'>> = {
    spent: { ...spent, turns: own.turns },
    limits: { ...limits, seconds: undefined },
    shared: [],
  };
  for (const name of ['tokens', 'cost', 'seconds'] as const) {
    const limit = limits[name];
    if (limit === undefined || shares === 1) continue;
    const share = name === 'cost' ? Number((limit / shares).toPrecision(3)) : Math.ceil(limit / shares);
    if (name !== 'seconds' && share - own[name] >= limit - spent[name]) continue;
    bound.limits[name] = share;
    bound.spent[name] = own[name];
    bound.shared.push(name);
  }
  return { ...bound, reserve };
}

/** Says whether the parent's journal already has all that it needs from this child's journal. */
export function hasReported(id: TaskId, child: TaskState, parent: TaskState): boolean {
  if (parent.result || !Object.values(parent.children).includes(id)) return true;
  const told = parent.attemptUsage?.[id];
  return told !== undefined && tokensIn(told) >= tokensIn(child.usage);
}
