/** This is the part of the fold that counts rounds. `roundsSoFar` compares the counts with a task's settings. */
import { needsOwnProof } from '../config/task-kind.js';
import { metricOf, senseOf, type TaskSettings } from '../config/task-settings.js';
import type { Entry } from '../protocol/journal.js';
import type { MetricResult, Rounds, Start } from '../protocol/rounds.js';
import type { TaskState } from '../protocol/state.js';
import { inUnit, parseQuantity } from '../protocol/units.js';
import type { RoundsSoFar } from '../protocol/workflow.js';

const NO_ROUNDS: Rounds = { number: 0, from: 0, earlier: 0, kept: 0, dry: 0, trend: [] };
const TREND = 30;

export function roundsAfter(state: TaskState, entry: Entry): Rounds | undefined {
  const rounds = state.rounds ?? NO_ROUNDS;
  switch (entry.type) {
    case 'baseline': {
      const { value, noise, samples, start, interval, built, checksPass, began } = entry;
      const best = { value, noise, samples, start, interval, built, checksPass, round: rounds.best?.round ?? 0 };
      return { ...rounds, start: began ?? rounds.start ?? { value }, best, isStale: undefined };
    }
    case 'settled':
      return { ...rounds, isSettled: true };
    case 'measured':
      return entry.doubtsBest ? { ...rounds, isStale: true } : undefined;
    case 'round_started':
      return { ...rounds, number: entry.round, from: state.turn, outcome: undefined, isOwed: undefined };
    case 'round': {
      const { round, outcome, measure } = entry;
      const trend = [...rounds.trend, { round, outcome, value: measure?.value }].slice(-TREND);
      const isStale = rounds.isStale || entry.doubtsBest;
      const ended = { ...rounds, number: round, outcome, trend, isStale, isSettled: undefined };
      return outcome === 'kept' && measure
        ? {
            ...ended,
            mend: undefined,
            hasMended: rounds.mend && true,
            kept: rounds.kept + 1,
            dry: 0,
            best: { ...measure, round, checksPass: true },
          }
        : { ...ended, dry: rounds.dry + 1 };
    }
    case 'message':
      // A message may report an amendment or an undo, or speak of a file that the person has just saved.
      return state.rounds && { ...rounds, isStale: true, mend: entry.mend ?? rounds.mend };
    case 'resumed':
    case 'forked': {
      if (!state.rounds) return undefined;
      if (entry.type === 'resumed' && !state.result)
        return state.hold?.reason === 'paused' ? { ...rounds, isStale: true } : undefined;
      const isFollowUp = entry.key === undefined;
      // A ratchet is forked at its best state, so the round that was under way counts as stopped.
      const outcome = rounds.outcome ?? (rounds.best && rounds.number ? 'stopped' : undefined);
      const anew = isFollowUp && { earlier: rounds.number - (outcome || !rounds.number ? 0 : 1), isOwed: true };
      return { ...rounds, outcome, dry: 0, isStale: true, mend: undefined, hasMended: undefined, ...anew };
    }
    default:
      return undefined;
  }
}

/** Returns undefined unless the task works in rounds. With no metric, the first round needs no entry to begin it. */
export function roundsSoFar({ rounds }: TaskState, settings: TaskSettings): RoundsSoFar | undefined {
  const { patience } = settings;
  const hasMetric = metricOf(settings) !== undefined;
  if (!needsOwnProof(settings) || !(hasMetric || settings.rounds)) return undefined;
  const { earlier, outcome, start, best, isStale, isOwed = false, dry, kept } = rounds ?? NO_ROUNDS;
  const number = rounds?.number ?? (hasMetric ? 0 : 1);
  const sense = senseOf(settings);
  const target = targetOf(settings, start);
  const isSound = best?.checksPass === true;
  const isAhead = best !== undefined && ((best.start ?? start?.value ?? best.value) - best.value) * sense > 0;
  const meetsTarget = isSound && target !== undefined && (target - best.value) * sense >= 0;
  return {
    number,
    isLast: number - earlier >= (settings.rounds ?? Infinity),
    isBetween: number === 0 || outcome !== undefined,
    ...(hasMetric && {
      ratchet: {
        isMeasured: best !== undefined && !isStale,
        hasUnreadFollowUp: isOwed,
        isOutOfPatience: dry >= patience || (rounds?.hasMended === true && target === undefined),
        hasGained: kept > 0 && isSound && (isAhead || start?.checksPass !== true),
        meetsTarget: settings.target === undefined ? undefined : meetsTarget,
      },
    }),
  };
}

/** Gives the target in the metric's own unit. There is none if the two units do not convert. */
export function targetOf({ target }: TaskSettings, start: Start | undefined): number | undefined {
  const quantity = typeof target === 'string' ? parseQuantity(target) : undefined;
  return typeof target === 'number' ? target : quantity && inUnit(quantity, start?.readAs?.unit);
}

export function metricResult({ rounds }: TaskState, settings: TaskSettings): MetricResult | undefined {
  const { start, best, number, kept } = rounds ?? NO_ROUNDS;
  if (!start || !best) return undefined;
  const from = best.start ?? start.value;
  return {
    start: from,
    best: best.value,
    noise: best.noise,
    unit: start.readAs?.unit,
    interval: best.interval,
    checksFailedAtStart: start.checksPass === false || undefined,
    hasYourEdits: start.hasYourEdits,
    isWorse: (best.value - from) * senseOf(settings) > 0 || undefined,
    round: best.round,
    rounds: number,
    kept,
  };
}
