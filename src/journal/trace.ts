/** A trace gives the whole of a task, turn by turn, in constant memory. */
import type { Usage } from '../protocol/conversation.js';
import type { ActionStatus, EntryOf } from '../protocol/journal.js';
import type { CheckResult } from '../protocol/task.js';
import { linesFrom } from './read.js';

export interface TurnTrace {
  turn: number;
  at: string;
  ms: number;
  /** The model called tools, or its answer was accepted, or sent back, or is not yet judged. */
  outcome: 'tool_calls' | 'answer' | 'sent_back' | 'unjudged';
  /** What the person wrote before this turn. */
  messages: string[];
  text: string;
  /** The tools are in call order. One with no result yet is `running`. */
  tools: { name: string; arguments: string; status: ActionStatus | 'running'; output: string; ms: number }[];
  checks: (CheckResult & Pick<EntryOf<'check'>, 'of' | 'step'>)[];
  /** What dogged told the model after this turn. */
  nudge?: string;
  context: { tokens: number; messages: number; cut: boolean };
  usage: Usage;
}

export function* trace(journal: string, onDamage: (offset: number) => void): Generator<TurnTrace> {
  let current: TurnTrace | undefined;
  let messages: string[] = [];
  for (const { entry, start } of linesFrom(journal, 0)) {
    if (!entry) onDamage(start);
    else if (entry.type === 'message') messages.push(entry.text);
    else if (entry.type === 'turn') {
      if (current) yield current;
      current = begin(entry, messages);
      messages = [];
    } else if (entry.type === 'result' && current?.outcome === 'unjudged') {
      if (entry.stoppedBy === 'success' || entry.stoppedBy === 'model') current.outcome = 'answer';
      else if (entry.stoppedBy === 'guardrail') current.outcome = 'sent_back';
    } else if (!('turn' in entry) || entry.turn !== current?.turn) continue;
    else if (entry.type === 'action' && !entry.parent) {
      Object.assign(current.tools[entry.call - 1] ?? {}, { status: entry.status, output: entry.output, ms: entry.ms });
    } else if (entry.type === 'check') {
      const { of, step, command, passed, exitCode, output } = entry;
      current.checks.push({ of, step, command, passed, exitCode, output });
    } else if (entry.type === 'nudge') {
      current.nudge = entry.text;
      if (entry.cause === 'not_done') current.outcome = 'sent_back';
    }
  }
  if (current) yield current;
}

function begin({ turn, at, ms, reply, context, usage }: EntryOf<'turn'>, messages: string[]): TurnTrace {
  return {
    turn,
    at: new Date(at).toISOString(),
    ms,
    outcome: reply.calls.length > 0 ? 'tool_calls' : 'unjudged',
    messages,
    text: reply.text,
    tools: reply.calls.map((call) => ({
      name: call.name,
      arguments: call.arguments,
      status: 'running',
      output: '',
      ms: 0,
    })),
    checks: [],
    context: { tokens: context.tokens, messages: context.messages, cut: context.cut },
    usage,
  };
}
