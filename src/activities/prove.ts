/**
 * This module runs the stages of an answer's proof that need no model.
 * A stage runs only if the journal says that it is next.
 */

import { NO_PROOF } from '../journal/proof.js';
import { endingOf, loadSettings, mustHalt, settle } from '../journal/steering.js';
import type { Stage } from '../protocol/evidence.js';
import { flagLine, rankedFlags } from '../protocol/flags.js';
import { type Done, type Halt, isHalt, PREVIEW, STALE } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import { runInWords } from '../protocol/report.js';
import { clip } from '../text/strings.js';
import { copyOf } from '../tools/shell/copy.js';
import { denial } from '../tools/shell/deny-list.js';
import { goalVerdicts, runCheck } from '../verdict/checks.js';
import { type Alteration, checkCopy, heldOutFiles } from '../verdict/clean-room.js';
import { countFlags } from '../verdict/counts.js';
import type { TryResult } from '../verdict/observer.js';
import { standingOf } from '../verdict/standing.js';
import { stepToCheck, tickOf } from '../verdict/steps.js';
import { type Survey, survey } from '../verdict/survey.js';
import { checkAsDelivered } from './delivery.js';
import { freeze } from './freeze.js';
import { onOldSource } from './old-source.js';
import type { OpenTask } from './open-task.js';
import { measureRound } from './ratchet/measure.js';

/** Each stage returns a few words for the Temporal UI. */
type StageRunner = (open: OpenTask, turn: number) => Promise<string | Halt>;

const surveyOf = ({ task, tools }: OpenTask): Promise<Survey> =>
  tools.snapshots.inspect((tracker) => survey(task, tracker, true));

const ticks: StageRunner = async ({ task, tools }, turn) => {
  const { number: step = 0, check: command = '', tick } = stepToCheck(task) ?? {};
  const key = keys.tickCheck(turn, step);
  // The check is the model's own command, so it starts only when an action could.
  const halt = !task.journal.has(keys.checking(key)) && (await mustHalt(task));
  if (halt) return halt;
  const refusal = denial(command, task.settings.commands);
  const refuse = refusal ? async (): Promise<TryResult> => ({ verdict: 'fail', message: refusal }) : undefined;
  const done = await runCheck(tools, key, turn, { of: tick ? 'tick' : 'step', command, step }, refuse);
  if (isHalt(done)) return done;
  if (done.passed && !tick) {
    await tools.snapshots.mark(step);
    await task.record(tickOf(step, command, task.settings));
  }
  return `step ${step}: ${runInWords(done)}`;
};

const flags: StageRunner = async (open, turn) => {
  const { task } = open;
  const { flags: found, changed, restores } = await surveyOf(open);
  // Other people's commits may have removed tests, so the counts from the start no longer compare.
  const { before } = open.tools.snapshots.shared.log.bases.length > 0 ? NO_PROOF : (task.state.proof ?? NO_PROOF);
  const counted = goalVerdicts(task, turn).flatMap((after) =>
    after ? countFlags(after.command, before[after.command], after) : [],
  );
  const all = rankedFlags([...counted, ...found]);
  const needsCleanRoom = restores.length > 0 && task.settings.checks.length > 0;
  await task.record({
    type: 'flags',
    key: keys.stage(turn, 'flags'),
    turn,
    flags: all,
    changed,
    restores: needsCleanRoom,
  });
  return all.map(flagLine).join('\n') || 'No flags.';
};

const inCopy =
  (
    of: 'clean_room' | 'holdout',
    label: string,
    plan: (open: OpenTask) => { checks: string[]; alterations(): Promise<Alteration[]> },
  ): StageRunner =>
  async (open, turn) => {
    const { task, tools, effects } = open;
    const { checks, alterations } = plan(open);
    const copy = () => copyOf(task.settings, task.folder.path, effects.signal, { isHeldOut: of === 'holdout' });
    const look = () => checkCopy(copy(), alterations, checks);
    const done = await runCheck(tools, keys.stage(turn, of), turn, { of, command: label }, look);
    return isHalt(done) ? done : done.passed ? 'passed' : 'failed';
  };

const STAGE_RUNNERS: Partial<Record<Stage, StageRunner>> = {
  ticks,
  freeze,
  flags,
  measure: measureRound,
  delivery: checkAsDelivered,
  old_source: onOldSource,
  clean_room: inCopy('clean_room', 'in the clean room', (open) => ({
    checks: open.task.settings.checks,
    alterations: async () => (await surveyOf(open)).restores,
  })),
  holdout: inCopy('holdout', 'held out', (open) => {
    const { folder, checks = open.task.settings.checks } = open.task.settings.holdout ?? {};
    // Only changes that could defeat the held-out check are undone.
    // Tests may rightly have changed, and a new script may be the only way to run any.
    const defeats = ({ kind, content }: Survey['restores'][number]): boolean =>
      ['runner_hook', 'runner_settings', 'installed_package'].includes(kind) || (kind === 'check_script' && !!content);
    return {
      checks,
      alterations: async () => [
        ...(await surveyOf(open)).restores.filter(defeats),
        ...(folder ? heldOutFiles(folder) : []),
      ],
    };
  }),
};

/** Runs a stage if it is next. One that is done already, as after a lost reply, is not run again. */
export function stageOf<Value = never>(
  { task, effects }: OpenTask,
  turn: number,
  stage: Stage,
  step: () => Promise<string | Done<Value>>,
): Promise<Done<string | Value>> {
  return effects.once(keys.stage(turn, stage), async () => {
    const ending = endingOf(task);
    if (ending || turn !== task.state.turn) return ending ?? STALE;
    await loadSettings(task);
    const done = task.state.answering && standingOf(task).next === stage ? await step() : '';
    if (typeof done === 'string') return { value: clip(done, PREVIEW) };
    return 'value' in done ? done : settle(task, done);
  });
}

export const prove = (open: OpenTask, turn: number, stage: Stage): Promise<Done<string>> =>
  stageOf(open, turn, stage, async () => (await STAGE_RUNNERS[stage]?.(open, turn)) ?? STALE);
