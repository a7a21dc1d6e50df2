import { CancellationScope, startChild } from '@temporalio/workflow';
import type { TaskId } from '../protocol/task.js';
import { DECISION_TIMEOUT, WORKFLOW_TYPE } from '../protocol/workflow.js';

/** The child outlives this run, which may continue as new. Its result, and a cancel, travel through the journals. */
export async function startSubTask(id: TaskId, summary: string | undefined): Promise<void> {
  await CancellationScope.nonCancellable(() =>
    startChild(WORKFLOW_TYPE, {
      workflowId: id,
      args: [id],
      staticSummary: summary,
      parentClosePolicy: 'ABANDON',
      workflowTaskTimeout: DECISION_TIMEOUT,
    }),
  ).catch(() => {
    // The child is probably running already. If it is not, the `delegate` action asks again.
  });
}
