/** Starting the engine's processes so that each outlives whatever started it. */

import { type ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import type { Env, Home } from '../config/paths.js';
import { withoutSecrets } from '../config/secrets.js';
import { identify, type ProcessId } from '../os/process.js';
import { DoggedError } from '../protocol/errors.js';
import { CLI_MAIN } from './build.js';

const LOG_BYTES = 5 * 1024 * 1024;

export type Part = 'keeper' | 'worker' | 'server' | 'model';

export const logOf = (home: Home, part: Part): string => join(home.logs, `${part}.log`);

export function logSize(home: Home, part: Part): number {
  return fs.statSync(logOf(home, part), { throwIfNoEntry: false })?.size ?? 0;
}

/** Copies and truncates, since a running process holds the file open. */
export function rotateLog(home: Home, part: Part): void {
  if (logSize(home, part) < LOG_BYTES) return;
  fs.copyFileSync(logOf(home, part), `${logOf(home, part)}.1`);
  fs.truncateSync(logOf(home, part));
}

function spawnDetached(home: Home, part: Part, argv: [string, ...string[]], env: Env, own: Env = {}): ChildProcess {
  const log = fs.openSync(logOf(home, part), 'a', 0o600);
  // Each task brings its own key and environment, and the cluster's settings are in the home.
  const keys = [env.OPENAI_API_KEY, env.ANTHROPIC_API_KEY].flatMap((key) => key || []);
  const plain = Object.entries(withoutSecrets(env, keys)).filter(([name]) => !name.startsWith('TEMPORAL_'));
  try {
    const child = spawn(argv[0], argv.slice(1), {
      cwd: part === 'server' ? home.engine : '/',
      env: { ...Object.fromEntries(plain), ...own, DOGGED_HOME: home.path },
      detached: true,
      stdio: [part === 'server' || part === 'model' ? 'pipe' : 'ignore', log, log],
    });
    child.on('error', () => {}).unref();
    return child;
  } finally {
    fs.closeSync(log);
  }
}

/** The program waits for our word, so that one which is not on record never starts. */
export function spawnOnRecord(
  home: Home,
  part: 'server' | 'model',
  command: string[],
  record: (id: ProcessId) => void,
  own?: Env,
): ProcessId {
  const gate = ['/bin/sh', '-c', 'read go && exec "$@"', 'sh'] as const;
  const child = spawnDetached(home, part, [...gate, ...command], process.env, own);
  child.stdin?.on('error', () => {});
  try {
    const id = identify(child.pid ?? 0);
    if (!id) throw new DoggedError(`No process could be started for ${command[0]}.`);
    record(id);
    child.stdin?.write('go\n');
    return id;
  } finally {
    child.stdin?.end();
  }
}

export function spawnKeeper(home: Home, env: Env): ChildProcess {
  return spawnDetached(home, 'keeper', [process.execPath, CLI_MAIN, 'keeper'], env);
}

export function spawnWorker(home: Home, env: Env): ChildProcess {
  return spawnDetached(home, 'worker', [process.execPath, CLI_MAIN, 'worker', '--managed'], env);
}

export const hasExited = (child: ChildProcess): boolean => child.exitCode !== null || child.signalCode !== null;

/** The end of what a part has logged since `from`, for an error message. */
export function loggedSince(home: Home, part: Part, from: number): string {
  return fs.readFileSync(logOf(home, part)).subarray(from).toString().trim();
}
