/** Finds the paths that a sandbox must show read-only for the sake of the person's repository. */
import { basename, dirname, join, resolve } from 'node:path';
import { made } from '../../exec/sandbox/rules.js';
import { listFolder, lstatOrNothing } from '../../os/files.js';
import { isWithin, realOrFuture, realOrNothing } from '../../os/paths.js';
import { gitInWorkspace } from '../git.js';
import { asName, type Place, textOf } from '../place.js';
import { stampOf } from '../store/version.js';
import { textIn } from './tree.js';

const MAX_WORKTREES = 200;

/** This changes whenever the repository's settings do. */
export function settingsStampOf({ repository }: Place): string {
  const paths = repository ? [join(repository.common, 'config'), join(repository.folder, 'config.worktree')] : [];
  return paths
    .flatMap((path) => lstatOrNothing(path) ?? [])
    .map(stampOf)
    .join();
}

/** Gives the folder that `core.hooksPath` names, if it is set. It throws if git cannot say. */
export async function hooksFolderOf(place: Place): Promise<string | undefined> {
  const { repository, workspace } = place;
  if (!repository) return undefined;
  const said = await gitInWorkspace(place, ['config', '--type=path', '--default=', 'core.hooksPath']);
  const folder = realOrFuture(resolve(repository.root, said.toString().replace(/\n$/, '')));
  // Hooks at the top of the workspace are files of the project, and the diff shows what happens to them.
  if (isWithin(folder, workspace)) return undefined;
  // A folder that does not exist cannot be mounted, and a command could then make it.
  const isWritable = [workspace, repository.common].some((open) => isWithin(open, folder));
  return isWritable && place.confinement?.mode === 'workspace' ? made(folder) : folder;
}

/**
 * Lists the `.git` file of each of the repository's other worktrees. `git worktree prune`, which `git gc` also runs,
 * deletes the record of a worktree whose file it cannot see. Commands can write the records, so a file counts only if
 * it points back.
 */
export function otherWorktreePointers(place: Place): string[] {
  const { repository, workspace } = place;
  if (!repository) return [];
  const records = join(repository.common, 'worktrees');
  const read = (path: string): string => textOf(textIn(place, asName(path))).trim();
  const pointers = listFolder(records).flatMap((name) => {
    const record = join(records, name);
    const pointer = resolve(record, read(join(record, 'gitdir')));
    const target = basename(pointer) === '.git' && /^gitdir: (.*)$/.exec(read(pointer))?.[1];
    return target && realOrNothing(resolve(dirname(pointer), target)) === record ? pointer : [];
  });
  return pointers.filter((pointer) => !isWithin(workspace, pointer)).slice(0, MAX_WORKTREES);
}
