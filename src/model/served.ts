/** Asks an endpoint which models it serves. Many endpoints do not say, so nothing depends on the answer. */
import type { Endpoint, Failure } from '../protocol/conversation.js';
import { APIS, apiNamed, defaultApi } from './apis.js';
import { quote } from './explain.js';
import type { ListedModel } from './wire/wire.js';

const TIMEOUT_MS = 3000;
const MAX_SUGGESTIONS = 8;
const NOT_FOR_TASKS = /embed|whisper|tts|transcribe|audio|realtime|moderation|dall-e|image|sora|rerank/i;

/** Returns the models with the newest first, or none if the endpoint does not list them. */
export async function servedModels(endpoint: Endpoint, signal: AbortSignal): Promise<ListedModel[]> {
  if (endpoint.agent) return [];
  const { wire } = await APIS[apiNamed(endpoint.api)].load();
  const models = await wire
    .models(endpoint, AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]))
    .catch(() => []);
  return models.filter(({ id }) => typeof id === 'string');
}

/** Returns the model's window, if the endpoint's list gives one. */
export async function statedWindow(endpoint: Endpoint, signal: AbortSignal): Promise<number | undefined> {
  // OpenAI's list gives none.
  if (defaultApi(endpoint.baseUrl) === 'responses') return undefined;
  return entryOf(endpoint.model, await servedModels(endpoint, signal))?.window;
}

export function entryOf(model: string, served: ListedModel[]): ListedModel | undefined {
  return (
    served.find(({ id, aliases }) => id === model || aliases.includes(model)) ??
    served.find(({ id, takesAnyName }) => id.replace(/-\d{8}$/, '') === model || (takesAnyName && served.length === 1))
  );
}

/**
 * Adds suggestions to the error for an unknown model: the served models with the most similar names, then the newest.
 */
export async function withSuggestions(failure: Failure, endpoint: Endpoint, signal: AbortSignal): Promise<Failure> {
  if (failure.kind !== 'final' || failure.reason !== 'unknown_model') return failure;
  const { model } = endpoint;
  const served = (await servedModels(endpoint, signal)).filter(({ id }) => id !== model && !NOT_FOR_TASKS.test(id));
  const lasting = served.filter(({ shutdownDate }) => !shutdownDate);
  const ids = (lasting.length > 0 ? lasting : served).map(({ id }) => id);
  if (ids.length === 0) return failure;
  const commonPrefixLength = (id: string): number => [...`${model}\0`].findIndex((letter, at) => letter !== id[at]);
  const alike = ids.toSorted((a, b) => commonPrefixLength(b) - commonPrefixLength(a)).slice(0, MAX_SUGGESTIONS / 2);
  const named = [...new Set([...alike, ...ids])].slice(0, MAX_SUGGESTIONS);
  const more = ids.length > named.length ? `, and ${ids.length - named.length} more` : '';
  return { ...failure, message: `${failure.message} It lists ${quote(named.join(', '), endpoint)}${more}.` };
}
