/**
 * This module resolves a task's model, its fallback and its reviewer.
 * Each has an endpoint, prices, and a window to keep within.
 */
import { findListing } from '../model/catalogue.js';
import type { Endpoint } from '../protocol/conversation.js';
import { UsageError } from '../protocol/errors.js';
import type { Model } from '../protocol/task.js';
import { hasDefaultWindow, WIDEST_DEFAULT_WINDOW } from '../protocol/window.js';
import { checkMaker, entryNamed, resolveEndpoint } from './endpoint.js';
import { LOCAL_CONTEXT_TOKENS } from './local-model.js';
import type { Env } from './paths.js';
import { fromVariable, type ResumeOptions } from './task-options.js';
import type { TaskSettings } from './task-settings.js';
import { configFile, type UserConfig } from './user-config.js';

const UNKNOWN_WINDOW = 60_000;

type Models = Model & Pick<TaskSettings, 'pinned' | 'fallback' | 'reviewer'>;

export async function modelsFor(
  options: ResumeOptions,
  env: Env,
  config: UserConfig,
  before?: TaskSettings,
): Promise<Models> {
  const pinned = (name: TaskSettings['pinned'][number]): Endpoint | undefined =>
    before?.pinned.includes(name) && !options.local ? before.endpoint : undefined;
  // A --base-url that was given earlier does not apply to a model that has a URL of its own.
  const hasOwnUrl = entryNamed(options.model, config)?.base_url !== undefined;
  const flags = {
    model: options.model ?? pinned('model')?.name ?? pinned('model')?.model,
    baseUrl: options.baseUrl ?? (hasOwnUrl ? undefined : pinned('baseUrl')?.baseUrl),
  };
  const resolve = (api = options.api): Endpoint =>
    resolveEndpoint({ ...options, ...flags, api }, env, config, before?.endpoint);
  const fresh = resolve();
  const { baseUrl, name, api: pinnedApi } = pinned('api') ?? {};
  const api = options.api ?? (baseUrl === fresh.baseUrl && name === fresh.name ? pinnedApi : undefined);
  const endpoint = { ...fresh, api: api ?? fresh.api };

  const fallbackEndpoint = secondModel(
    options.fallbackModel,
    config.fallback_model,
    endpoint,
    env,
    config,
    before?.fallback?.endpoint,
  );
  const reviewerEndpoint =
    options.review === false
      ? undefined
      : secondModel(options.reviewModel, config.review_model, endpoint, env, config, before?.reviewer?.endpoint);
  return {
    ...(await described(endpoint, options, env, config, before)),
    pinned: (['model', 'baseUrl', 'api'] as const).filter((each) => ({ ...flags, api })[each]),
    fallback: fallbackEndpoint && (await described(fallbackEndpoint, options, env, config, before?.fallback)),
    reviewer: reviewerEndpoint && (await described(reviewerEndpoint, options, env, config, before?.reviewer)),
  };
}

/**
 * Resolves the fallback or the reviewer.
 * A name that the config file does not have means another model of the same endpoint.
 */
function secondModel(
  flag: string | undefined,
  configured: string | undefined,
  main: Endpoint,
  env: Env,
  config: UserConfig,
  before?: Endpoint,
): Endpoint | undefined {
  const model = flag ?? before?.name ?? before?.model ?? configured;
  // A task with a local model uses a hosted one only if a command-line flag asks for it.
  if (!model || model === 'none' || (main.local && !flag && !before)) return undefined;
  if (entryNamed(model, config) || model === before?.name || main.local)
    return resolveEndpoint({ model }, env, config, before);
  // The task has moved to another endpoint, and this model has not.
  if (before && !flag && before.baseUrl !== main.baseUrl) return before;
  const endpoint = { ...main, name: undefined, model };
  checkMaker(endpoint, env);
  return endpoint;
}

async function described(
  endpoint: Endpoint,
  options: ResumeOptions,
  env: Env,
  config: UserConfig,
  before?: Model,
): Promise<Model> {
  const { model, name, baseUrl } = endpoint;
  const entry = entryNamed(name, config);
  const same = before?.endpoint.model === model ? before : undefined;
  const found = await findListing(endpoint);
  const given = entry?.prices ?? config.prices?.[model] ?? (same?.reportsCost ? 'provider' : same?.prices);
  if (typeof options.maxCost === 'number' && !given && !found && !isOpenRouter(baseUrl)) {
    throw new UsageError(
      `--max-cost needs the price of ${model}. Add to ${configFile(env)}, in dollars for a million tokens:\n` +
        `  prices: { "${model}": { input: 2, output: 10 } }    # or "provider", if the endpoint reports cost`,
    );
  }
  const window = found?.window && Math.min(found.window, found.priceTierTokens ?? Infinity, WIDEST_DEFAULT_WINDOW);
  const usual = endpoint.local ? LOCAL_CONTEXT_TOKENS : (window ?? UNKNOWN_WINDOW);
  // A window that was chosen for a hosted model may not fit in this machine's memory, and the other way about.
  const kept = !before?.endpoint.local === !endpoint.local ? before : undefined;
  const wasChosen = kept && !kept.endpoint.name && kept.contextTokens !== (kept.listed?.window ?? UNKNOWN_WINDOW);
  const chosen =
    options.maxContextTokens ??
    fromVariable('maxContextTokens', env) ??
    (same && kept && !hasDefaultWindow(kept) ? kept.contextTokens : undefined) ??
    entry?.max_context_tokens ??
    (wasChosen ? kept.contextTokens : undefined) ??
    (endpoint.local && !config.local ? undefined : config.max_context_tokens);
  return {
    endpoint,
    prices: given === 'provider' ? undefined : given,
    reportsCost: given === 'provider' || undefined,
    listed: found && given !== 'provider' ? { provider: found.provider, model: found.model, window } : undefined,
    contextTokens: chosen ?? usual,
    defaultTokens: chosen === undefined ? usual : undefined,
  };
}

const isOpenRouter = (baseUrl: string): boolean => new URL(baseUrl).hostname === 'openrouter.ai';

export const canCountCost = ({ prices, listed, reportsCost, endpoint }: Model): boolean =>
  prices !== undefined || listed !== undefined || reportsCost === true || isOpenRouter(endpoint.baseUrl);
