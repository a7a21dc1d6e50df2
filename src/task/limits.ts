/**
 * These functions say whether a limit has been reached.
 * The workflow asks before each turn, and an activity asks again before each request.
 */
import type { Ending, Limits } from '../protocol/task.js';
import type { Budget } from '../protocol/workflow.js';

function reached(reason: Ending['reason'], flag: string, limit: string, kept?: string): Ending {
  const reserve = kept ? `, less ${kept} kept for the review` : '';
  const message = `Reached the limit of ${limit} (${flag})${reserve}. To go on, resume with a higher ${flag}.`;
  return { stoppedBy: 'guardrail', reason, message };
}

export const outOfTime = ({ seconds }: Limits): Ending => reached('max_time', '--max-time', `${seconds} seconds`);

/** Once all but the reserve of the tokens or the money is spent, no request may be made for a turn or a summary. */
export function outOfFunds({ spent, limits, reserve }: Budget): Ending | undefined {
  const tokensLeft = (limits.tokens ?? Infinity) - spent.tokens;
  const costLeft = (limits.cost ?? Infinity) - spent.cost;
  if (tokensLeft <= (reserve?.tokens ?? 0)) {
    const kept = tokensLeft > 0 ? `${tokensLeft}` : undefined;
    return reached('max_tokens', '--max-tokens', `${limits.tokens} tokens`, kept);
  }
  if (costLeft > (reserve?.cost ?? 0)) return undefined;
  const kept = costLeft > 0 ? `$${Number(costLeft.toPrecision(3))}` : undefined;
  return reached('max_cost', '--max-cost', `$${limits.cost}`, kept);
}

/** This is the budget of a review, which may spend the reserve too. */
export const withReserveReleased = ({ spent, limits }: Budget): Budget => ({ spent, limits });

export function limitReached(budget: Budget): Ending | undefined {
  const { spent, limits } = budget;
  if (spent.turns >= limits.turns) return reached('max_turns', '--max-turns', `${limits.turns} turns`);
  return outOfFunds(budget) ?? (spent.seconds >= (limits.seconds ?? Infinity) ? outOfTime(limits) : undefined);
}

export const isAtALimit = ({ reason }: Ending): boolean =>
  ['max_turns', 'max_tokens', 'max_cost', 'max_time'].includes(reason);
