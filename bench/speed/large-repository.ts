import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { execa } from 'execa';
import type { Machine } from '../../test/support/machine.js';

export const TRACKED_FILES = 45_000;

const fill = (machine: Machine, path: string): void => machine.write(path, randomBytes(600).toString('hex'));

/** Adds files under a folder that git ignores, 100 to each sub-folder. */
export function addIgnored(machine: Machine, cwd: string, folder: 'node_modules' | 'data', count: number): void {
  for (let file = 0; file < count; file++)
    fill(machine, join(cwd, folder, `part-${Math.floor(file / 100)}/${file}.js`));
}

/** A repository that is committed, packed and on the disk. Its `ignored` files are packages. */
export async function largeRepository(machine: Machine, ignored = 0) {
  const cwd = join(machine.folder, 'large');
  for (let file = 0; file < TRACKED_FILES; file++)
    fill(machine, join(cwd, `package-${file % 30}/part-${file % 900}/module-${file}.js`));
  addIgnored(machine, cwd, 'node_modules', ignored);
  machine.write(join(cwd, '.gitignore'), 'node_modules/\ndata/\n');
  const git = (...args: string[]): Promise<unknown> =>
    execa('git', ['-c', 'user.name=B', '-c', 'user.email=b@example.com', '-c', 'gc.auto=0', ...args], {
      cwd,
      env: machine.env,
      extendEnv: false,
    });
  for (const args of [['init'], ['add', '.'], ['commit', '-qm', 'first'], ['gc'], ['status']]) await git(...args);
  await execa('sync');
  return { cwd, git };
}
