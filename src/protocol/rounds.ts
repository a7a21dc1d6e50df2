/** These are the schemas of rounds, and of the metric that a ratchet holds them to. */
import * as z from 'zod';

/** `value` is the median of the samples. `noise` is their spread, without the worst quarter. */
export const Measure = z.object({ value: z.number(), noise: z.number(), samples: z.array(z.number()) });
export type Measure = z.infer<typeof Measure>;

/**
 * A round has `failed` if its checks, its plan or its answer fell short.
 * It is `stopped` if the task was stopped during it.
 */
export const RoundOutcome = z.enum(['kept', 'no_gain', 'unproven', 'failed', 'stopped']);
export type RoundOutcome = z.infer<typeof RoundOutcome>;

export const Rounds = z.object({
  /** `number` is the latest round to have begun, and `from` is the turn after which it began. */
  number: z.number(),
  from: z.number(),
  /** This is set between the end of that round and the start of the next. */
  outcome: RoundOutcome.optional(),
  /** This many rounds came before the person's latest follow-up, and `--rounds` does not count them. */
  earlier: z.number(),
  /** The person has followed up, and no round has read that yet. */
  isOwed: z.boolean().optional(),
  kept: z.number(),
  /** This many rounds in a row were not kept. */
  dry: z.number(),
  start: z.object({ value: z.number(), exitCode: z.number().nullable() }).optional(),
  /** `round` is 0 for the workspace as it was found. Only then can the checks have failed. */
  best: Measure.extend({ round: z.number(), checksPass: z.boolean() }).optional(),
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
  round: z.number(),
  rounds: z.number(),
  kept: z.number(),
});
export type MetricResult = z.infer<typeof MetricResult>;

/** Formats a number to four significant digits, but never rounds away the digits before the point. */
export const figure = (value: number): string =>
  `${Number(Math.abs(value) >= 10_000 ? value.toFixed(0) : value.toPrecision(4))}`;

export function metricInWords({ start, best, noise, rounds, kept }: MetricResult): string {
  const share = start === 0 ? 0 : ((best - start) / Math.abs(start)) * 100;
  const notes = [
    share !== 0 && `${share > 0 ? '+' : '−'}${Math.abs(share).toFixed(1)}%`,
    noise > 0 && `noise ${figure(noise)}`,
  ];
  const said = notes.filter(Boolean).join(', ');
  return `${figure(start)} → ${figure(best)}${said && ` (${said})`}, ${kept} of ${rounds} ${rounds === 1 ? 'round' : 'rounds'} kept`;
}

export const fateOf = ({ outcome, dropped }: { outcome: RoundOutcome; dropped: boolean }): string =>
  outcome === 'kept' ? 'is kept' : dropped ? 'is dropped' : 'failed';
