import { roundsSoFar } from '../journal/rounds.js';
import { repeats, stepsOpen, workedMs } from '../journal/state.js';
import type { StoredTask } from '../journal/task.js';
import type { Usage } from '../protocol/conversation.js';
import { detailsOf } from '../protocol/markdown.js';
import { addUsage } from '../protocol/usage.js';
import type { Progress } from '../protocol/workflow.js';
import { oneLine } from '../text/strings.js';
import type { Family } from '../tools/tool.js';
import { standingOf } from '../verdict/standing.js';

/** What a task has used, with its sub-tasks that are still at work. */
function spentBy(tasks: Family, id: string): { turns: number; usage: Usage } {
  const { turn, messageTurn, subTurns, usage, children, losers = [] } = tasks.stateOf(id);
  return [...Object.values(children), ...losers]
    .filter((child) => tasks.store.folder(child).exists())
    .map((child) => ({ ...spentBy(tasks, child), ...(losers.includes(child) && { turns: 0 }) }))
    .reduce((sum, child) => ({ turns: sum.turns + child.turns, usage: addUsage(sum.usage, child.usage) }), {
      turns: turn - messageTurn + subTurns,
      usage,
    });
}

export function progressOf(task: StoredTask, tasks: Family, seen: number): Progress {
  const { state, settings } = task;
  const { seq, turn, usage } = state;
  // All the tasks of a family draw on one budget.
  const { attemptOf, ancestors } = settings;
  const exists = (id: string): boolean => tasks.store.folder(id).exists();
  const top = ancestors.find(exists) ?? settings.id;
  // An attempt that goes on after its task has ended is on its own.
  const above = attemptOf && exists(attemptOf) ? tasks.stateOf(attemptOf) : undefined;
  const root = attemptOf && above && !above.result && top in above.children ? attemptOf : top;
  const family = spentBy(tasks, root);
  return {
    seq,
    turn,
    usage,
    spent: {
      turns: family.turns,
      tokens: family.usage.inputTokens + family.usage.outputTokens,
      cost: family.usage.cost ?? 0,
      seconds: workedMs(state, Date.now()) / 1000,
    },
    // Attempts keep the time limit themselves.
    limits: settings.attempts ? { ...settings.limits, seconds: undefined } : settings.limits,
    repeats: repeats(state.recent),
    sentBack: { idle: state.sentBack.idle, futile: state.sentBack.futile },
    stepsOpen: stepsOpen(task.state),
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
