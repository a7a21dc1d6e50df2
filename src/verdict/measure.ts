/** Runs the metric. Each sample is journaled, so a crash costs at most one. */
import { metricOf, type TaskSettings } from '../config/task-settings.js';
import { type Halt, isHalt } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import type { Measure } from '../protocol/rounds.js';
import { type CheckContext, runCheck } from './checks.js';
import { isEnough, measureOf, numberIn, type Sense } from './metric.js';

export const senseOf = ({ minimize }: TaskSettings): Sense => (minimize ? 1 : -1);

/** Samples the metric until there are enough. A `problem` completes the sentence "The metric cannot be read, since". */
export async function measure(
  context: CheckContext & { stopProcesses(): Promise<void> },
  key: string,
  toBeat?: Measure,
): Promise<{ measure: Measure; exitCode: number | null } | { problem: string } | Halt> {
  const { settings, state, journal } = context.task;
  const command = metricOf(settings) ?? '';
  const sense = senseOf(settings);
  const samples: number[] = [];
  // The task's processes are stopped first, since they would disturb the samples or could change the files being
  // measured.
  if (!journal.has(keys.checking(keys.sample(key, 1)))) await context.stopProcesses();
  for (;;) {
    const ran = await runCheck(context, keys.sample(key, samples.length + 1), state.turn, { of: 'metric', command });
    if (isHalt(ran)) return ran;
    const sample = numberIn(ran, state.rounds?.start);
    if (typeof sample === 'string') return { problem: sample };
    samples.push(sample);
    if (isEnough(samples, settings.samples, sense, toBeat))
      return { measure: measureOf(samples, sense), exitCode: ran.exitCode };
  }
}
