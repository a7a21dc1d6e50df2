/** Which of a task's attempts is best. */
import type { TaskResult } from '../protocol/task.js';

/** A ratchet that was stopped is still at a state that it has verified. */
export const isVerified = ({ stoppedBy, metric }: TaskResult): boolean => stoppedBy === 'success' || !!metric?.kept;

/** The first that differs decides, and less is better. `sense` is -1 for a metric that should be high. */
const rankOf = (result: TaskResult, sense: number): number[] => [
  Number(!isVerified(result)),
  (result.metric?.best ?? 0) * sense,
  result.checks.filter(({ passed }) => !passed).length,
  Number(result.stoppedBy === 'cancelled'),
  result.flags.length,
  Number(result.evidence?.review?.verdict !== 'accepted'),
  result.changedFiles?.length ?? Number.MAX_SAFE_INTEGER,
  result.usage.totalTokens,
];

export function bestAttempt(results: TaskResult[], sense: number): TaskResult | undefined {
  const order = (a: TaskResult, b: TaskResult): number => {
    const other = rankOf(b, sense);
    return (
      rankOf(a, sense)
        .map((value, at) => value - (other[at] ?? 0))
        .find(Boolean) ?? 0
    );
  };
  return results.toSorted(order)[0];
}
