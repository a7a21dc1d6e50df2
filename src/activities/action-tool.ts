/** Control tools act on the task itself, so they get more to work with than the tools in `tools/`. */
import type { Draft } from '../protocol/journal.js';
import type { CallSummary } from '../protocol/workflow.js';
import type { Tool, ToolContext, ToolResult } from '../tools/tool.js';
import type { OpenTask } from './open-task.js';
import type { Halt } from './step.js';

export interface ActionContext extends ToolContext {
  task: OpenTask;
  turn: number;
  call: number;
}

/** `entries` are journaled in one write with the result. */
export type ActionResult = ToolResult & { entries?: Draft[] };

export interface ActionTool<Arguments = unknown> extends Omit<Tool<Arguments>, 'kind' | 'run'> {
  kind: CallSummary['kind'];
  /** The step whose check must have run before this action. */
  checksStep?(args: Arguments): number;
  run(args: Arguments, context: ActionContext): Promise<ActionResult | Halt>;
}

export function defineControl<Arguments>(tool: Omit<ActionTool<Arguments>, 'kind'>): ActionTool<Arguments> {
  return { ...tool, kind: 'control' };
}
