/** Says what an answer does to the plan's open steps, so that the model spends no turn on ticking finished work. */
import { isSubTask, needsOwnProof } from '../config/task-kind.js';
import { isChecked, metricOf, type TaskSettings } from '../config/task-settings.js';
import { NO_PROOF } from '../journal/proof.js';
import type { StoredTask } from '../journal/task.js';
import type { Draft, EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import type { Ending, Step } from '../protocol/task.js';
import { isDone } from './judge.js';

type Numbered = Step & { number: number };
type Tick = Extract<Draft, { type: 'tick' }>;

/** A task with no plan has no open steps, since its final answer ticks its only step. */
export function openSteps({ state: { planned, plan } }: StoredTask): Numbered[] {
  return planned ? plan.flatMap((step, index) => (step.tick ? [] : { ...step, number: index + 1 })) : [];
}

const hasOwnCheck = ({ check }: Step, { checks }: TaskSettings): boolean => !!check && !checks.includes(check);

/** Counts the open steps that hold an answer back. The goal's checks decide for those that have none of their own. */
export function stepsOpen(task: StoredTask): number {
  const { settings } = task;
  return openSteps(task).filter((step) => hasOwnCheck(step, settings) || !isChecked(settings)).length;
}

/** Makes the tick of a step whose check, if it has one, has passed. */
export function tickOf(number: number, check: string | undefined, settings: TaskSettings): Tick {
  const isPersons = check !== undefined && settings.checks.includes(check) && !isSubTask(settings);
  return { type: 'tick', step: number, by: !check ? 'none' : isPersons ? 'user' : 'model' };
}

/** Makes the ticks that an ending brings: that of the goal if there is no plan, or those of the steps still open. */
export function ticksAt(ending: Ending, task: StoredTask): Tick[] {
  const { state, settings } = task;
  if (!isDone(ending)) return [];
  if (!state.planned) {
    const by = ending.stoppedBy !== 'success' ? 'none' : isSubTask(settings) ? 'model' : 'user';
    return [{ type: 'tick', step: 1, by, goal: true }];
  }
  // A ratchet succeeds on its best round, and the plan is that of its last.
  const wasDropped = metricOf(settings) !== undefined && state.rounds?.outcome !== 'kept';
  return wasDropped ? [] : openSteps(task).map(({ number, check }) => tickOf(number, check, settings));
}

const verdictAtAnswer = ({ journal, state }: StoredTask, number: number): EntryOf<'check'> | undefined =>
  journal.get('check', keys.tickCheck(state.turn, number));

/** With approvals on, a check that the model wrote runs only when it calls `finish_step`, which can ask for one. */
const mayRunUnasked = ({ approval }: TaskSettings): boolean =>
  approval.mode === 'never' && approval.patterns.length === 0;

/**
 * Gives the next step whose check is to run before the answer is judged: an open one, to tick it, or one that was
 * ticked before the latest work, to see that it still holds.
 */
export function stepToCheck(task: StoredTask): Numbered | undefined {
  const { state, settings } = task;
  if (!mayRunUnasked(settings)) return undefined;
  const { fresh } = state.proof ?? NO_PROOF;
  const isProofDue = needsOwnProof(settings) && stepsOpen(task) === 0;
  const isDue = (step: Numbered): boolean => {
    const verdict = verdictAtAnswer(task, step.number);
    // A crash may have come between a pass and its tick.
    if (!step.tick) return verdict?.passed ?? true;
    return isProofDue && !verdict && !fresh.includes(step.check ?? '');
  };
  const steps = state.plan.map((step, index) => ({ ...step, number: index + 1 }));
  return steps.find((step) => hasOwnCheck(step, settings) && isDue(step));
}

/** Gives the checks of open steps that the latest answer failed. */
export const failedStepChecks = (task: StoredTask): EntryOf<'check'>[] =>
  openSteps(task).flatMap(({ number }) => verdictAtAnswer(task, number) ?? []);
