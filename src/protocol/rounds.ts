/** These are the schemas of rounds, and of the metric that a ratchet holds them to. */
import * as z from 'zod';
import { ReadAs } from './reading.js';

/** `value` is the median of the samples. `noise` is their spread, without the worst quarter. */
export const Measure = z.object({ value: z.number(), noise: z.number(), samples: z.array(z.number()) });
export type Measure = z.infer<typeof Measure>;

/** One run of an older tree and one of a newer, made one just after the other. */
export const Pair = z.tuple([z.number(), z.number()]);
export type Pair = z.infer<typeof Pair>;

/** `start` is what the starting tree measured beside a later one. Given that, the later one's value is within `interval`. */
export const Figure = z.object({ start: z.number(), interval: Pair.optional() });
export type Figure = z.infer<typeof Figure>;

/** What is known of a tree that was measured. `built` names the checkout that holds it. */
export const Measured = Measure.extend({ ...Figure.partial().shape, built: z.string().optional() });
export type Measured = z.infer<typeof Measured>;

/** The state that a ratchet's figure is counted from. */
export const Start = z.object({
  value: z.number(),
  built: z.string().optional(),
  checksPass: z.boolean().optional(),
  /** This says how the metric is read, with `pattern` if there was one. */
  readAs: ReadAs.optional(),
  pattern: z.string().optional(),
  /** The metric needs what the checks or `--setup` leave in /tmp. */
  needsTmp: z.boolean().optional(),
  /** The person has changed files since, so the figure is not the task's alone. */
  hasYourEdits: z.boolean().optional(),
});
export type Start = z.infer<typeof Start>;

/**
 * A round has `failed` if its checks, its plan or its answer fell short.
 * It is `stopped` if the task was stopped during it.
 */
export const RoundOutcome = z.enum(['kept', 'no_gain', 'unproven', 'failed', 'stopped']);
export type RoundOutcome = z.infer<typeof RoundOutcome>;

/** Other people's `commit` is merged into the files. `name` says what it is. */
export const Merge = z.object({ commit: z.string(), name: z.string() });
export type Merge = z.infer<typeof Merge>;

/** Proved work has been sent back for a fault of its pull request. */
export const Mend = z.object({ merge: Merge.optional() });
export type Mend = z.infer<typeof Mend>;

export const Rounds = z.object({
  /** `number` is the latest round to have begun, and `from` is the turn after which it began. */
  number: z.number(),
  from: z.number(),
  /** This is set between the end of that round and the start of the next. */
  outcome: RoundOutcome.optional(),
  /** That outcome has been carried out in the files. */
  isSettled: z.boolean().optional(),
  /** This many rounds came before the person's latest follow-up, and `--rounds` does not count them. */
  earlier: z.number(),
  /** The person has followed up, and no round has read that yet. */
  isOwed: z.boolean().optional(),
  /** Until a round is kept, one that mends the pull request needs no gain. Then it `hasMended`, and the ratchet may end. */
  mend: Mend.optional(),
  hasMended: z.boolean().optional(),
  kept: z.number(),
  /** This many rounds in a row were not kept. */
  dry: z.number(),
  start: Start.optional(),
  /** `round` is 0 for the workspace as it was found. */
  best: Measured.extend({ round: z.number(), checksPass: z.boolean() }).optional(),
  /** The files or the checks may have changed since the best was measured, or that measurement is in doubt. */
  isStale: z.boolean().optional(),
  /** The latest rounds. */
  trend: z.array(z.object({ round: z.number(), outcome: RoundOutcome, value: z.number().optional() })),
});
export type Rounds = z.infer<typeof Rounds>;

/** `round` is the one that reached `best`, of `rounds` in all. */
export const MetricResult = z.object({
  start: z.number(),
  best: z.number(),
  noise: z.number(),
  unit: z.string().optional(),
  /** The 95 % interval of `best`, given `start`. A metric with no noise has none. */
  interval: Pair.optional(),
  /** The checks failed at the start, so making them pass may have cost more than later rounds won back. */
  checksFailedAtStart: z.boolean().optional(),
  /** The person's own edits are part of the change. */
  hasYourEdits: z.boolean().optional(),
  /** `best` is worse than `start`, for one of those two causes. */
  isWorse: z.boolean().optional(),
  round: z.number(),
  rounds: z.number(),
  kept: z.number(),
});
export type MetricResult = z.infer<typeof MetricResult>;

/** Formats a number to four significant digits, but never rounds away the digits before the point. */
export const figure = (value: number): string =>
  `${Number(Math.abs(value) >= 10_000 ? value.toFixed(0) : value.toPrecision(4))}`;

export const withUnit = (value: number, unit = ''): string =>
  `${figure(value)}${unit && unit !== '%' ? ' ' : ''}${unit}`;

function percent(start: number, value: number): string {
  const share = ((value - start) / Math.abs(start)) * 100;
  return `${share > 0 ? '+' : '−'}${Math.abs(share).toFixed(1)}%`;
}

/** Gives a change such as "900 → 450 ms (−50.0%, between −52.1% and −48.3%)". */
export function changeInWords({ start, interval }: Figure, value: number, unit?: string): string {
  const bound = (each: number): string => (start === 0 ? figure(each) : percent(start, each));
  const notes = [
    start !== 0 && start !== value && percent(start, value),
    interval && `between ${bound(interval[0])} and ${bound(interval[1])}`,
  ];
  const said = notes.filter(Boolean).join(', ');
  return `${figure(start)} → ${withUnit(value, unit)}${said && ` (${said})`}`;
}

export function metricInWords(metric: MetricResult): string {
  const { best, unit, rounds, kept, isWorse, checksFailedAtStart, hasYourEdits } = metric;
  const sentences = [
    `${changeInWords(metric, best, unit)}, ${kept} of ${rounds} ${rounds === 1 ? 'round' : 'rounds'} kept`,
    isWorse && checksFailedAtStart && 'That is worse than at the start, where the checks failed',
    hasYourEdits && 'Your own edits count in it too',
  ];
  return sentences.filter(Boolean).join('. ');
}

export const fateOf = ({ outcome, dropped }: { outcome: RoundOutcome; dropped: boolean }): string =>
  outcome === 'kept' ? 'is kept' : dropped ? 'is dropped' : 'failed';

/** The line is shown, so that the person can see at once whether the right number is being read. */
export const baselineInWords = ({ value, began, line }: { value: number; began?: Start; line?: string }): string =>
  `The metric is ${withUnit(value, began?.readAs?.unit)}${line ? `, read from: ${line}` : '.'}`;
