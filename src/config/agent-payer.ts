/** Decides who pays for an agent's work. A login always wins over a key, and neither goes where it was not meant to. */
import { AGENTS } from '../model/agents/index.js';
import type { Login } from '../model/agents/program.js';
import type { AgentEndpoint } from '../protocol/conversation.js';
import { UsageError } from '../protocol/errors.js';
import { checkUrl, VENDORS } from './endpoint.js';
import type { Env } from './paths.js';

const BY_THE_TOKEN = 'That is billed by the token.';
const ON_A_PLAN = 'Costs are shown at list prices, which a plan does not charge.';
const HOSTS_FOR_A_LOGIN = [new URL(VENDORS.anthropic.baseUrl).hostname, '127.0.0.1', 'localhost', '[::1]'];

export interface Payer {
  /** This has a key only if the key is to be used. */
  endpoint: AgentEndpoint;
  /** This completes a sentence that begins "It runs on". */
  words: string;
}

interface Known {
  login: Login | undefined;
  /** This file exists because the program has been seen on a plan. */
  planMarker: string | undefined;
}

function byKey(endpoint: AgentEndpoint, baseUrl: string | undefined): Payer {
  const { agent, apiKey, keySetting } = endpoint;
  const where = baseUrl ? ` at ${new URL(baseUrl).host}` : ', since it is not logged in';
  return {
    endpoint: { ...endpoint, agent: { ...agent, baseUrl, billing: 'key' } },
    words: `${apiKey ? keySetting : 'no key'}${where}. ${BY_THE_TOKEN}`,
  };
}

function byLogin(endpoint: AgentEndpoint, { billing, words }: Login): Payer {
  const { agent, apiKey, keySetting } = endpoint;
  const gateway = agent.env.ANTHROPIC_BASE_URL;
  // By itself the program would send the key there. Without the key, it would send the login.
  if (apiKey && gateway && !HOSTS_FOR_A_LOGIN.includes(new URL(gateway).hostname))
    throw new UsageError(
      `${AGENTS[agent.name].title} is logged in, but ANTHROPIC_BASE_URL and ${keySetting} name a gateway. To use the login, unset both. To use the gateway, give --agent none.`,
    );
  const unused = apiKey ? ` ${keySetting} is not used.` : '';
  return {
    endpoint: { ...endpoint, apiKey: undefined, agent: { ...agent, billing } },
    words: `${words}.${unused} ${billing === 'plan' ? ON_A_PLAN : BY_THE_TOKEN}`,
  };
}

export function payerOf(endpoint: AgentEndpoint, { login, planMarker }: Known, env: Env): Payer {
  const { agent, apiKey, keySetting } = endpoint;
  const { title, loginCommand, loginVariables } = AGENTS[agent.name];
  if (agent.baseUrl) return byKey(endpoint, agent.baseUrl);
  if (login) return byLogin(endpoint, login);
  const token = loginVariables.find((variable) => env[variable]);
  const logIn = `${title} is not logged in. Log in with: ${loginCommand}`;
  if (token) throw new UsageError(`${logIn}\ndogged holds no login, so it cannot pass ${token} on.`);
  if (!apiKey) throw new UsageError(logIn);
  if (planMarker)
    throw new UsageError(
      `${logIn}\nIt was on a plan before. To have ${keySetting} billed instead, remove ${planMarker}`,
    );
  const urlOfKey = keySetting === 'OPENAI_API_KEY' && env.OPENAI_BASE_URL?.trim();
  return byKey(endpoint, urlOfKey ? checkUrl(urlOfKey) : undefined);
}
