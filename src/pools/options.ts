/** What the sender of a pool's task may choose. The rest is the worker's, whose policy can only be tightened. */
import * as z from 'zod';
import { parseOptions, ResumeOptions, TaskOptions } from '../config/task-options.js';
import { UsageError } from '../protocol/errors.js';
import type { TaskSettings } from '../protocol/task.js';
import { oneLine } from '../text/strings.js';

const Bounds = ResumeOptions.pick({
  maxTurns: true,
  maxTokens: true,
  maxCost: true,
  maxTimeS: true,
  maxContextTokens: true,
  maxMessages: true,
  checkTimeoutS: true,
  sandbox: true,
  network: true,
  approve: true,
  approveRepeats: true,
  ask: true,
});
export type Bounds = z.infer<typeof Bounds>;

const Work = TaskOptions.pick({
  goal: true,
  checks: true,
  precheck: true,
  protect: true,
  plan: true,
  mode: true,
  serial: true,
  tools: true,
  system: true,
});

const plain = (what: string): z.ZodString =>
  z
    .string(`is missing: give --${what}`)
    .regex(/^[^-\p{Cc}][^\p{Cc}]{0,2000}$/u, 'must be one line, and not start with "-"');

const Sent = z.strictObject({
  ...Work.shape,
  ...Bounds.shape,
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
});
export type PoolTaskOptions = z.infer<typeof Sent> & { pool: string; id?: string };

export const NO_IMAGES =
  "A pool's task takes no --image. Commit the image to its repository and name it, and the model can read it.";

const FLAGS: Record<string, string> = { workspace: '-C', apiKey: 'the key' };

function only<Options>(schema: z.ZodType<Options> & { shape: object }, options: object): Options {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const [foreign] = given.find(([name]) => !(name in schema.shape)) ?? [];
  if (!foreign) return parseOptions(schema, Object.fromEntries(given));
  if (foreign === 'private') throw new UsageError("A pool's task travels through Temporal, so it cannot be --private.");
  if (foreign === 'images') throw new UsageError(NO_IMAGES);
  const flag = FLAGS[foreign] ?? `--${oneLine(foreign, 40).replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
  throw new UsageError(`For a pool's task, ${flag} is the worker's to choose. Leave it out.`);
}

export const readSent = (options: object): z.infer<typeof Sent> => only(Sent, options);
export const readBounds = (options: object): Bounds => only(Bounds, options);

export function split({ repo, ref, ...sent }: z.infer<typeof Sent>): { work: z.infer<typeof Work>; bounds: Bounds } {
  return { work: z.object(Work.shape).parse(sent), bounds: z.object(Bounds.shape).parse(sent) };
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
