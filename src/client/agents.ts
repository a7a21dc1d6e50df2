/** Finds an agent's program before a task starts, checks its version, and asks it whether anyone is logged in. */
import { existsSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import { execa } from 'execa';
import { payerOf } from '../config/agent-payer.js';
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
import { homeOf } from '../protocol/sandbox.js';
import { oneLine } from '../text/strings.js';

const TIMEOUT_MS = 30_000;

/** One command may make several tasks, such as attempts, and says each thing once. */
const told = new WeakMap<Env, Set<string>>();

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

/** Gives the root of the folder's repository, unless that holds the person's home, where their programs are. */
function repositoryAround(folder: string, env: Env): string[] {
  const root = repositoryOf(folder)?.root;
  return root && !isWithin(root, realOrFuture(env.HOME ?? homedir())) ? [root] : [];
}

async function versionAndLogin(endpoint: AgentEndpoint): Promise<{ version: string; login: Login | undefined }> {
  const { name, path = '' } = endpoint.agent;
  const { title, oldestVersion, npmPackage, loginStatusArgs, readLogin } = AGENTS[name];
  // A program looks for settings in the folder that it starts in, so that is never the workspace.
  const options = { cwd: '/', env: environmentOf(endpoint), extendEnv: false, stdin: 'ignore' } as const;
  const run = (args: string[]) => execa(path, args, { ...options, reject: false, timeout: TIMEOUT_MS });
  const [said, status] = await Promise.all([run(['--version']), run(loginStatusArgs)]);
  const version = /\d+\.\d+\.\d+/.exec(said.stdout)?.[0];
  if (!version) throw new UsageError(`${path} gives no version: ${oneLine(said.message ?? said.stdout, 200)}`);
  if (version.localeCompare(oldestVersion, 'en', { numeric: true }) < 0)
    throw new UsageError(
      `${title} ${version} is too old, since dogged needs ${oldestVersion} or later. Update it: npm install -g ${npmPackage}@latest`,
    );
  const login = readLogin(status);
  // A status that cannot be read must not pass for "logged out", or a key would be billed in place of a plan.
  if (!login)
    throw new UsageError(
      `${title} did not say whether it is logged in: ${oneLine(status.message ?? status.stdout, 200)}`,
    );
  return { version, login: login === 'none' ? undefined : login };
}

/** `writable` are the project's folders, and any others that commands can change. */
export async function examined(
  given: AgentEndpoint,
  env: Env,
  home: string,
  writable = repositoryAround(process.cwd(), env),
): Promise<Examined> {
  const found = located(given, env, writable);
  const { name } = found.agent;
  const { version, login } = await versionAndLogin(found);
  // A login may lapse while a schedule or a pool is unattended, and a key must not take over then.
  const marker = join(home, `${name}-has-a-plan`);
  if (login?.billing === 'plan') writeFileSync(marker, '');
  const { endpoint, words } = payerOf(found, { login, planMarker: existsSync(marker) ? marker : undefined }, env);
  return { endpoint, finding: `${AGENTS[name].title} ${version} runs on ${words}` };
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
  const said = told.get(env) ?? new Set();
  told.set(env, said);
  for (const role of ROLES) {
    const given = endpointOf(settings, role);
    if (!given || !hasAgent(given)) continue;
    const { endpoint, finding } = await examined(given, env, homeOf(policy), writable);
    ready.set(role, endpoint);
    if (endpoint.agent.billing !== given.agent.billing && !said.has(finding)) tell(finding);
    said.add(finding);
  }
  return withEndpoints(settings, (endpoint, role) => ready.get(role) ?? endpoint);
}
