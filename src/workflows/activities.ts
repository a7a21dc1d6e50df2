import { ActivityCancellationType, type ActivityOptions, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../protocol/workflow.js';

export const ACTIVITY_OPTIONS: ActivityOptions = {
  // Commands and model calls have time limits of their own. Only a missed heartbeat means that an activity is dead.
  startToCloseTimeout: '365 days',
  heartbeatTimeout: '16 seconds',
  // Temporal does not limit the retries. `activities/faults.ts` decides when an error ends the task.
  retry: { initialInterval: '100 milliseconds', maximumInterval: '3 seconds' },
  // A cancelled activity only detaches. Stopping things is the job of `close`.
  cancellationType: ActivityCancellationType.TRY_CANCEL,
};

/** A cluster may bill each heartbeat, so they are rare there. Neither a cancel nor a restarted worker waits for one. */
const REMOTE: ActivityOptions = { heartbeatTimeout: '2 minutes' };

/** Returns the activities, with a label for the Temporal UI. */
export function activities(summary: string, isRemote = false): Activities {
  return proxyActivities<Activities>({ ...ACTIVITY_OPTIONS, ...(isRemote && REMOTE), summary });
}
