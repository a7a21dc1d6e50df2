/**
 * One ledger for a task and all that works for it. A journal counts its own task's turns, summaries, reviews and failed
 * replies, and takes over a sub-task's count when that reports. So the ledger is a sum over the journals of those at work.
 */
import type { Usage } from '../protocol/conversation.js';
import type { TaskState } from '../protocol/journal.js';
import type { TaskId } from '../protocol/task.js';
import { addUsage, NO_USAGE } from '../protocol/usage.js';

/** Gives nothing for a task that has been removed. */
export type StateOf = (id: TaskId) => TaskState | undefined;

export interface Spending {
  /** Those since the person's latest message. */
  turns: number;
  usage: Usage;
}

const sum = (a: Spending, b: Spending): Spending => ({ turns: a.turns + b.turns, usage: addUsage(a.usage, b.usage) });

const tokensIn = ({ inputTokens, outputTokens }: Usage): number => inputTokens + outputTokens;

/** The children whose spending is in their own journals, and not yet in this one. */
const countedApart = ({ children, losers = [] }: TaskState): TaskId[] => [...Object.values(children), ...losers];

/** What a task and all below it have spent. */
export function spentBy(state: TaskState, stateOf: StateOf): Spending {
  const ofChild = (id: TaskId): Spending => {
    const child = stateOf(id);
    const spent = child ? spentBy(child, stateOf) : { turns: 0, usage: state.attemptUsage?.[id] ?? NO_USAGE };
    // An attempt that lost has not had the latest message.
    return state.losers?.includes(id) ? { ...spent, turns: 0 } : spent;
  };
  const own = { turns: state.turn - state.messageTurn + state.subTurns, usage: state.usage };
  return countedApart(state).map(ofChild).reduce(sum, own);
}

function since(earlier: Usage, now: Usage): Usage {
  const { inputTokens, outputTokens, cachedTokens, cost = 0 } = earlier;
  const refund = { inputTokens: -inputTokens, outputTokens: -outputTokens, cachedTokens: -cachedTokens, cost: -cost };
  return addUsage(now, refund);
}

/** What counts against the limits of the last task of `line`, which leads down to it from the top of its family. */
export function spentByFamily(line: TaskId[], stateOf: StateOf): Spending {
  let family: Spending = { turns: 0, usage: NO_USAGE };
  let parent: TaskState | undefined;
  for (const id of line) {
    const state = stateOf(id);
    if (!state) continue;
    const isAwaited = parent && !parent.result && Object.values(parent.children).includes(id);
    // Otherwise it is the top, or the person has followed it up by name. Its turns then count from that message.
    if (!isAwaited) {
      const { turns, usage } = spentBy(state, stateOf);
      const reported = (parent && state.usageAtFirstEnd) || NO_USAGE;
      const uncounted = parent && countedApart(parent).includes(id) ? NO_USAGE : since(reported, usage);
      family = { turns, usage: addUsage(family.usage, uncounted) };
    }
    parent = state;
  }
  return family;
}

/** Whether the parent's journal has all that it will ever need of this child's. */
export function hasReported(id: TaskId, child: TaskState, parent: TaskState): boolean {
  if (parent.result || !Object.values(parent.children).includes(id)) return true;
  const told = parent.attemptUsage?.[id];
  return told !== undefined && tokensIn(told) >= tokensIn(child.usage);
}
