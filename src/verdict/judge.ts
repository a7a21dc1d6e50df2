/** Whether a task is done. The workflow asks when the model stops, and `close` asks again with the journal's facts. */

import type { Ending } from '../protocol/task.js';
import type { Standing } from '../protocol/workflow.js';

/** How often an answer goes back when the model does nothing new in between. */
const IDLE_RETURNS = 3;
/** How often it goes back when the model works, but no step is ticked and the checks say the same. */
const FUTILE_RETURNS = 10;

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
