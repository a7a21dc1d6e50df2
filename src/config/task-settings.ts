/** A task's settings, as they are stored. */
import * as z from 'zod';
import { Image } from '../protocol/conversation.js';
import { McpServer } from '../protocol/mcp.js';
import { Approval, Policy } from '../protocol/sandbox.js';
import { Limits, Model, TaskId } from '../protocol/task.js';
import { type NamesOf, ROWS, type SettingName } from './settings.js';
import { ownerOf } from './task-kind.js';
import type { Values } from './task-options.js';
import { optionSchema } from './values.js';

type Plain<Shape = object> = Values<NamesOf<{ stored: true } & Shape>>;
const PLAIN = ROWS.filter(([, { stored }]) => stored === true);

/** The settings that are stored under their own names. */
export function plainOf<Of extends 'new' | 'task'>(values: Values<SettingName>, wanted: Of): Plain<{ of: Of }> {
  return Object.fromEntries(
    PLAIN.flatMap(([name, { of }]) => ((of === 'new') === (wanted === 'new') ? [[name, values[name]]] : [])),
  ) as Plain<{ of: Of }>;
}

/** A task that was stored before a setting existed has its default. */
const plainShape = (): object =>
  Object.fromEntries(
    PLAIN.map(([name, row]) => [
      name,
      row.default === undefined ? optionSchema(row).optional() : optionSchema(row).default(row.default),
    ]),
  );

const Environment = z.record(z.string(), z.string());

export const SETTINGS_VERSION = 2;

/** What a task is to do. A sub-task has these of its own. */
export const OF_THE_WORK = {
  id: TaskId,
  goal: z.string(),
  checks: z.array(z.string()),
  /** The hash that each protected file had at the start, by its path in the workspace. */
  protect: z.record(z.string(), z.string()),
  /** What `protect` was made from. A file that is added under these fails the task too. */
  protectGlobs: z.array(z.string()).optional(),
  /** What the model is told of each `amend`. It is stored with the change, so that neither comes without the other. */
  amendments: z.array(z.object({ name: z.string(), text: z.string() })).optional(),
};

/** Kept in an owner-only file in the task's folder. It holds the key, so none of it goes to Temporal unasked. */
const Stored = z.lazy(() =>
  z.object({
    ...plainShape(),
    version: z.literal(SETTINGS_VERSION),
    ...OF_THE_WORK,
    images: z.array(Image).optional(),
    workspace: z.string(),
    /** With no `checks` of its own, the held-out run has the task's, as they are by then. */
    holdout: z.object({ folder: z.string().optional(), checks: z.array(z.string()).optional() }).optional(),
    /** `first`: the model must plan before it works. `offered`: the model may. */
    planning: z.enum(['first', 'offered']),
    notify: z.object({ command: z.string(), env: Environment }).optional(),
    limits: Limits,
    /** Where the limit on cost comes from, if nobody gave one for this task. */
    costFrom: z.enum(['default', 'config']).optional(),
    ...Model.shape,
    fallback: Model.optional(),
    reviewer: Model.optional(),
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
    /** The kinds of action that the person has approved for good. */
    allowed: z.array(z.string()).optional(),
    /** Patterns added to the deny list, and exempted from it. */
    commands: z.object({ deny: z.array(z.string()), allow: z.array(z.string()) }),
    worktree: z.object({ repository: z.string(), path: z.string(), branch: z.string() }).optional(),
    /** For a task that came from a pool. `run` is the workflow run that brought it, and `bounds` what its sender asked. */
    pool: z
      .object({
        name: z.string(),
        repo: z.string(),
        ref: z.string().optional(),
        run: z.string(),
        push: z.boolean().optional(),
        bounds: z.record(z.string(), z.unknown()),
      })
      .optional(),
    mcp: z.array(McpServer),
    /** Those that the caller gave. They stay, whichever shell resumes the task. */
    mcpGiven: z.array(McpServer).optional(),
    /** What was wrong with the files that these settings came from. */
    warnings: z.array(z.string()),
    /** For a sub-task: the tasks above it, from the top down. */
    ancestors: z.array(TaskId),
    /** For one of a task's `--attempts`. */
    attemptOf: TaskId.optional(),
    forkOf: TaskId.optional(),
    /** For an action that a person runs by hand. The model is asked only for the `missing` inputs. */
    manual: z
      .object({ action: z.string(), inputs: z.record(z.string(), z.unknown()), missing: z.array(z.string()) })
      .optional(),
  }),
);
export type TaskSettings = z.infer<typeof Stored> &
  Plain & {
    /** For a sub-task: what the person asked of the task that it is a part of, and has written since. */
    wholeTask?: { goal: string; protectGlobs?: string[] };
    earlierMessages?: string[];
  };
export const TaskSettings = Stored as unknown as z.ZodType<TaskSettings>;

export function keysOf({
  endpoint,
  fallback,
  reviewer,
}: Pick<TaskSettings, 'endpoint' | 'fallback' | 'reviewer'>): string[] {
  return [endpoint.apiKey, fallback?.endpoint.apiKey, reviewer?.endpoint.apiKey].flatMap((key) => key || []);
}

/** A small local model is a poor judge, so it reviews only when asked. */
export const isReviewed = (settings: TaskSettings): boolean =>
  (settings.review ?? (settings.reviewer !== undefined || !settings.endpoint.local)) && isChecked(settings);

export const metricOf = ({ minimize, maximize }: Pick<TaskSettings, 'minimize' | 'maximize'>): string | undefined =>
  minimize ?? maximize;

/** Something other than the model's word decides whether the work is done. */
export const isChecked = (settings: TaskSettings): boolean =>
  settings.checks.length > 0 || settings.holdout !== undefined || metricOf(settings) !== undefined;

/** The branch on which dogged commits the task's work unasked. */
export const branchOf = (settings: TaskSettings): string | undefined =>
  settings.worktree?.branch ?? (settings.pool?.push ? `dogged/${ownerOf(settings)}` : undefined);

export const serversOf = ({ mcp, mcpGiven = [] }: TaskSettings): McpServer[] => [
  ...mcpGiven,
  ...mcp.filter(({ name }) => !mcpGiven.some((given) => given.name === name)),
];
