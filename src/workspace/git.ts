/**
 * The ways of running git: on one of our stores, on the workspace, to make a commit, and as the person would run it.
 */

import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Env } from '../config/paths.js';
import { backendOf } from '../exec/sandbox/backends.js';
import { DoggedError } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';
import { bytesOf, type Place } from './place.js';

const DISK_FULL = /No space left|Out of diskspace|quota exceeded|File too large|SIGXFSZ/i;
const NO_SETTINGS = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

export interface GitCall {
  /** A string is sent as Latin-1, the encoding in which file names are carried. */
  input?: string | AsyncIterable<Buffer>;
  signal?: AbortSignal;
  env?: Record<string, string | undefined>;
}

export const namesIn = (output: Buffer): string[] => output.toString('latin1').split('\0').slice(0, -1);

/** Turns git's "no", which is exit code 1, into undefined. Any other failure means that the answer is unknown. */
export function unlessNo(error: unknown): undefined {
  if ((error as { exitCode?: unknown }).exitCode === 1) return undefined;
  throw error;
}

function run(
  [program = '', ...args]: string[],
  subcommand: string,
  { input = '', signal, env }: GitCall,
): Promise<Buffer> {
  const options = { cwd: '/', env: { LC_ALL: 'C', ...env }, encoding: 'buffer', maxBuffer: 2 ** 30, signal } as const;
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { ...options, timeout: 3_600_000 }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const why = `${stderr}` || (error.code === 'ENOENT' ? 'git is not installed' : `${error.signal ?? error.code}`);
      const failure = new DoggedError(`git ${subcommand} failed: ${oneLine(why, 300)}`);
      reject(Object.assign(failure, { exitCode: error.code }, DISK_FULL.test(why) && { code: 'ENOSPC' }));
    });
    const source = Readable.from(typeof input === 'string' ? [bytesOf(input)] : input, { highWaterMark: 1 });
    // If git stops reading, the pipe's error is ignored, since git's own message says why.
    if (child.stdin) pipeline(source, child.stdin).catch(() => {});
  });
}

/** Runs git on one of our stores, with none of the person's settings. */
export function gitInStore(place: Place, store: string, args: string[], call: GitCall = {}): Promise<Buffer> {
  const env = { PATH: place.env.PATH, GIT_DIR: store, ...NO_SETTINGS, ...call.env };
  return run(['git', '-C', store, ...args], args[0] ?? '', { ...call, env });
}

/**
 * Runs git to read the workspace. A repository's settings can run programs, so git runs in the task's sandbox if there
 * is one. With `alone`, git treats the workspace as an empty repository, and so goes only by its ignore files.
 */
export function gitInWorkspace(
  place: Place,
  args: string[],
  { cwd = place.workspace, alone, ...call }: GitCall & { cwd?: string; alone?: boolean } = {},
): Promise<Buffer> {
  const { confinement, workspace, taskFolder } = place;
  const shared = { name: 'store', path: place.store };
  const store = confinement ? backendOf(confinement).inside(shared) : place.store;
  const ours = alone && { GIT_DIR: store, GIT_WORK_TREE: workspace, GIT_INDEX_FILE: `${store}/none`, ...NO_SETTINGS };
  const { PATH, HOME, XDG_CONFIG_HOME } = place.env;
  const sandbox = confinement && [
    confinement.bwrap,
    ...backendOf(confinement).start({ ...confinement, mode: 'read-only' }, taskFolder, alone ? [shared] : []),
  ];
  const git = ['git', '-c', 'core.fsmonitor=false', '-c', 'safe.directory=*', '-C', cwd, ...args];
  const env = { PATH, HOME, XDG_CONFIG_HOME, GIT_OPTIONAL_LOCKS: '0', ...ours };
  return run([...(sandbox ?? []), ...git], args[0] ?? '', { ...call, env });
}

/**
 * Runs git to make a commit.
 * It is confined like the task's commands, so that nothing they left can make it write elsewhere.
 */
export function gitInRepository(
  { confinement, taskFolder, env }: Place,
  { root, common }: NonNullable<Place['repository']>,
  args: string[],
  call: GitCall = {},
): Promise<Buffer> {
  const writing = { mode: 'read-only' as const, allowWrite: [common], frozen: [join(common, 'config')] };
  const confined = confinement ? backendOf(confinement).start({ ...confinement, ...writing }, taskFolder, []) : [];
  // If git were killed along with the worker, it would leave its lock file behind.
  const sandbox = confinement ? [confinement.bwrap, ...confined.filter((word) => word !== '--die-with-parent')] : [];
  const settings = [
    'core.fsmonitor=false',
    'core.hooksPath=/dev/null',
    'core.fsync=added,reference',
    'safe.directory=*',
  ];
  const git = ['git', ...settings.flatMap((each) => ['-c', each]), '-C', root, ...args];
  const unset = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };
  return run([...sandbox, ...git], args[0] ?? '', { ...call, env: { ...env, ...unset, LC_ALL: 'C', ...call.env } });
}

/** Runs git on the person's repository, with their settings and outside any sandbox. */
export async function gitAsPerson(
  repository: string,
  env: Env,
  ...args: string[]
): Promise<{ said: string; failure?: string }> {
  const options = { env, extendEnv: false, reject: false, stdin: 'ignore' } as const;
  const { execa } = await import('execa');
  const { failed, stdout = '', stderr, code } = await execa('git', ['-C', repository, ...args], options);
  return {
    said: stdout,
    failure: failed ? oneLine(stderr?.split('\n').at(-1) || code || 'it failed', 300) : undefined,
  };
}
