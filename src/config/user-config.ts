/** The user's one config file. A project's has none of its keys, so it can never change the endpoint or the key. */

import { join } from 'node:path';
import * as z from 'zod';
import { configFolder, type Env } from './paths.js';
import { type NamesOf, ROWS, type Table } from './settings.js';
import { configFileIn, readTextStart, whole } from './text-file.js';
import {
  count,
  expecting,
  listOf,
  minutes,
  number,
  orWord,
  price,
  Spelled,
  seconds,
  text,
  texts,
  type ValueOf,
  version,
  writtenSchema,
  yesOrNo,
} from './values.js';
import { expanded, variableIn } from './variables.js';
import type { ReadValue } from './yaml.js';

const MAX_BYTES = 1024 * 1024;
/** In these, a `$` is for a shell or a pattern, or is expanded later. */
const UNEXPANDED = ['notify', 'hide', 'deny_commands', 'allow_commands', 'approve_patterns'];

const ByToken = z
  .strictObject(
    { input: price, output: price, cached: price.optional(), cache_write: price.optional() },
    expecting('"provider", or input and output in dollars for a million tokens'),
  )
  .transform(({ cache_write, ...prices }) => ({ ...prices, cacheWrite: cache_write }));

/** `provider` says that the endpoint reports the cost itself. */
const Prices = orWord('provider', ByToken);

const NUMERIC_FIELDS = ['temperature', 'top_p', 'top_k', 'min_p', 'seed', 'frequency_penalty', 'presence_penalty'];
const SWITCH_FIELDS = ['store', 'parallel_tool_calls'];
const fieldsOf = (names: string[], schema: z.ZodType): Record<string, z.ZodType> =>
  Object.fromEntries(names.map((name) => [name, schema.nullish()]));
/** The usual fields have their types even in quotes, or from a variable. Any other is sent as YAML reads it. */
const Body = z.looseObject({ ...fieldsOf(NUMERIC_FIELDS, number), ...fieldsOf(SWITCH_FIELDS, yesOrNo) });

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
  body: Body,
  reasoning_effort: text,
  max_output_tokens: count,
  first_token_timeout_s: seconds,
  stall_timeout_s: seconds,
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

/** A named model's `api_key: ${NAME}` is its `api_key_env`, so the variable is needed only when that model is used. */
function withKeyVariable(entry: ModelConfig): ModelConfig {
  const name = variableIn(entry.api_key ?? '');
  return name ? { api_key_env: name, ...entry, api_key: undefined } : entry;
}

const UserConfig = z
  .strictObject({
    version,
    ...TABLE_KEYS,
    ...MODEL_KEYS,
    models: z.record(z.string(), ModelConfig.transform(withKeyVariable)),
    local_args: listOf(text, /\s+/),
    /** The prices are keyed by model. */
    prices: z.record(z.string(), Prices),
    hide: texts,
    deny_commands: texts,
    allow_commands: texts,
    approve_patterns: texts,
    idle_minutes: minutes,
    temporal_bin: text,
  })
  .partial();
export type UserConfig = z.infer<typeof UserConfig>;

export const configFile = (env: Env): string => join(configFolder(env), 'config.yaml');

function readingWith(env: Env): ReadValue {
  return (value, keys) => {
    const isOfModel = keys[0] === 'models';
    const setting = String(keys[isOfModel ? 2 : 0]);
    // In a request's body a number is a number, and null removes a field.
    if (setting === 'body' && keys.at(-1) !== 'body' && typeof value !== 'string')
      return value instanceof Spelled ? value.value : value;
    if (typeof value !== 'string' || UNEXPANDED.includes(setting)) return value ?? undefined;
    if (setting === 'api_key_env') return variableIn(value) ?? value;
    if (setting === 'api_key' && isOfModel && variableIn(value)) return value;
    if (setting === 'api_key' && /^[A-Z\d]+(_[A-Z\d]+)+$/.test(value) && env[value])
      throw new Error(`that is a variable's name; write \${${value}}`);
    if (/\$\(|^`.*`$/.test(value) && setting !== 'body')
      throw new Error(`no command is run here; export its output, and write \${NAME}`);
    return expanded(value, env);
  };
}

export async function readUserConfig(env: Env): Promise<UserConfig> {
  const path = configFileIn(configFolder(env));
  const file = path && readTextStart(path, MAX_BYTES);
  if (!file) return {};
  return (await import('./yaml.js')).parseYaml(whole(file, path, MAX_BYTES), path, UserConfig, readingWith(env));
}
