/**
 * This activity measures the state that a ratchet's rounds start from.
 * It runs at the start, and again whenever that state may have changed.
 */
import { metricOf } from '../config/task-settings.js';
import { roundsSoFar } from '../journal/rounds.js';
import { endingOf, settle } from '../journal/steering.js';
import { type Done, failed, isHalt, STALE } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import { figure } from '../protocol/rounds.js';
import { runCheck } from '../verdict/checks.js';
import { measure } from '../verdict/measure.js';
import type { OpenTask } from './open-task.js';
import { ROUND, settleRound } from './round.js';

export function baseline(open: OpenTask): Promise<Done<string>> {
  const { task, tools, effects } = open;
  return effects.once(ROUND, async () => {
    const { settings, state } = task;
    const ending = endingOf(task);
    const { isBetween, ratchet, number } = roundsSoFar(state, settings) ?? {};
    if (ending || !isBetween || !ratchet) return ending ?? STALE;
    if (ratchet.isMeasured) return { value: '' };
    const key = `${state.turn}.baseline${number}-${state.resumption}-${state.amended?.count ?? 0}`;
    if (!task.journal.has(keys.intent(key))) {
      await settleRound(open);
      await task.record({ type: 'intent', key: keys.intent(key), intent: 'baseline' });
    }
    await tools.snapshots.start();
    const { start, failure } = tools.snapshots.shared.log;
    if (!start)
      return (
        endingOf(task) ?? failed('no_snapshot', `No round could be taken back, since there is no snapshot: ${failure}.`)
      );

    // The checks come first, as they do in a round, since they may build what the metric runs.
    const isFirst = state.turn === 0 && state.resumption === 0 && !state.amended;
    let checksPass = true;
    for (const [index, command] of (settings.precheck ? settings.checks : []).entries()) {
      const checkKey = isFirst ? keys.goalCheck(0, index + 1) : `${key}.check${index + 1}`;
      const ran = await runCheck(tools, checkKey, state.turn, { of: isFirst ? 'baseline' : 'best', command });
      if (isHalt(ran)) return settle(task, ran);
      checksPass &&= ran.passed;
    }
    const taken = await measure(tools, key);
    if (isHalt(taken)) return settle(task, taken);
    if ('problem' in taken)
      return failed('bad_metric', `The metric cannot be read from ${metricOf(settings)}, since ${taken.problem}`);
    if (!checksPass)
      task.warn('The checks fail as things stand, so the first round that passes them is kept, whatever it measures.');
    await task.record({ type: 'baseline', ...taken.measure, exitCode: taken.exitCode, checksPass });
    return { value: figure(taken.measure.value) };
  });
}
