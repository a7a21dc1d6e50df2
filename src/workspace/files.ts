/** Which files of a workspace a snapshot holds. */

import { join } from 'node:path';
import { TASKS_IN_WORKSPACE } from '../config/paths.js';
import { lstatOrNothing } from '../os/files.js';
import { bytesOf, type GitPlace, git, namesIn } from './git.js';

const MAX_FILES = 50_000;
export const MAX_BYTES = 500 * 1024 * 1024;
const MAX_NESTING = 4;

interface Listing {
  names: string[];
  /** Files, and folders ending in a slash, that the ignore files cover. */
  ignored: string[];
}

export const asName = (path: string): string => Buffer.from(path).toString('latin1');
export const pathOf = (workspace: string, name: string): Buffer =>
  Buffer.concat([Buffer.from(`${workspace}/`), bytesOf(name)]);

/** By the ignore files and the index of the repository at `prefix`. Where there is none, by the ignore files alone. */
async function listed(place: GitPlace, prefix: string, flags: string[], inRepository: boolean): Promise<string[]> {
  const args = ['ls-files', '-z', '--exclude-standard', ...flags];
  const cwd = join(place.workspace, bytesOf(prefix).toString());
  const alone = (): Promise<Buffer> =>
    prefix ? Promise.resolve(Buffer.alloc(0)) : git(place, args, { index: 'no-index' });
  return namesIn(await (inRepository ? git(place, args, { cwd }).catch(alone) : alone())).map((name) => prefix + name);
}

/** Repositories inside the workspace are looked into, since git would list each as one entry. */
async function walk(
  place: GitPlace,
  withIgnored: boolean,
  inRepository: boolean,
  prefix = '',
  nesting = 0,
): Promise<Listing> {
  const isRepository = (name: string): boolean =>
    lstatOrNothing(pathOf(place.workspace, name))?.isDirectory() === true &&
    lstatOrNothing(pathOf(place.workspace, `${name}/.git`)) !== undefined;
  const [own, ignored] = await Promise.all([
    listed(place, prefix, ['--cached', '--others'], inRepository),
    withIgnored ? listed(place, prefix, ['--others', '--ignored', '--directory'], inRepository) : [],
  ]);
  const found: Listing = { names: own, ignored };
  for (const name of nesting < MAX_NESTING && own.length <= MAX_FILES ? own.filter(isRepository) : []) {
    const inner = await walk(place, withIgnored, true, name.replace(/\/?$/, '/'), nesting + 1);
    found.names = found.names.concat(inner.names);
    found.ignored = found.ignored.concat(inner.ignored);
  }
  return found;
}

export async function listing(place: GitPlace, inRepository: boolean, withIgnored: boolean): Promise<Listing> {
  const { names, ignored } = await walk(place, withIgnored, inRepository);
  // Git also names a folder that merely has only ignored files in it, and then those files.
  const parents = new Set(ignored.flatMap((name) => foldersOf(name.replace(/\/$/, ''))));
  return { names, ignored: ignored.filter((name) => !parents.has(name)) };
}

const foldersOf = (name: string): string[] => [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index + 1));

/** Those of `candidates` that are files or links, reached by no link, and not `excluded`. */
export function filesAmong(place: GitPlace, candidates: string[], excluded: string[]): string[] | { tooLarge: string } {
  const never = new Set(excluded);
  const names = [...new Set(candidates)].filter(
    (name) =>
      !name.includes(`${TASKS_IN_WORKSPACE}/`) &&
      !never.has(name) &&
      !foldersOf(name).some((folder) => never.has(folder)),
  );
  if (names.length > MAX_FILES) return { tooLarge: `more than ${MAX_FILES} files` };
  const realFolders = new Map<string, boolean>();
  const isRealFolder = (folder: string): boolean => {
    if (!realFolders.has(folder))
      realFolders.set(folder, lstatOrNothing(pathOf(place.workspace, folder.slice(0, -1)))?.isDirectory() === true);
    return realFolders.get(folder) === true;
  };
  let bytes = 0;
  const files = names.filter((name) => {
    const path = pathOf(place.workspace, name);
    const stats = foldersOf(name).every(isRealFolder) ? lstatOrNothing(path) : undefined;
    // Root inside the sandbox has only an owner's rights.
    const readable = stats?.isFile() && (stats.mode & (stats.uid === process.getuid?.() ? 0o400 : 0o044)) !== 0;
    bytes += readable ? (stats?.size ?? 0) : 0;
    return readable || stats?.isSymbolicLink();
  });
  return bytes > MAX_BYTES ? { tooLarge: `more than ${MAX_BYTES / 1024 / 1024} MiB` } : files;
}
