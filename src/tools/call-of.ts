import type { ToolCall } from '../protocol/conversation.js';
import { oneLine } from '../text/strings.js';
import type { ActionTool, Call } from './action-tool.js';
import type { Toolbox } from './toolbox.js';

export function refused({ name, arguments: text }: ToolCall, problem: string): Call {
  return { name: oneLine(name, 64), subject: oneLine(text, 200), problem };
}

/** A call as the model wrote it, matched with its tool. */
export function callOf(toolbox: Toolbox<ActionTool>, call: ToolCall, cut: boolean): Call {
  const read = toolbox.read(call, cut);
  return 'problem' in read
    ? refused(call, read.problem)
    : { name: call.name, subject: oneLine(read.tool.subject(read.args), 200), ...read };
}
