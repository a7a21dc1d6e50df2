/** The folders whose instructions and skills apply to a workspace. */
import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';

/** From the repository's root down to the workspace. Outside a repository, the workspace alone. */
export function projectFolders(workspace: string): string[] {
  const folders = [workspace];
  for (let folder = workspace; !existsSync(join(folder, '.git')); folders.unshift(folder)) {
    if (folder === dirname(folder)) return [workspace];
    folder = dirname(folder);
  }
  return folders;
}

/** A project's files are not the user's own, so a link among them may not show the model a file outside the project. */
export function realPathWithin(path: string, root: string | undefined): string {
  const real = realpathSync(path);
  if (root === undefined || real.startsWith(root.endsWith(sep) ? root : root + sep)) return real;
  throw new Error(`${path} links outside the project, so it was not read.`);
}
