/** Puts numbers and states into words. */

import type { TaskStatus } from '../../journal/status.js';
import type { Usage } from '../../protocol/conversation.js';
import { flagCount } from '../../protocol/flags.js';
import { figure } from '../../protocol/rounds.js';
import type { TaskResult } from '../../protocol/task.js';
import type { PullRequestStatus } from '../../protocol/watch.js';
import { counted, oneLine, printable } from '../../text/strings.js';

export type StateColour = 'green' | 'yellow' | 'red' | 'cyan' | 'dim';

const NAMED_FILES = 8;

export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`;
  if (seconds < 60) return ms < 10_000 ? `${(ms / 1000).toFixed(1)}s` : `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(seconds / 3600);
  if (minutes < 60) return `${minutes}m ${seconds % 60}s`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

export function ago(ms: number): string {
  const seconds = Math.max(1, Math.round(ms / 1000));
  if (seconds < 60) return `${seconds}s ago`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ago`;
  return seconds < 86_400 ? `${Math.floor(seconds / 3600)}h ago` : `${Math.floor(seconds / 86_400)}d ago`;
}

export function amount(count: number): string {
  if (count < 1000) return `${count}`;
  return count < 999_950 ? `${(count / 1000).toFixed(1)}k` : `${(count / 1e6).toFixed(2)}M`;
}

export function spending({ inputTokens, outputTokens, cachedTokens, cost }: Usage): string {
  const cached = cachedTokens > 0 ? ` (${amount(cachedTokens)} cached)` : '';
  const dollars = cost === undefined ? '' : `, $${cost.toFixed(cost < 1 ? 4 : 2)}`;
  return `${amount(inputTokens + outputTokens)} tokens${cached}${dollars}`;
}

export function indented(text: string, by: string, lines = Infinity): string {
  const all = printable(text).trimEnd().split('\n');
  const shown = all.length > lines ? [`… ${counted(all.length - lines, 'line')} before`, ...all.slice(-lines)] : all;
  return shown.map((line) => by + line).join('\n');
}

export const STATE_COLOUR: Record<TaskStatus['state'], StateColour> = {
  queued: 'yellow',
  running: 'cyan',
  waiting: 'yellow',
  interrupted: 'red',
  success: 'green',
  model: 'green',
  error: 'red',
  guardrail: 'yellow',
  needs_input: 'yellow',
  cancelled: 'dim',
};

const SHOWN_REASONS = [
  'blocked',
  'unproven',
  'items_left',
  'not_landed',
  'not_pushed',
  'ci_failing',
  'ci_blocked',
  'base_failing',
  'conflict',
  'branch_moved',
  'merged',
  'closed',
];

export function stateName({ state, reason }: Pick<TaskStatus, 'state' | 'reason'>): string {
  if (state === 'needs_input') return reason === 'paused' ? 'paused' : 'needs you';
  if (reason && SHOWN_REASONS.includes(reason)) return reason.replace('_', ' ').replace('ci ', 'CI ');
  return state === 'model' ? 'done, unchecked' : state;
}

/** An item whose work was proved, but could not land, is not shown as a success. */
export function withLanding(task: Pick<TaskStatus, 'state' | 'reason' | 'item'>): Pick<TaskStatus, 'state' | 'reason'> {
  const isStranded = task.item?.state === 'failed' && (task.state === 'success' || task.state === 'model');
  return isStranded ? { state: 'guardrail', reason: 'not_landed' } : task;
}

const PULL_STATES: Record<PullRequestStatus['state'], string> = {
  due: 'being updated',
  checking: 'in CI',
  fixing: 'being fixed',
  green: 'green',
  no_ci: 'without CI',
  stopped: 'open',
  merged: 'merged',
  closed: 'closed',
};

export const pullName = ({ number, state }: PullRequestStatus): string => `#${number} ${PULL_STATES[state]}`;

export function pullInWords({ url, state, isWatched }: PullRequestStatus): string {
  const watching =
    state === 'merged' || state === 'closed' ? '' : isWatched ? ', and watched' : ', and no longer watched';
  return `${oneLine(url, 300)} is ${PULL_STATES[state]}${watching}`;
}

export function attemptInWords(
  { id, turn, flags, metric }: Pick<TaskStatus, 'id' | 'turn' | 'flags' | 'metric'>,
  winner: string | undefined,
): string {
  const facts = [
    id === winner && 'the winner',
    metric && `at ${figure(metric.best)}`,
    counted(turn, 'turn'),
    flags.length > 0 && counted(flagCount(flags), 'flag'),
  ];
  return facts.filter(Boolean).join(', ');
}

/** Says how a task stopped, and what the person can do next. */
export function verdict({ id, stoppedBy, reason, message = '', checks, flags = [], metric }: TaskResult): string {
  const said = printable(message);
  switch (stoppedBy) {
    case 'success': {
      const passed =
        checks.length > 1 ? `all ${checks.length} checks` : checks.length === 1 ? 'the check' : 'the held-out check';
      const isBetter = !metric?.isWorse && metric?.best !== metric?.start;
      const why = {
        target_reached: 'the metric meets its target',
        improved: isBetter ? 'the metric is better' : 'the checks pass now, though the metric is no better',
        items_landed: said.replace(/\.$/, ''),
        review_passed: 'the reviewer accepted the work',
      }[reason as string];
      return `✓ Success: ${why ?? `${passed} passed`}${flags.length > 0 ? `, with ${counted(flagCount(flags), 'flag')} to look at` : ''}.`;
    }
    case 'model':
      return '✓ The model says that it is done. There was no --check to confirm it.';
    case 'guardrail':
      if (reason === 'blocked')
        return `✗ Blocked. The model gave up: ${said}\nTo go on: dogged say ${id} "…", or dogged resume ${id}`;
      if (reason === 'items_left') return `✗ Items are left. ${said}`;
      return `✗ ${reason === 'unproven' ? 'Unproven' : 'Stopped'}. ${said}`;
    case 'error':
      return `✗ Error. ${said}`;
    case 'cancelled':
      if (reason === 'merged' || reason === 'closed') return `■ ${said}`;
      return `✗ Cancelled${said ? `: ${said.replace(/\.$/, '')}` : ''}. To go on: dogged resume ${id}`;
    case 'needs_input':
      if (reason === 'approval') return `? ${said}\nTo decide: dogged approve ${id}, or dogged deny ${id} "why"`;
      return reason === 'question' ? `? The model asks: ${said}\nTo answer: dogged say ${id} "…"` : `! ${said}`;
  }
}

export function changes({ id, changedFiles }: TaskResult, withHint: boolean): string | undefined {
  if (!changedFiles?.length) return undefined;
  const named = changedFiles
    .slice(0, NAMED_FILES)
    .map((path) => oneLine(path, 60))
    .join(', ');
  return `Changed ${named}${changedFiles.length > NAMED_FILES ? ' and more' : ''}.${withHint ? ` To see it: dogged diff ${id}` : ''}`;
}

export const jobsStopped = ({ stoppedJobs = [] }: TaskResult): string[] =>
  stoppedJobs.map((job) => `Stopped with the task: ${oneLine(job, 200)}`);

export function landing({
  commit,
  winner,
  pullRequest,
}: Pick<TaskResult, 'commit' | 'winner' | 'pullRequest'>): string | undefined {
  const ci = pullRequest?.ci && { green: 'CI is green. ', none: 'No CI has run. ' }[pullRequest.ci];
  if (pullRequest) return `${ci ?? ''}The pull request is ${oneLine(pullRequest.url, 300)}`;
  const how = commit?.command ? ` To merge it: ${commit.command}` : '';
  return (
    commit &&
    printable(
      `The work${winner ? ` of ${winner}` : ''} is on the branch ${commit.branch}, at ${commit.id.slice(0, 7)}.${how}`,
    )
  );
}

export function losses({ lostWork }: Pick<TaskResult, 'lostWork'>): string | undefined {
  if (!lostWork) return undefined;
  const named = lostWork.files.slice(0, NAMED_FILES).map((path) => oneLine(path, 60));
  const more = lostWork.files.length > NAMED_FILES ? ' and more' : '';
  const remedy = lostWork.recovered ? 'You have since run undo --recover.' : `To bring it back: ${lostWork.command}`;
  const isInGit = lostWork.files.some((path) => /(^|\/)(refs\/|\.git(\/|$))/.test(path));
  return `! The task destroyed ${isInGit ? '' : 'uncommitted '}work of yours, in ${named.join(', ')}${more}.\n${remedy}`;
}
