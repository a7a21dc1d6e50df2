/** What a task was asked to do, and how it can end. */

import * as z from 'zod';
import { Endpoint, Usage } from './conversation.js';
import { Evidence, Flag } from './evidence.js';
import { MetricResult } from './rounds.js';

export const TASK_ID = /^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$/;
export const TaskId = z.string().regex(TASK_ID);
export type TaskId = string;

export const Limits = z.object({
  /** Counted from the person's latest message. */
  turns: z.number(),
  tokens: z.number().optional(),
  cost: z.number().optional(),
  seconds: z.number().optional(),
});
export type Limits = z.infer<typeof Limits>;

/** US dollars for a million tokens. */
export const Prices = z.object({
  input: z.number(),
  output: z.number(),
  cached: z.number().optional(),
  cacheWrite: z.number().optional(),
});
export type Prices = z.infer<typeof Prices>;

export const Model = z.object({
  endpoint: Endpoint,
  /** From the config file. */
  prices: Prices.optional(),
  /** The config file says that the endpoint reports the cost itself. */
  reportsCost: z.boolean().optional(),
  /** Its place in the catalogue, and the window that it has by default. */
  listed: z.object({ provider: z.string(), model: z.string(), window: z.number().optional() }).optional(),
  /** The window to keep within. */
  contextTokens: z.number(),
});
export type Model = z.infer<typeof Model> & { isFallback?: boolean; isReviewer?: boolean };

export const Step = z.object({
  title: z.string(),
  check: z.string().optional(),
  /** Set once the step is done: whose check it passed (the `model`'s own or the `user`'s), or `none`. */
  tick: z.enum(['model', 'user', 'none']).optional(),
  /** It was ticked, and its check has failed since. */
  lapsed: z.boolean().optional(),
});
export type Step = z.infer<typeof Step>;

export const StoppedBy = z.enum(['success', 'model', 'error', 'guardrail', 'needs_input', 'cancelled']);
export type StoppedBy = z.infer<typeof StoppedBy>;

export const Reason = z.enum([
  // success, model
  'checks_passed',
  'finished',
  'target_reached',
  'improved',
  // guardrail
  'max_turns',
  'max_tokens',
  'max_cost',
  'max_time',
  'stuck',
  'checks_failing',
  'steps_open',
  'protected_changed',
  'unfinished',
  'blocked',
  'unproven',
  'no_gain',
  'max_rounds',
  'custom',
  // error; the first two are needs_input once the endpoint has worked
  'auth',
  'quota',
  'unreachable',
  'unknown_model',
  'bad_endpoint',
  'bad_request',
  'small_window',
  'context_overflow',
  'unknown_price',
  'workspace_missing',
  'action_failed',
  'not_accepted',
  'bad_metric',
  'no_snapshot',
  'setup_failed',
  'internal_error',
  // needs_input
  'paused',
  'question',
  'approval',
  // cancelled
  'cancelled',
  'terminated',
]);
export type Reason = z.infer<typeof Reason>;

export const Ending = z.object({
  stoppedBy: StoppedBy,
  reason: Reason,
  /** For a person: what happened and what to do next, or the reason given for a cancel. */
  message: z.string().optional(),
});
export type Ending = z.infer<typeof Ending>;

export const CheckResult = z.object({
  command: z.string(),
  passed: z.boolean(),
  exitCode: z.number().nullable(),
  output: z.string(),
});
export type CheckResult = z.infer<typeof CheckResult>;

/** The tip of a task's own branch, and the command that merges it. */
export const Landed = z.object({ id: z.string(), branch: z.string(), command: z.string().optional() });
export type Landed = z.infer<typeof Landed>;

/** An action that waits for approval. */
export const Proposal = z.object({
  /** Tells it from any other, of this task or of a sub-task. */
  id: z.string(),
  name: z.string(),
  subject: z.string(),
  /** Completes "This needs approval, because". */
  why: z.string(),
  /** The command that would run, or else the arguments. */
  text: z.string(),
  /** For a file tool: the hunks of a unified diff. */
  diff: z.string().optional(),
  /** What an approval with `always` would allow from then on. With none, it can only be approved once. */
  kinds: z.array(z.string()),
});
export type Proposal = z.infer<typeof Proposal>;

export const Decision = z.object({
  approved: z.boolean(),
  /** The model reads it. */
  reason: z.string().optional(),
  /** Do not ask again, in this task, for actions of the proposal's kinds. */
  always: z.boolean().optional(),
  /** The id of the proposal that was seen. If another is waiting by now, nothing is decided. */
  only: z.string().optional(),
});
export type Decision = z.infer<typeof Decision>;

export const TaskResult = z.object({
  id: TaskId,
  ...Ending.shape,
  answer: z.string(),
  /** Turns taken. */
  iterations: z.number(),
  /** The latest run of each `--check` after the model stopped. */
  checks: z.array(CheckResult),
  /** The first thousand. Null if that is not known: the task has not ended, or has no snapshots. */
  changedFiles: z.array(z.string()).nullable(),
  /** How many files were changed, if that is more than are listed. */
  changedCount: z.number().optional(),
  /** Uncommitted work of the person's that the task destroyed, and the command that brings it back, and whether that was the latest undo. */
  lostWork: z.object({ files: z.array(z.string()), command: z.string(), recovered: z.boolean().optional() }).optional(),
  /** Empty for clean work. */
  flags: z.array(Flag).default([]),
  /** Missing until the task has ended. */
  evidence: Evidence.optional(),
  /** With `--minimize` or `--maximize`, once the start has been measured. */
  metric: MetricResult.optional(),
  /** For a task with a branch of its own, if that has gained anything. */
  commit: Landed.optional(),
  /** While the task waits for an approval. */
  approval: Proposal.optional(),
  /** The background jobs that were still running, and were stopped as the task ended. */
  stoppedJobs: z.array(z.string()).optional(),
  /** With `--attempts`: the one whose work this is. */
  winner: TaskId.optional(),
  usage: Usage.extend({ totalTokens: z.number() }),
});
export type TaskResult = z.infer<typeof TaskResult>;

export interface RunningCommand {
  /** The task or sub-task that started it. */
  task: string;
  /** The key of its action or check, or for a background job its name, such as job-1. */
  key: string;
  isJob: boolean;
  /** Cut to one line. */
  command: string;
  startedAt: string;
  /** The last lines of its output. */
  tail: string;
}
