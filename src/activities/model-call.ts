/** A call to the task's model: what it teaches us is remembered, and what it costs is counted. */
import { bytesOf } from '../context/conversation.js';
import { BYTES_PER_TOKEN } from '../context/window.js';
import { complete, type Failure, type ModelRequest } from '../model/complete.js';
import { fingerprint } from '../os/hash.js';
import type { Reply, Usage } from '../protocol/conversation.js';
import type { TaskState } from '../protocol/journal.js';
import type { Prices } from '../protocol/task.js';
import type { OpenTask } from './open-task.js';

type Learned = NonNullable<TaskState['learned']>;

/** What was learned from another endpoint or model does not apply. */
export function learned({ state, settings }: OpenTask): Learned {
  const from = fingerprint(settings.endpoint.baseUrl, settings.endpoint.model);
  return state.learned?.from === from ? state.learned : { from, quirks: {} };
}

function priced(usage: Usage, prices: Prices | undefined): Usage {
  if (!prices) return usage;
  const { inputTokens, outputTokens, cachedTokens } = usage;
  const input = (inputTokens - cachedTokens) * prices.input + cachedTokens * (prices.cached ?? prices.input);
  return { ...usage, cost: (input + outputTokens * prices.output) / 1e6 };
}

export async function callModel(
  task: OpenTask,
  request: Omit<ModelRequest, 'endpoint' | 'quirks' | 'signal'>,
): Promise<{ reply: Reply; usage: Usage; estimated: true | undefined } | { failure: Failure }> {
  const { endpoint, prices } = task.settings;
  const before = learned(task);
  const outcome = await complete({ ...request, endpoint, quirks: before.quirks, signal: task.signal });
  if (outcome.quirks !== before.quirks) task.note({ type: 'learned', ...before, quirks: outcome.quirks });
  for (const warning of outcome.warnings) task.warn(warning);

  const failure = 'failure' in outcome ? outcome.failure.kind : undefined;
  task.endpoint.heard ||= failure !== 'unreachable';
  task.endpoint.garbled = failure === 'garbled' ? task.endpoint.garbled + 1 : 0;
  if ('failure' in outcome) return outcome;

  const { reply } = outcome;
  const usage = outcome.usage ?? {
    inputTokens: request.promptTokens,
    outputTokens: Math.ceil(bytesOf({ role: 'assistant', reply, results: [] }) / BYTES_PER_TOKEN),
    cachedTokens: 0,
  };
  return { reply, usage: priced(usage, prices), estimated: outcome.usage ? undefined : true };
}
