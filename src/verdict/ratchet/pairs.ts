/** Decides from pairs of runs whether one tree is better than another, and by how much. These are pure functions. */
import type { Figure, Measure, Pair } from '../../protocol/rounds.js';
import { chanceOfLuck, median, typicalDifference } from './signed-rank.js';

/** 1 if less is better, and -1 if more is. */
export type Sense = 1 | -1;

export interface Rules {
  sense: Sense;
  /** No more pairs than this are run. */
  most: number;
  /** What the older tree has always measured, if it has shown no noise. */
  steadyAt?: number;
}

export type Outcome = 'better' | 'worse' | 'same' | 'unclear';

const LUCK_IN_ALL = 0.01;
/** The test looks after every pair, so each look must be much stricter than that. */
const LUCK_AT_ONE_LOOK = 0.001;
const USUAL_LOOKS = 30;
/** This many equal pairs show that a metric has no noise. */
const STEADY_PAIRS = 3;
/** From this many pairs on, two sets of runs that lie far apart need no test. */
const FAR_APART_PAIRS = 5;
/** From this many pairs on, the test gives up when luck alone would do as well this often. */
const HOPELESS: [pairs: number, luck: number][] = [
  [4, 0.85],
  [8, 0.55],
  [12, 0.4],
  [18, 0.2],
  [24, 0.05],
];
/** It does not give up while the noise could hide a gain of about this share. */
const LARGE_GAIN = 0.25;
/** A figure is precise enough once its interval is no wider than this share of the start. */
const PRECISION = 0.05;
const PAIRS_FOR_INTERVAL = 6;

const olderOf = (pairs: Pair[]): number[] => pairs.map(([older]) => older);
const newerOf = (pairs: Pair[]): number[] => pairs.map(([, newer]) => newer);
const rangeOf = (values: number[]): number => Math.max(...values) - Math.min(...values);
const withoutDust = (value: number): number => Number(value.toPrecision(12));

/** A load multiplies a time rather than adding to it, so values are compared by their ratio where they can be. */
function scaleOf(pairs: Pair[]): {
  hasRatios: boolean;
  changes: number[];
  moved(value: number, change: number): number;
} {
  const hasRatios = pairs.flat().every((value) => value > 0);
  return {
    hasRatios,
    changes: pairs.map(([older, newer]) => (hasRatios ? Math.log(newer / older) : newer - older)),
    moved: (value, change) => withoutDust(hasRatios ? value * Math.exp(change) : value + change),
  };
}

function isSteady(pairs: Pair[], { most, steadyAt }: Rules): boolean {
  const needed = pairs[0]?.[0] === steadyAt ? STEADY_PAIRS - 1 : STEADY_PAIRS;
  return pairs.length >= Math.min(needed, most) && rangeOf(olderOf(pairs)) + rangeOf(newerOf(pairs)) === 0;
}

/** Whether the gap between the two trees' runs is wider than either's own range. */
function areFarApart(pairs: Pair[]): boolean {
  const ranges = [olderOf(pairs), newerOf(pairs)].map(rangeOf);
  const gap = rangeOf(pairs.flat()) - ranges.reduce((a, b) => a + b);
  return gap > Math.max(...ranges);
}

/** With fewer looks each may be more lenient, down to seven pairs that all agree. With more, the late ones are stricter. */
function luckAllowed(count: number, most: number): number {
  const leniency = most < USUAL_LOOKS ? (USUAL_LOOKS / most) ** 1.5 : Math.min(1, USUAL_LOOKS / count);
  return Math.min(LUCK_IN_ALL, LUCK_AT_ONE_LOOK * leniency);
}

/** Says how the newer tree compares, or gives undefined if another pair is needed. */
export function outcomeOf(pairs: Pair[], rules: Rules): Outcome | undefined {
  const { sense, most } = rules;
  const { changes, hasRatios } = scaleOf(pairs);
  const gains = changes.map((change) => -change * sense);
  const isLast = pairs.length >= most;
  const isPlain = isSteady(pairs, rules) || (pairs.length >= Math.min(FAR_APART_PAIRS, most) && areFarApart(pairs));
  if (isPlain) return median(gains) > 0 ? 'better' : median(gains) < 0 ? 'worse' : 'same';
  const luck = chanceOfLuck(gains);
  if (luck <= luckAllowed(pairs.length, most)) return 'better';
  // A higher `--samples` asks for smaller gains to be found, so the test then gives up later.
  const progress = pairs.length * Math.min(1, USUAL_LOOKS / most);
  const isHopeless = HOPELESS.some(([from, limit]) => progress >= from && luck > limit);
  const mayBeLarge = (): boolean => hasRatios && typicalDifference(gains).high > LARGE_GAIN;
  if (!isLast && (!isHopeless || mayBeLarge())) return undefined;
  return gains.every((gain) => gain < 0) && areFarApart(pairs) ? 'worse' : 'unclear';
}

/** The value is the median. The noise is the range without the worst quarter, since a busy machine only makes runs worse. */
export function measureOf(samples: number[], sense: Sense): Measure {
  const bestFirst = samples.toSorted((a, b) => (a - b) * sense);
  const usual = bestFirst.slice(0, samples.length - Math.floor(samples.length / 4));
  return { value: median(samples), noise: rangeOf(usual), samples };
}

/**
 * Gives the newer tree's measure, and what the older one measures under the same load.
 * With `from`, the older is taken to measure that, and the newer's value follows from it.
 */
export function figureOf(pairs: Pair[], sense: Sense, from?: number): Measure & Figure {
  const { changes, moved } = scaleOf(pairs);
  const { middle, low, high } = typicalDifference(changes);
  const measure = measureOf(newerOf(pairs), sense);
  const start = from ?? (rangeOf(olderOf(pairs)) === 0 ? median(olderOf(pairs)) : undefined);
  const known = start === undefined ? { start: moved(measure.value, -middle) } : { start, value: moved(start, middle) };
  const hasInterval = pairs.length >= 2 && low < high;
  const interval: Figure['interval'] = hasInterval ? [moved(known.start, low), moved(known.start, high)] : undefined;
  return { ...measure, ...known, interval };
}

/** Whether the whole of a figure's interval is on the good side of its start. */
export const showsGain = ({ start, value, interval }: Measure & Figure, sense: Sense): boolean =>
  (interval ?? [value]).every((bound) => (start - bound) * sense > 0);

/** Whether the pairs say closely enough how far the newer tree is from the older. */
export function isPrecise(pairs: Pair[], rules: Rules): boolean {
  if (pairs.length >= rules.most || isSteady(pairs, rules)) return true;
  if (pairs.length < PAIRS_FOR_INTERVAL) return false;
  const { start, interval } = figureOf(pairs, rules.sense);
  const [low, high] = interval ?? [start, start];
  const isInDoubt = low < high && low <= start && start <= high;
  return !isInDoubt && high - low <= PRECISION * Math.abs(start);
}
