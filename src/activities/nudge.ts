import { isShortened, notDone, repeating, whyNoAnswer } from '../agent/nudges.js';
import { isSmallModel } from '../config/model-size.js';
import { repeats } from '../journal/repeats.js';
import { endingOf } from '../journal/steering.js';
import { fingerprint } from '../os/hash.js';
import { type Done, PREVIEW, STALE } from '../protocol/halt.js';
import type { NudgeCause } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { clip, withoutTimes } from '../text/strings.js';
import { giveUp } from '../tools/control/give-up.js';
import { isOffered } from '../tools/registry.js';
import { goalVerdicts } from '../verdict/checks.js';
import { objectionToModel } from '../verdict/objections.js';
import { standingOf } from '../verdict/standing.js';
import { failedStepChecks, stepsOpen } from '../verdict/steps.js';
import type { OpenTask } from './open-task.js';

/** Tells the model why it cannot stop, or that it is repeating itself. The words come from the journal's facts. */
export function nudge({ task, tools, effects }: OpenTask, turn: number, cause: NudgeCause): Promise<Done<string>> {
  const key = keys.nudge(turn);
  return effects.once(key, async () => {
    if (!task.journal.has(key)) {
      const reply = turn === task.state.turn ? task.turn(turn)?.reply : undefined;
      const ending = endingOf(task);
      if (ending || !reply) return ending ?? STALE;
      const failed = goalVerdicts(task, turn).flatMap((verdict) => (verdict && !verdict.passed ? [verdict] : []));
      const failedSteps = failedStepChecks(task);
      const { objection } = cause === 'not_done' ? standingOf(task) : {};
      const isSmall = isSmallModel(task.settings.endpoint);
      const text =
        cause === 'repetition'
          ? repeating(repeats(task.state.recent), isShortened(task))
          : notDone({
              said: reply.text,
              mode: task.settings.mode,
              unfinished: whyNoAnswer(task, reply),
              open: stepsOpen(task) > 0 ? task.state.plan : undefined,
              failed,
              failedSteps,
              isSmall,
              met: task.settings.checks.length > 0 && failed.length === 0,
              objection: objection && objectionToModel(task, objection),
              isUntouched: isSmall && failed.length > 0 && (await tools.snapshots.isUntouched()),
              mayGiveUp: isOffered(giveUp, task.settings),
            });
      const said = [...failed, ...failedSteps].map(({ command, output }) => command + withoutTimes(output));
      await task.record({ type: 'nudge', key, turn, cause, text, objection, fingerprint: fingerprint(said) });
    }
    return { value: clip(task.journal.get('nudge', key)?.text ?? '', PREVIEW) };
  });
}
