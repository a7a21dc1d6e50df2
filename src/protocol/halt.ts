import { ApplicationFailure } from '@temporalio/activity';
import type { Ending } from './task.js';
import type { Wait } from './workflow.js';

/** Why an activity has no value yet, or never will. */
export type Halt = { wait: Wait } | { ending: Ending } | { stale: true };

/** An activity's outcome, before the task's progress is added to it. */
export type Done<Value> = { value: Value } | Halt;

export const STALE = { stale: true } as const;

/** Previews are for people who read the Temporal UI. */
export const PREVIEW = 300;

/** Temporal retries the activity at that time, on a durable timer. */
export function retryAt(time: number, message: string): ApplicationFailure {
  return ApplicationFailure.create({ message, type: 'Waiting', nextRetryDelay: Math.max(1, time - Date.now()) });
}

/** For a wait that a wake normally ends: when to look anyway, in case the wake was lost. Less often as it gets long. */
export function backstopMs(since: number): number {
  return Math.min(Math.max((Date.now() - since) / 4, 3000), 300_000);
}
