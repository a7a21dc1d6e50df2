/** Git on a store of our own, with none of the person's settings, and inside the task's sandbox if it has one. */

import { execFile } from 'node:child_process';
import { backendOf } from '../exec/sandbox/backends.js';
import { DoggedError } from '../protocol/errors.js';
import type { Confinement } from '../protocol/sandbox.js';
import { oneLine } from '../text/strings.js';

export interface GitPlace {
  workspace: string;
  taskFolder: string;
  store: string;
  /** A command may swap in a link while git reads. In the sandbox, that shows git no more than it shows the command. */
  confinement: Confinement | undefined;
  env: Record<string, string | undefined>;
}

export interface GitCall {
  /** The file in the store to use as the index. With none, git uses the repository at `cwd`, and only reads it. */
  index?: string;
  cwd?: string;
  input?: string[];
  /** It writes to the workspace. */
  restores?: boolean;
}

/** File names are bytes, so they are carried as Latin-1 text. */
export const bytesOf = (name: string): Buffer => Buffer.from(name, 'latin1');
export const namesIn = (output: Buffer): string[] => output.toString('latin1').split('\0').slice(0, -1);

export async function git(
  place: GitPlace,
  args: string[],
  { index, cwd = place.workspace, input, restores }: GitCall = {},
): Promise<Buffer> {
  const { confinement, workspace } = place;
  const shared = { name: 'store', path: place.store, access: 'write' } as const;
  const store = confinement ? backendOf(confinement).inside(shared) : place.store;
  const ours = index && {
    GIT_DIR: store,
    GIT_WORK_TREE: workspace,
    GIT_INDEX_FILE: `${store}/${index}`,
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
  };
  const { PATH, HOME, XDG_CONFIG_HOME } = place.env;
  const env = {
    PATH,
    HOME,
    XDG_CONFIG_HOME,
    GIT_OPTIONAL_LOCKS: '0',
    GIT_LITERAL_PATHSPECS: '1',
    LC_ALL: 'C',
    ...ours,
  };
  const command = ['git', '-c', 'core.fsmonitor=false', '-c', 'safe.directory=*', '-C', cwd, ...args];
  const sandbox = confinement && [
    confinement.bwrap,
    ...backendOf(confinement).start({ ...confinement, mode: restores ? 'workspace' : 'read-only' }, place.taskFolder, [
      shared,
    ]),
  ];
  const [program = '', ...rest] = [...(sandbox ?? []), ...command];
  const stdin = bytesOf((input ?? []).map((name) => `${name}\0`).join(''));
  const options = { cwd: '/', env, encoding: 'buffer', maxBuffer: 2 ** 30, timeout: 600_000 } as const;
  return new Promise((resolve, reject) => {
    const child = execFile(program, rest, options, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      reject(
        new DoggedError(`git ${args[0]} failed: ${oneLine(stderr.toString() || `${error.signal ?? error.code}`, 300)}`),
      );
    });
    child.stdin?.on('error', () => {}).end(stdin);
  });
}
