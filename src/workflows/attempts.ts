import type { Run } from './run.js';
import { startSubTask } from './sub-task.js';

/**
 * A contest starts its attempts as child workflows, and ends once they all have. For any other task this does nothing.
 */
export async function attempts(run: Run): Promise<void> {
  const unstarted = run.ending ? undefined : run.opened.attempts;
  if (!unstarted) return;
  await Promise.all(unstarted.map((id) => startSubTask(id, `Attempt ${id}`)));
  await run.perform(() => run.activities('attempts').awaitAttempts(run.taskRef));
}
