/** These are the schemas of what a task was asked to do, and of how it can end. */

import * as z from 'zod';
import { Endpoint, Usage } from './conversation.js';
import { Description } from './description.js';
import { Evidence, Flag, Grade } from './evidence.js';
import { MetricResult } from './rounds.js';

export const TASK_ID = /^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$/;
export const TaskId = z.string().regex(TASK_ID);
export type TaskId = string;

export const Limits = z.object({
  /** Turns are counted from the person's latest message. */
  turns: z.number(),
  tokens: z.number().optional(),
  cost: z.number().optional(),
  seconds: z.number().optional(),
});
export type Limits = z.infer<typeof Limits>;

/** Prices are in US dollars for a million tokens. */
export const Prices = z.object({
  input: z.number(),
  output: z.number(),
  cached: z.number().optional(),
  cacheWrite: z.number().optional(),
});
export type Prices = z.infer<typeof Prices>;

export const Model = z.object({
  endpoint: Endpoint,
  /** These prices come from the config file. */
  prices: Prices.optional(),
  /** The config file says that the endpoint reports the cost itself. */
  reportsCost: z.boolean().optional(),
  /** Its place in the catalogue, and the window that it has by default. */
  listed: z.object({ provider: z.string(), model: z.string(), window: z.number().optional() }).optional(),
  /** The conversation is kept within this many tokens. */
  contextTokens: z.number(),
  /** This equals `contextTokens` if nobody chose that. */
  defaultTokens: z.number().optional(),
});
export type Model = z.infer<typeof Model> & { isFallback?: boolean; isReviewer?: boolean };

export const Step = z.object({
  title: z.string(),
  check: z.string().optional(),
  /**
   * This is set once the step is done. It says whose check the step passed: the `model`'s own, the `user`'s, or `none`.
   */
  tick: z.enum(['model', 'user', 'none']).optional(),
  /** The step was ticked, and its check has failed since. */
  lapsed: z.boolean().optional(),
});
export type Step = z.infer<typeof Step>;

export const StoppedBy = z.enum(['success', 'model', 'error', 'guardrail', 'needs_input', 'cancelled']);
export type StoppedBy = z.infer<typeof StoppedBy>;

export const Reason = z.enum([
  // success, model
  'checks_passed',
  'finished',
  'review_passed',
  'target_reached',
  'improved',
  'items_landed',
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
  'items_left',
  'share_spent',
  // guardrail, of proved work that has not become a green pull request
  'not_pushed',
  'ci_failing',
  'ci_blocked',
  'base_failing',
  'conflict',
  'branch_moved',
  // of a backlog's item alone
  'not_landed',
  'backlog_stopped',
  // error; the first two are needs_input once the endpoint has worked
  'auth',
  'quota',
  'unreachable',
  'unknown_model',
  'bad_endpoint',
  'bad_request',
  'refused',
  'safety_stop',
  'unsafe_agent',
  'too_slow',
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
  'bad_backlog',
  // cancelled
  'cancelled',
  'terminated',
  'merged',
  'closed',
]);
export type Reason = z.infer<typeof Reason>;

export const Ending = z.object({
  stoppedBy: StoppedBy,
  reason: Reason,
  /** This tells a person what happened and what to do next, or gives the reason for a cancel. */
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

export const PullRequest = z.object({ number: z.number(), url: z.string() });
export type PullRequest = z.infer<typeof PullRequest>;

/** An action that waits for approval. */
export const Proposal = z.object({
  /** The id is unique across the task and its sub-tasks. */
  id: z.string(),
  name: z.string(),
  subject: z.string(),
  /** This completes the sentence "This needs approval, because". */
  why: z.string(),
  /** The command that would run, or else the arguments. */
  text: z.string(),
  /** For a file tool: the hunks of a unified diff. */
  diff: z.string().optional(),
  /** An approval with `always` allows these kinds from then on. With none, the action can only be approved once. */
  kinds: z.array(z.string()),
  /** An approval lets the task reach these hosts from then on. */
  hosts: z.array(z.string()).optional(),
});
export type Proposal = z.infer<typeof Proposal>;

export const Decision = z.object({
  approved: z.boolean(),
  /** The model reads this reason. */
  reason: z.string().optional(),
  /** Do not ask again, in this task, for actions of the proposal's kinds. */
  always: z.boolean().optional(),
  /** The id of the proposal that was seen. If another is waiting by now, nothing is decided. */
  only: z.string().optional(),
});
export type Decision = z.infer<typeof Decision>;

/** Only a backlog that has not ended has items that are `waiting` or `working`. */
export const ItemState = z.enum(['waiting', 'working', 'landed', 'failed', 'blocked', 'skipped']);
export type ItemState = z.infer<typeof ItemState>;

export const TaskResult = z.object({
  id: TaskId,
  ...Ending.shape,
  answer: z.string(),
  /** This tells of the whole change, and outlasts the answers to follow-ups. */
  description: Description.optional(),
  /** This counts the turns taken. */
  iterations: z.number(),
  /** The latest run of each `--check` after the model stopped. */
  checks: z.array(CheckResult),
  /** This lists at most a thousand files. It is null if the task has not ended, or has no snapshots. */
  changedFiles: z.array(z.string()).nullable(),
  /** How many files were changed, if that is more than are listed. */
  changedCount: z.number().optional(),
  /**
   * These files held the person's uncommitted work, which the task destroyed.
   * `command` brings it back, and `recovered` says that the latest undo did so.
   */
  lostWork: z.object({ files: z.array(z.string()), command: z.string(), recovered: z.boolean().optional() }).optional(),
  /** A success has this, unless an earlier release ended it. */
  proof: Grade.optional(),
  /** Clean work has no flags. */
  flags: z.array(Flag).default([]),
  /** This is missing until the task has ended, or its checks have passed. */
  evidence: Evidence.optional(),
  /** A task with `--minimize` or `--maximize` has this, once its start has been measured. */
  metric: MetricResult.optional(),
  /** A task with a branch of its own has this, if anything was committed there. */
  commit: Landed.optional(),
  /** The work is in this pull request. `ci` is set once it has passed, or has been found not to run. */
  pullRequest: PullRequest.extend({ ci: z.enum(['green', 'none']).optional() }).optional(),
  /** This is set while the task waits for an approval. */
  approval: Proposal.optional(),
  /** The background jobs that were still running, and were stopped as the task ended. */
  stoppedJobs: z.array(z.string()).optional(),
  /** With `--attempts`, this names the attempt whose work this is. */
  winner: TaskId.optional(),
  /** Only a backlog has these. Its status says more of each. */
  items: z.array(z.object({ id: z.string(), state: ItemState })).optional(),
  usage: Usage.extend({ totalTokens: z.number() }),
});
export type TaskResult = z.infer<typeof TaskResult>;

export interface RunningCommand {
  /** The task or sub-task that started it. */
  task: string;
  /** The key of its action or check, or for a background job its name, such as job-1. */
  key: string;
  isJob: boolean;
  /** The command is cut to one line. */
  command: string;
  startedAt: string;
  /** The last lines of its output. */
  tail: string;
}
