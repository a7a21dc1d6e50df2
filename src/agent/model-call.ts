/** A call to one of the task's models: what it teaches us is remembered, and what it costs is counted. */

import type { OpenTask } from '../activities/open-task.js';
import { imageInBase64 } from '../journal/images.js';
import { listPrice } from '../model/catalogue.js';
import { complete, type Failure, type ModelRequest } from '../model/complete.js';
import { withSuggestions } from '../model/served.js';
import { fingerprint } from '../os/hash.js';
import type { Endpoint, Reply, Served, Usage } from '../protocol/conversation.js';
import { DoggedError } from '../protocol/errors.js';
import type { TaskState } from '../protocol/journal.js';
import type { Model } from '../protocol/task.js';
import { bytesOf } from './conversation.js';
import { BYTES_PER_TOKEN } from './window.js';

type Learned = NonNullable<TaskState['learned']>;

/** What OpenAI and Anthropic both charge for a write to the cache, against plain input. */
const CACHE_WRITE_FACTOR = 1.25;

/** What was learned from another endpoint, model or API does not apply. */
export function learned({ state }: OpenTask, { endpoint, contextTokens }: Model): Learned {
  const { baseUrl, model, local, api = 'chat' } = endpoint;
  const from = fingerprint(...(local ? [local, contextTokens] : [baseUrl, model]), ...(api === 'chat' ? [] : [api]));
  return [state.learned, state.learnedOfFallback].find((each) => each?.from === from) ?? { from, quirks: {} };
}

export function learn(task: OpenTask, model: Model, lesson: Partial<Learned>): void {
  task.note({ type: 'learned', ...learned(task, model), ...lesson, fallback: model.isFallback });
}

/** The config file's prices come first, then what the provider says that it charged, then the catalogue's. */
async function priced(usage: Usage, { prices, listed }: Model): Promise<Usage> {
  if (!prices) return listed && usage.cost === undefined ? { ...usage, cost: await listPrice(usage, listed) } : usage;
  const { inputTokens, outputTokens, cachedTokens, cacheWriteTokens = 0 } = usage;
  const { input, output, cached = input, cacheWrite = input * CACHE_WRITE_FACTOR } = prices;
  const plain = Math.max(0, inputTokens - cachedTokens - cacheWriteTokens);
  return {
    ...usage,
    cost: (plain * input + cachedTokens * cached + cacheWriteTokens * cacheWrite + outputTokens * output) / 1e6,
  };
}

/** A local model's server is started if need be. That it cannot start is a failure like any other. */
async function withEndpoint<Value>(
  task: OpenTask,
  model: Model,
  work: (endpoint: Endpoint) => Promise<Value>,
): Promise<Value | { failure: Failure }> {
  const { endpoint, contextTokens } = model;
  if (!endpoint.local) return work(endpoint);
  const served = ({ window, ...address }: Served): Promise<Value> => {
    if (window < (learned(task, model).window ?? contextTokens)) learn(task, model, { window });
    return work({ ...endpoint, ...address });
  };
  return task.host.models.use(endpoint.local, contextTokens, served, task.signal).catch((error) => {
    if (error instanceof DoggedError) return { failure: { kind: 'unreachable', message: error.message } };
    throw error;
  });
}

/** So that the first request is already sized to a local server's window. */
export async function learnWindow(task: OpenTask, model: Model): Promise<Failure | undefined> {
  return (await withEndpoint(task, model, async () => undefined))?.failure;
}

export async function callModel(
  task: OpenTask,
  model: Model,
  request: Omit<ModelRequest, 'endpoint' | 'quirks' | 'signal'>,
): Promise<{ reply: Reply; usage: Usage; estimated: true | undefined } | { failure: Failure }> {
  const { quirks } = learned(task, model);
  const { signal, folder } = task;
  const outcome = await withEndpoint(task, model, (endpoint) =>
    complete({ ...request, endpoint, quirks, signal, readImage: (image) => imageInBase64(folder.path, image) }),
  );
  if (!('quirks' in outcome)) return outcome;
  if (outcome.quirks !== quirks) learn(task, model, { quirks: outcome.quirks });
  for (const warning of outcome.warnings) task.warn(warning);

  const failure = 'failure' in outcome ? outcome.failure.kind : undefined;
  task.endpoint.heard ||= failure !== 'unreachable';
  task.endpoint.garbled = failure === 'garbled' ? task.endpoint.garbled + 1 : 0;
  if ('failure' in outcome) return { failure: await withSuggestions(outcome.failure, model.endpoint, signal) };

  const { reply } = outcome;
  const usage = outcome.usage ?? {
    inputTokens: request.promptTokens,
    outputTokens: Math.ceil(bytesOf({ role: 'assistant', reply, results: [] }) / BYTES_PER_TOKEN),
    cachedTokens: 0,
  };
  return { reply, usage: await priced(usage, model), estimated: outcome.usage ? undefined : true };
}
