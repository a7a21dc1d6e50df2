/**
 * This module says what the sender of a pool's task may choose.
 * The rest is up to the worker, whose policy can only be tightened.
 */
import * as z from 'zod';
import { flagOf, type NamesOf, SETTINGS, type Setting, type SettingName, storedAt } from '../config/settings.js';
import {
  namesGiven,
  type Options,
  optionsOf,
  parseOptions,
  storedValue,
  type TaskOptions,
} from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import { words } from '../config/values.js';
import { UsageError } from '../protocol/errors.js';
import { asFields } from '../text/json.js';
import { oneLine } from '../text/strings.js';

export type Bounds = Options<NamesOf<{ pool: unknown; of: 'task' }>>;
type Work = Options<NamesOf<{ pool: true; of: 'new' }>> & Pick<TaskOptions, 'goal' | 'projectConfig'>;
const BOUNDS = optionsOf(({ pool, of }) => pool && of !== 'new');
const WORK = {
  goal: words,
  projectConfig: z.boolean().optional(),
  ...optionsOf(({ pool, of }) => pool && of === 'new'),
};

const plain = (what: string): z.ZodString =>
  z
    .string(`is missing: give --${what}`)
    .regex(/^[^-\p{Cc}][^\p{Cc}]{0,2000}$/u, 'must be one line, and not start with "-"');

const SENT = {
  ...WORK,
  ...BOUNDS,
  /** The worker clones this repository. */
  repo: plain('repo')
    .regex(/^(\/|[a-z+]+:\/\/|[^/:]+:(?!:))/i, 'must be a URL, or an absolute path on the worker')
    .refine(
      (url) => !/^https?:\/\/[^/]*@|^\w+:\/\/[^/]*:[^/]*@/i.test(url),
      "holds a login, which would stay in Temporal's history. Give the worker a git credential instead",
    ),
  /** A branch, a tag, a commit or any other ref. */
  ref: plain('ref')
    .regex(/^[^\s:]+$/, 'must be a branch, a tag or a commit')
    .optional(),
  /** Send the task's branch back to `repo`. */
  push: z.boolean().optional(),
  /** The sender names a file here, and the worker gets the list that it held. */
  backlog: z.string().optional(),
};
type Sent = Work & Bounds & { repo: string; ref?: string; push?: boolean; backlog?: string };
export type PoolTaskOptions = (Sent | (Omit<Sent, 'goal'> & { backlog: string; goal?: string })) & {
  pool: string;
  id?: string;
};

export const NO_IMAGES =
  "A pool's task takes no --image. Commit the image to its repository and name it, and the model can read it.";

function only<Parsed>(shape: z.ZodRawShape, options: object): Parsed {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const [foreign] = given.find(([name]) => !(name in shape)) ?? [];
  if (!foreign) return parseOptions(z.object(shape), Object.fromEntries(given)) as Parsed;
  if (foreign === 'private') throw new UsageError("A pool's task travels through Temporal, so it cannot be --private.");
  if (foreign === 'split')
    throw new UsageError('A pool takes no --split. Write the list on one machine, and send it with --backlog.');
  if (foreign === 'issues' || foreign === 'labels' || foreign === 'pr')
    throw new UsageError(
      `A pool takes no ${flagOf(foreign)}, since your GitHub token would have to travel through Temporal. Run it on one machine.`,
    );
  if (foreign === 'images') throw new UsageError(NO_IMAGES);
  const flag = Object.hasOwn(SETTINGS, foreign) ? flagOf(foreign as SettingName) : oneLine(foreign, 40);
  throw new UsageError(`For a pool's task, ${flag} is the worker's to choose. Leave it out.`);
}

export const readSent = (options: object): Sent => only(SENT, options);
export const readBounds = (options: object): Bounds => only(BOUNDS, options);

export function split(sent: Sent): { work: Work; bounds: Bounds } {
  return { work: z.object(WORK).parse(sent), bounds: z.object(BOUNDS).parse(sent) };
}

/** Says whether a worker whose own value is `own` lets a sender have `wish`. For a limit, no value means no limit. */
function isAllowed({ pool: rule }: Setting, own: unknown, wish: unknown): boolean {
  if (rule === true || own === undefined || own === wish) return true;
  if (rule === 'lower') return typeof wish === 'number' && wish <= Number(own);
  return Array.isArray(rule) && rule.indexOf(wish) >= rule.indexOf(own);
}

function withValue<Held>(held: Held, [step, ...rest]: string[], value: unknown): Held {
  return step === undefined ? (value as Held) : { ...held, [step]: withValue(asFields(held)[step], rest, value) };
}

/**
 * Applies those of the sender's options that the table allows to the worker's settings, and adds a warning for each
 * other one.
 */
export function tightened(workers: TaskSettings, asked: Bounds): TaskSettings {
  let settings = workers;
  const warnings = [...workers.warnings];
  for (const name of namesGiven(asked)) {
    const wish = asked[name as keyof Bounds];
    // The default cost limit was not chosen by the worker's owner, so the sender may raise it.
    const own = name === 'maxCost' && workers.costFrom === 'default' ? undefined : storedValue(name, workers);
    if (!isAllowed(SETTINGS[name], own, wish)) {
      warnings.push(`${flagOf(name)} stays ${own}: the worker does not allow ${wish}.`);
      continue;
    }
    settings = withValue(
      settings,
      storedAt(name) ?? [],
      wish === 'none' && 'liftable' in SETTINGS[name] ? undefined : wish,
    );
    if (name === 'maxCost') settings = { ...settings, costFrom: undefined };
  }
  const { fallback, policy } = settings;
  if (asked.network && workers.policy.network && policy.reach && policy.mode !== 'off')
    warnings.push(
      '--network opens no more hosts: the worker does not allow that. Name a host in the goal or a message.',
    );
  const fallbackWindow = Math.min(fallback?.contextTokens ?? Infinity, asked.maxContextTokens ?? Infinity);
  return {
    ...settings,
    fallback: fallback && { ...fallback, contextTokens: fallbackWindow },
    // Only a sandbox can keep commands off the network.
    policy: policy.mode === 'off' && asked.network === false ? { ...policy, mode: 'workspace' } : policy,
    warnings,
  };
}
