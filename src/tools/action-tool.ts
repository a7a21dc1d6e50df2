/** Tools that act on the task itself, or run other actions, get more to work with than those in `tools/`. */

import type { OpenTask } from '../activities/open-task.js';
import type { Usage } from '../protocol/conversation.js';
import type { Halt } from '../protocol/halt.js';
import type { Draft, EntryOf } from '../protocol/journal.js';
import type { CallSummary } from '../protocol/workflow.js';
import type { Tool, ToolContext, ToolResult } from './tool.js';

export type Call = { name: string; subject: string } & ({ tool: ActionTool; args: unknown } | { problem: string });

export interface ActionContext extends ToolContext {
  task: OpenTask;
  turn: number;
  /** When the first attempt began. */
  startedAt: number;
  /** Runs a part of this action as an action of its own, once for each number. */
  child(number: number, call: Call): Promise<EntryOf<'action'> | Halt>;
}

export interface ActionResult extends ToolResult, Pick<EntryOf<'action'>, 'value' | 'observation'> {
  /** Journaled in one write with the result. */
  entries?: Draft[];
  /** What a sub-task used. */
  spent?: { turns: number; usage: Usage };
}

export interface ActionTool<Arguments = unknown> extends Omit<Tool<Arguments>, 'kind' | 'run'> {
  kind: CallSummary['kind'];
  /** The step whose check runs before this action. */
  checksStep?(args: Arguments): number;
  /** It is called again after each wait, and after a crash, so it works from what the journal holds. */
  run(args: Arguments, context: ActionContext): Promise<ActionResult | Halt>;
}

export function defineControl<Arguments>(tool: Omit<ActionTool<Arguments>, 'kind'>): ActionTool<Arguments> {
  return { ...tool, kind: 'alone' };
}

export const isHalt = (outcome: object): outcome is Halt =>
  'wait' in outcome || 'ending' in outcome || 'stale' in outcome;
