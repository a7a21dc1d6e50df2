/**
 * Reaches a path safely while a command may be changing it.
 *
 * `realPath` says where a path leads, so that the policy can judge it. `Folder` then goes there one name at a time and
 * follows no symlink, so a link that is swapped in meanwhile causes an error instead of an escape. Node has no
 * `openat`, but on Linux `/proc/self/fd/N/name` does the same. Elsewhere plain paths are checked again after opening,
 * which narrows the race but does not close it.
 */
import { constants, existsSync, lstatSync, readlinkSync } from 'node:fs';
import { type FileHandle, lstat, mkdir, open, readdir, readlink, realpath, rmdir, unlink } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { isWithin } from '../../os/paths.js';
import { codeOf } from '../../protocol/errors.js';
import { ignoring, systemError } from './errors.js';
import { foldCase } from './policy.js';

const HAS_PROC = process.platform === 'linux' && existsSync('/proc/self/fd');
/** On Linux this opens a folder without needing the right to list it. Node's constants lack it. */
const O_PATH = 0o10000000;
const MAX_SYMLINKS = 40;

/**
 * Says where a path leads from the real folder `from`. Unlike `realpath`, it also follows a dangling symlink.
 * `hostPathOf` says where each name on the way really is, if a sandbox shows it in another place.
 */
export function realPath(from: string, path: string, hostPathOf = (path: string): string => path): string {
  let real = isAbsolute(path) ? '/' : from;
  const names = path.split('/');
  let symlinks = 0;
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(real, name);
    const target = linkAt(hostPathOf(next));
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

/**
 * Gives a symlink's target.
 * It runs for every denied path at every use of a file, so it is synchronous and does not throw for a missing file.
 */
function linkAt(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch (error) {
    if (codeOf(error) === 'ENAMETOOLONG') throw error;
    // Any other error is reported when the file is opened, after the policy has judged the path.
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

  /**
   * Gives a path to an entry of the folder that was opened, even if something else has since taken the folder's name.
   */
  at(name: string): string {
    return `${this.handle ? `/proc/self/fd/${this.handle.fd}` : this.path}/${name}`;
  }

  /** Opens an entry. It never follows a symlink, and never waits for the other end of a FIFO. */
  async open(name: string, openFlags: number): Promise<FileHandle> {
    const file = await open(
      this.at(name),
      openFlags | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY,
    );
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

  /** Makes a new entry survive a power cut, where the file system and the folder's mode allow. */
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

  /** Throws unless the folder is still at the path that the policy judged. */
  private async verify(): Promise<void> {
    const now = this.handle ? await readlink(`/proc/self/fd/${this.handle.fd}`) : await realpath(this.path);
    if (foldCase(now) !== foldCase(this.path)) throw systemError('ESTALE');
  }
}
