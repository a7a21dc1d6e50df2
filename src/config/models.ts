/**
 * This module resolves a task's model, its fallback and its reviewer.
 * Each has an endpoint, prices, and a window to keep within.
 */
import { AGENTS } from '../model/agents/index.js';
import { findListing, type Listing } from '../model/catalogue.js';
import type { Endpoint } from '../protocol/conversation.js';
import { UsageError } from '../protocol/errors.js';
import type { Model } from '../protocol/task.js';
import { hasDefaultWindow, WIDEST_DEFAULT_WINDOW } from '../protocol/window.js';
import { agentEndpoint, agentIn, type ChosenAgent, chosenAgent } from './agents.js';
import { checkMaker, checkUrl, entryNamed, resolveEndpoint, VENDORS } from './endpoint.js';
import { LOCAL_CONTEXT_TOKENS } from './local-model.js';
import type { Env } from './paths.js';
import { isOpenRouter } from './prices.js';
import { fromVariable, type ResumeOptions } from './task-options.js';
import type { TaskSettings } from './task-settings.js';
import { configFile, type UserConfig } from './user-config.js';

const UNKNOWN_WINDOW = 60_000;
/** An agent keeps a part of its model's window for itself, and would compact or refuse beyond this. */
const AGENT_WINDOW = 160_000;

type Models = Model & Pick<TaskSettings, 'pinned' | 'fallback' | 'reviewer'>;

type Main = Pick<Models, 'endpoint' | 'pinned'>;

function ofAgent(agent: ChosenAgent, env: Env, config: UserConfig, before?: Endpoint): Endpoint {
  const endpoint = agentEndpoint(agent, env, config, before);
  const { baseUrl, env: passed } = endpoint.agent;
  if (passed.ANTHROPIC_BASE_URL) checkUrl(passed.ANTHROPIC_BASE_URL, 'ANTHROPIC_BASE_URL');
  const setting = `${AGENTS[agent.name].urlVariable} or --base-url`;
  return { ...endpoint, agent: { ...endpoint.agent, baseUrl: baseUrl && checkUrl(baseUrl, setting) } };
}

function ofApi(options: ResumeOptions, env: Env, config: UserConfig, before?: Main): Main {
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
  return {
    endpoint: { ...fresh, api: api ?? fresh.api },
    pinned: (['model', 'baseUrl', 'api'] as const).filter((each) => ({ ...flags, api })[each]),
  };
}

export async function modelsFor(
  options: ResumeOptions,
  env: Env,
  config: UserConfig,
  before?: TaskSettings,
): Promise<Models> {
  const agent = chosenAgent(options, entryNamed(options.model, config) !== undefined, env, config, before?.endpoint);
  const { endpoint, pinned } = agent
    ? { endpoint: ofAgent(agent, env, config, before?.endpoint), pinned: [] }
    : ofApi(options, env, config, before?.endpoint.agent ? undefined : before);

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
    pinned,
    fallback: fallbackEndpoint && (await described(fallbackEndpoint, options, env, config, before?.fallback)),
    reviewer: reviewerEndpoint && (await described(reviewerEndpoint, options, env, config, before?.reviewer)),
  };
}

/**
 * Resolves the fallback or the reviewer.
 * A name that the config file does not have means an agent, or else another model of the same endpoint or agent.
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
  // The config file's choice is for the model that it sets. It must not bill a task that is local, or on a plan.
  const isForOthers = main.local || (main.agent && !config.agent && !secondAgent(model, config));
  if (!model || model === 'none' || (isForOthers && !flag && !before)) return undefined;
  const agent = before && !flag ? before.agent : secondAgent(model, config, main);
  if (agent) return ofAgent(agent, env, config, before);
  if (entryNamed(model, config) || model === before?.name || main.local)
    return resolveEndpoint({ model }, env, config, before?.agent ? undefined : before);
  // The task has moved to another endpoint, and this model has not.
  if (before && !flag && before.baseUrl !== main.baseUrl) return before;
  const endpoint = { ...main, name: undefined, model };
  checkMaker(endpoint, env);
  return endpoint;
}

function secondAgent(model: string | undefined, config: UserConfig, main?: Endpoint): ChosenAgent | undefined {
  if (!model || entryNamed(model, config)) return undefined;
  const named = agentIn(model);
  if (named || !main?.agent) return named;
  const { name, baseUrl } = main.agent;
  const makerOf = (each: string): unknown => Object.values(VENDORS).find(({ makes }) => makes.test(each));
  const maker = makerOf(model);
  if (!maker || baseUrl || maker === makerOf(AGENTS[name].usualModel)) return { name, model, baseUrl };
  throw new UsageError(
    `${AGENTS[name].title} does not serve ${model}. Name the other agent, as AGENT:${model}, or an entry under "models" in the config file.`,
  );
}

/** An agent may take a name that only it knows, or choose by itself. Its usual model then stands in. */
async function listingOf(endpoint: Endpoint): Promise<Listing | undefined> {
  const { agent } = endpoint;
  if (!agent) return findListing(endpoint);
  const listed = (model = ''): Promise<Listing | undefined> => findListing({ ...endpoint, model });
  const found = (await listed(agent.model)) ?? (await listed(AGENTS[agent.name].usualModel));
  return found && { ...found, window: Math.min(found.window ?? Infinity, AGENT_WINDOW) };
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
  const found = await listingOf(endpoint);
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
