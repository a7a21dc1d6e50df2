/** This module reads the tool calls of a journaled reply. */
import type { EntryOf } from '../protocol/journal.js';
import type { CallSummary } from '../protocol/workflow.js';
import { labelOf, oneLine } from '../text/strings.js';
import { whyAsk } from './consent.js';
import type { Call } from './tool.js';
import { refused } from './toolbox.js';
import type { Toolkit } from './toolkit.js';

/** If a reply was cut off and has more calls than this, the model has run away, and none of them is run. */
const RUNAWAY_CALLS = 100;

export function readCall({ task, offered }: Toolkit, { reply }: EntryOf<'turn'>, number: number): Call | undefined {
  const call = reply.calls[number - 1];
  if (!call) return undefined;
  if (task.settings.serial && number > 1)
    return refused(call, 'Not run: only one action is allowed in a turn. Call it again if you still need it.');
  if (reply.flaw === 'cut' && reply.calls.length > RUNAWAY_CALLS)
    return refused(call, 'Not run: the reply had too many calls. Make fewer.');
  return offered.toolbox.read(call, reply.flaw === 'cut');
}

export function summarise(tools: Toolkit, turn: EntryOf<'turn'>): CallSummary[] {
  const { task } = tools;
  return turn.reply.calls.flatMap((_, index): CallSummary[] => {
    const call = readCall(tools, turn, index + 1);
    if (!call) return [];
    const summary = { call: index + 1, label: oneLine(task.mask.text(labelOf(call)), 100) };
    if ('problem' in call) return [{ ...summary, kind: 'read' }];
    // A person is asked about one action at a time.
    const kind = whyAsk(task, call) ? 'alone' : call.tool.kind;
    return [{ ...summary, kind, checksStep: call.tool.checksStep?.(call.args) }];
  });
}
