/**
 * Reaching a path that a command may be changing at the same moment.
 *
 * `realPath` says where a path leads, so that the policy can judge it. `Folder` then goes there one name at a time
 * and follows no symlink, so one swapped in meanwhile is an error and not a way out. Node has no `openat`; on Linux,
 * `/proc/self/fd/N/name` does the same. Elsewhere plain paths are checked again, which narrows the gap but leaves one.
 */
import { constants, existsSync, lstatSync, readlinkSync } from 'node:fs';
import { type FileHandle, lstat, mkdir, open, readdir, readlink, realpath, rmdir, unlink } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { isWithin } from '../../os/paths.js';
import { codeOf } from '../../protocol/errors.js';
import { ignoring, systemError } from './errors.js';
import { foldCase } from './policy.js';

const HAS_PROC = process.platform === 'linux' && existsSync('/proc/self/fd');
/** Linux only, and not in Node's constants: holds a folder without the right to list it. */
const O_PATH = 0o10000000;
const MAX_SYMLINKS = 40;

/**
 * Where a path leads from the real folder `from`. Unlike `realpath`, it also follows a symlink to nothing.
 * `kept` says where each name on the way really is, if a sandbox shows it in another place.
 */
export function realPath(from: string, path: string, kept = (path: string): string => path): string {
  let real = isAbsolute(path) ? '/' : from;
  const names = path.split('/');
  let symlinks = 0;
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(real, name);
    const target = linkAt(kept(next));
    if (target === undefined) {
      real = next;
      continue;
    }
    if (++symlinks > MAX_SYMLINKS) throw systemError('ELOOP');
    if (isAbsolute(target)) real = '/';
    names.unshift(...target.split('/'));
  }
  return real;
}

/** It is asked of each denied path at each use of a file, so the usual answer must cost no thread and no exception. */
function linkAt(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch (error) {
    if (codeOf(error) === 'ENAMETOOLONG') throw error;
    // Opening it reports the rest, once the policy has had its say.
    return undefined;
  }
}

export class Folder {
  private constructor(
    private readonly path: string,
    private readonly handle?: FileHandle,
  ) {}

  /** Holds the folder at a real path while `work` runs. Missing folders below `makeBelow` are made. */
  static async use<T>(real: string, work: (folder: Folder) => Promise<T>, makeBelow?: string): Promise<T> {
    let folder = await Folder.hold('/', '/');
    try {
      for (const name of real.split('/').filter(Boolean)) {
        const parent = folder;
        folder = await parent.enter(name, makeBelow !== undefined && isWithin(makeBelow, parent.path));
        await parent.handle?.close();
      }
      await folder.verify();
      return await work(folder);
    } finally {
      await folder.handle?.close();
    }
  }

  private static async hold(path: string, via: string): Promise<Folder> {
    if (HAS_PROC) return new Folder(path, await open(via, O_PATH | constants.O_DIRECTORY | constants.O_NOFOLLOW));
    if (!(await lstat(via)).isDirectory()) throw systemError('ENOTDIR');
    return new Folder(path);
  }

  /** A path to one entry of this very folder, whatever has since taken the folder's name. */
  at(name: string): string {
    return `${this.handle ? `/proc/self/fd/${this.handle.fd}` : this.path}/${name}`;
  }

  /** Opens an entry. It never follows a symlink, and never waits for the other end of a FIFO. */
  async open(name: string, flags: number): Promise<FileHandle> {
    const file = await open(this.at(name), flags | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY);
    try {
      await this.verify();
      return file;
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  /** Removes an entry and all that is in it. */
  async remove(name: string): Promise<void> {
    const inner = await this.enter(name, false).catch(ignoring('ENOENT', 'ENOTDIR'));
    if (!inner) return unlink(this.at(name)).catch(ignoring('ENOENT'));
    try {
      for (const entry of await readdir(inner.at('.'))) await inner.remove(entry);
    } finally {
      await inner.handle?.close();
    }
    await rmdir(this.at(name)).catch(ignoring('ENOENT'));
  }

  /** Makes a new entry outlast a power cut, where the file system and the folder's mode allow. */
  async sync(): Promise<void> {
    const folder = await open(this.at('.'), constants.O_RDONLY | constants.O_DIRECTORY).catch(ignoring('EACCES'));
    await folder
      ?.sync()
      .catch(ignoring('EINVAL', 'ENOTSUP'))
      .finally(() => folder.close());
  }

  private async enter(name: string, make: boolean): Promise<Folder> {
    const hold = () => Folder.hold(join(this.path, name), this.at(name));
    const present = make ? await hold().catch(ignoring('ENOENT')) : await hold();
    if (present) return present;
    await mkdir(this.at(name)).catch(ignoring('EEXIST'));
    await this.sync();
    return hold();
  }

  /** The folder must still be where the policy was told that it is. */
  private async verify(): Promise<void> {
    const now = this.handle ? await readlink(`/proc/self/fd/${this.handle.fd}`) : await realpath(this.path);
    if (foldCase(now) !== foldCase(this.path)) throw systemError('ESTALE');
  }
}
