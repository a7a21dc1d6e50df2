/** Which model to call, and how: flag, then environment, then the config file, then default. */

import type { Endpoint } from '../protocol/conversation.js';
import { UsageError } from '../protocol/errors.js';
import { proxiesIn } from '../protocol/proxy.js';
import { localEndpoint } from './local-model.js';
import type { Env } from './paths.js';
import type { UserConfig } from './user-config.js';

const DEFAULT_BASE_URL = 'https://api.openai.com/v1';
const DEFAULT_MODEL = 'gpt-5';

export interface EndpointOptions {
  model?: string;
  baseUrl?: string;
  apiKey?: string;
  local?: string | boolean;
}

const NO_KEY = `No model key is set. Set one with: export OPENAI_API_KEY=sk-...
For another endpoint set OPENAI_BASE_URL and MODEL_ID (a local one needs no key).
To run a small model on this machine, give --local. To see dogged work with a scripted one: dogged demo`;

const first = (...values: (string | undefined)[]): string | undefined =>
  values.map((value) => value?.trim()).find(Boolean);

function checkUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.username || url?.password) {
    throw new UsageError('The base URL holds a user or password. Put them under "headers" in the config file.');
  }
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    throw new UsageError(`"${text}" is no base URL. Set OPENAI_BASE_URL or --base-url like http://localhost:8080/v1`);
  }
  url.pathname = url.pathname.replace(/\/+$/, '').replace(/\/chat\/completions$/, '');
  return url.href;
}

/** `earlier` is the endpoint of a task that is being resumed. It fills in what this shell does not say. */
export function resolveEndpoint(options: EndpointOptions, env: Env, config: UserConfig, earlier?: Endpoint): Endpoint {
  const flagged = options.baseUrl || options.model;
  if (options.local && flagged)
    throw new UsageError('--local chooses the model, so give no --model or --base-url with it.');
  if (options.local) return localEndpoint(options.local, env, config);
  if (options.local === undefined && !flagged) {
    if (earlier?.local) return earlier;
    if (config.local && !earlier && !first(env.OPENAI_BASE_URL, env.MODEL_ID)) return localEndpoint(true, env, config);
  }
  const before = earlier?.local ? undefined : earlier;
  const baseUrl = checkUrl(
    first(options.baseUrl, env.OPENAI_BASE_URL, config.base_url, before?.baseUrl) ?? DEFAULT_BASE_URL,
  );
  // An old key never goes to a new endpoint.
  const oldKey = before?.baseUrl === baseUrl ? before.apiKey : undefined;
  const apiKey = first(options.apiKey, env.OPENAI_API_KEY, config.api_key, oldKey);
  if (!apiKey && baseUrl === DEFAULT_BASE_URL) throw new UsageError(NO_KEY);
  if (apiKey && /[^\x20-\x7e]/.test(apiKey)) {
    throw new UsageError('The model key holds a character that a header cannot carry. Set OPENAI_API_KEY again.');
  }
  return {
    baseUrl,
    apiKey,
    model: first(options.model, env.MODEL_ID, config.model, before?.model) ?? DEFAULT_MODEL,
    keyHeader: config.key_header,
    headers: config.headers,
    body: config.body,
    reasoningEffort: config.reasoning_effort,
    maxOutputTokens: config.max_output_tokens,
    firstTokenTimeoutS: config.first_token_timeout_s,
    stallTimeoutS: config.stall_timeout_s,
    proxy: proxiesIn(env),
  };
}
