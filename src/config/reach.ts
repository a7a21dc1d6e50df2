/** Works out which hosts a task's commands may reach. Nothing that the model writes adds to them. */
import { isWithin } from '../os/paths.js';
import { UsageError } from '../protocol/errors.js';
import type { Reach } from '../protocol/network.js';
import type { Policy } from '../protocol/sandbox.js';
import { hostsIn, isListed, parseHost, written } from '../text/hosts.js';
import { oneLine } from '../text/strings.js';
import { hostsInEnvironment, hostsInProject, hostsInToolSettings, remotesOf } from './named-hosts.js';
import type { Env } from './paths.js';
import type { ResumeOptions } from './task-options.js';
import type { TaskSettings } from './task-settings.js';
import type { UserConfig } from './user-config.js';

const unique = (hosts: string[]): string[] => [...new Set(hosts)];

function grants(flag: string, given: string[] = []): string[] {
  return given.map((text) => {
    const host = parseHost(text.trim());
    if (host && !/^\d+$/.test(text)) return written(host);
    throw new UsageError(
      `${flag} ${oneLine(text, 100)}: give a host, like example.com, *.example.com or localhost:5432. --network opens every one.`,
    );
  });
}

interface Shell {
  /** This is the environment that commands get. */
  env: Env;
  config: UserConfig;
  workspace: string;
  /** These are the texts of the actions that the person has written or trusted. */
  actions: string[];
}

/** `before` is the policy of a task that is being resumed. It keeps its kind of network unless an option changes that. */
export function withReach(policy: Policy, options: ResumeOptions, shell: Shell, before?: Policy): Policy {
  const { env, config, workspace, actions } = shell;
  const granted = grants('--allow-host', options.allowHost);
  if (options.network === false && granted.length > 0)
    throw new UsageError('Give --allow-host or --no-network, not both.');
  const wasOpen = before ? before.network && !before.reach : config.network === true;
  if (options.network ?? wasOpen) return { ...policy, reach: undefined };
  const mayBeTheModels = (path: string): boolean =>
    !!before && [workspace, ...policy.allowWrite].some((open) => isWithin(open, path));
  const reach: Reach = {
    named: unique([...(before?.reach?.named ?? []), ...granted]),
    ofShell: unique([
      ...grants('allow_hosts:', config.allow_hosts),
      ...hostsInEnvironment(env),
      ...hostsInToolSettings(policy.settingsFiles?.filter((path) => !mayBeTheModels(path)) ?? []),
      ...hostsIn(...actions),
    ]),
    learned: before?.reach?.learned ?? [],
  };
  return { ...policy, network: policy.network || granted.length > 0, reach };
}

function withHosts(settings: TaskSettings, list: 'named' | 'learned', hosts: string[]): TaskSettings {
  const { policy } = settings;
  if (!policy.reach || hosts.length === 0) return settings;
  const reach = { ...policy.reach, [list]: unique([...policy.reach[list], ...hosts]) };
  return { ...settings, policy: { ...policy, reach } };
}

/** Whoever sends a task to a pool may name public hosts, but nothing on the worker's own machine or network. */
export const withNamedHosts = (settings: TaskSettings, hosts: string[], isSent = !!settings.pool): TaskSettings =>
  withHosts(settings, isSent ? 'learned' : 'named', hosts);

export const withHostsIn = (settings: TaskSettings, ...texts: (string | undefined)[]): TaskSettings =>
  withNamedHosts(settings, hostsIn(...texts));

/** Adds what a new task's own words name, and what its project and repository name before any command has run. */
export async function withHostsOfTheWork(settings: TaskSettings, isSent: boolean): Promise<TaskSettings> {
  const { goal, checks, setup, minimize, maximize, manual, workspace, env, policy } = settings;
  if (!policy.reach) return settings;
  const [ofProject, remotes] = await Promise.all([
    hostsInProject(workspace),
    policy.git ? remotesOf(workspace, env) : [],
  ]);
  const inputs = Object.values(manual?.inputs ?? {}).map(String);
  const named = [...hostsIn(goal, ...checks, setup, minimize, maximize, ...inputs), ...remotes];
  return withNamedHosts(withHosts(settings, 'learned', ofProject), named, isSent);
}

/** Says whether the person has named this host, with or without its port. */
export function isNamed({ reach }: Policy, text: string): boolean {
  const host = parseHost(text);
  return !!host && !!reach && isListed([...reach.named, ...reach.ofShell], host);
}
