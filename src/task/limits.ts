/**
 * These functions say whether a limit has been reached.
 * The workflow asks before each turn, and an activity asks again before each request.
 */
import type { Ending, Limits } from '../protocol/task.js';
import type { Budget } from '../protocol/workflow.js';

const reached = (reason: Ending['reason'], flag: string, limit: string): Ending => ({
  stoppedBy: 'guardrail',
  reason,
  message: `Reached the limit of ${limit} (${flag}). To go on, resume with a higher ${flag}.`,
});

export const outOfTime = ({ seconds }: Limits): Ending => reached('max_time', '--max-time', `${seconds} seconds`);

/** Once the tokens or the money are spent, no request may be made, whether for a turn, a summary or a review. */
export function outOfFunds({ spent, limits }: Budget): Ending | undefined {
  if (spent.tokens >= (limits.tokens ?? Infinity))
    return reached('max_tokens', '--max-tokens', `${limits.tokens} tokens`);
  return spent.cost >= (limits.cost ?? Infinity) ? reached('max_cost', '--max-cost', `$${limits.cost}`) : undefined;
}

export function limitReached(budget: Budget): Ending | undefined {
  const { spent, limits } = budget;
  if (spent.turns >= limits.turns) return reached('max_turns', '--max-turns', `${limits.turns} turns`);
  return outOfFunds(budget) ?? (spent.seconds >= (limits.seconds ?? Infinity) ? outOfTime(limits) : undefined);
}

export const isAtALimit = ({ reason }: Ending): boolean =>
  ['max_turns', 'max_tokens', 'max_cost', 'max_time'].includes(reason);
