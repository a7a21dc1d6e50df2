/**
 * This module builds a task's settings from the shell that starts or resumes it. They are then stored with the task.
 */

import { existsSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { agentLoginsIn } from '../config/agents.js';
import { isShownAtSource } from '../config/aimed.js';
import { limitsFor } from '../config/limits.js';
import { modelsFor } from '../config/models.js';
import { configFolder, type Env, type Home } from '../config/paths.js';
import { policyFor } from '../config/policy.js';
import { projectFolders } from '../config/project.js';
import { protectedFiles } from '../config/protected-files.js';
import { withHostsOfTheWork, withReach } from '../config/reach.js';
import { addressesWithoutLogins, withheldGitSettings, withoutSecrets } from '../config/secrets.js';
import type { NamesOf } from '../config/settings.js';
import { parseOptions, ResumeOptions, refuseWithoutMetric, TaskOptions, valuesOf } from '../config/task-options.js';
import { keysOf, metricOf, plainOf, SETTINGS_VERSION, type TaskSettings, usesAgent } from '../config/task-settings.js';
import { readUserConfig } from '../config/user-config.js';
import { withCallersToken } from '../github/token.js';
import { listFolder, unlessMissing } from '../os/files.js';
import { isWithin } from '../os/paths.js';
import { randomHex } from '../os/random.js';
import type { Checkout } from '../protocol/checkout.js';
import { UsageError } from '../protocol/errors.js';
import type { GitHubSettings } from '../protocol/github.js';
import { MCP_TIMEOUTS } from '../protocol/mcp.js';
import type { Personal } from '../tools/library/actions.js';
import { mcpServers } from '../tools/mcp/config.js';
import { pathsToTheSource, relocatedEnv } from '../workspace/checkout/relocate.js';
import { withHoldout } from './holdout.js';

interface Shell {
  env: Env;
  home: Home;
  workspace: string;
  /** The workspace lies in this checkout. */
  checkout?: Checkout;
  github?: GitHubSettings;
}

const personalIn = ({ env, home }: Shell): Personal => ({
  configFolder: configFolder(env),
  home: (home.lasting ?? home).path,
});

const isOfPool = ({ home, workspace, checkout }: Shell): boolean =>
  isWithin(home.clones, checkout?.source ?? workspace);

/** An action that has all its inputs calls no model, so it needs no key. */
const NO_MODEL = {
  agent: 'none',
  baseUrl: 'http://no-model.invalid',
  model: 'none',
  fallbackModel: 'none',
  reviewModel: 'none',
  local: false,
} as const;

export async function newSettings(
  given: TaskOptions,
  env: Env,
  home: Home,
  { checkout, github }: Pick<Shell, 'checkout' | 'github'> = {},
): Promise<TaskSettings> {
  const options = parseOptions(TaskOptions, given);
  if (options.minimize && options.maximize) throw new UsageError('Give --minimize or --maximize, not both.');
  refuseWithoutMetric(options, options);
  const workspace = findWorkspace(options.workspace ?? '.');
  const shell = { env, home, workspace, checkout, github };
  await checkToolNames(options.tools, shell);
  const manual =
    options.action &&
    (await import('../tools/library/by-hand.js')).manualRun(options.action, workspace, personalIn(shell));
  const values = valuesOf(options, env, await readUserConfig(env));
  const settings: TaskSettings = {
    ...plainOf(values, 'new'),
    version: SETTINGS_VERSION,
    id: options.id ?? newId(options.private ? 'private' : options.goal),
    goal: options.goal.trim(),
    workspace,
    checks: options.checks ?? [],
    // A round of a ratchet is one change, which needs no plan.
    planning: values.plan && !metricOf(values) ? 'first' : 'offered',
    ancestors: [],
    ...(await fromShell({ ...options, ...(manual?.missing.length === 0 && NO_MODEL) }, shell)),
    ...(manual && { manual, mode: 'tools', tools: [manual.action], mcp: [], warnings: [] }),
    protect: await protectedFiles(workspace, options.protect ?? []),
    protectGlobs: options.protect,
    mcpGiven: options.mcpServers?.map((server) => ({ ...MCP_TIMEOUTS, ...server })),
  };
  return withHoldout(await withHostsOfTheWork(settings, isOfPool(shell)), options);
}

export async function resumedSettings(
  before: TaskSettings,
  given: ResumeOptions,
  env: Env,
  home: Home,
): Promise<TaskSettings> {
  refuseWithoutMetric(given, before);
  const github = before.github && (await withCallersToken(before.github, env));
  const shell = { env, home, workspace: before.workspace, checkout: before.policy.checkout, github };
  return fittedToCheckout({ ...before, ...(await fromShell(parseOptions(ResumeOptions, given), shell, before)) });
}

/**
 * Where commands do not see a checkout at its source's path, a variable such as PATH would lead them to the person's own
 * folder. It is pointed at the checkout, and what cannot be is named.
 */
export async function fittedToCheckout(settings: TaskSettings): Promise<TaskSettings> {
  const { checkout } = settings.policy;
  if (!checkout || isShownAtSource(settings.policy)) return settings;
  const env = relocatedEnv(checkout, settings.env);
  const unmounted =
    checkout.shownAt &&
    `The checkout was made for the sandbox. Without it, its large ignored folders are empty, and a virtual environment leads to ${checkout.source}.`;
  const warnings = [
    ...settings.warnings,
    ...(unmounted ? [unmounted] : []),
    ...(await pathsToTheSource(checkout, env)),
  ];
  return { ...settings, env, warnings };
}

type OfNewTask = NamesOf<{ of: 'new' }> | 'version' | 'goal' | 'planning' | 'ancestors' | 'protectGlobs' | 'amendments';

export async function fromShell(
  options: ResumeOptions,
  shell: Shell,
  before?: TaskSettings,
): Promise<Omit<TaskSettings, OfNewTask>> {
  const { env, home, workspace, github } = shell;
  const config = await readUserConfig(env);
  const values = valuesOf(options, env, config, before);
  const models = await modelsFor(options, env, config, before);
  const keys = [
    ...keysOf({ ...models, github }),
    ...(!models.endpoint.apiKey && env.OPENAI_API_KEY ? [env.OPENAI_API_KEY] : []),
  ];
  if (usesAgent(models)) keys.push(...agentLoginsIn(env));

  const passEnv = [...new Set([...(before?.passEnv ?? []), ...(config.env ?? []), ...(options.env ?? [])])];
  // A variable that the config file names in `api_key_env` holds a key, whatever its name looks like.
  const keyNames = Object.values(config.models ?? {}).flatMap((entry) => entry?.api_key_env ?? []);
  const keyless = Object.entries(env).filter(([name]) => !keyNames.includes(name) || passEnv.includes(name));
  const addresses = addressesWithoutLogins(env, passEnv);
  const commandEnv = withoutSecrets({ ...Object.fromEntries(keyless), ...addresses }, keys, passEnv);
  for (const name of options.env ?? []) {
    if (env[name] === undefined)
      throw new UsageError(`--env ${name}: no such variable is set. Export it, and give its name alone.`);
    if (!(name in commandEnv))
      throw new UsageError(
        `--env ${name}: that is ${env[name]?.trim() === github?.token ? "the task's GitHub token" : "the model's key"}, which commands never get.`,
      );
  }
  // The person's own notify command and MCP servers usually need a token, so only the task's own keys are withheld from
  // them.
  const allButKey = withoutSecrets(env, keys, Object.keys(env));
  const missed = withheldGitSettings(env, passEnv);
  const warnings = [...missed, ...Object.keys(addresses)].map(
    (name) =>
      `${name} holds a secret, so commands run without ${name in addresses ? 'its login' : 'that setting'}. To allow it, give --env ${name}`,
  );
  const limited = limitsFor(options, config, models, before);
  const isCostLimitUnenforceable = limited.costFrom === 'config' && config.max_cost !== 'none' && !limited.limits.cost;
  if (isCostLimitUnenforceable && !models.endpoint.local)
    warnings.push(`The config file's max_cost cannot hold, since it has no price for ${models.endpoint.model}.`);
  const policy = policyFor(
    options,
    values,
    { ...shell, config, warn: (warning) => warnings.push(warning) },
    before?.policy,
  );
  const actions = await textsOfActions(shell);
  return {
    ...plainOf(values, 'task'),
    ...models,
    github,
    review: options.reviewModel && options.review === undefined ? true : values.review,
    reviewsAlone: options.review || !!options.reviewModel || before?.reviewsAlone,
    ...limited,
    notify: values.notify ? { command: values.notify, env: allButKey } : undefined,
    env: commandEnv,
    passEnv,
    withheld: Object.keys(allButKey).filter(
      (name) =>
        name in addresses || (/^GIT_CONFIG_(KEY|VALUE)_/.test(name) ? missed.includes(name) : !(name in commandEnv)),
    ),
    policy: withReach(policy, options, { env: commandEnv, config, workspace, actions }, before?.policy),
    approval: { mode: values.approve, patterns: config.approve_patterns ?? [], repeats: values.approveRepeats },
    commands: { deny: config.deny_commands ?? [], allow: config.allow_commands ?? [] },
    configFolder: configFolder(env),
    mcp: await mcpServers(workspace, home, allButKey, (warning) => warnings.push(warning), shell.checkout),
    warnings,
  };
}

/** A pool's repository is its sender's, so only the worker's own actions count there. */
async function textsOfActions(shell: Shell): Promise<string[]> {
  const personal = personalIn(shell);
  const workspace = isOfPool(shell) ? shell.home.clones : shell.workspace;
  const folders = [personal.configFolder, ...projectFolders(workspace).map((folder) => join(folder, '.dogged'))];
  if (folders.every((folder) => listFolder(join(folder, 'actions')).length === 0)) return [];
  const { readActions } = await import('../tools/library/actions.js');
  const textsIn = (value: unknown): string[] =>
    typeof value === 'object' && value ? Object.values(value).flatMap(textsIn) : [String(value)];
  return textsIn(readActions(workspace, personal, () => {}));
}

/** The tools of MCP servers, and of a program that hosts the worker, are not known until the task runs. */
async function checkToolNames(names: string[] | undefined, shell: Shell): Promise<void> {
  const { home, workspace } = shell;
  if (!names || existsSync(join(home.engine, 'hosted.json'))) return;
  const { BUILT_IN_NAMES } = await import('../tools/registry.js');
  const { readActions } = await import('../tools/library/actions.js');
  const known = [...BUILT_IN_NAMES, ...readActions(workspace, personalIn(shell), () => {}).map(({ name }) => name)];
  const unknown = names.find((name) => !known.includes(name) && !name.includes('__'));
  if (unknown) throw new UsageError(`There is no tool "${unknown}". The tools are: ${known.join(', ')}.`);
}

export function findWorkspace(path: string): string {
  const stats = unlessMissing(() => statSync(path));
  if (stats?.isDirectory()) return realpathSync(path);
  throw new UsageError(`The workspace ${resolve(path)} ${stats ? 'is not a folder' : 'does not exist'}.`);
}

/**
 * An id starts with random digits, so that a short prefix is unique.
 * A few words of the goal follow, so that a list is easy to read.
 */
export function newId(goal: string): string {
  const words =
    goal
      .slice(0, 200)
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? [];
  return [randomHex(3), ...words.slice(0, 3).map((word) => word.slice(0, 10))].join('-');
}
