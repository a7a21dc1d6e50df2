/** Rounds, and the metric that a ratchet holds them to. */
import * as z from 'zod';

/** `value` is the median of the samples. `noise` is their spread, without the worst quarter. */
export const Measure = z.object({ value: z.number(), noise: z.number(), samples: z.array(z.number()) });
export type Measure = z.infer<typeof Measure>;

/** `failed`: its checks, its plan or its answer would not do. `stopped`: the task was stopped in it. */
export const RoundOutcome = z.enum(['kept', 'no_gain', 'unproven', 'failed', 'stopped']);
export type RoundOutcome = z.infer<typeof RoundOutcome>;

export const Rounds = z.object({
  /** The latest to have begun, and the turn after which it did. */
  number: z.number(),
  from: z.number(),
  /** Set between that round and the next. */
  outcome: RoundOutcome.optional(),
  /** Those before the person's latest follow-up, which `--rounds` does not count. */
  earlier: z.number(),
  /** The person has followed up, and no round has read that yet. */
  isOwed: z.boolean().optional(),
  kept: z.number(),
  /** Rounds in a row that were not kept. */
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

/** Short, but a whole number stays whole. */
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
