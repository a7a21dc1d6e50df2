/** This is the schema of a task's settings, as they are stored. */
import * as z from 'zod';
import { Image } from '../protocol/conversation.js';
import { GitHubSettings } from '../protocol/github.js';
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

const Names = z.array(z.string());

/** An ended task lists the secrets that it no longer holds. `key` and `github` are digests, and the rest are names. */
const Forgotten = z.object({
  models: z.array(
    z.object({
      role: z.enum(['model', 'fallback', 'reviewer']),
      baseUrl: z.string(),
      key: z.string().optional(),
      headers: Names,
    }),
  ),
  env: Names,
  github: z.string().optional(),
  ofNotify: Names,
  servers: Names,
  givenServers: Names,
});
export type Forgotten = z.infer<typeof Forgotten>;

export const SETTINGS_VERSION = 2;

/** These fields say what a task is to do. A sub-task has its own. */
export const WORK_FIELDS = {
  id: TaskId,
  goal: z.string(),
  checks: z.array(z.string()),
  /** The hash that each protected file had at the start, by its path in the workspace. */
  protect: z.record(z.string(), z.string()),
  /** `protect` was made from these patterns. Adding a file that matches one fails the task too. */
  protectGlobs: z.array(z.string()).optional(),
  /**
   * This is what the model is told of each `amend`.
   * It is stored with the change, so that neither comes without the other.
   */
  amendments: z.array(z.object({ name: z.string(), text: z.string() })).optional(),
};

/**
 * The settings are kept in an owner-only file in the task's folder.
 * They hold the key until the task ends, so they are never sent to Temporal whole.
 */
const Stored = z.lazy(() =>
  z.object({
    ...plainShape(),
    version: z.literal(SETTINGS_VERSION),
    ...WORK_FIELDS,
    images: z.array(Image).optional(),
    workspace: z.string(),
    /** If this has no `checks`, the held-out run uses the task's checks as they are at that time. */
    holdout: z.object({ folder: z.string().optional(), checks: z.array(z.string()).optional() }).optional(),
    /** With `first` the model must plan before it works, and with `offered` it may. */
    planning: z.enum(['first', 'offered']),
    notify: z.object({ command: z.string(), env: Environment }).optional(),
    limits: Limits,
    /** Where the limit on cost comes from, if nobody gave one for this task. */
    costFrom: z.enum(['default', 'config']).optional(),
    ...Model.shape,
    fallback: Model.optional(),
    reviewer: Model.optional(),
    /** The review was asked for in this task's own options, so it runs even with no check. */
    reviewsAlone: z.boolean().optional(),
    /**
     * These parts of the endpoint came from command-line flags, so another shell's environment does not replace them.
     */
    pinned: z.array(z.enum(['model', 'baseUrl', 'api'])),
    /** Commands get this environment, which is the launching shell's without its secrets. */
    env: Environment,
    /** These variables are passed to commands although they look like secrets. */
    passEnv: z.array(z.string()),
    /** This folder has the user's own instructions and skills. */
    configFolder: z.string(),
    /** These variables were kept from commands. They are listed in order to explain why one is missing. */
    withheld: z.array(z.string()),
    policy: Policy,
    approval: Approval,
    /** The kinds of action that the person has approved for good. */
    allowed: z.array(z.string()).optional(),
    /** Patterns added to the deny list, and exempted from it. */
    commands: z.object({ deny: z.array(z.string()), allow: z.array(z.string()) }),
    worktree: z.object({ repository: z.string(), path: z.string(), branch: z.string() }).optional(),
    /** A ratchet with no branch works in a checkout all the same, and merges each kept round into this folder. */
    origin: z.object({ workspace: z.string(), git: Policy.shape.git }).optional(),
    /**
     * Only a pool's task has this.
     * `run` is the workflow run that brought it, and `bounds` is what its sender asked for.
     */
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
    github: GitHubSettings.optional(),
    mcp: z.array(McpServer),
    /** The caller gave these servers. They stay, whichever shell resumes the task. */
    mcpGiven: z.array(McpServer).optional(),
    forgotten: Forgotten.optional(),
    /** These say what was wrong with the files that the settings came from. */
    warnings: z.array(z.string()),
    /** For a sub-task: the tasks above it, from the top down. */
    ancestors: z.array(TaskId),
    /** For an attempt, this names its contest. */
    attemptOf: TaskId.optional(),
    /** The items of a backlog are in `backlog.yaml`, in its folder. */
    isBacklog: z.boolean().optional(),
    forkOf: TaskId.optional(),
    /** This is set for an action that a person runs by hand. The model is asked only for the `missing` inputs. */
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
    /** For an item: its backlog, what its model is told of that, and its part of the limits. */
    itemOf?: string;
    brief?: string;
    notes?: string;
    shares?: number;
    /** For a sub-task of a backlog: whether it splits the goal or reviews the whole, and the commit that it reviews. */
    role?: 'split' | 'review';
    reviewed?: string;
  };
export const TaskSettings = Stored as unknown as z.ZodType<TaskSettings>;

/** Only the worker may have these: the models' keys and GitHub's token. */
export function keysOf({
  endpoint,
  fallback,
  reviewer,
  github,
}: Pick<TaskSettings, 'endpoint' | 'fallback' | 'reviewer' | 'github'>): string[] {
  return [endpoint.apiKey, fallback?.endpoint.apiKey, reviewer?.endpoint.apiKey, github?.token].flatMap(
    (key) => key || [],
  );
}

export const usesAgent = (models: Pick<TaskSettings, 'endpoint' | 'fallback' | 'reviewer'>): boolean =>
  [models, models.fallback, models.reviewer].some((model) => model?.endpoint.agent);

/** A small local model is a poor judge, so it reviews only when asked. */
export const isReviewed = (settings: TaskSettings): boolean =>
  (settings.review ?? (settings.reviewer !== undefined || !settings.endpoint.local)) &&
  (isChecked(settings) || settings.reviewsAlone === true);

export const metricOf = ({ minimize, maximize }: Pick<TaskSettings, 'minimize' | 'maximize'>): string | undefined =>
  minimize ?? maximize;

/** Gives 1 if less of the metric is better, and -1 if more is. */
export const senseOf = ({ minimize }: Pick<TaskSettings, 'minimize'>): 1 | -1 => (minimize ? 1 : -1);

/** Gives the folder in which the person finds the task's work. */
export const personsFolderOf = ({ origin, workspace }: Pick<TaskSettings, 'origin' | 'workspace'>): string =>
  origin?.workspace ?? workspace;

/** Says whether something other than the model's word decides that the work is done. */
export const isChecked = (settings: TaskSettings): boolean =>
  settings.checks.length > 0 || settings.holdout !== undefined || metricOf(settings) !== undefined;

/** Returns the branch on which dogged commits the task's work automatically, if there is one. */
export const branchOf = (settings: TaskSettings): string | undefined =>
  settings.worktree?.branch ?? (settings.pool?.push ? `dogged/${ownerOf(settings)}` : undefined);

export const serversOf = ({ mcp, mcpGiven = [] }: TaskSettings): McpServer[] => [
  ...mcpGiven,
  ...mcp.filter(({ name }) => !mcpGiven.some((given) => given.name === name)),
];
