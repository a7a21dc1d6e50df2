/** An ended task's settings lose all that is secret. They keep a list of what they lost, so that it can be asked for. */
import { createHash } from 'node:crypto';
import type { Endpoint } from '../protocol/conversation.js';
import { UsageError } from '../protocol/errors.js';
import type { McpServer } from '../protocol/mcp.js';
import { urlsWithoutLogins } from './logins.js';
import { looksSecret, withoutSecrets } from './secrets.js';
import { type Forgotten, keysOf, type TaskSettings } from './task-settings.js';

export const ROLES = ['model', 'fallback', 'reviewer'] as const;
export type Role = (typeof ROLES)[number];

export const endpointOf = (settings: TaskSettings, role: Role): Endpoint | undefined =>
  (role === 'model' ? settings : settings[role])?.endpoint;

export function withEndpoints(
  settings: TaskSettings,
  change: (endpoint: Endpoint, role: Role) => Endpoint,
): TaskSettings {
  const { endpoint, fallback, reviewer } = settings;
  return {
    ...settings,
    endpoint: change(endpoint, 'model'),
    fallback: fallback && { ...fallback, endpoint: change(fallback.endpoint, 'fallback') },
    reviewer: reviewer && { ...reviewer, endpoint: change(reviewer.endpoint, 'reviewer') },
  };
}

/** A digest is enough to pick a key out of a caller's variables, and too short to confirm a guess at one. */
export const digestOf = (key: string): string => createHash('sha256').update(`dogged ${key}`).digest('hex').slice(0, 8);

export const proxyWithoutLogin = (address: string | undefined): string | undefined =>
  address && urlsWithoutLogins(address).replace(/^[^\s/]+@/, '');

function bare(endpoint: Endpoint): Endpoint {
  const { headers, proxy } = endpoint;
  const isPlain = ([name, value]: [string, string]): boolean =>
    !/authorization/i.test(name) && !looksSecret(name.replaceAll('-', '_'), value);
  return {
    ...endpoint,
    apiKey: undefined,
    headers: headers && Object.fromEntries(Object.entries(headers).filter(isPlain)),
    proxy: proxy && { ...proxy, http: proxyWithoutLogin(proxy.http), https: proxyWithoutLogin(proxy.https) },
  };
}

/** A given server cannot be read again from a file, so it stays if it has no place for a secret. */
function mayHoldSecret({ transport }: McpServer): boolean {
  const { env, words } =
    transport.type === 'stdio'
      ? { env: transport.env, words: transport.args }
      : { env: { ...transport.headers, ...transport.oauth }, words: [transport.url] };
  const isSuspect = (word: string): boolean =>
    /token|key|secret|passw|auth|\w{20}/i.test(word) || looksSecret('', word);
  return Object.keys(env).length > 0 || words.some(isSuspect);
}

const namesLost = (before: object = {}, after: object = {}): string[] =>
  Object.keys(before).filter((name) => !(name in after));

export function withoutCredentials(settings: TaskSettings): TaskSettings {
  if (settings.forgotten) return settings;
  const { notify, passEnv, mcp, mcpGiven, github } = settings;
  const unpassed = (all: Record<string, string>): Record<string, string> =>
    withoutSecrets(
      Object.fromEntries(Object.entries(all).filter(([name]) => !passEnv.includes(name))),
      keysOf(settings),
    );
  // What commands were not given may be a secret whatever it looks like, such as a variable that `api_key_env` names.
  const isWithheld = (name: string): boolean => settings.withheld.includes(name);
  const ofNotify = Object.entries(unpassed(notify?.env ?? {})).filter(([name]) => !isWithheld(name));
  const after: TaskSettings = {
    ...withEndpoints(settings, bare),
    env: Object.fromEntries(Object.entries(settings.env).filter(([name]) => !passEnv.includes(name))),
    notify: notify && { ...notify, env: Object.fromEntries(ofNotify) },
    github: github && { ...github, token: undefined, route: undefined },
    mcp: [],
    mcpGiven: mcpGiven?.filter((server) => !mayHoldSecret(server)),
  };
  const forgotten: Forgotten = {
    models: ROLES.flatMap((role) => {
      const endpoint = endpointOf(settings, role);
      if (!endpoint) return [];
      const { apiKey, baseUrl, headers } = endpoint;
      return { role, baseUrl, key: apiKey && digestOf(apiKey), headers: namesLost(headers, bare(endpoint).headers) };
    }),
    github: github?.token && digestOf(github.token),
    env: namesLost(settings.env, after.env),
    ofNotify: namesLost(notify?.env, after.notify?.env),
    servers: mcp.map(({ name }) => name),
    givenServers: mcpGiven?.filter(mayHoldSecret).map(({ name }) => name) ?? [],
  };
  return { ...after, forgotten };
}

/** A task that gets a GitHub token late takes it back from the commands and servers to which its shell had given it. */
export function withKeysWithheld(settings: TaskSettings): TaskSettings {
  const { env, notify, mcp } = settings;
  const without = (all: Record<string, string>): Record<string, string> =>
    withoutSecrets(all, keysOf(settings), Object.keys(all));
  const ofServer = ({ transport, ...server }: McpServer): McpServer => ({
    ...server,
    transport:
      transport.type === 'stdio'
        ? { ...transport, env: without(transport.env) }
        : { ...transport, headers: without(transport.headers) },
  });
  return {
    ...settings,
    env: without(env),
    notify: notify && { ...notify, env: without(notify.env) },
    mcp: mcp.map(ofServer),
  };
}

/** What a caller is about to do: call the task's models, run its commands, or reach GitHub. */
export type Need = 'models' | 'commands' | 'github';

/** Throws if the settings still lack something that they forgot and that is needed. Otherwise they no longer list it. */
export function requireSupplied(
  settings: TaskSettings,
  needs: Need[] = ['models', 'commands', 'github'],
): TaskSettings {
  const { id, forgotten, manual, github } = settings;
  if (!forgotten) return settings;
  const callsModels = needs.includes('models') && manual?.missing.length !== 0;
  const ofModels = (callsModels ? forgotten.models : []).flatMap(({ role, baseUrl, key, headers }) => {
    const endpoint = endpointOf(settings, role);
    if (endpoint?.baseUrl !== baseUrl) return [];
    return [
      ...(key && !endpoint.apiKey ? [`${endpoint.keySetting ?? 'OPENAI_API_KEY'} to the key for ${baseUrl}`] : []),
      ...headers.flatMap((name) => (endpoint.headers?.[name] ? [] : `the header ${name} in the config file`)),
    ];
  });
  const variables = needs.includes('commands') ? forgotten.env.filter((name) => !(name in settings.env)) : [];
  const token = needs.includes('github') && github && !github.token ? [`GH_TOKEN to a token for ${github.apiUrl}`] : [];
  const lacking = [...new Set([...ofModels, ...token, ...variables.map((name) => `${name} (it may be empty)`)])];
  if (lacking.length === 0) return { ...settings, forgotten: undefined };
  throw new UsageError(
    `Task ${id} has ended, so it keeps no key or secret. Set ${lacking.join(', and ')}, then try again.`,
  );
}
