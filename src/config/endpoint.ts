/**
 * This module chooses which model to call, and how.
 * A command-line flag wins, then the environment, then the config file, then the default.
 * A key goes only to the endpoint that it was given for.
 */
import { APIS, defaultApi } from '../model/apis.js';
import type { Endpoint } from '../protocol/conversation.js';
import { UsageError } from '../protocol/errors.js';
import { routeIn } from '../protocol/route.js';
import { agentHints } from './agents.js';
import { localEndpoint } from './local-model.js';
import type { Env } from './paths.js';
import type { NamesOf } from './settings.js';
import { fromVariable, type Options } from './task-options.js';
import { configFile, type ModelConfig, type UserConfig } from './user-config.js';

/** Each default is the maker's own advice for everyday coding work, as of 2 January 2027. */
export const VENDORS = {
  openai: { baseUrl: 'https://api.openai.com/v1', model: 'gpt-6.2-sol', makes: /^(gpt-|o\d)/, key: 'OPENAI_API_KEY' },
  anthropic: {
    baseUrl: 'https://api.anthropic.com/v1',
    model: 'claude-opus-5-6',
    makes: /^claude-/,
    key: 'ANTHROPIC_API_KEY',
  },
};

export type EndpointOptions = Options<NamesOf<{ of: 'model' }>>;

/** An address, and the key that belongs to it. */
type Place = Pick<Endpoint, 'baseUrl' | 'apiKey' | 'keySetting' | 'vendor'>;

const NO_KEY = `No model key is set. Set one with: export OPENAI_API_KEY=sk-... or export ANTHROPIC_API_KEY=sk-ant-...
For another endpoint set OPENAI_BASE_URL and MODEL_ID (a local one needs no key).
To run a small model on this machine, give --local. To see dogged work with a scripted one: dogged demo`;

const first = (...values: (string | undefined)[]): string | undefined =>
  values.map((value) => value?.trim()).find(Boolean);

export function checkUrl(text: string, setting = 'OPENAI_BASE_URL or --base-url'): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.username || url?.password) {
    throw new UsageError('The base URL holds a user or password. Put them under "headers" in the config file.');
  }
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    throw new UsageError(`"${text}" is no base URL. Set ${setting} like http://localhost:8080/v1`);
  }
  const path = url.pathname.replace(/\/+$/, '');
  const pasted = Object.values(APIS).find((api) => path.endsWith(api.path))?.path ?? '';
  url.pathname = path.slice(0, path.length - pasted.length) || (defaultApi(url.href) === 'chat' ? '' : '/v1');
  return url.href;
}

function anthropicIn(env: Env): Place {
  const url = new URL(checkUrl(first(env.ANTHROPIC_BASE_URL) ?? VENDORS.anthropic.baseUrl, 'ANTHROPIC_BASE_URL'));
  // Other programs read this variable too, and expect no /v1 in it.
  url.pathname = url.pathname.replace(/(\/v1)?\/?$/, '/v1');
  // If both are set, the token is the gateway's and the key is Anthropic's own.
  const prefersToken = url.href !== VENDORS.anthropic.baseUrl || !first(env.ANTHROPIC_API_KEY);
  const keySetting = prefersToken && first(env.ANTHROPIC_AUTH_TOKEN) ? 'ANTHROPIC_AUTH_TOKEN' : 'ANTHROPIC_API_KEY';
  return { baseUrl: url.href, apiKey: first(env[keySetting]), keySetting, vendor: 'anthropic' };
}

/** Says where a model that has no entry of its own is served. `before` fills in what this shell does not say. */
function placeOf(
  options: EndpointOptions,
  model: string | undefined,
  env: Env,
  config: UserConfig,
  before?: Endpoint,
): Place {
  const apiKey = first(options.apiKey, env.OPENAI_API_KEY, config.api_key);
  const anthropicKey = first(env.ANTHROPIC_API_KEY, env.ANTHROPIC_AUTH_TOKEN);
  const given = first(options.baseUrl, env.OPENAI_BASE_URL, config.base_url);
  if (given) {
    const baseUrl = checkUrl(given);
    const isAnthropic =
      baseUrl === VENDORS.anthropic.baseUrl &&
      !first(options.apiKey, config.api_key, env.OPENAI_BASE_URL, env.ANTHROPIC_BASE_URL);
    return isAnthropic && anthropicKey ? anthropicIn(env) : { baseUrl, apiKey };
  }
  const offered = apiKey ? 'openai' : first(anthropicKey, env.ANTHROPIC_BASE_URL) ? 'anthropic' : undefined;
  const movesTo = (vendor: keyof typeof VENDORS): boolean =>
    model !== undefined &&
    model !== before?.model &&
    (before?.name !== undefined || (vendor !== (before?.vendor ?? 'openai') && VENDORS[vendor].makes.test(model)));
  if (!before || (offered && movesTo(offered)))
    return offered === 'anthropic' ? anthropicIn(env) : { baseUrl: VENDORS.openai.baseUrl, apiKey };
  const { baseUrl, keySetting, vendor } = before;
  if (!keySetting) return { baseUrl, apiKey };
  const follows = vendor && (first(env.ANTHROPIC_BASE_URL) || baseUrl === VENDORS.anthropic.baseUrl);
  return follows ? anthropicIn(env) : { baseUrl, apiKey: first(options.apiKey), keySetting, vendor };
}

/** An entry with a URL and no key gets the environment's key, if that is for the same URL. */
function namedPlace(name: string, entry: ModelConfig, usual: Place, env: Env): Place {
  const baseUrl = entry.base_url ? checkUrl(entry.base_url, `models.${name}.base_url`) : usual.baseUrl;
  if (entry.api_key_env) return { baseUrl, apiKey: first(env[entry.api_key_env]), keySetting: entry.api_key_env };
  const own = { baseUrl, apiKey: first(entry.api_key), keySetting: `models.${name}.api_key` };
  if (own.apiKey) return own;
  if (usual.baseUrl === baseUrl) return usual;
  return (
    [anthropicIn(env), { baseUrl: VENDORS.openai.baseUrl, keySetting: 'OPENAI_API_KEY' }].find(
      (place) => place.baseUrl === baseUrl,
    ) ?? own
  );
}

export function entryNamed(name: string | undefined, { models = {} }: UserConfig): ModelConfig | undefined {
  return name !== undefined && Object.hasOwn(models, name) ? (models[name] ?? {}) : undefined;
}

/** `earlier` is the endpoint of a task that is being resumed. */
export function resolveEndpoint(options: EndpointOptions, env: Env, config: UserConfig, earlier?: Endpoint): Endpoint {
  const isNamedByFlag = options.baseUrl || options.model;
  if (options.local && isNamedByFlag)
    throw new UsageError('--local chooses the model, so give no --model or --base-url with it.');
  const byDefault = options.local === undefined && !isNamedByFlag;
  if (byDefault && earlier?.local) return { ...earlier, api: options.api ?? earlier.api };
  if (options.local || (byDefault && config.local && !earlier && !first(env.OPENAI_BASE_URL, env.MODEL_ID)))
    return { ...localEndpoint(options.local || true, env, config), api: options.api ?? fromVariable('api', env) };

  const before = earlier?.local ? undefined : earlier;
  const chosen = first(options.model, env.MODEL_ID, config.model, before?.name, before?.model);
  const entry = entryNamed(chosen, config);
  // The task's named model is not in this shell's config file, so it keeps its stored endpoint.
  if (!entry && before?.name && chosen === before.name && !options.baseUrl)
    return { ...before, api: options.api ?? before.api };
  const name = entry && chosen;
  const hasOwnUrl = entry?.base_url !== undefined;
  if (hasOwnUrl && options.baseUrl)
    throw new UsageError(`The model ${name} has a base_url of its own, so give no --base-url with it.`);

  const usual = placeOf(options, entry?.model ?? chosen, env, config, hasOwnUrl ? undefined : before);
  const place = entry && name ? namedPlace(name, entry, usual, env) : usual;
  // An old key never goes to a new endpoint.
  const same = before?.baseUrl === place.baseUrl ? before : undefined;
  const ownApi = place.vendor ? 'messages' : defaultApi(place.baseUrl);
  // Headers and fields that were meant for the usual endpoint do not go to another.
  const { first_token_timeout_s, stall_timeout_s } = config;
  const settings = { ...(hasOwnUrl ? { first_token_timeout_s, stall_timeout_s } : config), ...entry };
  const endpoint: Endpoint = {
    ...place,
    // The setting says how its key is sent, so a key that is kept keeps its setting.
    ...(place.vendor && same?.vendor && !place.apiKey && { keySetting: same.keySetting }),
    apiKey: (hasOwnUrl ? first(options.apiKey) : undefined) ?? place.apiKey ?? same?.apiKey,
    name,
    model: entry?.model ?? chosen ?? VENDORS[place.vendor ?? (ownApi === 'messages' ? 'anthropic' : 'openai')].model,
    api:
      options.api ??
      entry?.api ??
      (hasOwnUrl ? ownApi : (fromVariable('api', env) ?? config.api ?? (same?.name ? undefined : same?.api) ?? ownApi)),
    keyHeader: settings.key_header,
    headers: settings.headers,
    body: settings.body,
    reasoningEffort: settings.reasoning_effort,
    maxOutputTokens: settings.max_output_tokens,
    firstTokenTimeoutS: settings.first_token_timeout_s,
    stallTimeoutS: settings.stall_timeout_s,
    vision: settings.vision,
    ...routeIn(env),
  };
  checkKey(endpoint, env, entry);
  checkMaker(endpoint, env);
  return endpoint;
}

function checkKey(
  { baseUrl, apiKey, name, keySetting = 'OPENAI_API_KEY', headers }: Endpoint,
  env: Env,
  entry?: ModelConfig,
): void {
  if (apiKey && /[^\x20-\x7e]/.test(apiKey))
    throw new UsageError(`The model key holds a character that a header cannot carry. Set ${keySetting} again.`);
  const needed =
    entry?.api_key_env || baseUrl === VENDORS.openai.baseUrl || (baseUrl === VENDORS.anthropic.baseUrl && !headers);
  if (apiKey || !needed) return;
  throw new UsageError(
    name ? `The model ${name} has no key. Set ${keySetting}.` : [NO_KEY, ...agentHints(env)].join('\n'),
  );
}

/**
 * Refuses one vendor's model at another's endpoint.
 * This is checked at the start, since a fallback might not be called for hours.
 */
export function checkMaker({ baseUrl, model }: Endpoint, env: Env): void {
  const vendors = Object.values(VENDORS);
  const maker = vendors.find(({ makes }) => makes.test(model));
  if (!maker || maker.baseUrl === baseUrl || !vendors.some((vendor) => vendor.baseUrl === baseUrl)) return;
  throw new UsageError(
    `${new URL(baseUrl).host} does not serve ${model}. Set ${maker.key}, and give the model its endpoint in ${configFile(env)}:\n` +
      `  models: { ${JSON.stringify(model)}: { base_url: "${maker.baseUrl}" } }`,
  );
}
