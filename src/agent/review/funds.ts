/** This module says how much of a task's budget is kept for its review, and how far the rest will go. */
import { isSubTask, needsOwnProof, ownerOf } from '../../config/task-kind.js';
import { isReviewed, type TaskSettings } from '../../config/task-settings.js';
import type { TaskFolder } from '../../journal/folder.js';
import { listPrice } from '../../model/catalogue.js';
import type { TaskState } from '../../protocol/state.js';
import type { Model, Prices } from '../../protocol/task.js';
import type { Budget } from '../../protocol/workflow.js';

/** A review of ordinary size is a few requests with a brief of 20,000 tokens. */
const ORDINARY_REVIEW = { input: 80_000, output: 4000 };
/** A model whose prices are not in the config file is taken to be a dear one. */
const DEAR: Prices = { input: 10, output: 50 };
/** The system prompt, the tools and a short reply add about this many tokens to each request. */
export const OVERHEAD_TOKENS = 1500;
const LARGEST_SHARE = 0.1;
const PRICED_SAMPLE = { inputTokens: 50_000, outputTokens: 0, cachedTokens: 0 };

/**
 * The reserve covers an ordinary review, and the turn before it, which may begin just short of the reserve.
 * A sub-task spends the same funds, so it leaves the reserve of the task that it works for.
 */
export function reserveOf(own: TaskSettings, state: TaskState, folder: TaskFolder): Budget['reserve'] {
  const { tokens, cost } = own.limits;
  if (tokens === undefined && cost === undefined) return undefined;
  const settings = isSubTask(own) ? folder.others([ownerOf(own)])[0]?.settings() : own;
  if (!settings || !needsOwnProof(settings) || !isReviewed(settings)) return undefined;
  const { input, output } = (settings.reviewer ?? settings).prices ?? DEAR;
  const reviewCost = (ORDINARY_REVIEW.input * input + ORDINARY_REVIEW.output * output) / 1e6;
  const turnCost = (state.contextTokens * (settings.prices ?? DEAR).input) / 1e6;
  const wantedTokens = ORDINARY_REVIEW.input + ORDINARY_REVIEW.output + state.contextTokens;
  const largest = LARGEST_SHARE / (own.shares ?? 1);
  return {
    tokens: Math.floor(Math.min((tokens ?? 0) * largest, wantedTokens)),
    cost: Math.min((cost ?? 0) * largest, reviewCost + turnCost),
  };
}

/** Estimates how many more tokens this model may be sent. With no price, it goes by what the family has paid so far. */
export async function tokensLeft({ spent, limits }: Budget, { prices, listed }: Model): Promise<number> {
  const byTokens = (limits.tokens ?? Infinity) - spent.tokens;
  if (limits.cost === undefined) return byTokens;
  const sampleCost = !prices && listed ? await listPrice(PRICED_SAMPLE, listed) : undefined;
  const paid = sampleCost ? sampleCost / PRICED_SAMPLE.inputTokens : spent.cost / Math.max(1, spent.tokens);
  const tokenCost = prices ? prices.input / 1e6 : paid;
  return tokenCost > 0 ? Math.min(byTokens, (limits.cost - spent.cost) / tokenCost) : byTokens;
}
