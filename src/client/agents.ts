/** Finds an agent's program before a task starts, checks its version, and asks it whether anyone is logged in. */
import { homedir } from 'node:os';
import { delimiter, isAbsolute } from 'node:path';
import { execa } from 'execa';
import { pathsOf } from '../config/agents.js';
import { endpointOf, ROLES, type Role, withEndpoints } from '../config/forgetting.js';
import type { Env } from '../config/paths.js';
import { repositoryOf } from '../config/repository.js';
import type { TaskSettings } from '../config/task-settings.js';
import { environmentOf } from '../model/agents/child.js';
import { AGENTS } from '../model/agents/index.js';
import type { Login } from '../model/agents/program.js';
import { isWithin, realOrFuture } from '../os/paths.js';
import { isExecutable } from '../os/programs.js';
import { type AgentEndpoint, type Endpoint, hasAgent } from '../protocol/conversation.js';
import { UsageError } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';

const TIMEOUT_MS = 30_000;

export interface Examined {
  endpoint: AgentEndpoint;
  /** This says in a sentence which program it is, and who pays. */
  finding: string;
}

/** The program runs outside the sandbox, so neither it nor anything on its PATH may be where commands can write. */
function located(endpoint: AgentEndpoint, env: Env, writable: string[]): AgentEndpoint {
  const { agent } = endpoint;
  const { title, npmPackage, pathVariable } = AGENTS[agent.name];
  const isSafe = (path: string): boolean =>
    isAbsolute(path) && !writable.some((folder) => isWithin(folder, path) || isWithin(folder, realOrFuture(path)));
  const found = [...pathsOf(agent.name, env), ...(agent.path && isExecutable(agent.path) ? [agent.path] : [])];
  const path = found.find(isSafe);
  const PATH = (agent.env.PATH ?? '').split(delimiter).filter(isSafe).join(delimiter);
  if (path) return { ...endpoint, agent: { ...agent, path, env: { ...agent.env, PATH } } };
  if (found.length > 0)
    throw new UsageError(
      `${found[0]} is in the project, or where commands can change it, so it is not run. Install ${title} elsewhere, or choose a smaller workspace with -C.`,
    );
  throw new UsageError(
    env[pathVariable]
      ? `${pathVariable} is ${env[pathVariable]}, which is not an executable file. Point it at \`${agent.name}\`, or unset it.`
      : `${title} is not on PATH. Install it with: npm install -g ${npmPackage}`,
  );
}

/** A login wins over a key, which is used only if the task has never been on a plan. */
function payerOf({ agent, apiKey, keySetting }: AgentEndpoint, login: Login | undefined, env: Env): Login {
  const { title, loginCommand, loginVariables } = AGENTS[agent.name];
  if (agent.baseUrl)
    return { billing: 'key', words: `${apiKey ? keySetting : 'no key'} at ${new URL(agent.baseUrl).host}` };
  if (login && (login.billing === 'plan' || agent.billing !== 'plan')) return login;
  const token = loginVariables.find((variable) => env[variable]);
  if (apiKey && !token && agent.billing !== 'plan')
    return { billing: 'key', words: `${keySetting}, since it is not logged in` };
  const why = token ? ` dogged holds no login, so it cannot pass ${token} on.` : '';
  throw new UsageError(
    `${title} is not logged in${login ? ' to a plan any more' : ''}.${why} Log in with: ${loginCommand}`,
  );
}

/** Gives the root of the folder's repository, unless that holds the person's home, where their programs are. */
export function repositoryAround(folder: string, env: Env): string[] {
  const root = repositoryOf(folder)?.root;
  return root && !isWithin(root, realOrFuture(env.HOME ?? homedir())) ? [root] : [];
}

/** `writable` are the project's folders, and any others that commands can change. */
export async function examined(given: AgentEndpoint, env: Env, writable: string[]): Promise<Examined> {
  const endpoint = located(given, env, writable);
  const { agent, apiKey, keySetting } = endpoint;
  const { title, oldestVersion, npmPackage, loginStatusArgs, readLogin } = AGENTS[agent.name];
  // A program looks for settings in the folder that it starts in, so that is never the workspace.
  const options = { cwd: '/', env: environmentOf(endpoint), extendEnv: false, stdin: 'ignore' } as const;
  const run = (args: string[]) => execa(agent.path ?? '', args, { ...options, reject: false, timeout: TIMEOUT_MS });
  const [said, status] = await Promise.all([run(['--version']), run(loginStatusArgs)]);
  const version = /\d+\.\d+\.\d+/.exec(said.stdout)?.[0];
  if (!version) throw new UsageError(`${agent.path} does not run: ${oneLine(said.stderr || `${said.message}`, 200)}`);
  if (version.localeCompare(oldestVersion, 'en', { numeric: true }) < 0)
    throw new UsageError(
      `${title} ${version} is too old, since dogged needs ${oldestVersion} or later. Update it: npm install -g ${npmPackage}@latest`,
    );
  // A status that could not be had must not pass for "logged out", or a key would be billed in place of a plan.
  if (status.exitCode !== 0 && status.exitCode !== 1)
    throw new UsageError(`${title} did not say whether it is logged in: ${oneLine(`${status.message}`, 200)}`);
  const login = agent.baseUrl ? undefined : readLogin(status);
  const { billing, words } = payerOf(endpoint, login, env);
  const paid =
    billing === 'plan'
      ? 'Costs are shown at list prices, which a plan does not charge.'
      : 'That is billed by the token.';
  const unused = login && apiKey ? ` ${keySetting} is not used.` : '';
  return {
    endpoint: { ...endpoint, apiKey: login ? undefined : apiKey, agent: { ...agent, billing } },
    finding: `${title} ${version} runs on ${words}.${unused} ${paid}`,
  };
}

/** Makes each agent of a task ready to run. The person is told who pays, unless that is as it was. */
export async function withAgents(
  settings: TaskSettings,
  env: Env,
  tell: (line: string) => void,
): Promise<TaskSettings> {
  const { workspace, policy, mode, fallback } = settings;
  if (mode === 'codeact' && (settings.endpoint.agent || fallback?.endpoint.agent))
    throw new UsageError('--mode codeact is for a model that cannot call tools, so it does not go with an agent.');
  const folders = [workspace, policy.checkout?.source ?? workspace];
  const writable = [...folders, ...folders.flatMap((folder) => repositoryAround(folder, env)), ...policy.allowWrite];
  const ready = new Map<Role, Endpoint>();
  const news = new Set<string>();
  for (const role of ROLES) {
    const given = endpointOf(settings, role);
    if (!given || !hasAgent(given)) continue;
    const { endpoint, finding } = await examined(given, env, writable);
    ready.set(role, endpoint);
    if (endpoint.agent.billing !== given.agent.billing) news.add(finding);
  }
  for (const line of news) tell(line);
  return withEndpoints(settings, (endpoint, role) => ready.get(role) ?? endpoint);
}
