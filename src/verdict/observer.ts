/**
 * Polls until the answer is no longer "not yet".
 * Each try is an activity, and the waits between tries are durable timers.
 */

import { endingOf } from '../journal/steering.js';
import type { StoredTask } from '../journal/task.js';
import { asleepSince } from '../os/sleeps.js';
import { NOT_YET, type Patience } from '../protocol/actions.js';
import { type Halt, STALE, waiting } from '../protocol/halt.js';
import type { ActionStatus } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { clip, counted } from '../text/strings.js';

const MAX_TRY_MESSAGE = 500;
/** A last try, made at the deadline or after an outage, still gets this many seconds. */
const MIN_TRY_S = 5;

export interface TryResult {
  verdict: 'pass' | 'fail' | 'not_yet' | 'interrupted' | 'cancelled';
  message: string;
  exitCode?: number | null;
}

export interface Observed extends Omit<TryResult, 'verdict'> {
  verdict: 'pass' | 'fail' | 'timed_out';
  tries: number;
}

/** The result of running a command. */
export type CommandResult = { status: ActionStatus; exitCode: number | null; output: string };

export function tryResultOf({ status, exitCode, output }: CommandResult): TryResult {
  const verdicts = {
    success: 'pass',
    unknown: 'interrupted',
    cancelled: 'cancelled',
    error: exitCode === NOT_YET ? 'not_yet' : 'fail',
  } as const;
  return { verdict: verdicts[status], message: output, exitCode };
}

/** Makes the next try, and gives the verdict or how long to wait. `tryOnce` gets the try's key and the seconds left. */
export async function observe(
  task: StoredTask,
  about: { key: string; label: string } & Patience,
  tryOnce: (key: string, secondsLeft: number) => Promise<TryResult>,
): Promise<Observed | Halt> {
  const { key, label, maxTries, everyS, timeoutS } = about;
  const waitFor = (tries: number, ms: number): Halt => waiting({ why: `${label}, try ${tries}`, ms });
  for (let tries = 1; ; tries++) {
    const tryKey = keys.try(key, tries);
    if (task.journal.has(tryKey)) continue;
    const last = task.journal.get('observation', keys.try(key, tries - 1));
    const halt = endingOf(task);
    if (halt) return halt;
    if (last && last.nextAt > Date.now()) return waitFor(tries, last.nextAt - Date.now());

    const earlier = last?.deadline && last.deadline + asleepSince(last.at);
    const deadline = earlier ?? Date.now() + timeoutS * 1000;
    const { verdict, ...outcome } = await tryOnce(
      tryKey,
      Math.max((deadline - Date.now()) / 1000, Math.min(timeoutS, MIN_TRY_S)),
    );
    if (verdict === 'cancelled') return endingOf(task) ?? STALE;
    if (verdict === 'pass' || verdict === 'fail') return { verdict, ...outcome, tries };
    // A try that a crash interrupted is repeated at once, even past the deadline,
    // since the lost time was not its fault.
    const interrupted = verdict === 'interrupted';
    if (tries >= maxTries || (!interrupted && Date.now() >= deadline)) {
      const limit = tries >= maxTries ? counted(tries, 'try', 'tries') : `${timeoutS} s`;
      return {
        verdict: 'timed_out',
        ...outcome,
        message: `Still not confirmed after ${limit}. The last try said:\n${outcome.message}`,
        tries,
      };
    }
    await task.record({
      type: 'observation',
      key: tryKey,
      label,
      try: tries,
      message: clip(outcome.message, MAX_TRY_MESSAGE),
      deadline: interrupted ? earlier : deadline,
      nextAt: interrupted ? 0 : Math.min(Date.now() + everyS * 1000, deadline),
    });
    if (!interrupted) return waitFor(tries + 1, Math.min(everyS * 1000, deadline - Date.now()));
  }
}
