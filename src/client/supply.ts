/** Gives an ended task back the secrets that it forgot, from the caller's own. No other setting changes. */
import { agentEndpoint, isSamePlace } from '../config/agents.js';
import { resolveEndpoint } from '../config/endpoint.js';
import { digestOf, proxyWithoutLogin, withEndpoints } from '../config/forgetting.js';
import type { Env, Home } from '../config/paths.js';
import { withoutSecrets } from '../config/secrets.js';
import { type Forgotten, keysOf, type TaskSettings } from '../config/task-settings.js';
import { readUserConfig, type UserConfig } from '../config/user-config.js';
import { withCallersToken } from '../github/token.js';
import type { Endpoint } from '../protocol/conversation.js';
import { UsageError } from '../protocol/errors.js';
import type { GitHubSettings } from '../protocol/github.js';
import type { McpServer } from '../protocol/mcp.js';
import { routeIn } from '../protocol/route.js';
import { mcpServers } from '../tools/mcp/config.js';
import { inPersonsFolder } from '../workspace/checkout/worktree.js';

/** A caller gave these as options, so no variable or file has them. They stay in its process's memory. */
export interface Given {
  endpoints?: Endpoint[];
  servers?: McpServer[];
}

interface Caller {
  env: Env;
  home: Home;
  given: Given;
  warn(message: string): void;
}

function picked(from: Env | undefined, names: string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (from?.[name] === undefined ? [] : [[name, from[name]]])));
}

function callersAgent(stored: Endpoint, env: Env, config: UserConfig): Endpoint[] {
  const own = stored.agent && agentEndpoint(stored.agent, env, config, stored);
  return own && own.keySetting === stored.keySetting && isSamePlace(own.agent, stored.agent) ? [own] : [];
}

/** Gives the endpoint that the caller's own settings lead to for this model, unless that is another address. */
function callersOwn(stored: Endpoint, env: Env, config: UserConfig): Endpoint[] {
  if (stored.agent) return callersAgent(stored, env, config);
  try {
    const own = resolveEndpoint({ model: stored.name ?? stored.model }, env, config, stored);
    return own.baseUrl === stored.baseUrl ? [own] : [];
  } catch (error) {
    if (error instanceof UsageError) return [];
    throw error;
  }
}

/** The same key is taken from wherever the caller has it. Another is taken only if it is meant for the same address. */
function suppliedEndpoint(
  stored: Endpoint,
  lost: Forgotten['models'][number],
  caller: Caller,
  config: UserConfig,
): Endpoint {
  const { env, given } = caller;
  const remembered = given.endpoints?.filter(({ baseUrl }) => baseUrl === stored.baseUrl) ?? [];
  const donors = [...remembered, ...callersOwn(stored, env, config)];
  const ofDonors = donors.map(({ apiKey }) => apiKey);
  const entries = [config, ...Object.values(config.models ?? {})];
  const anywhere = [...ofDonors, ...Object.values(env), ...entries.map((entry) => entry?.api_key)];
  const sameKey = anywhere.find((each) => each && digestOf(each.trim()) === lost.key)?.trim();
  const { proxy } = routeIn(env);
  const withLogin = (address: string | undefined): string | undefined =>
    [proxy?.http, proxy?.https].find((each) => proxyWithoutLogin(each) === address) ?? address;
  const headers = Object.assign({}, ...donors.toReversed().map((donor) => picked(donor.headers, lost.headers)));
  return {
    ...stored,
    apiKey: lost.key && (sameKey ?? ofDonors.find(Boolean)),
    headers: stored.headers && { ...stored.headers, ...headers },
    proxy: stored.proxy && {
      ...stored.proxy,
      http: withLogin(stored.proxy.http),
      https: withLogin(stored.proxy.https),
    },
  };
}

/** Takes the caller's token for the same GitHub, or else the one that was forgotten, from whichever variable has it. */
function suppliedGitHub(stored: GitHubSettings, lost: string | undefined, env: Env): Promise<GitHubSettings> {
  const same = Object.values(env).find((each) => each && digestOf(each.trim()) === lost);
  return withCallersToken({ ...stored, token: stored.token ?? same?.trim() }, env);
}

/** What the caller lacks stays missing, for `requireSupplied` to name. A task can go on without a server or a notice. */
export async function supplied(before: TaskSettings, caller: Caller): Promise<TaskSettings> {
  const { forgotten, notify } = before;
  if (!forgotten) return before;
  const { env, home, given, warn } = caller;
  const config = await readUserConfig(env);
  const github = before.github && (await suppliedGitHub(before.github, forgotten.github, env));
  const settings = withEndpoints({ ...before, github }, (endpoint, role) => {
    const lost = forgotten.models.find((each) => each.role === role);
    return lost ? suppliedEndpoint(endpoint, lost, caller, config) : endpoint;
  });
  const allButKey = withoutSecrets(env, keysOf(settings), Object.keys(env));
  const { workspace } = inPersonsFolder(before);
  const inFiles = forgotten.servers.length > 0 ? await mcpServers(workspace, home, allButKey, warn) : [];
  const mcp = inFiles.filter(({ name }) => forgotten.servers.includes(name));
  const givenAgain = given.servers?.filter(({ name }) => forgotten.givenServers.includes(name)) ?? [];
  const isBack = (name: string): boolean => [...mcp, ...givenAgain].some((server) => server.name === name);
  for (const name of [...forgotten.servers, ...forgotten.givenServers].filter((each) => !isBack(each)))
    warn(`The task goes on without the MCP server ${name}, whose settings it forgot when it ended.`);
  const unset = forgotten.ofNotify.filter((name) => notify?.command.includes(name) && !(name in allButKey));
  if (unset.length > 0) warn(`The notify command needs ${unset.join(', ')}, which is not set here.`);
  return {
    ...settings,
    env: { ...before.env, ...picked(allButKey, forgotten.env) },
    notify: notify && { ...notify, env: { ...notify.env, ...picked(allButKey, forgotten.ofNotify) } },
    mcp,
    mcpGiven: before.mcpGiven && [...before.mcpGiven, ...givenAgain],
  };
}
