import type { Usage } from '../protocol/conversation.js';
import { asFields, asNumber, isFields } from './json.js';

/** Counts that are all zero are a placeholder, and count as none. */
export function readUsage(raw: unknown, earlier: Usage | undefined): Usage | undefined {
  if (!isFields(raw)) return undefined;
  const input = asNumber(raw.prompt_tokens ?? raw.input_tokens) ?? 0;
  const output = asNumber(raw.completion_tokens ?? raw.output_tokens) ?? 0;
  if (input + output === 0) return undefined;
  const inputTokens = input || (earlier?.inputTokens ?? 0);
  const cached =
    asFields(raw.prompt_tokens_details).cached_tokens ??
    raw.prompt_cache_hit_tokens ??
    raw.cache_read_input_tokens ??
    raw.cached_tokens;
  const cachedTokens = asNumber(cached) ?? earlier?.cachedTokens ?? 0;
  const cost = asNumber(raw.cost) ?? earlier?.cost;
  return {
    // Some gateways count cached tokens beside the prompt instead of within it.
    inputTokens: cachedTokens > inputTokens ? inputTokens + cachedTokens : inputTokens,
    // Some providers bill reasoning, yet show it only in the total.
    outputTokens: Math.max(output, (asNumber(raw.total_tokens) ?? 0) - inputTokens),
    cachedTokens,
    ...(cost !== undefined && { cost }),
  };
}
