import { repeats } from '../journal/repeats.js';
import { roundsSoFar } from '../journal/rounds.js';
import type { StoredTask } from '../journal/task.js';
import { detailsOf } from '../protocol/markdown.js';
import type { Progress } from '../protocol/workflow.js';
import { oneLine } from '../text/strings.js';
import type { Family } from '../tools/tool.js';
import { standingOf } from '../verdict/standing.js';
import { stepsOpen } from '../verdict/steps.js';

export function progressOf(task: StoredTask, tasks: Family, seen: number): Progress {
  const { state, settings } = task;
  const { seq, turn, usage } = state;
  return {
    seq,
    turn,
    usage,
    ...tasks.budgetOf(task),
    repeats: repeats(state.recent),
    sentBack: { idle: state.sentBack.idle, futile: state.sentBack.futile },
    stepsOpen: stepsOpen(task),
    amendments: state.amended?.count,
    rounds: roundsSoFar(state, settings),
    gaveUp: state.proof?.gaveUp ? true : undefined,
    standing: state.answering ? standingOf(task) : undefined,
    ...(state.planSeq > seen && shownPlan(task)),
  };
}

function shownPlan({ state, settings }: StoredTask): Pick<Progress, 'plan' | 'details'> {
  const plan = state.plan.map(({ title, check, tick, lapsed }, index) =>
    settings.private
      ? { title: `Step ${index + 1}`, tick }
      : { title, check: check && oneLine(check, 100), tick, lapsed },
  );
  return { plan, details: detailsOf(settings, plan) };
}
