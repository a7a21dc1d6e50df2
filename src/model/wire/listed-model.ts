/** Reads one entry of an endpoint's list of models. */
import { asFields, asList, asNumber, asString } from '../../text/json.js';
import type { ListedModel } from './wire.js';

/** Each server has its own field for the window. If one gives several, the smallest is what a prompt must fit. */
const WINDOW_FIELDS = [
  // Anthropic, LiteLLM
  'max_input_tokens',
  // OpenRouter, Together, Fireworks
  'context_length',
  // Groq
  'context_window',
  // Mistral
  'max_context_length',
  // vLLM, SGLang
  'max_model_len',
  // llama.cpp
  'meta.n_ctx',
];
const SMALLEST_WINDOW = 1000;

export function listedModel(entry: { id: string }, shutdownDate: unknown): ListedModel {
  const valueAt = (path: string): unknown => path.split('.').reduce<unknown>((held, key) => asFields(held)[key], entry);
  const windows = WINDOW_FIELDS.map((path) => asNumber(valueAt(path)) ?? 0).filter((size) => size >= SMALLEST_WINDOW);
  return {
    id: entry.id,
    aliases: asList(valueAt('aliases')).map(asString),
    takesAnyName: valueAt('owned_by') === 'llamacpp',
    window: windows.length > 0 ? Math.min(...windows) : undefined,
    shutdownDate: asString(shutdownDate) || undefined,
  };
}
