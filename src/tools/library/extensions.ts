/** What a program that hosts the worker can add. It runs in the worker's process, with that program's rights. */
import type * as z from 'zod';
import type { Patience } from '../../protocol/actions.js';
import type { Usage } from '../../protocol/conversation.js';
import type { Step } from '../../protocol/task.js';

export interface HostedContext {
  taskId: string;
  workspace: string;
  /** This is the same for every attempt at one call, so it can serve as an idempotency key. */
  runId: string;
  /** This is aborted when the task is stopped. */
  signal: AbortSignal;
}

export interface HostedTool<Arguments = unknown> {
  name: string;
  description: string;
  /** This must be an object schema. */
  schema: z.ZodType<Arguments>;
  /**
   * If this is set, a call that a crash interrupts is made again.
   * Otherwise the model is told that its outcome is unknown.
   */
  idempotent?: boolean;
  /** `use` names one of the worker's `observers`. */
  observer?: { use: string } & Partial<Patience>;
  /** The model reads the text or JSON that it returns, or the message of what it throws. */
  run(args: Arguments, context: HostedContext): unknown;
}

/** No `success`, or an exception, means "not yet". */
export type Observation = { success?: boolean; message?: string } | undefined;
export type Observer = (seen: {
  inputs: unknown;
  output: unknown;
  workspace: string;
  signal: AbortSignal;
}) => Observation | Promise<Observation>;

/** A guardrail is asked before each turn. It stops the task by returning the reason. */
export type Guardrail = (task: {
  id: string;
  workspace: string;
  turn: number;
  usage: Usage;
  plan: Step[];
}) => string | undefined | Promise<string | undefined>;

export interface Extensions {
  tools?: HostedTool[];
  observers?: Record<string, Observer>;
  guardrails?: Guardrail[];
}

/** Gives `run` the type of the schema. */
export function defineTool<Arguments>(tool: HostedTool<Arguments>): HostedTool<Arguments> {
  return tool;
}
