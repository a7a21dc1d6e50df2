import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { execa } from 'execa';
import type { Machine } from '../../test/support/machine.js';

export const TRACKED_FILES = 45_000;

/** A repository that is committed, packed and on the disk. Its `ignored` files are packages of 100 files each. */
export async function largeRepository(machine: Machine, ignored = 0) {
  const cwd = join(machine.folder, 'large');
  const write = (name: string): void => machine.write(join(cwd, name), randomBytes(600).toString('hex'));
  for (let file = 0; file < TRACKED_FILES; file++) write(`package-${file % 30}/part-${file % 900}/module-${file}.js`);
  for (let file = 0; file < ignored; file++) write(`node_modules/package-${Math.floor(file / 100)}/${file}.js`);
  if (ignored > 0) machine.write(join(cwd, '.gitignore'), 'node_modules/\n');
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
