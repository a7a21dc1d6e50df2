/** Finds the GitHub repository of a workspace, and the caller's token for it. */

import type { Env } from '../config/paths.js';
import type { GitHub } from '../github/index.js';
import { apiUrlOf, namedApi, type Place, placeOf } from '../github/place.js';
import { howToGiveToken, tokenFor } from '../github/token.js';
import { messageOf, UsageError } from '../protocol/errors.js';
import { GitHubError, type GitHubSettings, type Repository, webUrlOf } from '../protocol/github.js';
import { routeIn } from '../protocol/route.js';
import { gitAsPerson } from '../workspace/git.js';

interface Shell {
  env: Env;
  workspace: string;
  signal?: AbortSignal;
}

export interface Connection {
  settings: GitHubSettings;
  github: GitHub;
  repository: Repository;
  /** This says where the token was found. */
  source: string;
}

export async function placeIn({ env, workspace }: Shell, linked?: string): Promise<Place> {
  const { said } = await gitAsPerson(workspace, env, 'remote', '-v');
  const remotes = [...said.matchAll(/^(\S+)\t(.+) \(push\)$/gm)].map(([, name, url]) => [name, url]);
  return placeOf(env, Object.fromEntries(remotes), linked);
}

/** Makes one request, so that a bad token or a wrong repository is found while somebody is there to mend it. */
export async function connectTo(place: Place, { env, signal }: Shell): Promise<Connection> {
  const where = `${place.repository} on ${new URL(webUrlOf(place.apiUrl)).host}`;
  const found = await tokenFor(place.apiUrl, env);
  if (!found) throw new UsageError(`There is no GitHub token for ${where}. ${howToGiveToken(place.apiUrl, env)}`);
  const { token, source } = found;
  const access = { ...place, token, route: routeIn(env) };
  const { GitHub } = await import('../github/index.js');
  const repository = await new GitHub(access, { signal }).repository().catch((error) => {
    const kind = error instanceof GitHubError && error.kind;
    if (kind === 'missing')
      throw new UsageError(`There is no repository ${where}, or the token from ${source} may not see it.`);
    if (kind === 'token')
      throw new UsageError(`GitHub refused the token from ${source}. It is wrong, has expired or has been revoked.`);
    throw error;
  });
  const settings = { ...access, repository: repository.name, issues: [] };
  return { settings, github: new GitHub(settings, { signal }), repository, source };
}

/** Says why no pull request could be opened there, if that is plain already. */
export function whyNoPull({ repository, source }: Connection): string | undefined {
  if (repository.isArchived) return `${repository.name} is archived, so it takes no pull request.`;
  if (repository.canPush !== false) return undefined;
  return `The account of the token from ${source} may not push to ${repository.name}, so it can open no pull request.`;
}

/** Gives the settings for a task that is to open a pull request. */
export async function gitHubFor(shell: Shell): Promise<GitHubSettings> {
  const connection = await connectTo(await placeIn(shell), shell);
  const fault = whyNoPull(connection);
  if (fault) throw new UsageError(fault);
  return connection.settings;
}

async function findingOf(shell: Shell, mayCall: boolean): Promise<string | undefined> {
  const { env } = shell;
  const usual = namedApi(env) ?? apiUrlOf('github.com');
  const place = await placeIn(shell).catch((error) => (env.GITHUB_REPOSITORY ? Promise.reject(error) : undefined));
  const token = place && (await tokenFor(place.apiUrl, env));
  // A remote on another host is taken for a GitHub only if the person has logged in to it as one.
  if (!place || (!token && place.apiUrl !== usual)) return undefined;
  if (token && !mayCall) return `${place.repository}, with the token from ${token.source} (not called)`;
  const connection = await connectTo(place, shell);
  const fault = whyNoPull(connection);
  if (fault) throw new UsageError(fault);
  const self = await connection.github.self();
  return `${connection.repository.url}, as ${self?.login ?? 'an app'}, with the token from ${connection.source}`;
}

/** Says what `--issue` and `--pr` would use here. No task needs GitHub, so a fault is only advice. */
export const examineGitHub = (shell: Shell, mayCall: boolean): Promise<string | { advice: string } | undefined> =>
  findingOf(shell, mayCall).catch((error) => ({ advice: `${messageOf(error)}\nOnly --issue and --pr need it.` }));
