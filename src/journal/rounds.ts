/** This is the part of the fold that counts rounds. `roundsSoFar` compares the counts with a task's settings. */
import { needsOwnProof } from '../config/task-kind.js';
import { metricOf, type TaskSettings } from '../config/task-settings.js';
import type { Entry, TaskState } from '../protocol/journal.js';
import type { MetricResult, Rounds } from '../protocol/rounds.js';
import type { RoundsSoFar } from '../protocol/workflow.js';

const NO_ROUNDS: Rounds = { number: 0, from: 0, earlier: 0, kept: 0, dry: 0, trend: [] };
const TREND = 30;

export function roundsAfter(state: TaskState, entry: Entry): Rounds | undefined {
  const rounds = state.rounds ?? NO_ROUNDS;
  switch (entry.type) {
    case 'baseline': {
      const { value, noise, samples, exitCode, checksPass } = entry;
      const best = { value, noise, samples, checksPass, round: rounds.best?.round ?? 0 };
      return { ...rounds, start: rounds.start ?? { value, exitCode }, best, isStale: undefined };
    }
    case 'measured':
      return entry.doubtsBest ? { ...rounds, isStale: true } : undefined;
    case 'round_started':
      return { ...rounds, number: entry.round, from: state.turn, outcome: undefined, isOwed: undefined };
    case 'round': {
      const { round, outcome, measure } = entry;
      const trend = [...rounds.trend, { round, outcome, value: measure?.value }].slice(-TREND);
      const ended = { ...rounds, number: round, outcome, trend };
      return outcome === 'kept' && measure
        ? { ...ended, kept: rounds.kept + 1, dry: 0, best: { ...measure, round, checksPass: true }, isStale: undefined }
        : { ...ended, dry: rounds.dry + 1 };
    }
    case 'message':
      // A message with no key did not come through the inbox.
      // It reports an amendment or an undo, so the best must be measured again.
      return state.rounds && entry.key === undefined ? { ...rounds, isStale: true } : undefined;
    case 'resumed':
    case 'forked': {
      if (!state.rounds) return undefined;
      if (entry.type === 'resumed' && !state.result)
        return state.hold?.reason === 'paused' ? { ...rounds, isStale: true } : undefined;
      const isFollowUp = entry.key === undefined;
      // A ratchet is forked at its best state, so the round that was under way counts as stopped.
      const outcome = rounds.outcome ?? (rounds.best && rounds.number ? 'stopped' : undefined);
      const anew = isFollowUp && { earlier: rounds.number - (outcome || !rounds.number ? 0 : 1), isOwed: true };
      return { ...rounds, outcome, dry: 0, isStale: true, ...anew };
    }
    default:
      return undefined;
  }
}

/** Returns undefined unless the task works in rounds. With no metric, the first round needs no entry to begin it. */
export function roundsSoFar({ rounds }: TaskState, settings: TaskSettings): RoundsSoFar | undefined {
  const { target, patience, minimize } = settings;
  const hasMetric = metricOf(settings) !== undefined;
  if (!needsOwnProof(settings) || !(hasMetric || settings.rounds)) return undefined;
  const { earlier, outcome, best, isStale, isOwed = false, dry, kept } = rounds ?? NO_ROUNDS;
  const number = rounds?.number ?? (hasMetric ? 0 : 1);
  const meets = (wanted: number): boolean =>
    best?.checksPass === true && (minimize ? best.value <= wanted : best.value >= wanted);
  return {
    number,
    isLast: number - earlier >= (settings.rounds ?? Infinity),
    isBetween: number === 0 || outcome !== undefined,
    ...(hasMetric && {
      ratchet: {
        isMeasured: best !== undefined && !isStale,
        hasUnreadFollowUp: isOwed,
        isOutOfPatience: dry >= patience,
        hasGained: kept > 0 && best?.checksPass === true,
        meetsTarget: target === undefined ? undefined : meets(target),
      },
    }),
  };
}

export function metricResult({ rounds }: TaskState): MetricResult | undefined {
  const { start, best, number, kept } = rounds ?? NO_ROUNDS;
  return (
    start &&
    best && { start: start.value, best: best.value, noise: best.noise, round: best.round, rounds: number, kept }
  );
}
