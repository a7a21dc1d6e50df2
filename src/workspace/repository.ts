/** What the person's repository says of the workspace. Where there is none, or it cannot say, the answers are empty. */
import { join, relative } from 'node:path';
import { gitInWorkspace, namesIn } from './git.js';
import { asName, foldersAbove, isHidden, type Place, textOf } from './place.js';

export async function headOf(place: Place): Promise<string | undefined> {
  if (!place.repository) return undefined;
  const said = await gitInWorkspace(place, ['rev-parse', '-q', '--verify', 'HEAD']).catch(() => undefined);
  return said?.toString().trim();
}

/** The branch and the latest commits, a line each. */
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

/** The files that differ from HEAD, or are untracked. With `normal`, an untracked folder is named as one. */
export async function uncommitted(place: Place, untracked: 'all' | 'normal', signal?: AbortSignal): Promise<string[]> {
  if (!place.repository) return [];
  const args = ['status', '--porcelain', '-z', '--no-renames', '--ignore-submodules', `-u${untracked}`, '--', '.'];
  const lines = await gitInWorkspace(place, args, { signal }).then(namesIn, () => []);
  const inside = asName(relative(place.repository.root, place.workspace));
  // Each line is two letters and a space, and a path from the repository's root.
  return [...new Set(lines.map((line) => line.slice(3 + (inside ? inside.length + 1 : 0))))].filter(
    (name) => name && ![...foldersAbove(name), name].some((each) => isHidden(place, each)),
  );
}

/** The id of each file's content in a commit, by name. */
export async function idsIn(place: Place, commit: string | undefined): Promise<Map<string, string>> {
  const lines =
    commit && place.repository
      ? await gitInWorkspace(place, ['ls-tree', '-r', '-z', commit]).then(namesIn, () => [])
      : [];
  return new Map(lines.map((line) => [line.slice(line.indexOf('\t') + 1), line.split(/[ \t]/)[2] ?? '']));
}

export function committed(place: Place, id: string): Promise<Buffer | undefined> {
  return gitInWorkspace(place, ['cat-file', 'blob', id]).catch(() => undefined);
}

/** A repository above may ignore the whole workspace, as one for a home's dotfiles does. It then has no say. */
async function hasOwnRules(place: Place): Promise<boolean> {
  if (!place.repository || place.repository.root === place.workspace) return place.repository !== undefined;
  return gitInWorkspace(place, ['check-ignore', '-q', '--no-index', 'any-new-name']).then(
    () => false,
    () => true,
  );
}

/** The files and folders that ignore files cover, in the workspace or in the repository at `folder` inside it. */
export async function ignoredIn(place: Place, folder: string, signal?: AbortSignal): Promise<Set<string>> {
  const args = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  const alone = async (): Promise<Buffer> =>
    folder ? Buffer.alloc(0) : gitInWorkspace(place, args, { alone: true, signal });
  const cwd = join(place.workspace, textOf(folder));
  const inRepository = folder !== '' || (await hasOwnRules(place));
  const names = namesIn(await (inRepository ? gitInWorkspace(place, args, { cwd, signal }).catch(alone) : alone()));
  // Git also names a folder that merely has only ignored files in it, and then those files.
  const parents = new Set(names.flatMap(foldersAbove));
  return new Set(names.filter((name) => !parents.has(name)).map((name) => folder + name));
}
