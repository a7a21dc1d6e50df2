/** Says where dogged keeps things. */
import fs from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { createFile, unlessMissing } from '../os/files.js';
import { randomHex } from '../os/random.js';
import { DoggedError, messageOf } from '../protocol/errors.js';

export type Env = Record<string, string | undefined>;

export interface Home {
  path: string;
  /** The home's task queue is named after this. */
  id: string;
  tasks: string;
  /** This folder has an empty file for each task that needs a workflow. */
  open: string;
  engine: string;
  logs: string;
  /** This folder has the workspaces of a pool's tasks, so that they move with the home. */
  clones: string;
  schedules: string;
  /** If this home is ephemeral, the permanent home that contains it. */
  lasting?: Home;
}

function xdg(env: Env, variable: string, fallback: string): string {
  const base = env[variable];
  return join(base && isAbsolute(base) ? base : join(env.HOME || homedir(), fallback), 'dogged');
}

export const cacheFolder = (env: Env): string => xdg(env, 'XDG_CACHE_HOME', '.cache');
export const configFolder = (env: Env): string => xdg(env, 'XDG_CONFIG_HOME', '.config');
/** Worktrees are kept outside the home, since commands work in them and must not see the home. */
export const worktreeFolder = (env: Env, home: Home): string =>
  join(xdg(env, 'XDG_DATA_HOME', '.local/share'), 'worktrees', home.id);
export const homePath = (env: Env): string => resolve(env.DOGGED_HOME || xdg(env, 'XDG_STATE_HOME', '.local/state'));

/** Makes the home if need be. */
export function openHome(wanted: string): Home {
  try {
    fs.mkdirSync(wanted, { recursive: true, mode: 0o700 });
    const path = fs.realpathSync(wanted);
    const tasks = `${path}/tasks`;
    const open = `${path}/open`;
    const engine = `${path}/engine`;
    const logs = `${path}/logs`;
    for (const folder of [tasks, open, engine, logs]) fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    const idFile = join(path, 'id');
    if (unlessMissing(() => fs.statSync(idFile)) === undefined) {
      fs.chmodSync(path, 0o700);
      createFile(idFile, randomHex(6));
    }
    return {
      path,
      id: fs.readFileSync(idFile, 'utf8').trim(),
      tasks,
      open,
      engine,
      logs,
      clones: `${path}/clones`,
      schedules: `${path}/schedules`,
    };
  } catch (error) {
    throw new DoggedError(
      `Cannot use ${wanted} as dogged's home (${messageOf(error)}). Set DOGGED_HOME to a folder of yours.`,
    );
  }
}

export function ephemeralHome(lasting: Home): Home {
  return { ...openHome(join(lasting.path, 'ephemeral', randomHex(6))), lasting };
}

/** Where a task's own files are kept in its workspace. */
export const TASKS_IN_WORKSPACE = '.dogged/tasks';
