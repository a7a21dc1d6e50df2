import { repeats, workedMs } from '../journal/state.js';
import { oneLine } from '../protocol/text.js';
import type { Progress } from '../protocol/workflow.js';
import type { OpenTask } from './open-task.js';

/** Where the goal is the one step, it is the final answer that ticks it. */
export function stepsOpen({ state }: OpenTask): number {
  return state.planned ? state.plan.filter(({ tick }) => !tick).length : 0;
}

export function progressOf(task: OpenTask, seen: number): Progress {
  const { state, settings } = task;
  const { seq, turn, usage } = state;
  return {
    seq,
    turn,
    usage,
    spent: {
      turns: turn - state.messageTurn,
      tokens: usage.inputTokens + usage.outputTokens,
      cost: usage.cost ?? 0,
      seconds: workedMs(state, Date.now()) / 1000,
    },
    limits: settings.limits,
    repeats: repeats(state.recent),
    sentBack: { idle: state.sentBack.idle, futile: state.sentBack.futile },
    stepsOpen: stepsOpen(task),
    plan:
      state.planSeq > seen
        ? state.plan.map((step) => ({ ...step, check: step.check && oneLine(step.check, 100) }))
        : undefined,
  };
}
