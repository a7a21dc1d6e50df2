/**
 * Looks up known models' windows and prices in the data that comes with `@pydantic/genai-prices`. Nothing is fetched.
 * `recent-models.ts` has those that the data lacks.
 */
import type { Usage as Counts, PriceCalculationResult } from '@pydantic/genai-prices';
import type { Endpoint, Usage } from '../protocol/conversation.js';
import { recentModels } from './recent-models.js';

/**
 * Only their makers serve these models, so the name identifies the model even behind a gateway. Any other name may be a
 * copy on the user's own machine, with another window and no price.
 */
const PROPRIETARY = /^(?:~?[\w-]+\/)?((?:gpt-\d|o\d|claude-|gemini-|grok-).*)/;

export const isProprietary = (model: string): boolean => PROPRIETARY.test(model);

export interface Listing {
  /** `provider` and `model` are the catalogue's own names. */
  provider: string;
  model: string;
  window: number | undefined;
  /** Every token costs more when the prompt is larger than this. */
  priceTierTokens: number | undefined;
}

export async function findListing({ baseUrl, model, local }: Endpoint): Promise<Listing | undefined> {
  const proprietary = PROPRIETARY.exec(model)?.[1];
  // Every provider in the catalogue has TLS, so a plain http:// server need not wait for the catalogue to load.
  if (local || (!proprietary && !baseUrl.startsWith('https:'))) return undefined;
  const { calcPrice } = await import('@pydantic/genai-prices');
  const found =
    calcPrice({}, model, { providerApiUrl: baseUrl }) ??
    (proprietary ? (calcPrice({}, proprietary) ?? (await recentPrice({}, proprietary))) : null);
  const input = found?.model_price.input_mtok;
  if (!found || input === undefined) return undefined;
  return {
    provider: found.provider.id,
    model: calcPrice({}, model, { providerId: found.provider.id }) ? model : (proprietary ?? model),
    window: found.model.context_window,
    priceTierTokens: typeof input === 'number' ? undefined : input.tiers[0]?.start,
  };
}

/** Returns the cost in US dollars, at list prices. */
export async function listPrice(
  usage: Usage,
  listed: Pick<Listing, 'provider' | 'model'>,
): Promise<number | undefined> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  const counts = {
    input_tokens: Math.max(usage.inputTokens, usage.cachedTokens + (usage.cacheWriteTokens ?? 0)),
    cache_read_tokens: usage.cachedTokens,
    cache_write_tokens: usage.cacheWriteTokens ?? 0,
    cache_write_1h_tokens: Math.min(usage.hourWriteTokens ?? 0, usage.cacheWriteTokens ?? 0),
    output_tokens: usage.outputTokens,
  };
  const { provider, model } = listed;
  return (calcPrice(counts, model, { providerId: provider }) ?? (await recentPrice(counts, model)))?.total_price;
}

async function recentPrice(counts: Counts, model: string): Promise<PriceCalculationResult> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  return (await recentModels()).map((provider) => calcPrice(counts, model, { provider })).find(Boolean) ?? null;
}
