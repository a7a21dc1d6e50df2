/** This is the part of the fold that follows a task on GitHub, and what that means for those who wait for the task. */
import type { Entry, EntryOf } from '../protocol/journal.js';
import type { TaskState } from '../protocol/state.js';
import { hasLanded } from '../protocol/tally.js';
import type { TaskResult } from '../protocol/task.js';
import type { PullRequestStatus, Watch } from '../protocol/watch.js';

/** An edit may have reached GitHub or not, and so may the one that a crash cut short before it. */
const KEPT_TEXTS = 4;

/** Says whether a result has proved work for a pull request. Each item that a backlog has landed is proved. */
export function isToBePushed({ stoppedBy, items }: Pick<TaskResult, 'stoppedBy' | 'items'>): boolean {
  return stoppedBy === 'success' || (stoppedBy !== 'cancelled' && items?.some(hasLanded) === true);
}

/** Says whether the task has its result, and is kept open only for GitHub. */
export const isWatching = ({ result, watch }: TaskState): boolean => result !== undefined && watch?.isOn === true;

const staged = (stage: Watch['stage'], since: number): Partial<Watch> => ({
  stage,
  since,
  stop: undefined,
  fixOf: undefined,
  isUntold: stage === 'green' || stage === 'no_ci' || stage === 'stopped' || undefined,
});

function afterEvent(watch: Watch, entry: EntryOf<'github'>, { result }: TaskState): Partial<Watch> {
  const { event, at, commit, reason, message = '' } = entry;
  switch (event) {
    case 'asked': {
      const isIdle = watch.stage === undefined || watch.stage === 'stopped';
      const due = result && isToBePushed(result) && isIdle && staged('due', at);
      return { wantsPull: true, isOn: result && true, end: undefined, trouble: undefined, fixes: 0, ...due };
    }
    case 'pushed':
      return { head: commit, hasMoved: undefined, fixOf: undefined };
    case 'writing':
      return { texts: [...(watch.texts ?? []), ...(entry.text ? [entry.text] : [])].slice(-KEPT_TEXTS) };
    case 'opened':
      return { pull: entry.pull };
    case 'checking':
    case 'green':
    case 'no_ci':
      return staged(event, at);
    case 'fixing':
      return { ...staged(event, at), fixes: watch.fixes + 1, fixOf: reason };
    case 'stopped':
      return {
        ...staged(event, at),
        stop: reason && { reason, message },
        hasMoved: watch.hasMoved || reason === 'branch_moved',
      };
    case 'told':
      return { isUntold: undefined };
    case 'trouble':
      return { trouble: { message, reason } };
    case 'untroubled':
      return { trouble: undefined };
    case 'merged':
    case 'closed':
    case 'left':
      return { end: event };
    case 'over':
      return { isOn: undefined, trouble: undefined };
    case 'begun':
    case 'heard':
      return {};
  }
}

function afterResult(watch: Watch, result: EntryOf<'result'>): Partial<Watch> {
  const { stoppedBy, reason, at } = result;
  if (reason === 'merged' || reason === 'closed') return { isOn: true, end: reason };
  if (watch.end === 'merged' || watch.end === 'closed') return {};
  const end = stoppedBy === 'cancelled' ? 'left' : watch.end;
  if (watch.wantsPull && isToBePushed(result))
    return { isOn: true, end, ...staged('due', at), fixOf: watch.stage === 'fixing' ? watch.fixOf : undefined };
  // The result itself says why the work was not finished, and the pull request stays as it is.
  const wasUnderWay = watch.stage === 'due' || watch.stage === 'fixing';
  const hasMoved = watch.hasMoved || reason === 'branch_moved';
  return { isOn: true, end, hasMoved, ...(wasUnderWay && staged(undefined, at)) };
}

export function watchAfter(state: TaskState, entry: Entry): Watch | undefined {
  const { watch } = state;
  if (entry.type === 'github') {
    const before = watch ?? { at: entry.at, fixes: 0 };
    // An outage that comes and goes is no reason to look more often.
    const at = entry.event === 'trouble' || entry.event === 'untroubled' ? before.at : entry.at;
    return { ...before, ...afterEvent(before, entry, state), at };
  }
  if (!watch) return undefined;
  switch (entry.type) {
    case 'result':
      return { ...watch, ...afterResult(watch, entry), at: entry.at };
    case 'hold':
      return { ...watch, at: entry.at };
    case 'resumed':
      return watch.end === 'left' ? { ...watch, end: undefined } : undefined;
    case 'message':
      return entry.isReturn ? undefined : { ...watch, fixes: 0, fixOf: undefined };
    default:
      return undefined;
  }
}

export const isUnsettled = ({ stage }: Watch): boolean => stage === 'due' || stage === 'checking' || stage === 'fixing';

/**
 * Gives a result as those who wait for the task get it, or undefined while its work is on the way to a green pull request.
 * Proved work is a success only once it has got there. `pause` has the message of a pause, if there is one.
 */
export function asDelivered(proved: TaskResult, watch: Watch | undefined, pause?: string): TaskResult | undefined {
  if (!watch?.wantsPull) return proved;
  const { pull, stage, end, stop, trouble, isOn } = watch;
  const ci = stage === 'green' ? stage : stage === 'no_ci' ? 'none' : undefined;
  const result: TaskResult = { ...proved, pullRequest: pull && { ...pull, ci } };
  if (pause && isOn && !end) return { ...result, stoppedBy: 'needs_input', reason: 'paused', message: pause };
  if (!isToBePushed(proved) || end === 'merged') return result;
  if (trouble?.reason && !end)
    return { ...result, stoppedBy: 'needs_input', reason: trouble.reason, message: trouble.message };
  // The person is told first, so that whoever sees the result finds the comment.
  if (watch.isUntold && !end && !trouble) return undefined;
  if (stop) return { ...result, stoppedBy: 'guardrail', ...stop };
  if (!isUnsettled(watch)) return result;
  if (!end) return undefined;
  const [reason, how] =
    end === 'closed'
      ? (['closed', 'The pull request was closed'] as const)
      : (['cancelled', 'It was cancelled'] as const);
  return { ...result, stoppedBy: 'cancelled', reason, message: `${how} before CI was green. The work is proved.` };
}

/** Says what a task that has its result is waiting for. */
export function awaitedOnGitHub({ result, watch }: TaskState): string | undefined {
  if (!result || !watch) return undefined;
  if (watch.trouble) return watch.trouble.message;
  return watch.stage === 'checking' ? `Waiting for CI on ${watch.pull?.url}` : 'Bringing the pull request up to date.';
}

export function pullRequestOf({ watch, result }: TaskState): PullRequestStatus | undefined {
  if (!watch?.pull) return undefined;
  const { pull, end, stage = 'stopped', fixes, isOn = false } = watch;
  return { ...pull, state: end && end !== 'left' ? end : stage, isWatched: !end && (isOn || !result), fixes };
}
