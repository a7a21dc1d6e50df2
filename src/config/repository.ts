/** Finds the git folders of a workspace. They become writable, so a pointer in a workspace is always verified. */
import fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isWithin, realOrNothing } from '../os/paths.js';
import type { Policy } from '../protocol/sandbox.js';
import { projectFolders } from './project.js';

function readPointer(file: string, prefix = ''): string | undefined {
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
  const folder = readPointer(dotGit, 'gitdir: ');
  if (!folder || !fs.statSync(folder).isDirectory()) return undefined;
  // A real linked worktree's git folder is outside the workspace, and points back at it.
  const isLinkedWorktree =
    basename(dirname(folder)) === 'worktrees' &&
    !isWithin(root, folder) &&
    readPointer(join(folder, 'gitdir')) === dotGit;
  if (isLinkedWorktree) return { root, folder, common: dirname(dirname(folder)) };
  // A real submodule's git folder is inside that of a repository above it.
  const above = root === dirname(root) ? undefined : repositoryOf(dirname(root));
  return above && isWithin(join(above.folder, 'modules'), folder) ? { root, folder, common: folder } : undefined;
}
