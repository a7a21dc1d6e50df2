/** These pure functions say what CI's word on a commit comes to. */
import type { Check, WorkflowRun } from '../../protocol/github.js';
import { withoutTimes } from '../../text/strings.js';
import { failuresIn, plainOutput } from '../../verdict/old-source/failures.js';

const MINUTE_MS = 60_000;
/** CI is given this long to show up. The longer time is for a repository whose base has checks. */
export const GRACE_MS = { unknown: MINUTE_MS / 2, expected: 5 * MINUTE_MS };
/** GitHub's word on a conflict, and a check that only the base has so far, are awaited for this long. */
const LATECOMERS_MS = MINUTE_MS;
/** A failure waits this long for the other checks, so that the model hears of all at once. */
export const OTHERS_MS = 15 * MINUTE_MS;
/** GitHub ends a job after six hours. */
const STALLED_MS = 7 * 60 * MINUTE_MS;
const LAST_LINES = 5;

export interface Seen {
  checks: Check[];
  runs: WorkflowRun[];
  /** These checks of the base may be expected of the pull request too. */
  expected: string[];
  mergeable: boolean | undefined;
  waitedMs: number;
}

export type Verdict =
  | { is: 'pending' | 'none' | 'green' }
  | { is: 'failed'; checks: Check[] }
  /** No change of the code can mend these. */
  | { is: 'blocked'; checks: Pick<Check, 'name' | 'conclusion'>[] };

/** A run that was cancelled for a newer one of the same name does not count. */
const standing = <Run extends Pick<Check, 'name' | 'state'>>(runs: Run[]): Run[] =>
  runs.filter(
    ({ name, state }) => state !== 'cancelled' || runs.every((other) => other.name !== name || other.state === state),
  );

export function judgeCi({ checks, runs, expected, mergeable, waitedMs }: Seen): Verdict {
  const all = [...standing(checks), ...standing(runs)];
  const pending = all.filter(({ state }) => state === 'pending');
  const failed = checks.filter(({ state }) => state === 'failed');
  if (failed.length > 0)
    return pending.length > 0 && waitedMs < OTHERS_MS ? { is: 'pending' } : { is: 'failed', checks: failed };
  if (pending.length > 0) return waitedMs < STALLED_MS ? { is: 'pending' } : { is: 'blocked', checks: pending };
  // A workflow that failed with no failed job could not start.
  const blocked = all.filter(({ state }) => state !== 'passed' && state !== 'skipped');
  if (blocked.length > 0) return { is: 'blocked', checks: blocked };
  if (!all.some(({ state }) => state === 'passed'))
    return {
      is: waitedMs < GRACE_MS[expected.length > 0 && all.length === 0 ? 'expected' : 'unknown'] ? 'pending' : 'none',
    };
  const lacksSome = mergeable === undefined || expected.some((name) => !checks.some((check) => check.name === name));
  return { is: lacksSome && waitedMs < LATECOMERS_MS ? 'pending' : 'green' };
}

/** Gives the tests that failed, or else the lines that speak of an error, or else the last lines. */
function faultsIn(log: string): string[] {
  const tests = failuresIn(log).map(({ name, where }) => `${where}: ${name}`);
  if (tests.length > 0) return tests;
  const lines = withoutTimes(plainOutput(log))
    .replace(/\b[\da-f]{7,}\b|\d+/g, '')
    .split('\n')
    .filter((line) => line.trim() && !line.includes('Process completed with exit code'));
  const errors = lines.filter((line) => /error|fail|fatal/i.test(line));
  return errors.length > 0 ? errors : lines.slice(-LAST_LINES);
}

/** Says whether all that is wrong in a check's log is wrong in the base's too. */
export function failsAsBaseDoes(log: string, baseLog: string): boolean {
  const ofBase = new Set(faultsIn(baseLog));
  return faultsIn(log).every((fault) => ofBase.has(fault));
}
