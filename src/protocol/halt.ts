import type { Ending } from './task.js';
import type { Wait } from './workflow.js';

/** A `Halt` says why an activity or a tool has no result yet, or never will. */
export type Halt =
  | { status: 'waiting'; wait: Wait }
  | { status: 'ended'; ending: Ending }
  /** The caller's view of the task does not match the journal. */
  | { status: 'stale'; stale: true };

/** An activity's outcome, before the task's progress is added to it. */
export type Done<Value> = { value: Value } | Halt;

export const STALE: Halt = { status: 'stale', stale: true };
export const waiting = (wait: Wait): Halt => ({ status: 'waiting', wait });
export const ended = (ending: Ending): Halt => ({ status: 'ended', ending });
export const failed = (reason: Ending['reason'], message: string): Halt =>
  ended({ stoppedBy: 'error', reason, message });

export const isHalt = (outcome: object): outcome is Halt =>
  'status' in outcome && ['waiting', 'ended', 'stale'].includes(`${outcome.status}`);

/** Text that crosses Temporal is cut to this length, since it is only for people who read the Temporal UI. */
export const PREVIEW = 300;

/**
 * Says how long to sleep when a `wake` signal is expected, in case the signal is lost.
 * The longer the wait has lasted, the longer the sleep.
 */
export function backstopMs(since: number): number {
  return Math.min(Math.max((Date.now() - since) / 4, 3000), 300_000);
}
