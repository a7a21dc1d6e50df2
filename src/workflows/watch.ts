/**
 * A task with an issue or a pull request looks at GitHub now and then, and sleeps on a durable timer in between.
 * It does so beside its work, and after its result for as long as there is something to watch.
 */
import { CancellationScope, condition } from '@temporalio/workflow';
import type { Run } from './run.js';

async function watchUntil(run: Run, isInterrupted: () => boolean, hasResult = false): Promise<void> {
  while (!isInterrupted()) {
    const { stirs } = run;
    const leaves = (hasResult && run.isCancelled) || undefined;
    const looked = await run.aside(
      () => run.activities('look at GitHub').look({ ...run.taskRef, leaves }),
      isInterrupted,
    );
    if (looked?.nextMs === undefined) return;
    const isDue = (): boolean => isInterrupted() || run.stirs !== stirs;
    await CancellationScope.nonCancellable(() => condition(isDue, looked.nextMs ?? 0, { summary: 'GitHub' }));
    if (!isInterrupted() && run.isLong) await run.reopen();
  }
}

export async function watchWhileWorking(run: Run): Promise<void> {
  if (run.opened.isOnGitHub) await watchUntil(run, () => run.ending !== undefined);
}

/** A new run takes up whatever has come: a fix, a reply, an order, or the end of the watching. */
export async function watchAfterResult(run: Run): Promise<never> {
  const { wakes } = run;
  run.show('watching');
  await watchUntil(run, () => run.wakes !== wakes, true);
  return run.reopen();
}
