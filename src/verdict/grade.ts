/** Says how strong the proof of a success is. */
import type { Evidence, Flag, Grade } from '../protocol/evidence.js';

/** Whether a check that failed on the starting code passes now for no other reason than the work. */
function isShownByCheck({ checks, cleanRoom, oldSource }: Evidence): boolean {
  const hasTurned = checks.some(({ before, after }) => before?.passed === false && after?.passed);
  return hasTurned && cleanRoom?.passed !== false && oldSource?.passed !== true;
}

export function gradeOf(evidence: Evidence, flags: Flag[]): Grade {
  const misleads = flags.some(({ kind }) => kind === 'flaky_check' || kind === 'failure_hidden');
  const passesAsDelivered = evidence.delivered?.passed !== false && !misleads;
  if (passesAsDelivered && (isShownByCheck(evidence) || evidence.oldSource?.shows)) return 'tested';
  return evidence.review?.verdict === 'accepted' ? 'reviewed' : 'checked';
}
