/** Asks the person's repository about the workspace. If there is no repository, the answers are empty. */
import { join, relative } from 'node:path';
import { gitInRepository, gitInWorkspace, namesIn, unlessNo } from './git.js';
import { asName, foldersAbove, isHidden, type Place, textOf } from './place.js';

/** Gives undefined if there is no commit yet, and throws if git fails. */
export async function headOf(place: Place): Promise<string | undefined> {
  if (!place.repository) return undefined;
  const output = await gitInWorkspace(place, ['rev-parse', '-q', '--verify', 'HEAD']).catch(unlessNo);
  return output?.toString().trim();
}

/** Gives the latest commits, a line each, with the branch's name. */
export async function gitState(place: Place, signal: AbortSignal): Promise<string | undefined> {
  if (!place.repository) return undefined;
  const args = [
    'log',
    '-3',
    '--no-show-signature',
    '--decorate-refs=HEAD',
    '--decorate-refs=refs/heads',
    '--format=%h%d %s',
  ];
  return gitInWorkspace(place, args, { signal }).then(String, () => '');
}

/**
 * Lists the files that differ from HEAD or are untracked. With `normal`, an untracked folder is one entry.
 * It throws if git fails, since an empty list would say that the workspace is clean.
 */
export async function uncommitted(place: Place, untracked: 'all' | 'normal', signal?: AbortSignal): Promise<string[]> {
  const { repository } = place;
  if (!repository) return [];
  const args = ['status', '--porcelain', '-z', '--no-renames', '--ignore-submodules', `-u${untracked}`, '--', '.'];
  // A clean filter such as Git LFS's writes in the git folder, which the first try cannot.
  const withWrites = (): Promise<Buffer> =>
    gitInRepository(place, { ...repository, root: place.workspace }, args, {
      signal,
      env: { GIT_OPTIONAL_LOCKS: '0' },
    });
  const lines = namesIn(await gitInWorkspace(place, args, { signal }).catch(withWrites));
  const inside = asName(relative(repository.root, place.workspace));
  // Each line is two letters and a space, and a path from the repository's root.
  return [...new Set(lines.map((line) => line.slice(3 + (inside ? inside.length + 1 : 0))))].filter(
    (name) => name && ![...foldersAbove(name), name].some((each) => isHidden(place, each)),
  );
}

/** Maps the name of each file in a commit to its blob id. If git fails, no file is known to be committed. */
export async function blobIdsIn(place: Place, commit: string | undefined): Promise<Map<string, string>> {
  const lines =
    commit && place.repository
      ? await gitInWorkspace(place, ['ls-tree', '-r', '-z', commit]).then(namesIn, () => [])
      : [];
  return new Map(lines.map((line) => [line.slice(line.indexOf('\t') + 1), line.split(/[ \t]/)[2] ?? '']));
}

export function readBlob(place: Place, id: string): Promise<Buffer | undefined> {
  return gitInWorkspace(place, ['cat-file', 'blob', id]).catch(() => undefined);
}

/**
 * Whether the repository's ignore rules apply.
 * They do not if it ignores the whole workspace, as a dotfiles repository may.
 */
export async function usesRepositoryRules(place: Place): Promise<boolean> {
  if (!place.repository || place.repository.root === place.workspace) return place.repository !== undefined;
  return gitInWorkspace(place, ['check-ignore', '-q', '--no-index', 'any-new-name']).then(
    () => false,
    () => true,
  );
}

/** Lists the ignored files and folders of the workspace, or of the nested repository at `folder`. */
export async function ignoredIn(place: Place, folder: string, signal?: AbortSignal): Promise<Set<string>> {
  const args = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  const alone = async (): Promise<Buffer> =>
    folder ? Buffer.alloc(0) : gitInWorkspace(place, args, { alone: true, signal });
  const cwd = join(place.workspace, textOf(folder));
  const inRepository = folder !== '' || (await usesRepositoryRules(place));
  const names = namesIn(await (inRepository ? gitInWorkspace(place, args, { cwd, signal }).catch(alone) : alone()));
  // Git also lists a folder that is not ignored itself but has only ignored files.
  // Such a folder is dropped, and its files stay.
  const parents = new Set(names.flatMap(foldersAbove));
  return new Set(names.filter((name) => !parents.has(name)).map((name) => folder + name));
}
