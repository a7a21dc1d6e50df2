/** Whether a task is done. The workflow asks when the model stops, and `close` asks again with the journal's facts. */

import type { Ending } from '../protocol/task.js';
import type { RoundsSoFar, Standing } from '../protocol/workflow.js';

/** How often an answer goes back when the model does nothing new in between. */
const IDLE_RETURNS = 3;
/** How often it goes back when the model works, but no step is ticked and the checks say the same. */
const FUTILE_RETURNS = 10;

export const STOP_AT_REPEATS = 6;

export type Finding =
  | { of: 'protect' | 'goal'; passed: boolean }
  | { of: 'plan'; stepsOpen: number }
  | { of: 'answer'; unfinished: string | undefined }
  | ({ of: 'proof' } & Standing);

/** The first objection is the one that is reported. */
const GRAVEST_FIRST: Finding['of'][] = ['protect', 'goal', 'plan', 'answer', 'proof'];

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
      // Its words come from the journal.
      return !!(finding.objection ?? finding.next) && { reason: 'unproven' };
  }
}

/** No ending means that the answer goes back to the model. */
export function judge(findings: Finding[], sentBack: { idle: number; futile: number }): Ending | undefined {
  const patient = sentBack.idle < IDLE_RETURNS && sentBack.futile < FUTILE_RETURNS;
  const checked = findings.some((each) => each.of === 'goal' || (each.of === 'proof' && each.heldOut));
  // Passing checks outweigh a poor last reply, once the model has had its chances to give a better one.
  const weighed = GRAVEST_FIRST.filter((of) => of !== 'answer' || patient || !checked);
  const found = weighed.flatMap((of) => findings.filter((each) => each.of === of).map(objection)).find(Boolean);
  const isFinal = findings.some((each) => each.of === 'proof' && each.final);
  if (found)
    return (found.reason === 'unproven' ? !isFinal : patient) ? undefined : { stoppedBy: 'guardrail', ...found };
  return checked ? { stoppedBy: 'success', reason: 'checks_passed' } : { stoppedBy: 'model', reason: 'finished' };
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

const FRESH_EYES_MAY_HELP: Ending['reason'][] = [
  'stuck',
  'checks_failing',
  'steps_open',
  'unfinished',
  'protected_changed',
];

/** Whether the loop's `ending` is only that of a round, after which the task may go on. */
export function endsRound(ending: Ending | undefined, rounds: RoundsSoFar | undefined): boolean {
  if (!ending || !rounds || rounds.isBetween) return false;
  const hasFailed = FRESH_EYES_MAY_HELP.includes(ending.reason);
  return rounds.ratchet ? hasFailed || isDone(ending) || ending.reason === 'unproven' : hasFailed && !rounds.isLast;
}

/** Asked between the rounds of a ratchet. No ending means another round. Its words come from the journal. */
export function ratchetEnding({ ratchet, isBetween, isLast }: RoundsSoFar): Ending | undefined {
  if (!ratchet?.isMeasured || !isBetween || ratchet.hasUnreadFollowUp) return undefined;
  if (ratchet.meetsTarget) return { stoppedBy: 'success', reason: 'target_reached' };
  if (!ratchet.isOutOfPatience && !isLast) return undefined;
  if (ratchet.hasGained && ratchet.meetsTarget === undefined) return { stoppedBy: 'success', reason: 'improved' };
  return { stoppedBy: 'guardrail', reason: ratchet.isOutOfPatience ? 'no_gain' : 'max_rounds' };
}
