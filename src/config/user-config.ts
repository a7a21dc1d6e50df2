/** The user's one config file. A workspace has none, so its files can never change the endpoint or the key. */

import { join } from 'node:path';
import * as z from 'zod';
import { configFolder, type Env } from './paths.js';
import { type NamesOf, ROWS, type Table } from './settings.js';
import { readTextStart, whole } from './text-file.js';
import { amount, count, price, text, type ValueOf, version, writtenSchema, yesOrNo } from './values.js';

const MAX_BYTES = 1024 * 1024;

/** `provider` says that the endpoint reports the cost itself. */
const Prices = z.union(
  [
    z.literal('provider'),
    z
      .strictObject({ input: price, output: price, cached: price.optional(), cache_write: price.optional() })
      .transform(({ cache_write, ...prices }) => ({ ...prices, cacheWrite: cache_write })),
  ],
  'expected "provider", or input and output in dollars for a million tokens',
);

type Keyed<Names extends NamesOf<{ config: string }>> = {
  [Name in Names as Table[Name]['config']]: z.ZodType<ValueOf<Name>>;
};
const TABLE_KEYS = Object.fromEntries(
  ROWS.flatMap(([, row]) => (row.config ? [[row.config, writtenSchema(row)]] : [])),
) as Keyed<NamesOf<{ config: string }>>;
const { base_url, api_key, api, model, max_context_tokens } = TABLE_KEYS;

/** These keys appear at the top of the file for the usual endpoint, and again in each named model. */
const MODEL_KEYS = {
  ...{ base_url, api_key, api, model, max_context_tokens },
  key_header: text,
  headers: z.record(z.string(), text),
  body: z.record(z.string(), z.unknown()),
  reasoning_effort: text,
  max_output_tokens: count,
  first_token_timeout_s: amount,
  stall_timeout_s: amount,
  vision: yesOrNo,
};

const ModelConfig = z
  .strictObject({
    ...MODEL_KEYS,
    // A wrong value here may be the key itself, so the error does not repeat it.
    api_key_env: text.pipe(z.string().regex(/^[A-Z_][A-Z0-9_]*$/i, "expected a variable's name, like MY_KEY")),
    prices: Prices,
  })
  .partial();
export type ModelConfig = z.infer<typeof ModelConfig>;

const UserConfig = z
  .strictObject({
    version,
    ...TABLE_KEYS,
    ...MODEL_KEYS,
    models: z.record(z.string(), ModelConfig),
    local_args: z.array(text),
    /** The prices are keyed by model. */
    prices: z.record(z.string(), Prices),
    hide: z.array(text),
    deny_commands: z.array(text),
    allow_commands: z.array(text),
    approve_patterns: z.array(text),
    idle_minutes: amount,
    temporal_bin: text,
  })
  .partial();
export type UserConfig = z.infer<typeof UserConfig>;

export const configFile = (env: Env): string => join(configFolder(env), 'config.yaml');

export async function readUserConfig(env: Env): Promise<UserConfig> {
  for (const path of [configFile(env), join(configFolder(env), 'config.yml')]) {
    const file = readTextStart(path, MAX_BYTES);
    if (file) return (await import('./yaml.js')).parseYaml(whole(file, path, MAX_BYTES), path, UserConfig);
  }
  return {};
}
