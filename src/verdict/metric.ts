/** Reading a metric, and telling a gain from luck. Pure arithmetic. */
import { figure, type Measure } from '../protocol/rounds.js';
import type { CheckResult } from '../protocol/task.js';
import { clip } from '../text/strings.js';

/** A number that is no part of a name, such as p95, nor of a version. Commas may part its thousands. */
const NUMBER = /(?<![\w.])(?:[-−](?=[\d.]))?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d+)?/gi;
/** This many equal samples show that a metric has no noise. */
const STEADY = 4;

/** 1 if less is better, and -1 if more is. */
export type Sense = 1 | -1;

/**
 * The last number that a run printed, or why it has none. A run that fails counts only if it ends in a bare number,
 * and fails as the `first` run did, or as `grep -c` does when it counts nothing.
 */
export function numberIn(
  { command, output, exitCode }: Omit<CheckResult, 'passed'>,
  first?: Pick<CheckResult, 'exitCode'>,
): number | string {
  const printed = output.slice(0, Math.max(0, output.lastIndexOf('\n[exit code'))).trim();
  const last = printed.match(NUMBER)?.at(-1);
  const value = Number(last?.replaceAll(',', '').replace('−', '-'));
  const countsNothing = exitCode === 1 && value === 0 && /grep\b/.test(command);
  const failsAsUsual = exitCode !== null && (first?.exitCode ?? exitCode) === exitCode;
  const isBare = printed.split('\n').at(-1)?.trim() === last;
  if (exitCode !== 0 && !(isBare && (countsNothing || failsAsUsual))) return `it failed:\n${clip(output, 1000)}`;
  return Number.isFinite(value) ? value : `it printed no number:\n${clip(output, 1000)}`;
}

/** A busy machine only ever makes a run worse, so the worst quarter says nothing of the work. */
const spared = (count: number): number => Math.floor(count / 4);
const bestFirst = (samples: number[], sense: Sense): number[] => samples.toSorted((a, b) => (a - b) * sense);

export function measureOf(samples: number[], sense: Sense): Measure {
  const sorted = bestFirst(samples, sense);
  const at = (index: number): number => sorted[Math.floor(index)] ?? Number.NaN;
  const value = (at((sorted.length - 1) / 2) + at(sorted.length / 2)) / 2;
  return { value, noise: Math.abs(at(sorted.length - 1 - spared(sorted.length)) - at(0)), samples };
}

/** How many samples are no better than the luckiest of the best state's. */
function misses(samples: number[], best: Measure, sense: Sense): number {
  const [luckiest = best.value] = bestFirst(best.samples, sense);
  return samples.filter((sample) => (sample - luckiest) * sense >= 0).length;
}

/** Sampling stops early if the metric is steady, or once it cannot beat `best`. */
export function isEnough(samples: number[], wanted: number, sense: Sense, best?: Measure): boolean {
  const isSteady = samples.length >= STEADY && new Set(samples).size === 1;
  return samples.length >= wanted || isSteady || (best !== undefined && misses(samples, best, sense) > spared(wanted));
}

/** `doubtsBest`: only the best state's own noise is in the way, so that was probably measured at a busy moment. */
export function compared(
  now: Measure,
  best: Measure,
  sense: Sense,
): { isGain: boolean; why: string; doubtsBest?: true } {
  const gain = (best.value - now.value) * sense;
  const noise = Math.max(now.noise, best.noise);
  const beats = misses(now.samples, best, sense) <= spared(now.samples.length);
  const isGain = beats && gain > noise;
  const is = figure(now.value);
  const was = figure(best.value);
  if (isGain) return { isGain, why: `${was} → ${is}` };
  if (gain < -noise) return { isGain, why: `${is} is worse than ${was}` };
  const why = noise > 0 ? `${is} cannot be told from ${was}, with a noise of ${figure(noise)}` : `it is still ${was}`;
  return beats && gain > now.noise
    ? { isGain, why: `${why}. The best state is measured again, so this is worth another try`, doubtsBest: true }
    : { isGain, why };
}
