import { ApplicationFailure } from '@temporalio/activity';
import type { Ending } from '../protocol/task.js';

export type Wait = { wait: { why: string; ms?: number } };

/** Why an activity has no value yet, or never will. */
export type Halt = Wait | { ending: Ending } | { stale: true };

/** An activity's outcome, before the task's progress is added to it. */
export type Done<Value> = { value: Value } | Halt;

export const STALE = { stale: true } as const;

/** Previews are for people who read the Temporal UI. */
export const PREVIEW = 300;

/** Temporal retries the activity at that time, on a durable timer. */
export function retryAt(time: number, message: string): ApplicationFailure {
  return ApplicationFailure.create({ message, type: 'Waiting', nextRetryDelay: Math.max(1, time - Date.now()) });
}
