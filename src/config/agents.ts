/** This module chooses whether an agent does a task's thinking, and what its program is given of the person's shell. */
import { resolve } from 'node:path';
import { AGENTS } from '../model/agents/index.js';
import { isExecutable, onPath } from '../os/programs.js';
import { AGENT_NAMES, type AgentName } from '../protocol/agents.js';
import type { AgentEndpoint, Endpoint } from '../protocol/conversation.js';
import { UsageError } from '../protocol/errors.js';
import { routeIn } from '../protocol/route.js';
import type { Env } from './paths.js';
import { fromVariable, type ResumeOptions } from './task-options.js';
import type { UserConfig } from './user-config.js';

/** Any program needs these to find its login and its certificates. */
const USUAL_VARIABLES =
  /^(HOME|PATH|USER|LOGNAME|LANG|TZ|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|DO_NOT_TRACK)$/;

export interface ChosenAgent {
  name: AgentName;
  /** Without this, the program chooses. */
  model?: string;
  baseUrl?: string;
}

/** Reads a name such as `codex` or `claude:sonnet`. */
export function agentIn(text: string): ChosenAgent | undefined {
  const [, given, model] = /^(\w+)(?::(.+))?$/.exec(text) ?? [];
  const name = AGENT_NAMES.find((each) => each === given);
  return name && { name, model };
}

/**
 * A flag that leads elsewhere wins over an agent that is only the task's earlier one, or the usual one.
 * `hasEntry` says that `--model` names an entry of the config file.
 */
export function chosenAgent(
  options: ResumeOptions,
  hasEntry: boolean,
  env: Env,
  config: UserConfig,
  earlier?: Endpoint,
): ChosenAgent | undefined {
  const name = options.agent ?? (earlier ? earlier.agent?.name : (fromVariable('agent', env) ?? config.agent));
  if (!name || name === 'none') return undefined;
  const takesUrl = AGENTS[name].urlVariable !== undefined && (options.agent !== undefined || earlier?.agent?.baseUrl);
  const [stray] = Object.entries({
    '--local': options.local,
    '--api': options.api,
    '--base-url': options.baseUrl && !takesUrl,
    [`--model ${options.model}, which the config file gives an API of its own`]: hasEntry,
  }).find(([, isGiven]) => isGiven) ?? [undefined];
  if (stray && options.agent) throw new UsageError(`--agent ${name} does not go with ${stray}.`);
  if (stray) return undefined;
  const same = earlier?.agent?.name === name ? earlier.agent : undefined;
  // `status` shows a model as `claude:sonnet`, so a person may give it that way.
  const labelled = agentIn(options.model ?? '');
  const model = labelled?.name === name ? labelled.model : (options.model ?? same?.model);
  return { name, model, baseUrl: options.baseUrl };
}

/** Lists where the program may be, with the first choice first. Nothing is run. */
export function pathsOf(name: AgentName, env: Env): string[] {
  const given = env[AGENTS[name].pathVariable]?.trim();
  return (given ? [resolve(given)] : onPath(name, env)).filter(isExecutable);
}

/** Tells a person who has no key of each agent that they do have. */
export function agentHints(env: Env): string[] {
  return AGENT_NAMES.filter((name) => pathsOf(name, env).length > 0).map(
    (name) => `${AGENTS[name].title} is installed. To work with it, on your plan and with no key, give --agent ${name}`,
  );
}

/** The values of the variables that hold an agent's login. No task that has an agent stores them. */
export const agentLoginsIn = (env: Env): string[] =>
  AGENT_NAMES.flatMap((name) => AGENTS[name].loginVariables.flatMap((variable) => env[variable] || []));

type Place = { baseUrl?: string; env: Env };

/** A key never goes to another endpoint than the one that it was given for. */
export const isSamePlace = (one: Place, other: Place | undefined): boolean =>
  one.baseUrl === other?.baseUrl && one.env.ANTHROPIC_BASE_URL === other?.env.ANTHROPIC_BASE_URL;

/** The key is only a candidate. It is dropped before the task starts if the program turns out to be logged in. */
export function agentEndpoint(chosen: ChosenAgent, env: Env, config: UserConfig, earlier?: Endpoint): AgentEndpoint {
  const { name, model } = chosen;
  const { keyVariables, ownVariables, urlVariable = '' } = AGENTS[name];
  const same = earlier?.agent?.name === name ? earlier : undefined;
  const baseUrl = chosen.baseUrl ?? (env[urlVariable]?.trim() || same?.agent?.baseUrl);
  const keySetting = keyVariables.find((variable) => env[variable]?.trim());
  const passed = Object.entries(env).filter(
    ([variable]) => USUAL_VARIABLES.test(variable) || ownVariables.test(variable),
  );
  return {
    baseUrl: `agent:${name}`,
    model: model ? `${name}:${model}` : name,
    keySetting: keySetting ?? same?.keySetting,
    apiKey: keySetting
      ? env[keySetting]?.trim()
      : isSamePlace({ baseUrl, env }, same?.agent)
        ? same?.apiKey
        : undefined,
    firstTokenTimeoutS: config.first_token_timeout_s,
    ...routeIn(env),
    agent: {
      name,
      model,
      baseUrl,
      env: Object.fromEntries(passed.flatMap(([variable, value]) => (value ? [[variable, value]] : []))),
      path: same?.agent?.path,
      billing: same?.agent?.billing,
    },
  };
}
