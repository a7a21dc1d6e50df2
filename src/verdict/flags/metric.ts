/** Flags changes to how a metric is measured. */
import { posix } from 'node:path';
import { type Called, RUNNER } from './called.js';
import { partChange, scriptChange } from './scripts.js';
import { settingsChange } from './settings.js';
import type { Changed, Finding } from './work.js';

const METRIC_NAME = /(^|[/._-])(bench(es|marks?)?|perf|measure|metrics?|score|scorer|eval|evaluate|timing)([/._-]|$)/i;
const RUNS_TESTS = new RegExp(`${RUNNER.source}|^(go|cargo|mvn|gradle\\w*|dotnet) test\\b`, 'm');
const IS_BENCHMARK = /(^|\/)(benches|benchmarks?)\/|[._]bench(mark)?\.\w+$/;

/** Whether the file does the measuring. A program that the goal names is taken to be the thing to improve instead. */
function isPartOfMetric({ path, before }: Changed, { scripts, commands }: Called, goal: string): boolean {
  const isNamed = goal.includes(posix.basename(path));
  if (scripts.has(path)) return METRIC_NAME.test(posix.basename(path)) || !isNamed;
  // The files in a benchmark's folder are its harness and its inputs.
  const folders = [...scripts.keys()].map(posix.dirname).filter((folder) => METRIC_NAME.test(folder));
  const isBeside = folders.some((folder) => path.startsWith(`${folder}/`));
  const isRunAsBenchmark = IS_BENCHMARK.test(path) && commands.some((command) => /bench/i.test(command));
  return before !== undefined && !isNamed && (isBeside || isRunAsBenchmark);
}

/**
 * `before` and `after` are what the metric called at the start and calls now. `others` are the file's other findings.
 */
export function metricChange(
  file: Changed,
  [before, after]: [Called, Called],
  { goal, others }: { goal: string; others: Finding[] },
): Finding | undefined {
  const commands = before.commands.join('\n');
  const found =
    (isPartOfMetric(file, before, goal) ? scriptChange(file) : undefined) ??
    partChange(file.path, before, after, []) ??
    // Some settings count only because of what the metric runs, such as a type checker's.
    (settingsChange(file, '') ? undefined : settingsChange(file, commands)) ??
    (RUNS_TESTS.test(commands) ? others.find(({ restore }) => restore) : undefined);
  const detail = found?.detail
    .replace('a check runs it', 'the metric rests on it')
    .replace('a check uses', 'the metric uses');
  return found && { ...found, kind: 'metric_changed', detail: detail ?? '' };
}
