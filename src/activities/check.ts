/** Checks. The command comes from the task's own folder, so a reference from Temporal can run nothing else. */

import { settle } from '../journal/steering.js';
import { type Done, PREVIEW, STALE } from '../protocol/halt.js';
import type { EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import type { CheckRef } from '../protocol/workflow.js';
import { clip } from '../text/strings.js';
import { isHalt } from '../tools/action-tool.js';
import { readCall } from '../tools/calls.js';
import { refusalOf, whyAsk } from '../tools/consent.js';
import { type Check, runCheck } from '../verdict/checks.js';
import type { OpenTask } from './open-task.js';

/** Protected files come last, since a check could change them. */
export function goalChecks({ settings }: OpenTask): Check[] {
  const checks = settings.checks.map((command): Check => ({ of: 'goal', command }));
  const protects = Object.keys(settings.protect).length > 0;
  return protects ? [...checks, { of: 'protect', command: 'protected files are unchanged' }] : checks;
}

/** What the journal holds for each check of the goal, at a turn. */
export function goalVerdicts(task: OpenTask, turn: number): (EntryOf<'check'> | undefined)[] {
  return goalChecks(task).map((_, index) => task.journal.get('check', keys.goalCheck(turn, index + 1)));
}

function find(task: OpenTask, ref: CheckRef): Check | undefined {
  if ('check' in ref) {
    const check = goalChecks(task)[ref.check - 1];
    return check && ref.turn === 0 ? { ...check, of: 'baseline' } : check;
  }
  const turn = task.turn(ref.turn);
  const call = turn && !task.journal.has(keys.action(ref.turn, ref.call)) ? readCall(task, turn, ref.call) : undefined;
  // A check that must be approved or refused is left to its action.
  const number =
    call && 'tool' in call && !whyAsk(task, call) && !refusalOf(task, call)
      ? call.tool.checksStep?.(call.args)
      : undefined;
  const step = task.state.plan[(number ?? 0) - 1];
  return step?.check && !step.tick ? { of: 'step', command: step.check, step: number } : undefined;
}

export function check(task: OpenTask, ref: CheckRef): Promise<Done<{ passed: boolean; output: string }>> {
  const key = 'check' in ref ? keys.goalCheck(ref.turn, ref.check) : keys.stepCheck(keys.action(ref.turn, ref.call));
  return task.once(key, async () => {
    const wanted = task.journal.has(key) ? undefined : find(task, ref);
    if (wanted && ref.turn !== task.state.turn && (ref.turn !== 0 || task.state.turn > 1)) return STALE;
    const done = wanted ? await runCheck(task, key, ref.turn, wanted) : task.journal.get('check', key);
    if (done && isHalt(done)) return settle(task, done);
    return {
      value: { passed: done?.passed ?? false, output: done ? clip(done.output, PREVIEW) : 'Nothing to check.' },
    };
  });
}
