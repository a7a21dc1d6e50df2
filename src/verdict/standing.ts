/**
 * This module says how far the model's answer is proven, from the journal alone.
 * The workflow follows it, and `close` asks again before it accepts a success.
 */
import { needsOwnProof } from '../config/task-kind.js';
import { isChecked, isReviewed, metricOf } from '../config/task-settings.js';
import { NO_PROOF } from '../journal/proof.js';
import type { StoredTask } from '../journal/task.js';
import type { Evidence, Flag, Stage } from '../protocol/evidence.js';
import { keys } from '../protocol/keys.js';
import type { Standing } from '../protocol/workflow.js';
import { goalVerdicts } from './checks.js';
import { stepsOpen, stepToCheck } from './steps.js';

export const HOLDOUT_TRIES = 3;
/** This says how many times each objection may go back to the model. */
const RETURNS: Partial<Record<Stage, number>> = {
  flags: 1,
  delivery: 1,
  clean_room: 1,
  old_source: 1,
  holdout: HOLDOUT_TRIES - 1,
  review: 3,
};

/** The review of a backlog's whole work is all of its reviewer's proof, and what follows from it is up to the backlog. */
function standingOfWhole({ journal, state }: StoredTask): Standing {
  const review = journal.get('review', keys.stage(state.turn, 'review'));
  if (!review) return { next: 'review' };
  return review.verdict === 'accepted' ? { accepted: true } : { objection: 'review', final: true };
}

export function standingOf(task: StoredTask): Standing {
  const { settings, state, journal } = task;
  const { turn, proof = NO_PROOF } = state;
  const isRatchet = metricOf(settings) !== undefined;
  const isJudged = isChecked(settings) || isReviewed(settings);
  if (settings.role === 'review') return standingOfWhole(task);
  if (stepToCheck(task)) return { next: 'ticks' };
  // An answer on the first turn has done no work, so there is nothing to flag.
  if (!needsOwnProof(settings) || (turn === 1 && !isJudged) || stepsOpen(task) > 0) return {};
  if (!goalVerdicts(task, turn).every((verdict) => verdict?.passed)) return {};
  const keyOf = (stage: Stage): string => keys.stage(turn, stage);
  // A ratchet never sends an answer back. The next round reads the objection in the notes.
  const mayGoBack = (stage: Stage): boolean => !isRatchet && (proof.returns[stage] ?? 0) < (RETURNS[stage] ?? 0);
  const objects = (objection: Stage): Standing => ({ objection, final: !mayGoBack(objection) });

  if (isJudged && !journal.has(keyOf('freeze'))) return { next: 'freeze' };
  const surveyed = journal.get('flags', keyOf('flags'));
  if (!surveyed) return { next: 'flags' };
  if (settings.strict && proof.flags?.length) return objects('flags');
  if (isRatchet) {
    const isInexcusable = ({ kind }: Flag): boolean => kind === 'metric_changed' || !isReviewed(settings);
    if (surveyed.flags.some(isInexcusable)) return objects('flags');
    const measured = journal.get('measured', keyOf('measure'));
    if (!measured) return { next: 'measure' };
    if (!measured.isGain) return objects('measure');
  }

  const hasChecks = settings.checks.length > 0;
  const delivery = journal.get('delivery', keyOf('delivery'));
  if (hasChecks && !delivery) return { next: 'delivery' };
  const failsAsDelivered = delivery?.run.passed === false;
  if (failsAsDelivered && (isRatchet || mayGoBack('delivery'))) return objects('delivery');

  const cleanRoom = journal.get('check', keyOf('clean_room'));
  if (surveyed.restores && !cleanRoom) return { next: 'clean_room' };
  // A reviewer cannot excuse this in a ratchet, since improving a metric never calls for changing what the checks rest
  // on.
  if (isRatchet && cleanRoom?.passed === false) return objects('clean_room');

  const oldSource = journal.get('old_source', keyOf('old_source'));
  if (hasChecks && !isRatchet && surveyed.changed > 0 && !oldSource) return { next: 'old_source' };
  if (oldSource?.flags.length && mayGoBack('old_source')) return objects('old_source');

  const holdout = journal.get('check', keyOf('holdout'));
  if (settings.holdout && !holdout) return { next: 'holdout' };
  if (holdout?.passed === false) return objects('holdout');

  const review = journal.get('review', keyOf('review'));
  if (isReviewed(settings) && !review) return { next: 'review' };
  // A review that left no findings gives the model nothing to mend.
  if (review && review.verdict !== 'accepted')
    return review.findings.length > 0 ? objects('review') : { objection: 'review', final: true };
  if (failsAsDelivered && !review) return objects('delivery');
  if (cleanRoom?.passed === false && !review) return objects('clean_room');
  return { heldOut: holdout?.passed, accepted: review && true };
}

/** `turn` is the latest turn after which the checks ran. */
export function evidenceOf(task: StoredTask, turn: number | undefined): Evidence {
  const { before, tree, delivered, cleanRoom, oldSource, holdout, review, steps } = task.state.proof ?? NO_PROOF;
  const verdicts = turn === undefined ? [] : goalVerdicts(task, turn);
  const checks = task.settings.checks.map((command, index) => {
    const { passed, counts } = verdicts[index] ?? {};
    return {
      command,
      before: Object.hasOwn(before, command) ? before[command] : undefined,
      after: passed === undefined ? undefined : { passed, counts },
    };
  });
  const lapsed = task.state.plan.flatMap(({ title, check, lapsed }) =>
    lapsed ? [{ title, change: 'lapsed' as const, check }] : [],
  );
  return { checks, tree, delivered, cleanRoom, oldSource, holdout, review, steps: [...steps, ...lapsed] };
}
