/** What a task was asked to do, and how it can end. */

import * as z from 'zod';
import { Endpoint, Image, Usage } from './conversation.js';
import { McpServer } from './mcp.js';
import { Approval, Policy } from './sandbox.js';

export const TaskId = z.string().regex(/^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$/);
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

const Model = z.object({
  endpoint: Endpoint,
  /** From the config file. */
  prices: Prices.optional(),
  /** Its place in the catalogue, and the window that it has by default. */
  listed: z.object({ provider: z.string(), model: z.string(), window: z.number().optional() }).optional(),
  /** The window to keep within. */
  contextTokens: z.number(),
});
export type Model = z.infer<typeof Model> & { isFallback?: boolean };

const Environment = z.record(z.string(), z.string());

export const SETTINGS_VERSION = 1;

/** Kept in an owner-only file in the task's folder. It holds the key, so none of it goes to Temporal unasked. */
export const TaskSettings = z.lazy(() =>
  z.object({
    version: z.literal(SETTINGS_VERSION),
    id: TaskId,
    goal: z.string(),
    images: z.array(Image).optional(),
    workspace: z.string(),
    checks: z.array(z.string()),
    checkTimeoutS: z.number(),
    /** Run the checks once before any work, to warn if they already pass. */
    precheck: z.boolean(),
    /** The hash that each protected file had at the start, by its path in the workspace. */
    protect: z.record(z.string(), z.string()),
    /** `first`: the first turn must plan. `offered`: the model may. */
    planning: z.enum(['first', 'offered']),
    mode: z.enum(['tools', 'codeact']),
    serial: z.boolean(),
    ask: z.boolean(),
    /** Only these tools, if set. */
    tools: z.array(z.string()).optional(),
    system: z.string().optional(),
    notify: z.object({ command: z.string(), env: Environment }).optional(),
    limits: Limits,
    maxMessages: z.number().optional(),
    ...Model.shape,
    fallback: Model.optional(),
    /** Parts of the endpoint that came from flags, which another shell's environment does not replace. */
    pinned: z.array(z.enum(['model', 'baseUrl', 'api'])),
    /** What commands get: the launching shell's environment less its secrets. */
    env: Environment,
    /** Names let through although they look like secrets. */
    passEnv: z.array(z.string()),
    /** The user's own instructions and skills. */
    configFolder: z.string(),
    /** The names that were kept from commands, for saying why one is missing. */
    withheld: z.array(z.string()),
    policy: Policy,
    approval: Approval,
    /** Patterns added to the deny list, and exempted from it. */
    commands: z.object({ deny: z.array(z.string()), allow: z.array(z.string()) }),
    worktree: z.object({ repository: z.string(), path: z.string(), branch: z.string() }).optional(),
    /** Nothing of the goal, the plan or any output goes to Temporal. */
    private: z.boolean().optional(),
    /** For a task that came from a pool. `run` is the workflow run that brought it, and `bounds` what its sender asked. */
    pool: z
      .object({
        name: z.string(),
        repo: z.string(),
        ref: z.string().optional(),
        run: z.string(),
        bounds: z.record(z.string(), z.unknown()),
      })
      .optional(),
    mcp: z.array(McpServer),
    /** What was wrong with the files that these settings came from. */
    warnings: z.array(z.string()),
    /** For a sub-task: the tasks above it, from the top down. */
    ancestors: z.array(TaskId),
    /** For an action that a person runs by hand. The model is asked only for the `missing` inputs. */
    manual: z
      .object({ action: z.string(), inputs: z.record(z.string(), z.unknown()), missing: z.array(z.string()) })
      .optional(),
  }),
);
export type TaskSettings = z.infer<typeof TaskSettings>;

export function keysOf({ endpoint, fallback }: Pick<TaskSettings, 'endpoint' | 'fallback'>): string[] {
  return [endpoint.apiKey, fallback?.endpoint.apiKey].flatMap((key) => key || []);
}

export const Step = z.object({
  title: z.string(),
  check: z.string().optional(),
  /** Set once the step is done: whose check it passed (the `model`'s own or the `user`'s), or `none`. */
  tick: z.enum(['model', 'user', 'none']).optional(),
});
export type Step = z.infer<typeof Step>;

export const StoppedBy = z.enum(['success', 'model', 'error', 'guardrail', 'needs_input', 'cancelled']);
export type StoppedBy = z.infer<typeof StoppedBy>;

export const Reason = z.enum([
  // success, model
  'checks_passed',
  'finished',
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
  usage: Usage.extend({ totalTokens: z.number() }),
});
export type TaskResult = z.infer<typeof TaskResult>;
