/** This stage of a round's proof measures the candidate against the best tree, and then against the starting one. */
import { type Halt, isHalt, STALE } from '../../protocol/halt.js';
import type { EntryOf } from '../../protocol/journal.js';
import { keys } from '../../protocol/keys.js';
import { changeInWords, figure, type Pair, type Rounds, withUnit } from '../../protocol/rounds.js';
import { BuiltTrees, builtName } from '../../tools/shell/built-trees.js';
import type { Alteration } from '../../verdict/clean-room.js';
import { runSeeingThroughPipes } from '../../verdict/pipes.js';
import { figureOf, type Outcome, outcomeOf, showsGain } from '../../verdict/ratchet/pairs.js';
import { isEditedByHand, ofRound } from '../../workspace/changes/edits.js';
import { isExternal, textOf } from '../../workspace/place.js';
import { isUncopied, partsOf } from '../../workspace/store/version.js';
import type { Tracker } from '../../workspace/track/tracker.js';
import { installsForChanges } from '../delivery.js';
import type { OpenTask } from '../open-task.js';
import { measuring, type Scales, Unreadable } from './scales.js';

type Verdict = Pick<EntryOf<'measured'>, 'measure' | 'isGain' | 'why' | 'doubtsBest'>;
type Known = Rounds & Required<Pick<Rounds, 'start' | 'best'>>;

/** The two built trees to compare. */
interface Match {
  key: string;
  older: string;
  candidate: string;
  /** `older` is not the best tree as it was measured, but the candidate without its round. */
  isRebuilt: boolean;
  /** The checks or CI fail on `older`, so a candidate that passes them need not be faster. */
  mendsChecks: boolean;
}

async function withoutRound({ log, objects }: Tracker): Promise<Alteration[]> {
  const alterations: Alteration[] = [];
  for (const { name, from } of await ofRound(log, objects)) {
    if (isExternal(name) || isUncopied(from)) continue;
    const [content] = from ? await objects.contents(from) : [];
    alterations.push({ path: textOf(name), content, mode: from ? partsOf(from).mode : undefined });
  }
  return alterations;
}

async function doChecksPassIn({ task: { settings } }: OpenTask, trees: BuiltTrees, built: string): Promise<boolean> {
  for (const check of settings.checks) {
    const { verdict } = await runSeeingThroughPipes(check, settings.workspace, (bash) => trees.run(built, bash));
    if (verdict !== 'pass') return false;
  }
  return true;
}

async function prepare(open: OpenTask, key: string, { start, best, mend }: Known): Promise<Match> {
  const { task, tools, effects } = open;
  const trees = new BuiltTrees(task, effects.signal);
  // The task's processes would disturb the runs, and could change the files while they are copied.
  await tools.stopProcesses();
  await trees.restAll();
  // What the person changed in the checkout during the round must be on both sides, or the round would get the credit.
  const { log } = tools.snapshots.shared;
  const isRebuilt = !trees.get(best.built) || isEditedByHand(log, ({ seq }) => seq > (log.marks.get('round') ?? 0));
  const older = (!isRebuilt && best.built) || builtName(`${key}.older`);
  if (!trees.get(older))
    await trees.make(older, { withTmp: start.needsTmp, alterations: await tools.snapshots.inspect(withoutRound) });
  const candidate = builtName(key);
  if (!trees.get(candidate)) await trees.make(candidate, { homeOf: older });
  for (const install of await installsForChanges(open, await tools.snapshots.changedInRound()))
    await trees.run(candidate, install);
  if (start.needsTmp) await doChecksPassIn(open, trees, candidate);
  const isInDoubt = isRebuilt || !best.checksPass;
  const mendsChecks =
    mend !== undefined || (isInDoubt && !(await doChecksPassIn(open, trees, older)) && !best.checksPass);
  return { key, older, candidate, isRebuilt, mendsChecks };
}

function whyNoGain(outcome: Outcome, pairs: Pair[], from: number, to: string): string {
  if (outcome === 'same') return `it is still ${to}`;
  if (outcome === 'worse') return `${to} is worse than ${figure(from)}`;
  return `${to} could not be shown to be better than ${figure(from)}, in ${pairs.length} pairs of runs`;
}

async function judge(scales: Scales, match: Match, { start, best, kept }: Known): Promise<Verdict> {
  const { key, older, candidate, isRebuilt, mendsChecks } = match;
  const rules = { ...scales.rules, steadyAt: best.noise === 0 && !best.interval ? best.value : undefined };
  const { sense } = rules;
  // `--samples 1` says that the metric has no noise, so the best tree need not be run again.
  const pairs: Pair[] =
    rules.most === 1 && !isRebuilt
      ? [[best.value, await scales.once(candidate)]]
      : await scales.inPairs(key, older, candidate, (soFar) => outcomeOf(soFar, rules) !== undefined);
  const unit = scales.readAs?.unit;
  const outcome = outcomeOf(pairs, rules) ?? 'unclear';
  const step = figureOf(pairs, sense);
  const now = withUnit(step.value, unit);
  // The trend shows each round as if it had been measured under the load that the best one had.
  const { value, noise, samples } = figureOf(pairs, sense, best.value);
  const measure = { value, noise, samples };
  if (outcome !== 'better' && !mendsChecks)
    return { isGain: false, measure, why: whyNoGain(outcome, pairs, step.start, now) };

  // The runs that picked a winner flatter it, so the figure for the person comes from new ones.
  const isExact = !step.interval && step.start === rules.steadyAt;
  const againstStart = isExact ? undefined : await scales.againstStart(key, candidate);
  const began = best.start ?? start.value;
  const total = againstStart ? figureOf(againstStart, sense) : { ...measure, start: began };
  const isAlreadyBehind = kept > 0 && !showsGain({ ...best, start: began }, sense);
  const mayBeWorse = isRebuilt || isAlreadyBehind || (mendsChecks && kept === 0);
  const holds = mendsChecks ? (total.start - total.value) * sense >= 0 : showsGain(total, sense);
  if (!holds && !mayBeWorse)
    return { isGain: false, measure, why: `it is no gain on the start: ${changeInWords(total, total.value, unit)}` };
  const why = mendsChecks ? `the checks pass now, and the metric is ${now}` : `${figure(step.start)} → ${now}`;
  return { isGain: true, measure: { ...total, built: candidate }, why };
}

async function verdictOn(open: OpenTask, key: string, known: Known): Promise<Verdict | Halt> {
  const isUnchanged = !known.mend?.merge && (await open.tools.snapshots.changedInRound()).length === 0;
  if (isUnchanged) return { isGain: false, why: 'nothing was changed' };
  const match = await prepare(open, key, known);
  const doubtsBest = match.isRebuilt || !(known.best.checksPass || match.mendsChecks) || undefined;
  try {
    const verdict = await measuring(open, known.start.readAs, (scales) => judge(scales, match, known));
    return isHalt(verdict) ? verdict : { ...verdict, doubtsBest };
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    if (error.built === match.candidate)
      return { isGain: false, why: `the metric cannot be read, since ${error.problem}`, doubtsBest };
    return { isGain: false, why: `the best state could not be measured, since ${error.problem}`, doubtsBest: true };
  }
}

export async function measureRound(open: OpenTask, turn: number): Promise<string | Halt> {
  const { rounds } = open.task.state;
  const key = keys.stage(turn, 'measure');
  if (!rounds?.best || !rounds.start) return STALE;
  const verdict = await verdictOn(open, key, { ...rounds, start: rounds.start, best: rounds.best });
  if (isHalt(verdict)) return verdict;
  await open.task.record({ type: 'measured', key, turn, ...verdict });
  return verdict.why;
}
