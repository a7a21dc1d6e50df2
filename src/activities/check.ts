/**
 * This activity runs a check.
 * Its command is read from the task's folder, so a reference from Temporal cannot run anything else.
 */

import { mustHalt, settle } from '../journal/steering.js';
import { type Done, isHalt, PREVIEW, STALE } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import type { CheckRef } from '../protocol/workflow.js';
import { clip } from '../text/strings.js';
import { readCall } from '../tools/calls.js';
import { refusalOf, whyAsk } from '../tools/consent.js';
import { type Check, goalChecks, runCheck } from '../verdict/checks.js';
import type { OpenTask } from './open-task.js';

function find({ task, tools }: OpenTask, ref: CheckRef): Check | undefined {
  if ('check' in ref) {
    const check = goalChecks(task.settings)[ref.check - 1];
    return check && ref.turn === 0 ? { ...check, of: 'baseline' } : check;
  }
  const turn = task.turn(ref.turn);
  const call = turn && !task.journal.has(keys.action(ref.turn, ref.call)) ? readCall(tools, turn, ref.call) : undefined;
  // If the check needs approval or will be refused, it is not run here. The action that asked for it deals with that.
  const number =
    call && 'tool' in call && !whyAsk(task, call) && !refusalOf(task, call)
      ? call.tool.checksStep?.(call.args)
      : undefined;
  const step = task.state.plan[(number ?? 0) - 1];
  return step?.check && !step.tick ? { of: 'step', command: step.check, step: number } : undefined;
}

export function check(open: OpenTask, ref: CheckRef): Promise<Done<{ passed: boolean; output: string }>> {
  const { task, tools, effects } = open;
  const key = 'check' in ref ? keys.goalCheck(ref.turn, ref.check) : keys.stepCheck(keys.action(ref.turn, ref.call));
  return effects.once(key, async () => {
    // A step's check is the model's own command, so it starts only when an action could.
    const isUnstarted = 'call' in ref && !task.journal.has(keys.checking(key));
    const halt = isUnstarted && (await mustHalt(task));
    if (halt) return halt;
    const wanted = task.journal.has(key) ? undefined : find(open, ref);
    if (wanted && ref.turn !== task.state.turn && (ref.turn !== 0 || task.state.turn > 1)) return STALE;
    const done = wanted ? await runCheck(tools, key, ref.turn, wanted) : task.journal.get('check', key);
    if (done && isHalt(done)) return settle(task, done);
    return {
      value: { passed: done?.passed ?? false, output: done ? clip(done.output, PREVIEW) : 'Nothing to check.' },
    };
  });
}
