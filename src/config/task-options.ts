/**
 * This module validates the options that a caller gives, and combines them with the environment and the config file.
 */

import * as z from 'zod';
import { UsageError } from '../protocol/errors.js';
import { GivenServer } from '../protocol/mcp.js';
import { asFields } from '../text/json.js';
import { oneLine } from '../text/strings.js';
import type { Env } from './paths.js';
import { flagOf, type NamesOf, ROWS, SETTINGS, type Setting, type SettingName, storedAt } from './settings.js';
import { optionSchema, type ValueOf, words, writtenSchema } from './values.js';

export type Options<Names extends SettingName> = { [Name in Names]?: ValueOf<Name> };
/** A setting that has a default is never missing. */
export type Values<Names extends SettingName> = Options<Names> & {
  [Name in Names & NamesOf<{ default: unknown }>]: ValueOf<Name>;
};

export function optionsOf(wanted: (row: Setting) => unknown): Record<string, z.ZodType> {
  return Object.fromEntries(ROWS.flatMap(([name, row]) => (wanted(row) ? [[name, optionSchema(row).optional()]] : [])));
}

/** These options can also be changed when a task is resumed. */
export type ResumeOptions = Options<NamesOf<{ of: 'task' | 'model' }>>;
export const ResumeOptions = z.lazy(() =>
  z.strictObject(optionsOf(({ of }) => of !== 'new')),
) as z.ZodType<ResumeOptions>;

export type TaskOptions = Options<SettingName> & {
  goal: string;
  /** Run only this action of the library. The model is asked for required inputs that are not given. */
  action?: { name: string; inputs?: Record<string, unknown> };
  /** MCP servers for this task, beside those of the files. */
  mcpServers?: GivenServer[];
  /** With `false`, the task takes nothing from its workspace's `.dogged/config.yaml`. */
  projectConfig?: boolean;
};
type OtherWork = { backlog: string } | { issues: (string | number)[] } | { labels: string[] };
/** A backlog needs no goal, since its items have theirs, and nor does an issue. */
export type StartOptions = TaskOptions | (Omit<TaskOptions, 'goal'> & OtherWork & { goal?: string });
export const TaskOptions = z.lazy(() =>
  z.strictObject({
    ...optionsOf(() => true),
    goal: words,
    projectConfig: z.boolean().optional(),
    mcpServers: z.array(GivenServer).optional(),
    action: z.object({ name: z.string(), inputs: z.record(z.string(), z.unknown()).optional() }).optional(),
  }),
) as z.ZodType<TaskOptions>;

export const namesIssues = ({ issues, labels }: Options<'issues' | 'labels'>): boolean =>
  !!issues?.length || !!labels?.length;
export const usesGitHub = (options: Options<'issues' | 'labels' | 'pr'>): boolean =>
  namesIssues(options) || !!options.pr;

export const checkedMessage = (message: string): string =>
  parseOptions(z.object({ message: words }), { message }).message;

export function parseOptions<Parsed>(schema: z.ZodType<Parsed>, options: unknown): Parsed {
  const parsed = schema.safeParse(options);
  const issue = parsed.error?.issues[0];
  if (!issue) return parsed.data as Parsed;
  const name = issue.path[0] === 'checks' && issue.path.length > 1 ? 'check' : String(issue.path[0] ?? 'options');
  throw new UsageError(/^[a-z]/.test(issue.message) ? `The ${name} ${issue.message}.` : `${name}: ${issue.message}.`);
}

export function fromVariable<Name extends SettingName>(name: Name, env: Env): ValueOf<Name> | undefined {
  const row: Setting = SETTINGS[name];
  const given = row.variable && env[row.variable]?.trim();
  if (!given) return undefined;
  const { data } = writtenSchema(row).pipe(optionSchema(row)).safeParse(given);
  if (data !== undefined) return data as ValueOf<Name>;
  const wanted =
    typeof row.kind === 'string'
      ? `a ${row.kind === 'count' ? 'whole number' : row.kind}`
      : `one of: ${row.kind.join(', ')}`;
  throw new UsageError(
    `${row.variable} is "${oneLine(given, 40)}". Set it to ${wanted}${row.least ? `, ${row.least} or more` : ''}.`,
  );
}

export const storedValue = (name: SettingName, settings: object | undefined): unknown =>
  storedAt(name)?.reduce<unknown>((held, step) => asFields(held)[step], settings);

/**
 * Chooses each setting's value.
 * The option wins, then the variable, then what the task had `before`, then the config file, then the default.
 */
export function valuesOf(
  options: Options<SettingName>,
  env: Env,
  config: object,
  before?: object,
): Values<SettingName> {
  const chosen = (name: SettingName, { config: key = '', default: usual }: Setting): unknown =>
    options[name] ?? fromVariable(name, env) ?? storedValue(name, before) ?? asFields(config)[key] ?? usual;
  return Object.fromEntries(ROWS.map(([name, row]) => [name, chosen(name, row)])) as Values<SettingName>;
}

/** Lists the settings that have a value. An empty list does not count as one. */
export const namesGiven = (options: object): SettingName[] =>
  ROWS.flatMap(([name]) => ([asFields(options)[name]].flat().some((value) => value !== undefined) ? name : []));

export function refuseWithoutMetric(
  given: Pick<TaskOptions, 'target' | 'patience' | 'samples' | 'metricPattern'>,
  task: Pick<TaskOptions, 'minimize' | 'maximize'>,
): void {
  const stray = (['target', 'patience', 'samples', 'metricPattern'] as const).find((name) => given[name] !== undefined);
  if (stray && (task.minimize ?? task.maximize) === undefined)
    throw new UsageError(`${flagOf(stray)} is for a task with --minimize or --maximize.`);
}
