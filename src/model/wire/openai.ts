/** Sets up OpenAI's SDK for one task's endpoint. */
import OpenAI from 'openai';
import type { Endpoint } from '../../protocol/conversation.js';
import { asFields } from '../../text/json.js';
import { clientOptions } from '../http.js';
import { listedModel } from './listed-model.js';
import type { ListedModel } from './wire.js';

export function openai(endpoint: Endpoint): OpenAI {
  const options = clientOptions(endpoint, process.env.OPENAI_CUSTOM_HEADERS);
  return new OpenAI({ ...options, adminAPIKey: null, organization: null, project: null });
}

export async function models(endpoint: Endpoint, signal: AbortSignal): Promise<ListedModel[]> {
  const { data } = await openai(endpoint).models.list({ signal });
  return data
    .toSorted((a, b) => b.created - a.created)
    .map((model) => listedModel(model, asFields(model).shutdown_date));
}
