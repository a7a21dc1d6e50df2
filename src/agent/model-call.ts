/** Calls one of a task's models. It stores what the call teaches us about the endpoint, and prices what it used. */

import { imageInBase64 } from '../journal/images.js';
import type { StoredTask } from '../journal/task.js';
import { listPrice } from '../model/catalogue.js';
import { complete } from '../model/complete.js';
import type { History, RequestWithHistory } from '../model/history.js';
import type { ModelServers } from '../model/local/servers.js';
import { withSuggestions } from '../model/served.js';
import type { Answer, Unanswered } from '../model/types.js';
import { fingerprint } from '../os/hash.js';
import type { Endpoint, Failure, Served, Usage } from '../protocol/conversation.js';
import { DoggedError } from '../protocol/errors.js';
import type { TaskState } from '../protocol/journal.js';
import type { Model } from '../protocol/task.js';
import type { Toolkit } from '../tools/toolkit.js';

/** Serves a local model while `work` runs. */
export type LocalModels = Pick<ModelServers, 'use'>;

/** An agent has all that is needed to call one model on a task's behalf. */
export interface Agent {
  task: StoredTask;
  tools: Toolkit;
  model: Model;
  history: History;
  localModels: LocalModels;
  signal: AbortSignal;
}

export type AgentRequest = Omit<RequestWithHistory, 'endpoint' | 'quirks' | 'signal' | 'onSpent'>;

export type { Unanswered };

type Learned = NonNullable<TaskState['learned']>;

/** OpenAI and Anthropic both charge this multiple of the input price for a write to the cache. */
const CACHE_WRITE_FACTOR = 1.25;

/**
 * Returns what the task has learned about this endpoint, model and API. What it learned about another does not apply.
 */
export function learned({ task: { state }, model: { endpoint, contextTokens } }: Agent): Learned {
  const { baseUrl, model, local, api = 'chat' } = endpoint;
  const identity = local ? [local, contextTokens] : [baseUrl, model];
  const from = fingerprint(...identity, ...(api === 'chat' ? [] : [api]));
  const stored = [state.learned, state.learnedOfFallback, state.learnedOfReviewer];
  return stored.find((each) => each?.from === from) ?? { from, quirks: {} };
}

export function learn(agent: Agent, lesson: Partial<Learned>): void {
  agent.task.note({
    type: 'learned',
    ...learned(agent),
    ...lesson,
    fallback: agent.model.isFallback,
    reviewer: agent.model.isReviewer,
  });
}

/** Adds the cost. The config file's prices come first, then the provider's own charge, then the catalogue's prices. */
async function priced(usage: Usage, { prices, listed }: Model): Promise<Usage> {
  if (!prices) return listed && usage.cost === undefined ? { ...usage, cost: await listPrice(usage, listed) } : usage;
  const { inputTokens, outputTokens, cachedTokens, cacheWriteTokens = 0 } = usage;
  const { input, output, cached = input, cacheWrite = input * CACHE_WRITE_FACTOR } = prices;
  const uncached = Math.max(0, inputTokens - cachedTokens - cacheWriteTokens);
  return {
    ...usage,
    cost: (uncached * input + cachedTokens * cached + cacheWriteTokens * cacheWrite + outputTokens * output) / 1e6,
  };
}

/**
 * Runs `work` with the model's endpoint, and starts a local server if need be. If that cannot start, it returns a
 * failure.
 */
async function withEndpoint<Value>(
  agent: Agent,
  work: (endpoint: Endpoint) => Promise<Value>,
): Promise<Value | { failure: Failure }> {
  const { endpoint, contextTokens } = agent.model;
  if (!endpoint.local) return work(endpoint);
  const served = ({ window, ...address }: Served): Promise<Value> => {
    if (window < (learned(agent).window ?? contextTokens)) learn(agent, { window });
    return work({ ...endpoint, ...address });
  };
  return agent.localModels.use(endpoint.local, contextTokens, served, agent.signal).catch((error) => {
    if (error instanceof DoggedError) return { failure: { kind: 'unreachable', message: error.message } };
    throw error;
  });
}

/** Starts a local model's server to learn its window, so that even the first request is sized to fit. */
export async function learnWindow(agent: Agent): Promise<Unanswered | undefined> {
  return withEndpoint(agent, async () => undefined);
}

/**
 * The result's `usage` is that of the call's last request, with its price, and the caller must journal it. Any other
 * billed request is journaled here: one that was adjusted and sent again, or one that the signal aborted.
 */
export async function callModel(agent: Agent, request: AgentRequest): Promise<Answer | Unanswered> {
  const { quirks } = learned(agent);
  const { task, model, signal } = agent;
  const spent: Usage[] = [];
  const outcome = await withEndpoint(agent, (endpoint) =>
    complete({
      ...request,
      endpoint,
      quirks,
      signal,
      readImage: (image) => imageInBase64(task.folder.path, image),
      onSpent: (usage) => spent.push(usage),
    }),
  ).finally(async () => {
    // Each request is priced alone, because the rate can depend on the size of its prompt.
    for (const usage of spent) task.note({ type: 'spent', usage: await priced(usage, model) });
  });
  if (!('quirks' in outcome)) return outcome;
  if (outcome.quirks !== quirks) learn(agent, { quirks: outcome.quirks });
  for (const warning of outcome.warnings) task.warn(warning);

  if ('failure' in outcome) {
    const failure = await withSuggestions(outcome.failure, model.endpoint, signal);
    return outcome.usage ? { failure, usage: await priced(outcome.usage, model) } : { failure };
  }
  return { reply: outcome.reply, usage: await priced(outcome.usage, model), estimated: outcome.estimated };
}

export function noteFailure({ task, model }: Agent, { failure: { kind, message }, usage }: Unanswered): void {
  task.note({ type: 'failure', kind, message, fallback: model.isFallback ?? false, usage });
}
