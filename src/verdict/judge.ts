/**
 * Decides whether a task is done.
 * The workflow asks when the model stops, and `close` asks again with the journal's findings.
 */

import type { Ending } from '../protocol/task.js';
import type { RoundsSoFar, Standing } from '../protocol/workflow.js';

/** How many times an answer is sent back when the model does nothing new in between. */
const MAX_IDLE_RETURNS = 3;
/** How many times an answer is sent back when the model works, but ticks no step and the checks say the same. */
const MAX_FUTILE_RETURNS = 10;

export const STOP_AT_REPEATS = 6;

export type Finding =
  | { of: 'protect' | 'goal'; passed: boolean }
  | { of: 'plan'; stepsOpen: number }
  | { of: 'answer'; unfinished: string | undefined }
  | ({ of: 'proof' } & Standing);

/** Objections are looked for in this order, and the first is the one that is reported. */
const BY_SEVERITY: Finding['of'][] = ['protect', 'goal', 'plan', 'answer', 'proof'];

function objection(finding: Finding): Pick<Ending, 'reason' | 'message'> | false {
  switch (finding.of) {
    case 'protect':
      return !finding.passed && { reason: 'protected_changed', message: 'Files named by --protect were changed.' };
    case 'goal':
      return (
        !finding.passed && {
          reason: 'checks_failing',
          message: 'The model stopped making progress while a check still fails.',
        }
      );
    case 'plan':
      return (
        finding.stepsOpen > 0 && {
          reason: 'steps_open',
          message: `The model stopped with ${finding.stepsOpen} of its steps still open.`,
        }
      );
    case 'answer':
      return (
        !!finding.unfinished && { reason: 'unfinished', message: `The model gave no answer: ${finding.unfinished}.` }
      );
    case 'proof':
      // There is no message here, since the workflow never sees a task's content. It is filled in from the journal.
      return !!(finding.objection ?? finding.next) && { reason: 'unproven' };
  }
}

/** Gives the task's ending, or undefined if the answer should go back to the model. */
export function judge(findings: Finding[], sentBack: { idle: number; futile: number }): Ending | undefined {
  const hasChancesLeft = sentBack.idle < MAX_IDLE_RETURNS && sentBack.futile < MAX_FUTILE_RETURNS;
  const hasChecks = findings.some((each) => each.of === 'goal' || (each.of === 'proof' && each.heldOut));
  // Passing checks outweigh a poor last reply, once the model has had its chances to give a better one.
  const weighed = BY_SEVERITY.filter((of) => of !== 'answer' || hasChancesLeft || !hasChecks);
  const found = weighed.flatMap((of) => findings.filter((each) => each.of === of).map(objection)).find(Boolean);
  const isFinal = findings.some((each) => each.of === 'proof' && each.final);
  if (found) {
    const sendsBack = found.reason === 'unproven' ? !isFinal : hasChancesLeft;
    return sendsBack ? undefined : { stoppedBy: 'guardrail', ...found };
  }
  if (hasChecks) return { stoppedBy: 'success', reason: 'checks_passed' };
  const isAccepted = findings.some((each) => each.of === 'proof' && each.accepted);
  return isAccepted ? { stoppedBy: 'success', reason: 'review_passed' } : { stoppedBy: 'model', reason: 'finished' };
}

export const isDone = (ending: Ending | undefined): boolean =>
  ending?.stoppedBy === 'success' || ending?.stoppedBy === 'model';

export const stuck = (repeats: number): Ending | undefined =>
  repeats >= STOP_AT_REPEATS
    ? {
        stoppedBy: 'guardrail',
        reason: 'stuck',
        message: `The model is stuck: it made the same calls ${repeats} times with the same results.`,
      }
    : undefined;

/** The failures that a new round, with its fresh context, may overcome. */
const RETRYABLE_REASONS: Ending['reason'][] = [
  'stuck',
  'checks_failing',
  'steps_open',
  'unfinished',
  'protected_changed',
];

/** Whether the loop's `ending` ends only a round, after which the task may go on. */
export function endsRound(ending: Ending | undefined, rounds: RoundsSoFar | undefined): boolean {
  if (!ending || !rounds || rounds.isBetween) return false;
  const hasFailed = RETRYABLE_REASONS.includes(ending.reason);
  return rounds.ratchet ? hasFailed || isDone(ending) || ending.reason === 'unproven' : hasFailed && !rounds.isLast;
}

/**
 * Gives a ratchet's ending between two rounds, or undefined for another round.
 * The message is filled in from the journal.
 */
export function ratchetEnding({ ratchet, isBetween, isLast }: RoundsSoFar): Ending | undefined {
  if (!ratchet?.isMeasured || !isBetween || ratchet.hasUnreadFollowUp) return undefined;
  if (ratchet.meetsTarget) return { stoppedBy: 'success', reason: 'target_reached' };
  if (!ratchet.isOutOfPatience && !isLast) return undefined;
  if (ratchet.hasGained && ratchet.meetsTarget === undefined) return { stoppedBy: 'success', reason: 'improved' };
  return { stoppedBy: 'guardrail', reason: ratchet.isOutOfPatience ? 'no_gain' : 'max_rounds' };
}
