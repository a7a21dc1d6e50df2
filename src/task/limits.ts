/**
 * These functions say whether a limit has been reached.
 * The workflow asks before each turn, and an activity asks again before each request.
 */
import type { Ending, Limits } from '../protocol/task.js';
import type { Budget } from '../protocol/workflow.js';

const REASONS = { turns: 'max_turns', tokens: 'max_tokens', cost: 'max_cost', seconds: 'max_time' } as const;

function reached({ shared }: Budget, of: keyof Limits, limit: string, kept?: string): Ending {
  const flag = `--${REASONS[of].replace('_', '-')}`;
  const reserve = kept ? `, less ${kept} kept for the review` : '';
  if (shared?.includes(of)) {
    const message = `Used one item's share of ${flag}, which is ${limit}${reserve}. A message or a resume gives it another.`;
    return { stoppedBy: 'guardrail', reason: 'share_spent', message };
  }
  const message = `Reached the limit of ${limit} (${flag})${reserve}. To go on, resume with a higher ${flag}.`;
  return { stoppedBy: 'guardrail', reason: REASONS[of], message };
}

export const outOfTime = (budget: Budget): Ending => reached(budget, 'seconds', `${budget.limits.seconds} seconds`);

/** Once all but the reserve of the tokens or the money is spent, no request may be made for a turn or a summary. */
export function outOfFunds(budget: Budget): Ending | undefined {
  const { spent, limits, reserve } = budget;
  const tokensLeft = (limits.tokens ?? Infinity) - spent.tokens;
  const costLeft = (limits.cost ?? Infinity) - spent.cost;
  if (tokensLeft <= (reserve?.tokens ?? 0)) {
    const kept = tokensLeft > 0 ? `${tokensLeft}` : undefined;
    return reached(budget, 'tokens', `${limits.tokens} tokens`, kept);
  }
  if (costLeft > (reserve?.cost ?? 0)) return undefined;
  const kept = costLeft > 0 ? `$${Number(costLeft.toPrecision(3))}` : undefined;
  return reached(budget, 'cost', `$${limits.cost}`, kept);
}

/** This is the budget of a review, which may spend the reserve too. */
export const withReserveReleased = ({ reserve, ...budget }: Budget): Budget => budget;

export function limitReached(budget: Budget): Ending | undefined {
  const { spent, limits } = budget;
  if (spent.turns >= limits.turns) return reached(budget, 'turns', `${limits.turns} turns`);
  return outOfFunds(budget) ?? (spent.seconds >= (limits.seconds ?? Infinity) ? outOfTime(budget) : undefined);
}

export const isAtALimit = ({ reason }: Ending): boolean =>
  ['max_turns', 'max_tokens', 'max_cost', 'max_time', 'share_spent'].includes(reason);
