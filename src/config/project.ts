/** Finds the folders whose instructions and skills apply to a workspace. */

import { existsSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isWithin } from '../os/paths.js';
import { hasProc } from '../os/process.js';
import { UsageError } from '../protocol/errors.js';
import { readTextStart } from './text-file.js';

/** Git looks past a `.git` folder that has no HEAD, such as the one that Codex's sandbox puts in /tmp. */
function isRepositoryRoot(folder: string): boolean {
  const dotGit = join(folder, '.git');
  return existsSync(join(dotGit, 'HEAD')) || (existsSync(dotGit) && statSync(dotGit).isFile());
}

/**
 * Lists the folders from the repository's root down to the workspace.
 * Outside a repository, it gives only the workspace.
 */
export function projectFolders(workspace: string): string[] {
  const folders = [workspace];
  // The workspace's own `.git` counts even if it is damaged, so that it is guarded.
  if (existsSync(join(workspace, '.git'))) return folders;
  for (let folder = workspace; !isRepositoryRoot(folder); folders.unshift(folder)) {
    if (folder === dirname(folder)) return [workspace];
    folder = dirname(folder);
  }
  return folders;
}

/**
 * Gives the folder that the instructions and skills in `folder` may not lead out of. That is the repository's root, unless
 * the repository is one of dotfiles, which holds the whole home.
 */
export function boundOf(folder: string, workspace: string, userHome: string | undefined): string {
  const [root = workspace] = projectFolders(workspace);
  if (!userHome || !isWithin(root, userHome)) return root;
  return isWithin(folder, workspace) ? folder : workspace;
}

/**
 * Reads the start of a file, and gives its real path. A project's files are not trusted, so with a `root` the file must
 * be inside it and not `hidden`. That is checked on the open file, since a command may swap in a link.
 */
export function readWithin(
  path: string,
  limit: number,
  root: string | undefined,
  hidden: string[] = [],
): { text: string; size: number; real: string } {
  let real = path;
  const file = readTextStart(path, limit, (fd) => {
    real = hasProc ? readlinkSync(`/proc/self/fd/${fd}`) : realpathSync(path);
    const allowed = root === undefined || (isWithin(root, real) && !hidden.some((folder) => isWithin(folder, real)));
    if (!allowed) throw new Error('it links outside the project, or to a hidden file');
  });
  if (!file) throw new UsageError(`Cannot read ${path}: it is a link to nothing.`);
  return { ...file, real };
}
