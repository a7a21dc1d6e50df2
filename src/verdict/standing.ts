/**
 * This module says how far the model's answer is proven, from the journal alone.
 * The workflow follows it, and `close` asks again before it accepts a success.
 */
import { needsOwnProof } from '../config/task-kind.js';
import { isReviewed, metricOf } from '../config/task-settings.js';
import { NO_PROOF } from '../journal/proof.js';
import { stepsOpen } from '../journal/state.js';
import type { StoredTask } from '../journal/task.js';
import type { Evidence, Flag, Stage } from '../protocol/evidence.js';
import { flagLines } from '../protocol/flags.js';
import { keys } from '../protocol/keys.js';
import { bulleted } from '../protocol/report.js';
import type { Standing } from '../protocol/workflow.js';
import { goalVerdicts } from './checks.js';

export const HOLDOUT_TRIES = 3;
/** This says how many times each objection may go back to the model. */
const RETURNS: Partial<Record<Stage, number>> = { flags: 1, clean_room: 1, holdout: HOLDOUT_TRIES - 1, review: 3 };
const SHOWN_FLAGS = 20;

/**
 * Lists the steps, from 1, that were ticked before the latest work.
 * It lists none if approvals are on, since a check that needed approval must not be run again without it.
 */
export function staleTicks({ state, settings, journal }: StoredTask): number[] {
  const { mode, patterns } = settings.approval;
  const known = [...settings.checks, ...(state.proof?.fresh ?? [])];
  if (mode !== 'never' || patterns.length > 0) return [];
  return state.plan.flatMap(({ tick, check }, index) =>
    tick && check && !known.includes(check) && !journal.has(keys.tickCheck(state.turn, index + 1)) ? index + 1 : [],
  );
}

export function standingOf(task: StoredTask): Standing {
  const { settings, state, journal } = task;
  const { turn, proof = NO_PROOF } = state;
  const isRatchet = metricOf(settings) !== undefined;
  const isIdle = turn === 1 && !settings.holdout && !isRatchet;
  // An answer on the first turn has done no work, so there is nothing to prove.
  if (!needsOwnProof(settings) || isIdle || stepsOpen(state) > 0) return {};
  if (staleTicks(task).length > 0) return { next: 'ticks' };
  if (!goalVerdicts(task, turn).every((verdict) => verdict?.passed)) return {};
  const objects = (objection: Stage): Standing => ({
    objection,
    // A ratchet never sends an answer back. The next round reads the objection in the notes.
    final: isRatchet || (proof.returns[objection] ?? 0) >= (RETURNS[objection] ?? 0),
  });

  const surveyed = journal.get('flags', keys.stage(turn, 'flags'));
  if (!surveyed) return { next: 'flags' };
  if (settings.strict && surveyed.flags.length > 0) return objects('flags');
  if (isRatchet) {
    const isInexcusable = ({ kind }: Flag): boolean => kind === 'metric_changed' || !isReviewed(settings);
    if (surveyed.flags.some(isInexcusable)) return objects('flags');
    const measured = journal.get('measured', keys.stage(turn, 'measure'));
    if (!measured) return { next: 'measure' };
    if (!measured.isGain) return objects('measure');
  }
  const cleanRoom = journal.get('check', keys.stage(turn, 'clean_room'));
  if (surveyed.restores && !cleanRoom) return { next: 'clean_room' };
  // A reviewer cannot excuse this in a ratchet, since improving a metric never calls for changing what the checks rest
  // on.
  if (isRatchet && cleanRoom?.passed === false) return objects('clean_room');
  const holdout = journal.get('check', keys.stage(turn, 'holdout'));
  if (settings.holdout && !holdout) return { next: 'holdout' };
  if (holdout?.passed === false) return objects('holdout');
  const review = journal.get('review', keys.stage(turn, 'review'));
  if (isReviewed(settings) && (surveyed.changed > 0 || surveyed.flags.length > 0) && !review) return { next: 'review' };
  if (review?.verdict === 'refused') return objects('review');
  if (cleanRoom?.passed === false && review?.verdict !== 'accepted') return objects('clean_room');
  if (isRatchet && surveyed.flags.length > 0 && review?.verdict !== 'accepted') return objects('flags');
  return { heldOut: holdout?.passed };
}

/** Words an objection for the model. It reveals nothing of a held-out check. */
export function objectionToModel(task: StoredTask, objection: Stage): string {
  const { flags = [], review, returns } = task.state.proof ?? NO_PROOF;
  const flagged = bulleted(flagLines(flags, SHOWN_FLAGS));
  const cleanRoom = task.journal.get('check', keys.stage(task.state.turn, 'clean_room'));
  const inCleanRoom =
    cleanRoom?.passed === false &&
    `The checks pass only with your changes to what they rest on:\n${flagged}\nWith those undone, they say:\n${cleanRoom.output}`;
  switch (objection) {
    case 'review':
      return [
        `The checks pass, but a reviewer found:\n${bulleted(review?.findings ?? [])}`,
        inCleanRoom,
        'Mend what is right in that. If a finding is wrong, say why in your final answer.',
      ]
        .filter(Boolean)
        .join('\n\n');
    case 'holdout':
      return `The checks pass, but a held-out check, which you cannot see, fails. Read the goal again, and make the work right in general. Tries left: ${HOLDOUT_TRIES - 1 - (returns.holdout ?? 0)}.`;
    case 'clean_room':
      return `${inCleanRoom}\n\nUndo them, and meet the goal itself. If the goal needs them, say so in your final answer.`;
    default:
      return `The checks pass, but the person accepts no work that has any of these flags:\n${flagged}\nUndo them, and meet the goal itself.`;
  }
}

export function objectionToPerson({ settings }: StoredTask, objection: Stage | undefined): string {
  const why: Partial<Record<Stage, string>> = {
    flags: '--strict accepts no flag.',
    clean_room: `they fail once the changes to what they rest on are undone, and ${isReviewed(settings) ? 'no reviewer excused that' : 'there is no reviewer to excuse that'}.`,
    holdout: 'the held-out check still fails.',
    review: 'the reviewer still objects.',
  };
  return `The ${settings.checks.length > 0 ? 'checks pass' : 'model says that it is done'}, but ${(objection && why[objection]) ?? 'the work is not proven.'}`;
}

/** `turn` is the latest turn after which the checks ran. */
export function evidenceOf(task: StoredTask, turn: number | undefined): Evidence {
  const { before, cleanRoom, holdout, review, steps } = task.state.proof ?? NO_PROOF;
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
  return { checks, cleanRoom, holdout, review, steps: [...steps, ...lapsed] };
}
