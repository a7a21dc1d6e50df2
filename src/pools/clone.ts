/** The workspace of a pool's task is a fresh clone, made outside the sandbox with the worker's own git credentials. */
import fs from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import type { Env } from '../config/paths.js';
import { isWithin, realOrNothing } from '../os/paths.js';
import { UsageError } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';
import { gitAsPerson } from '../workspace/git.js';
import { submodulesOf } from './submodules.js';

const TRIES = 3;
/** The depth is limited, since a repository may name itself as a submodule. */
const DEEPEST_SUBMODULE = 8;
const LIMIT_MS = 3600_000;
const TRANSIENT_ERROR =
  /resolve host|timed out|connection (reset|refused|closed)|couldn't connect|failed to connect|early EOF|RPC failed|error: (5\d\d|429)/i;

export interface Source {
  repo: string;
  ref?: string;
  /** If this is given, the task works on a new branch of that name. */
  branch?: string;
  /** Commands may not see these folders, so no repository in them is cloned either. */
  hidden: string[];
}

/** Returns git's error if it failed. */
export async function git(args: string[], env: Env, signal: AbortSignal): Promise<string | undefined> {
  // Other transports are forbidden, since they run a program that the URL names.
  const own = { GIT_ALLOW_PROTOCOL: 'https:http:ssh:git:file', GIT_TERMINAL_PROMPT: '0', LC_ALL: 'C' };
  const { failed, stderr, shortMessage } = await execa('git', args, {
    env: { ...env, ...own },
    extendEnv: false,
    stdin: 'ignore',
    // With no terminal, ssh cannot wait for a password.
    detached: true,
    timeout: LIMIT_MS,
    cancelSignal: signal,
    reject: false,
  });
  signal.throwIfAborted();
  return failed ? oneLine(stderr || shortMessage || 'git failed', 400) : undefined;
}

function isHidden({ repo, hidden }: Source): boolean {
  const path = /^file:/i.test(repo) ? decodeURIComponent(repo.replace(/^file:\/\/[^/]*/i, '')) : repo;
  // Git also tries the path with `.git` added.
  const places = path.startsWith('/') ? [path, `${path}.git`].flatMap((each) => realOrNothing(each) ?? []) : [];
  return places.some((place) => hidden.some((folder) => isWithin(folder, place)));
}

/**
 * Clones the submodules a level at a time, so that each address is checked before it is used.
 * Returns a warning for each that stays empty.
 */
async function addSubmodules(
  folder: string,
  hidden: string[],
  env: Env,
  signal: AbortSignal,
  depth = 0,
): Promise<string[]> {
  if (!fs.existsSync(join(folder, '.gitmodules')) || depth > DEEPEST_SUBMODULE) return [];
  await git(['-C', folder, 'submodule', '--quiet', 'init'], env, signal);
  const warnings: string[] = [];
  for (const { name, path } of await submodulesOf(folder, env)) {
    const { said: url } = await gitAsPerson(folder, env, 'config', `submodule.${name}.url`);
    const failure = isHidden({ repo: url.includes(':') ? url : resolve(folder, url), hidden })
      ? "it is hidden from this worker's tasks"
      : await git(['-C', folder, 'submodule', '--quiet', 'update', '--', path], env, signal);
    if (failure) warnings.push(`The submodule ${oneLine(path, 200)} is empty: ${failure}`);
    else warnings.push(...(await addSubmodules(join(folder, path), hidden, env, signal, depth + 1)));
  }
  return warnings;
}

/** Clones the repository to `path`, and returns any warnings. */
export async function clone(source: Source, path: string, env: Env, signal: AbortSignal): Promise<string[]> {
  const { repo, ref } = source;
  if (isHidden(source)) throw new UsageError(`${repo} is hidden from this worker's tasks.`);
  fs.mkdirSync(dirname(path), { recursive: true });
  // Each try has a new folder, since a git that a dead worker started may still be writing to the old one.
  const draft = fs.mkdtempSync(`${dirname(path)}/.new-`);
  const inside = (...args: string[]): Promise<string | undefined> => git(['-C', draft, ...args], env, signal);
  try {
    for (let tries = 1; ; tries++) {
      const failure = await git(['clone', '--quiet', '--no-local', '--', repo, draft], env, signal);
      if (!failure) break;
      if (tries === TRIES || !TRANSIENT_ERROR.test(failure))
        throw new UsageError(`The worker could not clone ${repo}: ${failure}`);
      await sleep(2000 * tries, undefined, { signal });
    }
    // A pull request's ref is not among those that a clone brings.
    const failure =
      ref &&
      (await inside('checkout', '--quiet', ref, '--')) &&
      ((await inside('fetch', '--quiet', '--', 'origin', ref)) ??
        (await inside('checkout', '--quiet', 'FETCH_HEAD', '--')));
    if (failure) throw new UsageError(`${repo} has no ${ref}: ${failure}`);
    const unnamed = source.branch && (await inside('checkout', '--quiet', '-B', source.branch));
    if (unnamed) throw new UsageError(`There can be no branch ${source.branch}: ${unnamed}`);
    const warnings = await addSubmodules(draft, source.hidden, env, signal);
    fs.rmSync(path, { recursive: true, force: true });
    fs.renameSync(draft, path);
    return warnings;
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
}
