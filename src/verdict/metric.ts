/** Reads a metric from a command's output, and tells a real gain from noise. These are pure functions. */
import { figure, type Measure } from '../protocol/rounds.js';
import type { CheckResult } from '../protocol/task.js';
import { clip } from '../text/strings.js';

/** Matches a number that is not part of a name, such as p95, or of a version. Commas may separate its thousands. */
const NUMBER = /(?<![\w.])(?:[-−](?=[\d.]))?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d+)?/gi;
/** This many equal samples show that a metric has no noise. */
const STEADY_SAMPLES = 4;

/** 1 if less is better, and -1 if more is. */
export type Sense = 1 | -1;

/**
 * Gives the last number that a run printed, or a string that says why there is none.
 *
 * A run that exits with an error has no number, unless its last line is a bare number and one of these holds:
 * - It exits as the `first` run did, or is itself the first. A linter exits with 1 whenever it counts any problem.
 * - It is a `grep -c` that printed 0, since grep exits with 1 when nothing matches.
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

/** How many of the worst samples to ignore: a quarter. A busy machine only ever makes a run worse. */
const outlierCount = (count: number): number => Math.floor(count / 4);
const bestFirst = (samples: number[], sense: Sense): number[] => samples.toSorted((a, b) => (a - b) * sense);

/** The value is the median. The noise is the range of the samples, without the outliers. */
export function measureOf(samples: number[], sense: Sense): Measure {
  const sorted = bestFirst(samples, sense);
  const at = (index: number): number => sorted[Math.floor(index)] ?? Number.NaN;
  const value = (at((sorted.length - 1) / 2) + at(sorted.length / 2)) / 2;
  return { value, noise: Math.abs(at(sorted.length - 1 - outlierCount(sorted.length)) - at(0)), samples };
}

/** Counts the samples that are no better than the best sample of the best state so far. */
function misses(samples: number[], best: Measure, sense: Sense): number {
  const [bestSample = best.value] = bestFirst(best.samples, sense);
  return samples.filter((sample) => (sample - bestSample) * sense >= 0).length;
}

/** Whether to stop sampling. It stops early if the metric is steady, or once it can no longer beat `best`. */
export function isEnough(samples: number[], wanted: number, sense: Sense, best?: Measure): boolean {
  const isSteady = samples.length >= STEADY_SAMPLES && new Set(samples).size === 1;
  return (
    samples.length >= wanted || isSteady || (best !== undefined && misses(samples, best, sense) > outlierCount(wanted))
  );
}

/**
 * Says whether `now` is a real gain over `best`, and why.
 * `doubtsBest` means that only the noise of `best` hides the gain, so `best` was probably measured at a busy moment.
 */
export function compared(
  now: Measure,
  best: Measure,
  sense: Sense,
): { isGain: boolean; why: string; doubtsBest?: true } {
  const gain = (best.value - now.value) * sense;
  const noise = Math.max(now.noise, best.noise);
  const beats = misses(now.samples, best, sense) <= outlierCount(now.samples.length);
  const isGain = beats && gain > noise;
  const nowText = figure(now.value);
  const bestText = figure(best.value);
  if (isGain) return { isGain, why: `${bestText} → ${nowText}` };
  if (gain < -noise) return { isGain, why: `${nowText} is worse than ${bestText}` };
  const why =
    noise > 0
      ? `${nowText} cannot be told from ${bestText}, with a noise of ${figure(noise)}`
      : `it is still ${bestText}`;
  return beats && gain > now.noise
    ? { isGain, why: `${why}. The best state is measured again, so this is worth another try`, doubtsBest: true }
    : { isGain, why };
}
