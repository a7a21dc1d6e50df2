import type { Usage } from '../../protocol/conversation.js';
import { asFields, asNumber, type Fields, isFields } from '../../text/json.js';

const CACHED_FIELDS = ['cached_tokens', 'prompt_cache_hit_tokens', 'cache_read_input_tokens', 'num_cached_tokens'];

/** Reads any API's token counts. Counts that are all zero are a placeholder, and give nothing. */
export function readUsage(raw: unknown, earlier: Usage | undefined): Usage | undefined {
  if (!isFields(raw)) return undefined;
  const input = asNumber(raw.prompt_tokens ?? raw.input_tokens) ?? 0;
  const output = asNumber(raw.completion_tokens ?? raw.output_tokens) ?? 0;
  if (input + output === 0) return undefined;
  const stated = input || (earlier?.inputTokens ?? 0);
  const cachedTokens = cachedIn(raw) || (earlier?.cachedTokens ?? 0);
  // Some gateways count cached tokens beside the prompt instead of within it.
  const inputTokens = cachedTokens > stated ? stated + cachedTokens : stated;
  const cacheWriteTokens = writtenIn(raw) || earlier?.cacheWriteTokens;
  const hourWriteTokens = asNumber(asFields(raw.cache_creation).ephemeral_1h_input_tokens) || earlier?.hourWriteTokens;
  const reasoningTokens = reasoningIn(raw) ?? earlier?.reasoningTokens;
  const cost = costIn(raw) ?? earlier?.cost;
  return {
    inputTokens,
    // Some providers bill reasoning, yet show it only in the total.
    outputTokens: Math.max(output, (asNumber(raw.total_tokens) ?? 0) - inputTokens),
    ...(reasoningTokens !== undefined && { reasoningTokens }),
    cachedTokens,
    ...(cacheWriteTokens ? { cacheWriteTokens } : {}),
    ...(hourWriteTokens ? { hourWriteTokens } : {}),
    ...(cost !== undefined && { cost }),
  };
}

const detailsOf = (usage: Fields): Fields => asFields(usage.prompt_tokens_details ?? usage.input_tokens_details);
const writtenIn = (usage: Fields): number | undefined =>
  asNumber(detailsOf(usage).cache_write_tokens) || asNumber(usage.cache_creation_input_tokens);

function reasoningIn(usage: Fields): number | undefined {
  const details = asFields(usage.completion_tokens_details ?? usage.output_tokens_details);
  return asNumber(details.reasoning_tokens ?? details.thinking_tokens ?? usage.reasoning_tokens);
}

/** A gateway may fill one field and leave another at zero. */
function cachedIn(usage: Fields): number {
  const counts = [detailsOf(usage).cached_tokens, ...CACHED_FIELDS.map((name) => usage[name])];
  return Math.max(...counts.map((count) => asNumber(count) ?? 0));
}

/** With the user's own provider key, OpenRouter's `cost` is only its fee. */
function costIn(usage: Fields): number | undefined {
  const upstream = usage.is_byok === true ? asNumber(asFields(usage.cost_details).upstream_inference_cost) : undefined;
  return upstream === undefined ? asNumber(usage.cost) : upstream + (asNumber(usage.cost) ?? 0);
}
