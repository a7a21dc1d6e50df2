/** This module works out a task's status from its folder alone. */

import { hostname } from 'node:os';
import { kindOf, parentOf, type TaskKind } from '../config/task-kind.js';
import { branchOf, metricOf, personsFolderOf, type TaskSettings } from '../config/task-settings.js';
import { readVisits, visitsFile } from '../config/visits.js';
import type { Usage } from '../protocol/conversation.js';
import type { Flag } from '../protocol/evidence.js';
import type { CheckOutcome, ItemRow } from '../protocol/items.js';
import { keys } from '../protocol/keys.js';
import type { TaskFacts } from '../protocol/listed.js';
import type { Visits } from '../protocol/network.js';
import type { MetricResult, Rounds } from '../protocol/rounds.js';
import type { SandboxMode } from '../protocol/sandbox.js';
import type { TaskState } from '../protocol/state.js';
import type { Limits, RunningCommand, Step, StoppedBy, TaskResult } from '../protocol/task.js';
import { withTotal } from '../protocol/usage.js';
import { workingWindow } from '../protocol/window.js';
import { spentBy } from '../task/budget.js';
import { labelOf } from '../text/strings.js';
import { checksAtTip, itemRowsOf } from './backlog.js';
import type { TaskFolder } from './folder.js';
import { learnedAbout } from './learned.js';
import { evidenceSoFar } from './proof.js';
import { readTail } from './read.js';
import { metricResult, roundsSoFar, targetOf } from './rounds.js';
import { maskOf } from './secrets.js';
import { workedMs } from './state.js';
import { asDelivered, awaitedOnGitHub, isWatching, pullRequestOf } from './watch.js';

export interface TaskStatus extends TaskFacts {
  /** A `contest` is a task with `--attempts`, and an `action` one that a person ran by hand. */
  kind: TaskKind['is'];
  /** This is set whenever the task has stopped or needs a person. */
  stoppedBy: StoppedBy | null;
  message?: string;
  /** A waiting task tries again at this time. */
  retryAt?: string;
  /** A task with `--worktree` or `--push` has a branch. */
  branch?: string;
  /** The task has done its work, and stays open only to watch its pull request or its issue. */
  isWatching?: boolean;
  /** Only a pool's task has this. `worker` is the host that has it. */
  pool?: { name: string; repo: string; ref?: string; worker?: string };
  /** This is null for a pool's task that no worker answers for. */
  sandbox: SandboxMode | null;
  /** The task's commands reached or were refused these hosts. A task that has the machine's network has no such list. */
  hosts?: Visits;
  model: string;
  /** A task with `--fallback-model` has this. `inUse` is true while the task's own model is down. */
  fallback?: { model: string; inUse: boolean };
  plan: Step[];
  /** These are the commands of `--check`. They are missing for a pool's task that no worker answers for. */
  checks?: string[];
  /** These are the flags of the result, or else of the model's latest answer. */
  flags: Flag[];
  /** A task that works in rounds has the number of the latest to have begun, and the limit. */
  round?: { number: number; most?: number };
  /** This is set once the start is measured. `trend` has the latest rounds. */
  metric?: MetricResult & { command: string; goal: 'minimize' | 'maximize'; target?: number; trend: Rounds['trend'] };
  /** The actions and checks under way. */
  doing: string[];
  /** These commands and background jobs are running. Only the status of a single task has them, not a list. */
  commands?: RunningCommand[];
  /** Which actions wait for approval. */
  approve?: TaskSettings['approval']['mode'];
  /** This is missing for a pool's task that no worker answers for. */
  limits?: Limits;
  /** This includes the usage of the task's sub-tasks and attempts. */
  usage: Usage & { totalTokens: number };
  /** The share of all input that was read from the provider's cache, from 0 to 1. */
  cacheHitRate?: number;
  /** The size of the last request, and the window that it is kept within. */
  context: { tokens: number; window: number };
  workedSeconds: number;
  createdAt: string;
  /** This counts a contest's attempts, which are listed as its `subTasks`. */
  attempts?: number;
  /** Only a backlog has these. */
  items?: ItemRow[];
  /** This says how a backlog's own checks fare at the tip of its branch. */
  atTip?: CheckOutcome[];
  /** This is an item's row in its backlog. Only the status of a single task has it. */
  item?: ItemRow;
  /** Only the latest twenty are listed. A backlog lists its items that are open. */
  subTasks: TaskStatus[];
  /** This is the journal's latest entry, from which a follower can go on. */
  seq: number;
  result?: TaskResult;
}

/**
 * Says what people have left for the worker.
 * Call it before reading the journal, since the worker journals an order before it clears it.
 */
export function hasOrders(folder: TaskFolder): { messages: boolean; stop: boolean } {
  return { messages: !folder.inbox.isEmpty(), stop: folder.stop() !== undefined };
}

export const pauseMessage = (id: string): string => `Paused. To go on: dogged resume ${id}`;

const familyUsage = (folder: TaskFolder, state: TaskState): Usage =>
  spentBy(state, (id) => folder.others([id]).map(({ journal }) => readTail(journal).state)[0]).usage;

/**
 * Returns the result so far of a task that has stopped or needs a person, unless an order is about to make it go on.
 */
export function restingResult(
  folder: TaskFolder,
  state: TaskState,
  orders: ReturnType<typeof hasOrders>,
): TaskResult | undefined {
  const { result, turn } = state;
  if (orders.messages) return undefined;
  if (result && state.compactRequested) return undefined;
  if (result) {
    const pause = state.watch && folder.pausedAt() && pauseMessage(folder.id);
    return asDelivered(withRecovery(folder, result), state.watch, pause);
  }
  const hold = orders.stop ? undefined : (state.hold ?? holdBelow(folder, state));
  if (!hold) return undefined;
  const { reason, message, approval } = hold;
  const rows = state.tip ? itemRowsOf(folder, false) : undefined;
  return {
    id: folder.id,
    stoppedBy: 'needs_input',
    reason,
    message,
    approval,
    pullRequest: state.watch?.pull,
    changedFiles: null,
    answer: '',
    iterations: rows ? turnsOf(rows) : turn,
    checks: [],
    flags: [],
    evidence: evidenceSoFar(state),
    items: rows?.map(({ id, state }) => ({ id, state })),
    usage: withTotal(familyUsage(folder, state)),
  };
}

function withRecovery(folder: TaskFolder, result: TaskResult): TaskResult {
  const { lostWork } = result;
  return lostWork && folder.undoNote()?.recovered ? { ...result, lostWork: { ...lostWork, recovered: true } } : result;
}

/** A task needs a person whenever one of its sub-tasks does. A backlog goes on with its other items, if it can. */
function holdBelow(folder: TaskFolder, { children }: TaskState): TaskState['hold'] {
  for (const child of folder.others(Object.values(children))) {
    if (child.kind().is === 'item') return undefined;
    const orders = hasOrders(child);
    const {
      stoppedBy,
      reason,
      message = '',
      approval,
    } = restingResult(child, readTail(child.journal).state, orders) ?? {};
    if (stoppedBy === 'needs_input' && reason) return { reason, message, approval };
  }
  return undefined;
}

export function statusOf(folder: TaskFolder, engineUp: boolean): TaskStatus {
  const orders = hasOrders(folder);
  const { state, lines } = readTail(folder.journal);
  const settings = folder.settings();
  const { checks, goal, endpoint, fallback, policy, pool } = settings;
  const rounds = roundsSoFar(state, settings);
  const measured = metricResult(state, settings);
  const command = metricOf(settings) ?? '';
  const { outage } = state;
  const usage = familyUsage(folder, state);
  const kind = kindOf(settings);
  const model = (outage && fallback) || settings;
  const window = workingWindow(model, learnedAbout(model, { state, settings }));
  const result = restingResult(folder, state, orders);
  const trouble = result ? undefined : folder.trouble();
  const waiting = result ? undefined : state.waiting;
  const onGitHub = result || orders.messages ? undefined : awaitedOnGitHub(state);

  const doing = new Map<string, string>();
  for (const { entry } of result ? [] : lines) {
    if (entry?.type === 'started') doing.set(entry.action, labelOf(entry));
    if (entry?.type === 'action') doing.delete(entry.key ?? '');
    if (entry?.type === 'checking') doing.set('check', `check: ${entry.command}`);
    if (entry?.type === 'intent' && entry.key === keys.reviewBrief(state.turn, 1)) doing.set('check', 'review');
    if (['check', 'baseline', 'measured', 'setup', 'review', 'result'].includes(entry?.type ?? ''))
      doing.delete('check');
  }
  const below = kind.is === 'backlog' ? Object.values(state.children) : inOrderOfCalls(state.subTasks);
  const subTasks = folder.others(below).map((child) => statusOf(child, engineUp));
  const live = !engineUp ? 'interrupted' : trouble || waiting || onGitHub ? 'waiting' : 'running';
  return {
    id: folder.id,
    kind: kind.is,
    state: result?.stoppedBy ?? live,
    stoppedBy: result?.stoppedBy ?? null,
    reason: result?.reason ?? null,
    message: result?.message ?? trouble ?? waiting?.message ?? onGitHub,
    retryAt: waiting && new Date(waiting.until).toISOString(),
    goal,
    workspace: personsFolderOf(settings),
    branch: branchOf(settings),
    pullRequest: pullRequestOf(state),
    isWatching: (!orders.messages && isWatching(state) && !state.watch?.end) || undefined,
    pool: pool && { name: pool.name, repo: pool.repo, ref: pool.ref, worker: hostname() },
    sandbox: policy.mode,
    hosts: policy.reach && visitsOf(folder, settings),
    model: endpoint.model,
    fallback: fallback && { model: fallback.endpoint.model, inUse: outage !== undefined },
    turn: state.turn,
    plan: state.plan,
    checks,
    flags: state.result?.flags ?? state.proof?.flags ?? [],
    round: rounds && { number: rounds.number, most: settings.rounds },
    metric: measured && {
      ...measured,
      command,
      goal: settings.minimize ? 'minimize' : 'maximize',
      target: targetOf(settings, state.rounds?.start),
      trend: state.rounds?.trend ?? [],
    },
    doing: [...doing.values()],
    approve: settings.approval.mode,
    limits: settings.limits,
    usage: withTotal(usage),
    cacheHitRate: usage.inputTokens > 0 ? usage.cachedTokens / usage.inputTokens : undefined,
    context: { tokens: state.contextTokens, window },
    workedSeconds: Math.round(workedMs(state, engineUp ? Date.now() : state.at) / 1000),
    createdAt: new Date(state.createdAt).toISOString(),
    updatedAt: new Date(state.at).toISOString(),
    parent: parentOf(settings) ?? null,
    subTasks,
    seq: state.seq,
    result,
    ...(kind.is === 'backlog' && ofBacklog(folder, state, checks)),
    ...(kind.is === 'contest' && { attempts: kind.attempts.length, ...ofAttempts(subTasks, state.result) }),
  };
}

/** A command may have put a secret in a host's name. */
function visitsOf(folder: TaskFolder, settings: TaskSettings): Visits {
  const visits = readVisits(visitsFile(folder.path));
  return visits.reached.length + visits.refused.length > 0 ? maskOf(folder, settings).record(visits) : visits;
}

const turnsOf = (items: ItemRow[]): number => items.reduce((sum, { turns = 0 }) => sum + turns, 0);

function ofBacklog(folder: TaskFolder, { result }: TaskState, checks: string[]): Partial<TaskStatus> {
  const items = itemRowsOf(folder, result !== undefined);
  return { items, turn: turnsOf(items), atTip: checksAtTip(folder, checks) };
}

/** Siblings are journaled in the order in which their checkouts were ready, but each id holds its turn and its call. */
const inOrderOfCalls = (ids: string[]): string[] => ids.toSorted((a, b) => a.localeCompare(b, 'en', { numeric: true }));

/** A task with attempts does no work itself. It shows the turns of them all, and the work of the winner. */
function ofAttempts(attempts: TaskStatus[], result: TaskResult | undefined): Partial<TaskStatus> {
  const winner = attempts.find(({ id }) => id === result?.winner);
  return {
    turn: attempts.reduce((sum, { turn }) => sum + turn, 0),
    ...(winner && { plan: winner.plan, metric: winner.metric, branch: result?.commit?.branch }),
  };
}
