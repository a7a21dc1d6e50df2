/** What the sender of a pool's task may choose. The rest is the worker's, whose policy can only be tightened. */
import * as z from 'zod';
import { type NamesOf, ROWS } from '../config/settings.js';
import { type Options, optionsOf, parseOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import { words } from '../config/values.js';
import { UsageError } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';

export type Bounds = Options<NamesOf<{ pool: true; of: 'task' }>>;
type Work = Options<NamesOf<{ pool: true; of: 'new' }>> & { goal: string };
const BOUNDS = optionsOf(({ pool, of }) => pool && of !== 'new');
const WORK = { goal: words, ...optionsOf(({ pool, of }) => pool && of === 'new') };

const plain = (what: string): z.ZodString =>
  z
    .string(`is missing: give --${what}`)
    .regex(/^[^-\p{Cc}][^\p{Cc}]{0,2000}$/u, 'must be one line, and not start with "-"');

const SENT = {
  ...WORK,
  ...BOUNDS,
  /** What the worker clones. */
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
};
type Sent = Work & Bounds & { repo: string; ref?: string; push?: boolean };
export type PoolTaskOptions = Sent & { pool: string; id?: string };

export const NO_IMAGES =
  "A pool's task takes no --image. Commit the image to its repository and name it, and the model can read it.";

function only<Parsed>(shape: z.ZodRawShape, options: object): Parsed {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const [foreign] = given.find(([name]) => !(name in shape)) ?? [];
  if (!foreign) return parseOptions(z.object(shape), Object.fromEntries(given)) as Parsed;
  if (foreign === 'private') throw new UsageError("A pool's task travels through Temporal, so it cannot be --private.");
  if (foreign === 'images') throw new UsageError(NO_IMAGES);
  const flag = ROWS.find(([name]) => name === foreign)?.[1].flag?.split(/[ ,]/)[0] ?? oneLine(foreign, 40);
  throw new UsageError(`For a pool's task, ${flag} is the worker's to choose. Leave it out.`);
}

export const readSent = (options: object): Sent => only(SENT, options);
export const readBounds = (options: object): Bounds => only(BOUNDS, options);

export function split(sent: Sent): { work: Work; bounds: Bounds } {
  return { work: z.object(WORK).parse(sent), bounds: z.object(BOUNDS).parse(sent) };
}

const SANDBOXES = ['off', 'workspace', 'read-only'] as const;
const APPROVALS = ['never', 'writes', 'always'] as const;

/** The stricter of the worker's settings and the sender's wishes, with a warning for each wish that was not met. */
export function tightened(settings: TaskSettings, asked: Bounds): TaskSettings {
  const { limits, policy, approval, fallback } = settings;
  const warnings = [...settings.warnings];
  const choose = <Value>(flag: string, own: Value, wish: Value | undefined, rank: (value: Value) => number): Value => {
    if (wish === undefined) return own;
    if (rank(wish) >= rank(own)) return wish;
    warnings.push(`${flag} stays ${own}: the worker does not allow ${wish}.`);
    return own;
  };
  const lower = <Limit extends number | undefined>(flag: string, own: Limit, wish: number | undefined): Limit =>
    choose(flag, own, wish as Limit, (limit) => -(limit ?? Infinity));
  const network = choose('--network', policy.network, asked.network, (on) => -on);
  const mode = choose('--sandbox', policy.mode, asked.sandbox, (each) => SANDBOXES.indexOf(each));
  return {
    ...settings,
    limits: {
      turns: lower('--max-turns', limits.turns, asked.maxTurns),
      tokens: lower('--max-tokens', limits.tokens, asked.maxTokens),
      cost: lower('--max-cost', limits.cost, asked.maxCost),
      seconds: lower('--max-time', limits.seconds, asked.maxTimeS),
    },
    contextTokens: lower('--max-context-tokens', settings.contextTokens, asked.maxContextTokens),
    fallback: fallback && {
      ...fallback,
      contextTokens: Math.min(fallback.contextTokens, asked.maxContextTokens ?? Infinity),
    },
    maxMessages: lower('--max-messages', settings.maxMessages, asked.maxMessages),
    checkTimeoutS: lower('--check-timeout', settings.checkTimeoutS, asked.checkTimeoutS),
    ask: asked.ask ?? settings.ask,
    target: asked.target ?? settings.target,
    rounds: asked.rounds ?? settings.rounds,
    patience: asked.patience ?? settings.patience,
    policy: {
      ...policy,
      network,
      mode: mode === 'off' && asked.network === false ? 'workspace' : mode,
    },
    approval: {
      ...approval,
      mode: choose('--approve', approval.mode, asked.approve, (each) => APPROVALS.indexOf(each)),
      repeats: approval.repeats || asked.approveRepeats === true,
    },
    warnings,
  };
}
