/** Every run begins with `open` and ends with `close`. */
import { ApplicationFailure, CancellationScope, CancelledFailure } from '@temporalio/workflow';
import type { TaskId, TaskResult } from '../protocol/task.js';
import { Run } from './run.js';
import { watchAfterResult } from './watch.js';

/** A first start, continue-as-new, a follow-up, a Reset and a lost database all begin here, from the journal. */
export async function open(id: TaskId): Promise<Run> {
  const run = new Run(id);
  await run.open();
  const { midTurn, ended, compactRequested } = run.opened;
  run.turn = run.progress.turn - (midTurn ? 1 : 0);
  if (ended && compactRequested) await run.perform(() => run.activities('compact').compact(run.turnRef));
  run.end(ended);
  if (run.opened.setup) await run.perform(() => run.activities('set up').setUp(run.taskRef));
  return run;
}

/** Stops the task's processes and journals its result, unless the person has more to say. */
export async function close(run: Run): Promise<TaskResult> {
  const { ending, wakes } = run;
  if (!ending) return run.reopen();
  const { result, more, isWatched } = await run.insist(() =>
    run.activities(`close: ${ending.reason}`).close({ ...run.taskRef, ending }),
  );
  if (!result || more || run.wakes !== wakes) return run.reopen();
  run.ending = result;
  if (isWatched) return watchAfterResult(run);
  run.show(result.stoppedBy);
  if (result.stoppedBy === 'error') throw ApplicationFailure.nonRetryable(result.message, result.reason, result);
  if (result.stoppedBy === 'cancelled' && CancellationScope.current().consideredCancelled) {
    throw new CancelledFailure(result.message);
  }
  return result;
}
