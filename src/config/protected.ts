/** The files that `--protect` names. */
import { relative } from 'node:path';

/** Tools rewrite their caches as the tests run, which changes no test. */
const UNPROTECTED = ['.git', '.dogged/tasks', '__pycache__', '.pytest_cache', 'node_modules'];

export async function filesMatching(workspace: string, pattern: string): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  const ignore = UNPROTECTED.filter((name) => !pattern.includes(name)).map((name) => `**/${name}/**`);
  const paths = await glob(pattern, { cwd: workspace, dot: true, absolute: true, ignore });
  return paths.map((absolute) => relative(workspace, absolute));
}
