/**
 * Keeps a git folder's objects, and those of Git LFS, in the store that a repository's tasks share. Git never changes
 * an object's file, so a hard link is as good as a copy and takes no space.
 */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { anchored } from '../../os/anchored.js';
import { isDiskFull, lstatOrNothing } from '../../os/files.js';
import { randomHex } from '../../os/random.js';
import { asName, isFolder, type Place, pathOf, textOf } from '../place.js';
import { keyOf, sharedStoreOf } from '../store/shared.js';
import { MAX_COPY_BYTES } from '../store/version.js';
import { pacing } from '../track/walk.js';
import { namesBelow } from './tree.js';

const OBJECT =
  /^objects\/([0-9a-f]{2}\/[0-9a-f]+|pack\/[a-z]+-[0-9a-f]+\.(pack|idx|promisor|mtimes))$|^lfs\/objects\/[0-9a-f/]+$/;

function mirrorOf(place: Place, folder: string): string | undefined {
  const store = sharedStoreOf(place);
  return store && `${asName(store)}/git-v1/${keyOf(`${pathOf(place, folder)}`)}/`;
}

/** Lists the objects that the folder `from` has and the folder `to` lacks, by their names inside it. */
async function missingIn(place: Place, to: string, from: string, signal?: AbortSignal): Promise<string[]> {
  const objectsOf = async (folder: string): Promise<string[]> => {
    const options = { most: Infinity, choose: (names: string[]) => names, signal };
    const lists = await Promise.all(
      ['objects/', 'lfs/objects/'].map((top) => namesBelow(place, folder + top, options)),
    );
    return lists.flat().map((name) => name.slice(folder.length));
  };
  const there = new Set(await objectsOf(to));
  return (await objectsOf(from)).filter((name) => !there.has(name) && !isFolder(name) && OBJECT.test(name));
}

/** Gives a file a second name. Across file systems it is copied instead, whole or not at all. */
async function linkOrCopy(from: string, to: string, mayCopy: (size: number) => boolean): Promise<boolean> {
  const inFolders = (use: (source: string, target: string) => void): void =>
    anchored(dirname(from), (_fd, source) =>
      anchored(dirname(to), (_fd, target) =>
        use(`${source}${from.slice(dirname(from).length)}`, `${target}${to.slice(dirname(to).length)}`),
      ),
    );
  try {
    inFolders(fs.linkSync);
    return true;
  } catch {
    const stats = lstatOrNothing(from);
    // Git may have packed the object meanwhile, or another task may have linked it.
    if (!stats?.isFile() || lstatOrNothing(to)) return true;
    if (!mayCopy(stats.size)) return false;
  }
  const draft = join(dirname(to), `tmp_${randomHex(6)}`);
  try {
    await fs.promises.copyFile(from, draft, fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE);
    fs.renameSync(draft, to);
    return true;
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/** Gives the names of the objects that could be neither linked nor copied. */
export async function keepObjects(place: Place, folder: string, signal?: AbortSignal): Promise<string[]> {
  const mirror = mirrorOf(place, folder);
  if (!mirror) return [];
  const pace = pacing(signal);
  const madeFolders = new Set<string>();
  const unkept: string[] = [];
  for (const name of await missingIn(place, mirror, folder, signal)) {
    await pace();
    const to = textOf(mirror + name);
    if (!madeFolders.has(dirname(to))) fs.mkdirSync(dirname(to), { recursive: true });
    madeFolders.add(dirname(to));
    const isKept = await linkOrCopy(`${pathOf(place, folder + name)}`, to, (size) => size <= MAX_COPY_BYTES).catch(
      (error) => (isDiskFull(error) ? Promise.reject(error) : false),
    );
    if (!isKept) unkept.push(folder + name);
  }
  return unkept;
}

/** Puts back every object that the git folder has lost. `makeFolderOf` makes the folders above a name. */
export async function restoreObjects(
  place: Place,
  folder: string,
  makeFolderOf: (name: string) => void,
): Promise<void> {
  const mirror = mirrorOf(place, folder);
  if (!mirror) return;
  const pace = pacing();
  // Git finds a pack by its index, so the index comes last.
  const names = await missingIn(place, folder, mirror);
  for (const name of names.sort((a, b) => Number(a.endsWith('.idx')) - Number(b.endsWith('.idx')))) {
    await pace();
    makeFolderOf(folder + name);
    await linkOrCopy(textOf(mirror + name), `${pathOf(place, folder + name)}`, () => true);
  }
}
