/** What a tool is, and what it is given to work with. */
import type * as z from 'zod';
import type { Image } from '../protocol/conversation.js';
import type { ActionStatus, ToolType } from '../protocol/journal.js';
import type { Workspace } from './files/workspace.js';
import type { Shell } from './shell/shell.js';

export interface ToolResult {
  status: ActionStatus;
  /** What the model reads. */
  output: string;
  images?: Image[];
  /** It waited for something, so doing it again is polling rather than a loop. */
  patient?: boolean;
}

export interface ToolContext {
  /** Names this action for good: every attempt at it has the same key. */
  key: string;
  workspace: Workspace;
  shell: Shell;
  /** A private folder in the home, for files that must outlast a crash of this action. It may not exist yet. */
  scratch: string;
  /** What an earlier attempt at this action passed to `intend`, if one got that far. */
  intent: unknown;
  /** Journals what is about to be done, and syncs it. Call it before the first effect. */
  intend(intent: unknown): Promise<void>;
  /** The name of this action's background job, the same for every attempt. */
  newJob(): Promise<string>;
  /** Stores an image for the result, or throws a `ToolError` that says why no model could take it. */
  keepImage(bytes: Buffer, name: string, size?: number): Image;
  /** The models' keys, which the model is never shown. */
  keys: string[];
  signal: AbortSignal;
  /** The task is stopping: report on what was begun, and begin nothing. */
  closing: boolean;
}

export interface Tool<Arguments = unknown> {
  name: string;
  description: string;
  schema: z.ZodType<Arguments>;
  /** The JSON Schema that the model sees, if it is not made from `schema`. */
  parameters?: Record<string, unknown>;
  /** Built in, unless this says otherwise. */
  type?: ToolType;
  /** Neighbouring calls of one kind run concurrently, unless the kind is `alone`. */
  kind: 'read' | 'change' | 'command' | 'alone';
  /** The part of the arguments that a person wants to see: the path, the command. */
  subject(args: Arguments): string;
  /** For a change: the path that it alters, so that changes to one file keep their order. */
  target?(args: Arguments): string;
  /** The shell that the call would run, for the deny list and for approvals. */
  script?(args: Arguments): string | undefined;
  /** A person must approve each call. */
  approve?: boolean;
  run(args: Arguments, context: ToolContext): Promise<ToolResult>;
}

/** A failure that the model can act on. Its message becomes the action's result. */
export class ToolError extends Error {
  override name = 'ToolError';
}

export function defineTool<Arguments>(tool: Tool<Arguments>): Tool<Arguments> {
  return tool;
}
