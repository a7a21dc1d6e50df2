/** A call to the task's model: what it teaches us is remembered, and what it costs is counted. */

import { bytesOf } from '../context/conversation.js';
import { BYTES_PER_TOKEN } from '../context/window.js';
import { complete, type Failure, type ModelRequest } from '../model/complete.js';
import { fingerprint } from '../os/hash.js';
import type { Endpoint, Reply, Served, Usage } from '../protocol/conversation.js';
import { DoggedError } from '../protocol/errors.js';
import type { TaskState } from '../protocol/journal.js';
import type { Prices } from '../protocol/task.js';
import type { OpenTask } from './open-task.js';

type Learned = NonNullable<TaskState['learned']>;

/** What was learned from another endpoint or model does not apply. */
export function learned({ state, settings }: OpenTask): Learned {
  const { baseUrl, model, local } = settings.endpoint;
  const from = local ? fingerprint(local, settings.contextTokens) : fingerprint(baseUrl, model);
  return state.learned?.from === from ? state.learned : { from, quirks: {} };
}

function priced(usage: Usage, prices: Prices | undefined): Usage {
  if (!prices) return usage;
  const { inputTokens, outputTokens, cachedTokens } = usage;
  const input = (inputTokens - cachedTokens) * prices.input + cachedTokens * (prices.cached ?? prices.input);
  return { ...usage, cost: (input + outputTokens * prices.output) / 1e6 };
}

/** A local model's server is started if need be. That it cannot start is a failure like any other. */
async function withEndpoint<Value>(
  task: OpenTask,
  work: (endpoint: Endpoint) => Promise<Value>,
): Promise<Value | { failure: Failure }> {
  const { endpoint, contextTokens } = task.settings;
  if (!endpoint.local) return work(endpoint);
  const served = ({ window, ...address }: Served): Promise<Value> => {
    if (window < (learned(task).window ?? contextTokens)) task.note({ type: 'learned', ...learned(task), window });
    return work({ ...endpoint, ...address });
  };
  return task.host.models.use(endpoint.local, contextTokens, served, task.signal).catch((error) => {
    if (error instanceof DoggedError) return { failure: { kind: 'unreachable', message: error.message } };
    throw error;
  });
}

/** So that the first request is already sized to a local server's window. */
export async function learnWindow(task: OpenTask): Promise<Failure | undefined> {
  return (await withEndpoint(task, async () => undefined))?.failure;
}

export async function callModel(
  task: OpenTask,
  request: Omit<ModelRequest, 'endpoint' | 'quirks' | 'signal'>,
): Promise<{ reply: Reply; usage: Usage; estimated: true | undefined } | { failure: Failure }> {
  const { prices } = task.settings;
  const { quirks } = learned(task);
  const outcome = await withEndpoint(task, (endpoint) =>
    complete({ ...request, endpoint, quirks, signal: task.signal }),
  );
  if (!('quirks' in outcome)) return outcome;
  if (outcome.quirks !== quirks) task.note({ type: 'learned', ...learned(task), quirks: outcome.quirks });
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
