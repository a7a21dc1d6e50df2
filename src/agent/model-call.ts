/** Calls one of a task's models. It stores what the call teaches us about the endpoint, and prices what it used. */

import { imageInBase64 } from '../journal/images.js';
import { effortOf, type Learned, learnedAbout } from '../journal/learned.js';
import type { StoredTask } from '../journal/task.js';
import type { Lane } from '../model/agents/hosts.js';
import { listPrice } from '../model/catalogue.js';
import { complete } from '../model/complete.js';
import type { History, RequestWithHistory } from '../model/history.js';
import type { ModelServers } from '../model/local/servers.js';
import { WRITE_FACTOR } from '../model/recent-models.js';
import { withSuggestions } from '../model/served.js';
import type { Answer, Refresh, Unanswered } from '../model/types.js';
import type { Endpoint, Failure, Served, Usage } from '../protocol/conversation.js';
import { DoggedError } from '../protocol/errors.js';
import type { Model } from '../protocol/task.js';
import type { Toolkit } from '../tools/toolkit.js';

/** Serves a local model while `work` runs. */
export type LocalModels = Pick<ModelServers, 'use'>;

/** A caller has all that is needed to call one model on a task's behalf. */
export interface Caller {
  task: StoredTask;
  tools: Toolkit;
  model: Model;
  history: History;
  localModels: LocalModels;
  signal: AbortSignal;
  /** This is called when a request has left its prompt in a cache that can be kept. */
  onCached?(cached: Cached): void;
}

export interface Cached {
  tokens: number;
  /** The cache's lifetime runs from the start of the request that last used it. */
  usedAt: number;
  refresh: Refresh;
}

export type CallRequest = Omit<RequestWithHistory, 'endpoint' | 'quirks' | 'signal' | 'onSpent' | 'session'> & {
  /** An agent goes on with this session of the task's. Without it, the request stands alone. */
  lane?: Lane;
};

export type { Unanswered };

export const learned = ({ model, task }: Caller): Learned => learnedAbout(model, task);

export function learn(caller: Caller, lesson: Partial<Learned>): void {
  caller.task.note({
    type: 'learned',
    ...learned(caller),
    ...lesson,
    fallback: caller.model.isFallback,
    reviewer: caller.model.isReviewer,
  });
}

/** Adds the cost. The config file's prices come first, then the provider's own charge, then the catalogue's prices. */
export async function priced(usage: Usage, { prices, listed }: Model): Promise<Usage> {
  if (!prices) return listed && usage.cost === undefined ? { ...usage, cost: await listPrice(usage, listed) } : usage;
  const { inputTokens, outputTokens, cachedTokens, cacheWriteTokens = 0, hourWriteTokens = 0 } = usage;
  const { input, output, cached = input, cacheWrite = input * WRITE_FACTOR.usual } = prices;
  const uncached = Math.max(0, inputTokens - cachedTokens - cacheWriteTokens);
  const writing = (cacheWriteTokens - hourWriteTokens) * cacheWrite + hourWriteTokens * input * WRITE_FACTOR.hour;
  return { ...usage, cost: (uncached * input + cachedTokens * cached + writing + outputTokens * output) / 1e6 };
}

/**
 * Runs `work` with the model's endpoint, and starts a local server if need be. If that cannot start, it returns a
 * failure.
 */
async function withEndpoint<Value>(
  caller: Caller,
  work: (endpoint: Endpoint) => Promise<Value>,
): Promise<Value | { failure: Failure }> {
  const { endpoint, contextTokens } = caller.model;
  if (!endpoint.local) return work(endpoint);
  const served = ({ window, ...address }: Served): Promise<Value> => {
    if (window < (learned(caller).window ?? contextTokens)) learn(caller, { window });
    return work({ ...endpoint, ...address });
  };
  return caller.localModels.use(endpoint.local, contextTokens, served, caller.signal).catch((error) => {
    if (error instanceof DoggedError) return { failure: { kind: 'unreachable', message: error.message } };
    throw error;
  });
}

/** Starts a local model's server to learn its window, so that even the first request is sized to fit. */
export async function learnWindow(caller: Caller): Promise<Unanswered | undefined> {
  return withEndpoint(caller, async () => undefined);
}

/**
 * The result's `usage` is that of the call's last request, with its price, and the caller must journal it. Any other
 * billed request is journaled here: one that was adjusted and sent again, or one that the signal aborted.
 */
export async function callModel(caller: Caller, request: CallRequest): Promise<Answer | Unanswered> {
  const { quirks } = learned(caller);
  const { task, model, signal } = caller;
  const spent: Usage[] = [];
  const usedAt = Date.now();
  const outcome = await withEndpoint(caller, (endpoint) =>
    complete({
      ...request,
      endpoint: { ...endpoint, reasoningEffort: effortOf(model, task.settings) ?? endpoint.reasoningEffort },
      quirks,
      signal,
      session: { folder: task.folder.path, lane: request.lane },
      readImage: (image) => imageInBase64(task.folder.path, image),
      onSpent: (usage) => spent.push(usage),
    }),
  ).finally(async () => {
    // Each request is priced alone, because the rate can depend on the size of its prompt.
    for (const usage of spent) task.note({ type: 'spent', usage: await priced(usage, model) });
  });
  if (!('quirks' in outcome)) return outcome;
  if (outcome.quirks !== quirks) learn(caller, { quirks: outcome.quirks });
  for (const warning of outcome.warnings) task.warn(warning);

  if ('failure' in outcome) {
    const failure = await withSuggestions(outcome.failure, model.endpoint, signal);
    return outcome.usage ? { failure, usage: await priced(outcome.usage, model) } : { failure };
  }
  const { cachedTokens, cacheWriteTokens, hourWriteTokens } = outcome.usage;
  // A cache that charges for no write needs no keeping, nor does one that lasts an hour.
  if (outcome.refresh && cacheWriteTokens && !hourWriteTokens)
    caller.onCached?.({ tokens: cachedTokens + cacheWriteTokens, usedAt, refresh: outcome.refresh });
  return { reply: outcome.reply, usage: await priced(outcome.usage, model), estimated: outcome.estimated };
}

export function noteFailure({ task, model }: Caller, { failure: { kind, message }, usage }: Unanswered): void {
  task.note({ type: 'failure', kind, message, fallback: model.isFallback ?? false, usage });
}
