import type { Run } from './run.js';
import { startSubTask } from './sub-task.js';

/** A task with `--attempts` starts them as child workflows, and ends once they all have. Any other passes through. */
export async function attempts(run: Run): Promise<void> {
  const unstarted = run.ending ? undefined : run.opened.attempts;
  if (!unstarted) return;
  await Promise.all(unstarted.map((id) => startSubTask(id, `Attempt ${id}`)));
  await run.perform(() => run.activities('attempts').awaitAttempts(run.taskRef));
}
