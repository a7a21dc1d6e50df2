/** Works out which GitHub, and which repository on it, a workspace belongs to. */
import type { Env } from '../config/paths.js';
import { UsageError } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';

export interface Place {
  apiUrl: string;
  repository: string;
}

/** A repository as a remote names it. `host` has the port only if the address is on the web. */
interface Named {
  host: string;
  repository: string;
}

const REPOSITORY = /^[\w-][\w.-]*\/(?!\.{1,2}$)[\w.-]+$/;
/** People with two accounts give github.com another name in their ssh settings, such as `github.com-work`. */
const PUBLIC_HOST = /^((ssh\.|www\.)?github\.com([-_][\w-]+)?|(github|gh)([-_][\w-]+)?)$/;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export const isSameName = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();

export function apiUrlOf(host: string): string {
  if (PUBLIC_HOST.test(host)) return 'https://api.github.com';
  return host.endsWith('.ghe.com') ? `https://api.${host}` : `https://${host}/api/v3`;
}

export function parseRemote(url: string): Named | undefined {
  const whole = url.includes('://') ? url : url.replace(/^([^/:]+):\/?/, 'ssh://$1/');
  if (!URL.canParse(whole)) return undefined;
  const { protocol, host, hostname, pathname } = new URL(whole);
  const repository = pathname.replace(/^\/|(\.git)?\/*$/g, '');
  if (!host || !REPOSITORY.test(repository)) return undefined;
  return { host: (protocol.startsWith('http') ? host : hostname).toLowerCase(), repository };
}

/** Gives the API that the person's variables name, if they name one. */
export function namedApi({ GITHUB_API_URL = '', GH_HOST = '' }: Env): string | undefined {
  const [variable, given] = GITHUB_API_URL.trim()
    ? ['GITHUB_API_URL', GITHUB_API_URL.trim()]
    : ['GH_HOST', GH_HOST.trim() && apiUrlOf(GH_HOST.trim().toLowerCase())];
  if (!given) return undefined;
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.search || url.pathname.startsWith('//')) {
    const example = variable === 'GH_HOST' ? 'a host, like git.example.com' : 'like https://git.example.com/api/v3';
    throw new UsageError(`${variable} must be ${example}, with no login in it.`);
  }
  if (url.protocol === 'http:' && !LOOPBACK.test(url.hostname))
    throw new UsageError(`${variable} starts with http:, so the token would travel in the clear. Use https:.`);
  return url.origin + url.pathname.replace(/\/+$/, '');
}

/** `remotes` has each remote's address by its name. `linked` is the repository of an issue that was given by its URL. */
export function placeOf(env: Env, remotes: Record<string, string>, linked?: string): Place {
  const all = [remotes.origin ?? [], Object.values(remotes)].flat().flatMap((url) => parseRemote(url) ?? []);
  const named = namedApi(env);
  const isOnApi = ({ host }: Named): boolean =>
    apiUrlOf(host) === (named ?? apiUrlOf('github.com')) || (!!named && new URL(named).hostname === host.split(':')[0]);
  const given = env.GITHUB_REPOSITORY?.trim();
  if (given && !REPOSITORY.test(given))
    throw new UsageError(`GITHUB_REPOSITORY is "${oneLine(given, 100)}". Set it to OWNER/NAME.`);
  const candidates = given ? all.filter(({ repository }) => isSameName(repository, given)) : all;
  const remote = candidates.find(isOnApi) ?? candidates[0];
  const repository = given || remote?.repository || linked;
  if (!repository)
    throw new UsageError(
      'This folder has no remote on GitHub. Add one with git remote add, or set GITHUB_REPOSITORY=OWNER/NAME.',
    );
  // A link never chooses the host, since the token would follow it.
  return { apiUrl: named ?? apiUrlOf(remote?.host ?? 'github.com'), repository };
}

/** Reads what `--issue` was given: a number, `#12`, `owner/name#12` or a link. */
export function parseIssue(given: string | number): { number: number; repository?: string; host?: string } {
  const text = String(given).trim();
  const [, ofShort, short] = /^(?:([^\s:#]+\/[^\s:#]+)(?=#))?#?(\d+)$/.exec(text) ?? [];
  const [, host, ofLink, linked] =
    /^(?:https?:\/\/)?([\w.:[\]-]+)\/([^/]+\/[^/]+)\/(?:issues|pull)\/(\d+)(?:[/?#]\S*)?$/i.exec(text) ?? [];
  const number = Number(short ?? linked);
  const repository = ofShort ?? ofLink;
  if (number > 0 && number < 2 ** 31 && (!repository || REPOSITORY.test(repository)))
    return { number, repository, host: host?.toLowerCase().replace(/^www\./, '') };
  throw new UsageError(`--issue ${oneLine(text, 100)}: give an issue's number or its URL. For a label, give --label.`);
}
