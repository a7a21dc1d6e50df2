/** Reading a journaled reply's calls. */
import type { EntryOf } from '../protocol/journal.js';
import { oneLine } from '../protocol/text.js';
import type { CallSummary } from '../protocol/workflow.js';
import type { ActionTool } from './action-tool.js';
import type { OpenTask } from './open-task.js';
import { toolboxOf } from './tools.js';

/** A reply that had to be cut for its number of calls has run away. */
const RUNAWAY_CALLS = 100;

export type Call = { name: string; subject: string } & ({ tool: ActionTool; args: unknown } | { problem: string });

export function readCall(task: OpenTask, { reply }: EntryOf<'turn'>, number: number): Call | undefined {
  const call = reply.calls[number - 1];
  if (!call) return undefined;
  const name = oneLine(call.name, 64);
  const refused = (problem: string): Call => ({ name, subject: oneLine(call.arguments, 200), problem });
  if (task.settings.serial && number > 1)
    return refused('Not run: only one action is allowed in a turn. Call it again if you still need it.');
  if (reply.flaw === 'cut' && reply.calls.length > RUNAWAY_CALLS)
    return refused('Not run: the reply had too many calls. Make fewer.');
  const read = toolboxOf(task).read(call, reply.flaw === 'cut');
  return 'problem' in read
    ? refused(read.problem)
    : { name, subject: oneLine(read.tool.subject(read.args), 200), ...read };
}

export function summarise(task: OpenTask, turn: EntryOf<'turn'>): CallSummary[] {
  return turn.reply.calls.flatMap((_, index): CallSummary[] => {
    const call = readCall(task, turn, index + 1);
    if (!call) return [];
    const summary = { call: index + 1, label: oneLine(`${call.name}: ${call.subject}`, 100) };
    if ('problem' in call) return [{ ...summary, kind: 'read' }];
    return [{ ...summary, kind: call.tool.kind, checksStep: call.tool.checksStep?.(call.args) }];
  });
}
