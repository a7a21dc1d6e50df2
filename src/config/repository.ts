/** Where the git folders of a workspace are. They become writable, so no pointer in a workspace is taken on trust. */
import fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isWithin, realOrNothing } from '../os/paths.js';
import type { Policy } from '../protocol/sandbox.js';
import { projectFolders } from './project.js';

function pointer(file: string, prefix = ''): string | undefined {
  const stats = fs.lstatSync(file, { throwIfNoEntry: false });
  const text = stats?.isFile() && stats.size < 5000 ? fs.readFileSync(file, 'utf8').trim() : '';
  return text !== '' && text.startsWith(prefix)
    ? realOrNothing(resolve(dirname(file), text.slice(prefix.length)))
    : undefined;
}

export function repositoryOf(workspace: string): Policy['git'] {
  const [root = workspace] = projectFolders(workspace);
  const dotGit = join(root, '.git');
  if (fs.lstatSync(dotGit, { throwIfNoEntry: false })?.isDirectory()) return { root, folder: dotGit, common: dotGit };
  const folder = pointer(dotGit, 'gitdir: ');
  if (!folder || !fs.statSync(folder).isDirectory()) return undefined;
  // A linked worktree's folder, which lies outside the workspace, points back at it.
  if (
    basename(dirname(folder)) === 'worktrees' &&
    !isWithin(root, folder) &&
    pointer(join(folder, 'gitdir')) === dotGit
  ) {
    return { root, folder, common: dirname(dirname(folder)) };
  }
  // A submodule's is kept by a repository above it.
  const above = root === dirname(root) ? undefined : repositoryOf(dirname(root));
  return above && isWithin(join(above.folder, 'modules'), folder) ? { root, folder, common: folder } : undefined;
}
