/** Starts the engine's processes so that each outlives whatever started it. */

import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import type { Env, Home } from '../config/paths.js';
import { modelKeysIn, withoutSecrets } from '../config/secrets.js';
import { inPackage } from '../os/package.js';
import { identify, type ProcessId } from '../os/process.js';
import { DoggedError } from '../protocol/errors.js';
import { CLI_MAIN } from './build.js';

const MAX_LOG_BYTES = 5 * 1024 * 1024;

/**
 * V8 would keep 32 MB for new objects, and let the old ones grow fourfold between collections. None of these is a limit.
 * The last is about what the worker loads, so that its start is not slowed by a collection.
 */
const SMALL_HEAP = ['--max-semi-space-size=4', '--heap-growing-percent=30', '--initial-old-space-size=48'];
/** Unless they are set, glibc raises these to the largest block that was freed, and then keeps 20 MB that it could return. */
const RETURN_FREED = { MALLOC_MMAP_THRESHOLD_: '1000000', MALLOC_TRIM_THRESHOLD_: '1000000' };

export type Part = 'keeper' | 'worker' | 'server' | 'model';

/** `argv` is a program that runs the words after it. It inherits the `handed` file descriptors, and may start a process beside them, whose id it gives in COMPANION. */
export interface Wrapping {
  argv: string[];
  handed: number[];
}

export const FIRST_HANDED_FD = 4;

export const logOf = (home: Home, part: Part): string => join(home.logs, `${part}.log`);

export function logSize(home: Home, part: Part): number {
  return fs.statSync(logOf(home, part), { throwIfNoEntry: false })?.size ?? 0;
}

/** Copies the log and truncates it, instead of renaming it, since a running process holds the file open. */
export function rotateLog(home: Home, part: Part): void {
  if (logSize(home, part) < MAX_LOG_BYTES) return;
  fs.copyFileSync(logOf(home, part), `${logOf(home, part)}.1`);
  fs.truncateSync(logOf(home, part));
}

function spawnDetached(
  home: Home,
  part: Part,
  argv: [string, ...string[]],
  env: Env,
  extraEnv: Env = {},
  handed: number[] = [],
): ChildProcess {
  const log = fs.openSync(logOf(home, part), 'a', 0o600);
  // The engine gets no secrets.
  // Each task brings its own key and environment, and the cluster's settings are in the home.
  const keys = modelKeysIn(env);
  const inherited = Object.entries(withoutSecrets(env, keys)).filter(([name]) => !name.startsWith('TEMPORAL_'));
  try {
    const child = spawn(argv[0], argv.slice(1), {
      cwd: part === 'server' ? home.engine : '/',
      env: { ...Object.fromEntries(inherited), ...extraEnv, DOGGED_HOME: home.path },
      detached: true,
      stdio: (part === 'server' || part === 'model'
        ? ['pipe', log, log, 'pipe', ...handed]
        : ['ignore', log, log]) as StdioOptions,
    });
    child.on('error', () => {}).unref();
    return child;
  } finally {
    fs.closeSync(log);
  }
}

/**
 * Starts a program only after its id has been recorded, so that a crash cannot leave one running that nobody knows of.
 */
export async function spawnOnRecord(
  home: Home,
  part: 'server' | 'model',
  command: string[],
  record: (id: ProcessId, companion?: ProcessId) => void,
  { env, wrapping }: { env?: Env; wrapping?: Wrapping } = {},
): Promise<ProcessId> {
  // A wrapper may fork, so the process that will become the program says its own id.
  const waiting = ['/bin/sh', '-c', 'echo $$ $COMPANION >&3; exec 3>&-; read go && exec "$@"', 'sh'];
  const argv = [...(wrapping?.argv ?? []), ...waiting, ...command] as [string, ...string[]];
  const child = spawnDetached(home, part, argv, process.env, env, wrapping?.handed);
  child.stdin?.on('error', () => {});
  try {
    const pids = (await firstLine(child.stdio[3] as Readable)).split(' ');
    const [id, companion] = pids.map((pid) => identify(Number(pid)));
    if (!id) throw new DoggedError(`No process could be started for ${command[0]}.`);
    record(id, wrapping && companion);
    child.stdin?.write('go\n');
    return id;
  } finally {
    child.stdin?.end();
  }
}

async function firstLine(stream: Readable): Promise<string> {
  for await (const chunk of stream) return `${chunk}`;
  return '';
}

export function spawnKeeper(home: Home, env: Env): ChildProcess {
  return spawnDetached(home, 'keeper', [process.execPath, inPackage('dist/engine/keeper-main.cjs')], env);
}

export function spawnWorker(home: Home, env: Env): ChildProcess {
  return spawnDetached(
    home,
    'worker',
    [process.execPath, ...SMALL_HEAP, CLI_MAIN, 'worker', '--managed'],
    env,
    RETURN_FREED,
  );
}

export const hasExited = (child: ChildProcess): boolean => child.exitCode !== null || child.signalCode !== null;

/** Gives what a part has logged since the byte `from`. */
export function loggedSince(home: Home, part: Part, from: number): string {
  return fs.readFileSync(logOf(home, part)).subarray(from).toString().trim();
}
