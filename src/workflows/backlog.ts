/**
 * A backlog starts each item that is ready as a child workflow, and lands those that are proved, one at a time.
 * The two go on side by side, so that a slow check keeps no slot empty. For any other task this does nothing.
 */
import { CancellationScope, condition } from '@temporalio/workflow';
import type { NextUp } from '../protocol/workflow.js';
import type { Run } from './run.js';
import { startSubTask } from './sub-task.js';

/** This holds what is being done to the branch, if anything is. */
type Desk = Pick<NextUp, 'branch'>;

export async function backlog(run: Run): Promise<void> {
  if (!run.opened.isBacklog) return;
  const desk: Desk = {};
  await Promise.all([startItems(run, desk), landItems(run, desk)]);
}

async function startItems(run: Run, desk: Desk): Promise<void> {
  while (!run.ending) {
    const next = await run.perform(() =>
      run.activities('what next').nextUp({ ...run.taskRef, isLanding: !!desk.branch }),
    );
    desk.branch ??= next?.branch;
    await Promise.all(next?.start.map((item) => startItem(run, item)) ?? []);
    await run.continueAsNewIfDue();
  }
}

async function startItem(run: Run, item: string): Promise<void> {
  const child = await run.perform(() => run.activities(`start item ${item}`).startItem({ ...run.taskRef, item }));
  if (child) await startSubTask(child.id, child.summary);
}

async function landItems(run: Run, desk: Desk): Promise<void> {
  while (!run.ending) {
    await CancellationScope.nonCancellable(() => condition(() => !!desk.branch || !!run.ending));
    const item = desk.branch?.land;
    if (item) await run.perform(() => run.activities(`land item ${item}`).landItem({ ...run.taskRef, item }));
    else await run.perform(() => run.activities('check the branch').checkBranch(run.taskRef));
    desk.branch = undefined;
    run.wakes++;
  }
}
