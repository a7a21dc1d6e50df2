/** Windows and prices of known models, from the data that comes with `@pydantic/genai-prices`. It is never fetched. */
import type { Endpoint, Usage } from '../protocol/conversation.js';

/**
 * Models that only their makers serve, so that a gateway's name for one says what it is. Any other name may be a copy
 * on the user's own machine, with another window and no price.
 */
const PROPRIETARY = /^(?:~?[\w-]+\/)?((?:gpt-\d|o\d|claude-|gemini-|grok-).*)/;

export interface Listing {
  /** The provider's and the model's names in the catalogue. */
  provider: string;
  model: string;
  window: number | undefined;
  /** The size of prompt above which every token costs more. */
  dearerAbove: number | undefined;
}

export async function lookUp({ baseUrl, model, local }: Endpoint): Promise<Listing | undefined> {
  const proprietary = PROPRIETARY.exec(model)?.[1];
  // Every provider in the catalogue has TLS, so most local servers need not wait for it to load.
  if (local || (!proprietary && !baseUrl.startsWith('https:'))) return undefined;
  const { calcPrice } = await import('@pydantic/genai-prices');
  const found = calcPrice({}, model, { providerApiUrl: baseUrl }) ?? (proprietary ? calcPrice({}, proprietary) : null);
  const input = found?.model_price.input_mtok;
  if (!found || input === undefined) return undefined;
  return {
    provider: found.provider.id,
    model: calcPrice({}, model, { providerId: found.provider.id }) ? model : (proprietary ?? model),
    window: found.model.context_window,
    dearerAbove: typeof input === 'number' ? undefined : input.tiers[0]?.start,
  };
}

/** In US dollars, at list prices. */
export async function listPrice(
  usage: Usage,
  listed: Pick<Listing, 'provider' | 'model'>,
): Promise<number | undefined> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  const counts = {
    input_tokens: Math.max(usage.inputTokens, usage.cachedTokens + (usage.cacheWriteTokens ?? 0)),
    cache_read_tokens: usage.cachedTokens,
    cache_write_tokens: usage.cacheWriteTokens ?? 0,
    output_tokens: usage.outputTokens,
  };
  return calcPrice(counts, listed.model, { providerId: listed.provider })?.total_price;
}
