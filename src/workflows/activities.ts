import { ActivityCancellationType, type ActivityOptions, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../protocol/workflow.js';

export const PATIENCE: ActivityOptions = {
  // Commands and model calls have limits of their own. Only silence means that an attempt is dead.
  startToCloseTimeout: '365 days',
  heartbeatTimeout: '16 seconds',
  // No count: only an error classed as final ends a task, and that comes back as a value.
  retry: { initialInterval: '100 milliseconds', maximumInterval: '3 seconds' },
  // A cancelled activity only detaches. Stopping things is the job of `close`.
  cancellationType: ActivityCancellationType.TRY_CANCEL,
};

/** A cluster may bill each heartbeat. Neither a cancel nor a restarted worker waits for one. */
const REMOTE: ActivityOptions = { heartbeatTimeout: '2 minutes' };

/** The activities, labelled for the Temporal UI. */
export function activities(summary: string, isRemote = false): Activities {
  return proxyActivities<Activities>({ ...PATIENCE, ...(isRemote && REMOTE), summary });
}
