/** What a tool is, and what it is given to work with. */
import type { z } from 'zod';
import type { ActionStatus } from '../protocol/journal.js';
import type { Shell } from './shell.js';
import type { Workspace } from './workspace.js';

export interface ToolResult {
  status: ActionStatus;
  /** What the model reads. */
  output: string;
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
  signal: AbortSignal;
}

export interface Tool<Arguments = unknown> {
  name: string;
  description: string;
  schema: z.ZodType<Arguments>;
  /** Neighbouring calls of one kind run concurrently. */
  kind: 'read' | 'change' | 'command';
  /** The part of the arguments that a person wants to see: the path, the command. */
  subject(args: Arguments): string;
  /** For a change: the path that it alters, so that changes to one file keep their order. */
  target?(args: Arguments): string;
  run(args: Arguments, context: ToolContext): Promise<ToolResult>;
}

/** A failure that the model can act on. Its message becomes the action's result. */
export class ToolError extends Error {
  override name = 'ToolError';
}

export function defineTool<Arguments>(tool: Tool<Arguments>): Tool<Arguments> {
  return tool;
}
