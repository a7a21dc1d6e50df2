/** Adapts the tools and guardrails of the program that hosts the worker to the loop. */

import type { StoredTask } from '../../journal/task.js';
import { unlessAborted } from '../../os/abort.js';
import { DEFAULT_PATIENCE } from '../../protocol/actions.js';
import { messageOf } from '../../protocol/errors.js';
import { ended, type Halt } from '../../protocol/halt.js';
import { clip } from '../../text/strings.js';
import { atMostOnce } from '../at-most-once.js';
import type { Tool, ToolContext, ToolResult } from '../tool.js';
import { confirm, tryHostedObserver } from './confirm.js';
import type { Extensions, HostedTool } from './extensions.js';

const MAX_OUTPUT = 50_000;

async function call(tool: HostedTool, args: unknown, { task, key, signal }: ToolContext): Promise<ToolResult> {
  const { id: taskId, workspace } = task.settings;
  try {
    // The host's code may ignore its signal, and must not be able to hold up a cancel.
    const value = await unlessAborted(signal, () =>
      tool.run(args, { taskId, workspace, runId: `${taskId}/${key}`, signal }),
    );
    const text = (typeof value === 'string' ? value : JSON.stringify(value)) || '(no output)';
    return {
      status: 'success',
      output: clip(text, MAX_OUTPUT),
      value: text.length > MAX_OUTPUT ? clip(text, MAX_OUTPUT) : value,
    };
  } catch (error) {
    signal.throwIfAborted();
    return { status: 'error', output: clip(`${tool.name} failed: ${messageOf(error)}`, MAX_OUTPUT) };
  }
}

export function hostedTool(tool: HostedTool): Tool {
  const { name, description, schema, idempotent = false, observer } = tool;
  return {
    name,
    description,
    schema,
    type: 'hosted',
    kind: 'alone',
    subject: (args) => JSON.stringify(args),
    async run(args, context) {
      const { task, key } = context;
      // The tool's result is journaled, since `run` is called again for each try of the observer.
      const resultKey = `${key}.returned`;
      const journaled = task.journal.get('intent', resultKey)?.intent as ToolResult | undefined;
      const ran: ToolResult =
        journaled ??
        (await atMostOnce(context, idempotent, async (begin) => {
          await begin();
          return call(tool, args, context);
        }));
      if (!observer) return ran;
      if (!journaled) await task.record({ type: 'intent', key: resultKey, intent: ran });
      const tryOnce = (_: string, seconds: number): ReturnType<typeof tryHostedObserver> =>
        tryHostedObserver(observer.use, { inputs: args, output: ran.value }, seconds, context);
      return confirm(ran, { name, ...DEFAULT_PATIENCE, ...observer }, tryOnce, context);
    },
  };
}

/** A guardrail that throws stops the task too, since it has not said that the task may go on. */
export async function hostedGuardrails(
  task: StoredTask,
  guardrails: Extensions['guardrails'],
  signal: AbortSignal,
): Promise<Halt | undefined> {
  const { turn, usage, plan } = task.state;
  const { id, workspace } = task.settings;
  for (const guardrail of guardrails ?? []) {
    const message = await unlessAborted(signal, () =>
      guardrail(structuredClone({ id, workspace, turn, usage, plan })),
    ).catch((error) => `A guardrail failed: ${messageOf(error)}`);
    if (message) return ended({ stoppedBy: 'guardrail', reason: 'custom', message: clip(String(message), 1000) });
  }
  return undefined;
}
