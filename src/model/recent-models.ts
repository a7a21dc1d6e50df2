/**
 * These models are newer than the catalogue. Their windows and list prices are the makers' as of 2 January 2027.
 * A test fails when the catalogue has gained one of them, and its row should then go.
 */
import type { ModelInfo, ModelPrice, Provider } from '@pydantic/genai-prices';

/** The prices are in US dollars for a million tokens. */
type Row = [id: string, input: number, cached: number, output: number];

const OPENAI: Row[] = [
  ['gpt-6.1-terra', 1, 0.05, 5],
  ['gpt-6.2-sol', 2, 0.1, 10],
  ['gpt-6.2-astra', 8, 0.4, 40],
  ['gpt-6.3-astra', 8, 0.4, 40],
];
const ANTHROPIC: Row[] = [
  ['claude-sonnet-5-6', 2, 0.1, 10],
  ['claude-opus-5-6', 4, 0.2, 20],
  ['claude-fable-5-2', 8, 0.2, 40],
];

/** Both makers charge these multiples of the input price for a write to the cache. Only Anthropic's can last an hour. */
export const WRITE_FACTOR = { usual: 1.25, hour: 2 };
/** OpenAI charges more for the whole of a request whose prompt is larger than this. */
const LONG_PROMPT_TOKENS = 272_000;

function listed(id: string, window: number, prices: ModelPrice): ModelInfo {
  // Gateways write a version with a dot or with a dash, and a snapshot has a date after it.
  const regex = `^${id.replace(/(?<=\d)[.-](?=\d)/, '[.-]')}(?:[-@]\\d{4}-?\\d\\d-?\\d\\d)?$`;
  return { id, match: { regex }, context_window: window, prices };
}

export async function recentModels(): Promise<Provider[]> {
  const { TieredPrices } = await import('@pydantic/genai-prices');
  const tiered = (base: number, factor: number): ModelPrice[string] =>
    new TieredPrices({ base, tiers: [{ start: LONG_PROMPT_TOKENS, price: base * factor }] });
  const openai = OPENAI.map(([id, input, cached, output]) =>
    listed(id, 1_050_000, {
      input_mtok: tiered(input, 2),
      cache_read_mtok: tiered(cached, 2),
      cache_write_mtok: tiered(input * WRITE_FACTOR.usual, 2),
      output_mtok: tiered(output, 1.5),
    }),
  );
  const anthropic = ANTHROPIC.map(([id, input, cached, output]) =>
    listed(id, 1_000_000, {
      input_mtok: input,
      cache_read_mtok: cached,
      cache_write_mtok: input * WRITE_FACTOR.usual,
      cache_write_1h_mtok: input * WRITE_FACTOR.hour,
      output_mtok: output,
    }),
  );
  return Object.entries({ openai, anthropic }).map(([id, models]) => ({ id, name: id, api_pattern: '', models }));
}
