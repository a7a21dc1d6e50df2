/** Chooses the best of a task's attempts. */
import { flagCount } from '../protocol/flags.js';
import type { TaskResult } from '../protocol/task.js';

/** A ratchet that was stopped counts as verified, since its files are those of a round that it kept. */
export const isVerified = ({ stoppedBy, metric }: TaskResult): boolean => stoppedBy === 'success' || !!metric?.kept;

/** Attempts are measured at different times, so only each one's change from the start can be compared. */
const changeOf = ({ metric }: TaskResult): number =>
  metric ? (metric.best - metric.start) / (Math.abs(metric.start) || 1) : 0;

/** Ranks are compared item by item, and lower is better. `sense` is -1 for a metric that should be high. */
const rankOf = (result: TaskResult, sense: number): number[] => [
  Number(!isVerified(result)),
  changeOf(result) * sense,
  result.checks.filter(({ passed }) => !passed).length,
  Number(result.stoppedBy === 'cancelled'),
  flagCount(result.flags),
  Number(result.proof !== 'tested'),
  Number(result.evidence?.review?.verdict !== 'accepted'),
  result.changedCount ?? result.changedFiles?.length ?? Number.MAX_SAFE_INTEGER,
  result.usage.totalTokens,
];

export function bestAttempt(results: TaskResult[], sense: number): TaskResult | undefined {
  const compare = (a: TaskResult, b: TaskResult): number => {
    const other = rankOf(b, sense);
    return (
      rankOf(a, sense)
        .map((value, at) => value - (other[at] ?? 0))
        .find(Boolean) ?? 0
    );
  };
  return results.toSorted(compare)[0];
}
