/** Finds the files that `--protect` names. */
import { join, relative } from 'node:path';
import { isWithin, realOrFuture } from '../os/paths.js';

/** These folders are left out unless the pattern names them, since tools rewrite them as the tests run. */
const UNPROTECTED = ['.git', '.dogged/tasks', '__pycache__', '.pytest_cache', 'node_modules'];

export async function filesMatching(workspace: string, pattern: string): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  const ignore = UNPROTECTED.filter((name) => !pattern.includes(name)).map((name) => `**/${name}/**`);
  const paths = await glob(pattern, { cwd: workspace, dot: true, absolute: true, ignore });
  return paths.map((absolute) => relative(workspace, absolute));
}

/** A pattern from a pool's sender or a project's file must not reach the person's other files, even through a link. */
export async function leadsOutside(workspace: string, pattern: string): Promise<boolean> {
  const isOutside = (path: string): boolean =>
    path.startsWith('/') || !isWithin(workspace, realOrFuture(join(workspace, path)));
  return pattern.includes('..') || isOutside(pattern) || (await filesMatching(workspace, pattern)).some(isOutside);
}
