/** Finds the person's token for one GitHub. A token is never given to a host that it was not meant for. */

import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Env } from '../config/paths.js';
import { UsageError } from '../protocol/errors.js';
import { type GitHubSettings, webUrlOf } from '../protocol/github.js';
import { routeIn } from '../protocol/route.js';
import { apiUrlOf, namedApi } from './place.js';

export interface Token {
  token: string;
  /** This says where it was found, for a person. */
  source: string;
}

const VARIABLES = ['GH_TOKEN', 'GITHUB_TOKEN'];
const OF_ENTERPRISE = ['GH_ENTERPRISE_TOKEN', 'GITHUB_ENTERPRISE_TOKEN'];
const GH_MS = 10_000;

export const tokensIn = (env: Env): string[] =>
  [...VARIABLES, ...OF_ENTERPRISE].flatMap((name) => env[name]?.trim() || []);

/** A remote may be on any host at all, so the variables count only for github.com or for the API that is named with them. */
function variablesFor(apiUrl: string, env: Env): string[] {
  if (apiUrl !== (namedApi(env) ?? apiUrlOf('github.com'))) return [];
  return apiUrl.endsWith('/api/v3') ? [...OF_ENTERPRISE, ...VARIABLES] : VARIABLES;
}

/** The variables are kept from `gh`, which would otherwise answer with one of them for whatever host it is asked about. */
async function ofGh(host: string, env: Env): Promise<string | undefined> {
  const unset = Object.fromEntries([...VARIABLES, ...OF_ENTERPRISE].map((name) => [name, undefined]));
  const options = { env: { ...env, ...unset, PATH: env.PATH ?? '/nowhere' }, cwd: '/', timeout: GH_MS };
  const said = await promisify(execFile)(env.GH_PATH || 'gh', ['auth', 'token', '--hostname', host], options).catch(
    () => undefined,
  );
  return said?.stdout.trim();
}

export async function tokenFor(apiUrl: string, env: Env): Promise<Token | undefined> {
  const variable = variablesFor(apiUrl, env).find((name) => env[name]?.trim());
  const token = variable ? env[variable]?.trim() : await ofGh(new URL(webUrlOf(apiUrl)).host, env);
  const source = variable ?? 'gh auth token';
  if (token && !/^[!-~]+$/.test(token))
    throw new UsageError(`The token from ${source} has a space or another character that no token has. Copy it again.`);
  return token ? { token, source } : undefined;
}

/** The task keeps the token that it has, unless the caller has one for the same GitHub. */
export async function withCallersToken(stored: GitHubSettings, env: Env): Promise<GitHubSettings> {
  const own = await tokenFor(stored.apiUrl, env);
  return { ...stored, token: own?.token ?? stored.token, route: routeIn(env) };
}

export function howToGiveToken(apiUrl: string, env: Env): string {
  const { host } = new URL(webUrlOf(apiUrl));
  const variables = variablesFor(apiUrl, env).length > 0 ? 'GH_TOKEN' : `GH_TOKEN and GITHUB_API_URL=${apiUrl}`;
  return `Set ${variables}, or run: gh auth login${host === 'github.com' ? '' : ` --hostname ${host}`}`;
}
