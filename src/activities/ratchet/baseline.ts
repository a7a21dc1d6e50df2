/**
 * This activity builds and measures the state that a ratchet's rounds start from.
 * It runs at the start, and again whenever that state may have changed.
 */
import { metricOf } from '../../config/task-settings.js';
import { roundsSoFar, targetOf } from '../../journal/rounds.js';
import { endingOf, settle } from '../../journal/steering.js';
import { listFolder } from '../../os/files.js';
import { type Done, failed, type Halt, isHalt, STALE } from '../../protocol/halt.js';
import type { EntryOf } from '../../protocol/journal.js';
import { keys } from '../../protocol/keys.js';
import { type Start, withUnit } from '../../protocol/rounds.js';
import { BuiltTrees, builtName } from '../../tools/shell/built-trees.js';
import { runCheck } from '../../verdict/checks.js';
import { figureOf, measureOf } from '../../verdict/ratchet/pairs.js';
import { whyCannotRun } from '../../verdict/runnable.js';
import { isEditedByHand } from '../../workspace/changes/edits.js';
import type { OpenTask } from '../open-task.js';
import { ROUND } from '../round.js';
import { followPerson } from './origin.js';
import { measuring, type Scales, Unreadable } from './scales.js';
import { alignWithBuilt, settleRound } from './settle.js';

type Baseline = Omit<EntryOf<'baseline'>, 'seq' | 'at'>;

const isAmbiguous = ({ problem }: Unreadable): boolean => problem.includes('--metric-pattern');

/** A check that fails is run once more, since a failure here lifts the rule that a round must be a gain. */
async function doChecksPass({ task, tools }: OpenTask, key: string): Promise<boolean | Halt> {
  const { settings, state } = task;
  const isFirst = state.turn === 0 && state.resumption === 0 && !state.amended;
  const of = isFirst ? 'baseline' : 'best';
  let doAllPass = true;
  for (const [index, command] of (settings.precheck ? settings.checks : []).entries()) {
    const checkKey = isFirst ? keys.goalCheck(0, index + 1) : `${key}.check${index + 1}`;
    let ran = await runCheck(tools, checkKey, state.turn, { of, command });
    const mayBeFlaky = !isHalt(ran) && !ran.passed && ran.exitCode !== null && !whyCannotRun(ran);
    if (mayBeFlaky) ran = await runCheck(tools, `${checkKey}.again`, state.turn, { of, command });
    if (isHalt(ran)) return ran;
    doAllPass &&= ran.passed;
  }
  return doAllPass;
}

/** A check may build into /tmp what the metric runs. Only such a metric gets the task's /tmp, where a model could plant a gain. */
async function firstRuns(
  { task }: OpenTask,
  scales: Scales,
  built: string,
): Promise<{ samples: number[]; needsTmp?: true }> {
  try {
    return { samples: await scales.alone(built) };
  } catch (error) {
    const mayLackFiles =
      error instanceof Unreadable && !isAmbiguous(error) && listFolder(task.folder.file('tmp')).length > 0;
    if (!mayLackFiles) throw error;
    await scales.trees.make(built, { withTmp: true });
    return { samples: await scales.alone(built), needsTmp: true };
  }
}

async function measureBest(open: OpenTask, scales: Scales, key: string, checksPass: boolean): Promise<Baseline> {
  const { settings, state } = open.task;
  const { start, kept = 0 } = state.rounds ?? {};
  const { sense } = scales.rules;
  const built = builtName(key);
  const { samples, needsTmp } = await firstRuns(open, scales, built);
  const alone = measureOf(samples, sense);
  const { readAs, line } = scales;
  const reading = { readAs, pattern: settings.metricPattern, needsTmp };
  const found = { type: 'baseline', ...alone, built, checksPass, line } as const;
  const pairs = kept > 0 ? await scales.againstStart(key, built) : undefined;
  // An earlier release read the last number, whatever that was, and such a start cannot be compared with anything else.
  const isReadAsBefore = start?.pattern === reading.pattern && (start?.readAs !== undefined || !readAs?.tool);
  if (!start || kept === 0 || !(pairs || isReadAsBefore))
    return { ...found, began: { value: alone.value, built, checksPass, ...reading } };
  const since = scales.trees.get(start.built)?.madeAt ?? state.createdAt;
  const hasYourEdits = isEditedByHand(open.tools.snapshots.shared.log, ({ at }) => at > since) || undefined;
  const figure = pairs && figureOf(pairs, sense);
  return { ...found, ...figure, began: { ...start, value: figure?.start ?? start.value, ...reading, hasYourEdits } };
}

function warnOf({ task }: OpenTask, { checksPass, built }: Baseline, began: Start | undefined): void {
  const { target } = task.settings;
  const whatever = began?.built === built ? ', whatever it measures' : ', unless it is worse than the start';
  if (!checksPass)
    task.warn(`The checks fail as things stand, so the first round that passes them is kept${whatever}.`);
  if (target !== undefined && targetOf(task.settings, began) === undefined)
    task.warn(`The target ${target} is not in a unit of the metric's, so it cannot be reached. Correct it with amend.`);
}

export function baseline(open: OpenTask): Promise<Done<string>> {
  const { task, tools, effects } = open;
  return effects.once(ROUND, async () => {
    const { settings, state } = task;
    const ending = endingOf(task);
    const { isBetween, ratchet, number } = roundsSoFar(state, settings) ?? {};
    if (ending || !isBetween || !ratchet) return ending ?? STALE;
    if (ratchet.isMeasured) return { value: '' };
    await settleRound(open);
    await tools.snapshots.start();
    const { start: snapshot, failure } = tools.snapshots.shared.log;
    if (!snapshot)
      return (
        endingOf(task) ?? failed('no_snapshot', `No round could be taken back, since there is no snapshot: ${failure}.`)
      );
    const key = `${state.turn}.baseline${number}-${state.resumption}-${state.amended?.count ?? 0}-${state.rounds?.best?.built ?? ''}`;
    if (!task.journal.has(keys.intent(key))) {
      await followPerson(open);
      await task.record({ type: 'intent', key: keys.intent(key), intent: 'baseline' });
    }

    // The checks come first, as they do in a round, since they may build what the metric runs.
    const checksPass = await doChecksPass(open, key);
    if (typeof checksPass !== 'boolean') return settle(task, checksPass);
    await tools.stopProcesses();
    const trees = new BuiltTrees(task, effects.signal);
    if (!trees.get(builtName(key))) await trees.make(builtName(key));
    const { start, kept } = state.rounds ?? {};
    const readAs = kept && start?.pattern === settings.metricPattern ? start?.readAs : undefined;
    const found = await measuring(open, readAs, (scales) => measureBest(open, scales, key, checksPass)).catch(
      (error) => (error instanceof Unreadable ? unreadable(open, error) : Promise.reject(error)),
    );
    if (isHalt(found)) return settle(task, found);
    await alignWithBuilt(open, found.built, Infinity);
    warnOf(open, found, found.began);
    await task.record(found);
    await trees.keepOnly(found.built, found.began?.built);
    return { value: withUnit(found.value, found.began?.readAs?.unit) };
  });
}

function unreadable({ task: { settings } }: OpenTask, error: Unreadable): Halt {
  const toGoOn = isAmbiguous(error) ? `\nGive that flag to: dogged resume ${settings.id}` : '';
  return failed('bad_metric', `The metric cannot be read from ${metricOf(settings)}, since ${error.problem}${toGoOn}`);
}
