/** Finds the files that `--protect` names. */
import { relative } from 'node:path';

/** These folders are left out unless the pattern names them, since tools rewrite them as the tests run. */
const UNPROTECTED = ['.git', '.dogged/tasks', '__pycache__', '.pytest_cache', 'node_modules'];

export async function filesMatching(workspace: string, pattern: string): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  const ignore = UNPROTECTED.filter((name) => !pattern.includes(name)).map((name) => `**/${name}/**`);
  const paths = await glob(pattern, { cwd: workspace, dot: true, absolute: true, ignore });
  return paths.map((absolute) => relative(workspace, absolute));
}
