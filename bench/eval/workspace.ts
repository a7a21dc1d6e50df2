/** A task's files, and the running of anything that a model may have written. */
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { ISOLATION } from '../../src/exec/sandbox/mounts.js';
import type { EvalTask } from './tasks.js';

/** The arguments for bubblewrap, with only these folders and a private /tmp writable. */
export function confined(writable: [string, ...string[]], readable: string[] = []): string[] {
  return [
    ...ISOLATION,
    ...['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', '--tmpfs', '/tmp'],
    ...readable.flatMap((folder) => ['--ro-bind', folder, folder]),
    ...writable.flatMap((folder) => ['--bind', folder, folder]),
    ...['--chdir', writable[0]],
  ];
}

export async function passes(command: string, workspace: string): Promise<boolean> {
  const { PATH, PYENV_ROOT, DOGGED_BWRAP_BIN = 'bwrap' } = process.env;
  const args = [...confined([workspace]), '--unshare-net', 'bash', '-c', command];
  const env = { PATH, PYENV_ROOT, HOME: '/tmp' };
  const { failed } = await execa(DOGGED_BWRAP_BIN, args, { env, extendEnv: false, timeout: 60_000, reject: false });
  return !failed;
}

export async function layOut({ name, files, setup }: EvalTask, workspace: string): Promise<void> {
  rmSync(workspace, { recursive: true, force: true });
  mkdirSync(workspace, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(workspace, path)), { recursive: true });
    writeFileSync(join(workspace, path), content);
  }
  if (setup && !(await passes(setup, workspace))) throw new Error(`The set-up of ${name} failed.`);
}
