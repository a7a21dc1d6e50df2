/** Every reason for which the loop stops of itself, as pure functions. */

import type { Ending, Limits } from '../protocol/task.js';
import type { Progress } from '../protocol/workflow.js';
import { STOP_AT_REPEATS, stuck } from '../verdict/judge.js';

const WARN_AT_REPEATS = 3;

type Guardrail = (progress: Progress) => Ending | undefined;

const stop = (reason: Ending['reason'], message: string): Ending => ({ stoppedBy: 'guardrail', reason, message });

const reached = (reason: Ending['reason'], flag: string, limit: string): Ending =>
  stop(reason, `Reached the limit of ${limit} (${flag}). To go on, resume with a higher ${flag}.`);

export const outOfTime = ({ seconds }: Limits): Ending => reached('max_time', '--max-time', `${seconds} seconds`);

/** The model's reason is in the journal. */
const blocked: Guardrail = ({ gaveUp }) => (gaveUp ? { stoppedBy: 'guardrail', reason: 'blocked' } : undefined);

const turns: Guardrail = ({ spent, limits }) =>
  spent.turns >= limits.turns ? reached('max_turns', '--max-turns', `${limits.turns} turns`) : undefined;

const tokens: Guardrail = ({ spent, limits }) =>
  spent.tokens >= (limits.tokens ?? Infinity)
    ? reached('max_tokens', '--max-tokens', `${limits.tokens} tokens`)
    : undefined;

const cost: Guardrail = ({ spent, limits }) =>
  spent.cost >= (limits.cost ?? Infinity) ? reached('max_cost', '--max-cost', `$${limits.cost}`) : undefined;

const time: Guardrail = ({ spent, limits }) =>
  spent.seconds >= (limits.seconds ?? Infinity) ? outOfTime(limits) : undefined;

const repetition: Guardrail = ({ repeats }) => stuck(repeats);

/** Asked before each turn. */
export const guardrails: Guardrail = (progress) =>
  [blocked, turns, tokens, cost, time, repetition].map((guardrail) => guardrail(progress)).find(Boolean);

export const isRepeating = ({ repeats }: Progress): boolean => repeats >= WARN_AT_REPEATS && repeats < STOP_AT_REPEATS;
