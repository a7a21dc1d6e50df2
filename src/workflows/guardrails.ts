/** Every reason for which the loop stops of itself, as pure functions. */
import type { Ending, Limits, Progress, ReplySummary } from '../protocol/workflow.js';

const WARN_AT_REPEATS = 3;
const STOP_AT_REPEATS = 6;
/** How often an answer goes back when the model does nothing new in between. */
const IDLE_RETURNS = 3;
/** How often it goes back when the model works, but no step is ticked and the checks say the same. */
const FUTILE_RETURNS = 10;

type Guardrail = (progress: Progress) => Ending | undefined;

const stop = (reason: Ending['reason'], message: string): Ending => ({ stoppedBy: 'guardrail', reason, message });

const reached = (reason: Ending['reason'], flag: string, limit: string): Ending =>
  stop(reason, `Reached the limit of ${limit} (${flag}). To go on, resume with a higher ${flag}.`);

export const outOfTime = ({ seconds }: Limits): Ending => reached('max_time', '--max-time', `${seconds} seconds`);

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

const repetition: Guardrail = ({ repeats }) =>
  repeats >= STOP_AT_REPEATS
    ? stop('stuck', `The model is stuck: it made the same calls ${repeats} times with the same results.`)
    : undefined;

/** Asked before each turn. */
export const guardrails: Guardrail = (progress) =>
  [turns, tokens, cost, time, repetition].map((guardrail) => guardrail(progress)).find(Boolean);

export const isRepeating = ({ repeats }: Progress): boolean => repeats >= WARN_AT_REPEATS && repeats < STOP_AT_REPEATS;

/** Asked when the model stops. No ending means that the answer goes back to it. */
export function judge(
  { stepsOpen, sentBack }: Progress,
  { unfinished }: Pick<ReplySummary, 'unfinished'>,
  checks: boolean[],
  protections: boolean[],
): Ending | undefined {
  const patient = sentBack.idle < IDLE_RETURNS && sentBack.futile < FUTILE_RETURNS;
  const objection = [
    protections.includes(false) && stop('protected_changed', 'Files named by --protect were changed.'),
    checks.includes(false) && stop('checks_failing', 'The model stopped making progress while a check still fails.'),
    stepsOpen > 0 && stop('steps_open', `The model stopped with ${stepsOpen} of its steps still open.`),
    // Passing checks outweigh a poor last reply, once the model has had its chances to give a better one.
    unfinished && (patient || checks.length === 0) && stop('unfinished', `The model gave no answer: ${unfinished}.`),
  ].find(Boolean);
  if (objection) return patient ? undefined : objection;
  return checks.length > 0
    ? { stoppedBy: 'success', reason: 'checks_passed' }
    : { stoppedBy: 'model', reason: 'finished' };
}
