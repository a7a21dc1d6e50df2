import type { Ending } from './task.js';
import type { Wait } from './workflow.js';

/** Why an activity or a tool has no result yet, or never will. */
export type Halt =
  | { status: 'waiting'; wait: Wait }
  | { status: 'ended'; ending: Ending }
  /** The caller is not, or no longer, in step with the journal. */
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

/** Previews are for people who read the Temporal UI. */
export const PREVIEW = 300;

/** For a wait that a wake normally ends: when to look anyway, in case the wake was lost. Less often as it gets long. */
export function backstopMs(since: number): number {
  return Math.min(Math.max((Date.now() - since) / 4, 3000), 300_000);
}
