/** What a caller may say about a task. */

import * as z from 'zod';
import { API_NAMES } from '../model/apis.js';
import { UsageError } from '../protocol/errors.js';
import { Approval, SandboxMode } from '../protocol/sandbox.js';
import { TaskId } from '../protocol/task.js';

/** The longest goal or message, in characters. */
export const MAX_TEXT = 200_000;

const count = z.number().int().positive();
const amount = z.number().positive();
const words = z
  .string()
  .max(MAX_TEXT, `is longer than the limit of ${MAX_TEXT} characters; put it in a file and name that instead`)
  .refine((text) => text.trim() !== '', 'is empty')
  .refine((text) => !text.includes('\0'), 'holds a NUL character');

export const MessageText = z.object({ message: words });

/** What can also be changed when a task is resumed. */
export const ResumeOptions = z
  .strictObject({
    model: words,
    baseUrl: words,
    apiKey: z.string(),
    api: z.enum(API_NAMES),
    /** Carries on while the model is down or out of quota. `none` removes it. */
    fallbackModel: words,
    /** Run the model on this machine: a GGUF file, a name on the hub, or true for the default. */
    local: z.union([z.boolean(), words]),
    maxTurns: count,
    maxTokens: count,
    /** US dollars. */
    maxCost: amount,
    maxTimeS: amount,
    maxContextTokens: count.min(1000),
    /** Trim the conversation to this many messages, and never summarise it. */
    maxMessages: count.min(4),
    checkTimeoutS: amount,
    /** Names of variables that commands get although they look like secrets. */
    env: z.array(z.string()),
    sandbox: SandboxMode,
    /** Set to false to leave commands only their own loopback. */
    network: z.boolean(),
    allowRead: z.array(words),
    allowWrite: z.array(words),
    sshAgent: z.boolean(),
    approve: Approval.shape.mode,
    /** Repeating an action whose outcome is unknown needs approval. */
    approveRepeats: z.boolean(),
    /** Offer the model the `ask_user` tool. */
    ask: z.boolean(),
    /** A command to run when the task ends or needs a person. */
    notify: words,
  })
  .partial();
export type ResumeOptions = z.infer<typeof ResumeOptions>;

export const TaskOptions = z
  .strictObject({
    ...ResumeOptions.shape,
    goal: words,
    /** Paths of images that go with the goal. */
    images: z.array(words),
    id: z
      .string()
      .refine(
        (id) => TaskId.safeParse(id).success,
        'must be up to 100 letters, digits, ".", "_" or "-", and start with a letter or digit',
      ),
    /** The folder to work in. The default is the current one. */
    workspace: z.string(),
    /** Commands that must all exit 0 for the task to succeed. */
    checks: z.array(words).max(50),
    /** Set to false to skip the run of the checks before any work. */
    precheck: z.boolean(),
    /** Globs of files that must be unchanged for the task to succeed. */
    protect: z.array(words),
    /** Set to false if the first turn need not plan. */
    plan: z.boolean(),
    /** With `codeact` the model writes Python, and needs no tool calling. */
    mode: z.enum(['tools', 'codeact']),
    /** Run only this action of the library. The model is asked for required inputs that are not given. */
    action: z.object({ name: z.string(), inputs: z.record(z.string(), z.unknown()).optional() }),
    /** Work in a new git worktree, on a branch of its own. */
    worktree: z.boolean(),
    /** Keep the goal, the plan and all previews out of Temporal. */
    private: z.boolean(),
    /** One action a turn. */
    serial: z.boolean(),
    /** Offer only these tools. */
    tools: z.array(z.string()),
    /** Text to add to the system prompt. */
    system: z.string().max(MAX_TEXT),
  })
  .partial()
  .required({ goal: true });
export type TaskOptions = z.infer<typeof TaskOptions>;

export function parseOptions<Options>(schema: z.ZodType<Options>, options: unknown): Options {
  const parsed = schema.safeParse(options);
  const issue = parsed.error?.issues[0];
  if (!issue) return parsed.data as Options;
  const name = issue.path[0] === 'checks' && issue.path.length > 1 ? 'check' : String(issue.path[0] ?? 'options');
  throw new UsageError(/^[a-z]/.test(issue.message) ? `The ${name} ${issue.message}.` : `${name}: ${issue.message}.`);
}
