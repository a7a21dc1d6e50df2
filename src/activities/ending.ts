/**
 * This module works out a task's ending from the journal alone.
 * The workflow's word is not enough, since anyone who can reach Temporal's port could impersonate it.
 */

import { whyNoAnswer } from '../agent/nudges.js';
import { repeats } from '../journal/repeats.js';
import { roundsSoFar } from '../journal/rounds.js';
import type { StoredTask } from '../journal/task.js';
import type { Ending } from '../protocol/task.js';
import { goalChecks, goalVerdicts } from '../verdict/checks.js';
import { type Finding, judge, ratchetEnding, stuck } from '../verdict/judge.js';
import { standingOf } from '../verdict/standing.js';
import { stepsOpen } from '../verdict/steps.js';

function findingsOf(task: StoredTask): Finding[] {
  const verdicts = goalVerdicts(task, task.state.turn);
  return [
    ...goalChecks(task.settings).map(
      ({ of }, index): Finding => ({ of: of === 'protect' ? of : 'goal', passed: verdicts[index]?.passed ?? false }),
    ),
    { of: 'plan', stepsOpen: stepsOpen(task) },
    { of: 'proof', ...standingOf(task) },
  ];
}

/** Returns how the loop ends after the latest turn, or undefined if it goes on. */
export function loopEnding(task: StoredTask): Ending | undefined {
  const { state } = task;
  const reply = task.turn(state.turn)?.reply;
  if (!state.answering || !reply) return stuck(repeats(state.recent));
  return judge([...findingsOf(task), { of: 'answer', unfinished: whyNoAnswer(task, reply) }], state.sentBack);
}

export function confirmsEnding(task: StoredTask, { stoppedBy, reason }: Ending): boolean {
  const rounds = roundsSoFar(task.state, task.settings);
  if (rounds?.ratchet) return ratchetEnding(rounds)?.reason === reason;
  return judge(findingsOf(task), task.state.sentBack)?.stoppedBy === stoppedBy;
}
