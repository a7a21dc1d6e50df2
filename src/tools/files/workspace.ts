/** The worker's only way to a task's files. The worker runs outside the sandbox, so the policy is applied here. */
import { randomUUID } from 'node:crypto';
import { constants, type Stats } from 'node:fs';
import { type FileHandle, lstat, opendir, rename, stat, unlink, writeFile } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { isWithin } from '../../os/paths.js';
import { ToolError } from '../../protocol/errors.js';
import { ignoring, shown, systemError, withToolErrors } from './errors.js';
import { Folder, realPath } from './folder.js';
import { InCheckout } from './in-checkout.js';
import { Outside } from './outside.js';
import { type Access, foldCase, inWords, refusal, type Use } from './policy.js';

export type { Access };

const MAX_PATH = 4096;
const LISTED_ENTRIES = 30;

export class Workspace {
  private readonly outside: Outside | undefined;
  private readonly inCheckout: InCheckout | undefined;

  constructor(
    /** This must be an absolute real path. */
    readonly root: string,
    private readonly access: Access = {},
  ) {
    this.outside = access.view && new Outside(access.view);
    this.inCheckout = access.checkout && new InCheckout(access.checkout, access.allowWrite ?? []);
  }

  /**
   * Gives the same string for two paths to one file, through symlinks or hard links, even before it exists.
   * It never throws.
   */
  async identity(path: string): Promise<string> {
    const real = await this.locate(path).catch(() => resolve(this.root, path));
    const stats = await stat(real, { bigint: true }).catch(() => undefined);
    // The inode is used only where the path is not enough, so that creating a file does not change its identity.
    if (stats?.isFile() && stats.nlink > 1n) return `${stats.dev}:${stats.ino}`;
    return process.platform === 'darwin' ? foldCase(real) : real;
  }

  /** Opens a regular file for reading under the policy, or throws ToolError. */
  openToRead(path: string): Promise<FileHandle> {
    return withToolErrors(path, async () => openRegular(path, await this.permit(path, 'read'), constants.O_RDONLY));
  }

  /** Like `openToRead`, but for reading and writing. Gives undefined if there is no such file yet. */
  openToChange(path: string): Promise<FileHandle | undefined> {
    return withToolErrors(path, async () =>
      openRegular(path, await this.permit(path, 'write'), constants.O_RDWR).catch(ignoring('ENOENT')),
    );
  }

  /** Makes a new, empty file under the policy, and the folders that it needs. */
  create(path: string): Promise<FileHandle> {
    return withToolErrors(path, async () => {
      if (/(^|\/)\.{0,2}$/.test(path)) throw systemError('EISDIR');
      const real = await this.permit(path, 'write');
      const make = async (folder: Folder) => {
        const file = await folder.open(basename(real), constants.O_RDWR | constants.O_CREAT | constants.O_EXCL);
        await folder.sync().catch((error) => file.close().then(() => Promise.reject(error)));
        return file;
      };
      return Folder.use(dirname(real), make, isWithin(this.root, real) ? this.root : '/');
    });
  }

  /** Removes a file that `create` made. */
  removeCreated(path: string): Promise<void> {
    return withToolErrors(path, async () => {
      const real = await this.permit(path, 'write');
      await Folder.use(dirname(real), (folder) => unlink(folder.at(basename(real))));
    });
  }

  /**
   * Writes one of dogged's own files atomically, and makes its folders. It ignores `readOnly` and `frozen`.
   * It never follows a symlink below the root, and throws ToolError if there is one in a folder's place.
   */
  keep(relativePath: string, content: string | Uint8Array): Promise<void> {
    return withToolErrors(relativePath, async () => {
      const real = this.ownPathOf(relativePath);
      const replace = async (folder: Folder) => {
        const draft = folder.at(`.${randomUUID()}.tmp`);
        try {
          await writeFile(draft, content, { flag: 'wx' });
          await rename(draft, folder.at(basename(real)));
        } catch (error) {
          await unlink(draft).catch(() => undefined);
          throw error;
        }
      };
      await Folder.use(dirname(real), replace, this.root);
    });
  }

  /** Removes one of dogged's own files or folders, if it is there. Nothing behind a symlink is removed. */
  discard(relativePath: string): Promise<void> {
    return withToolErrors(relativePath, async () => {
      const real = this.ownPathOf(relativePath);
      await Folder.use(dirname(real), (folder) => folder.remove(basename(real))).catch(ignoring('ENOENT', 'ENOTDIR'));
    });
  }

  /** Says where a path leads, without asking the policy. */
  async locate(path: string): Promise<string> {
    if (path === '') throw new ToolError('The path is empty. Name a file.');
    if (path.includes('\0')) throw new ToolError(`${shown(path)} holds a NUL character, which no path can. Remove it.`);
    if (path.length > MAX_PATH) throw systemError('ENAMETOOLONG');
    // Taken literally this would make a folder named ~, which invites `rm -r ~`.
    if (/^~(\/|$)/.test(path)) throw new ToolError(`${shown(path)}: ~ is not expanded here. Give the full path.`);
    const { root, inCheckout, outside } = this;
    const top = this.access.checkout?.path ?? root;
    const hostPathOf = (given: string): string => {
      const step = inCheckout?.ownPathOf(given) ?? given;
      if (inCheckout?.isLent(step)) return inCheckout.lent.hostPathOf(step);
      const isOnTheWay = isWithin(top, step) || isWithin(step, top);
      return isOnTheWay ? step : (outside?.hostPathOf(step) ?? step);
    };
    const real = realPath(root, path, hostPathOf);
    return inCheckout?.ownPathOf(real) ?? real;
  }

  /** Gives the real path if changes to it are logged, which they are in the workspace and under `allowWrite`. */
  async loggedPathOf(path: string): Promise<string | undefined> {
    const real = await this.locate(path);
    return [this.access.checkout?.path ?? this.root, ...(this.access.allowWrite ?? [])].some((open) =>
      isWithin(open, real),
    )
      ? real
      : undefined;
  }

  /** Gives the path to open, or throws if the policy does not allow this use of it. */
  private async permit(path: string, use: Use): Promise<string> {
    const { root, access, outside } = this;
    const real = await this.locate(path);
    const hidden = withTargets(access.hidden);
    const frozen = withTargets(access.frozen);
    const refused = refusal(real, use, root, { ...access, hidden, frozen });
    if (refused === undefined) return this.inCheckout?.isLent(real) ? this.lentFile(path, real, use, hidden) : real;
    const isForSandboxView =
      refused === 'outside' || (refused === 'hidden' && use === 'read' && outside?.hasSubstitute(real, hidden));
    const why = outside && isForSandboxView ? outside.verdict(real, use) : refused;
    if (why === 'forbidden') throw systemError('EACCES');
    if (why === 'allowed' && outside?.isRemoved(real)) throw systemError('ENOENT');
    if (why === 'allowed') return outside?.hostPathOf(real) ?? real;
    const detour = real === resolve(root, path) ? '' : ` leads to ${shown(real)}, which`;
    const reason = why === 'not_a_file' ? 'is not a file on a disk. Use bash.' : inWords(why, real, use, root, access);
    throw new ToolError(`${shown(path)}${detour} ${reason}`);
  }

  /** Only the sandbox may write to a layer, since one that is mounted does not notice a change from outside. */
  private lentFile(path: string, real: string, use: Use, hidden: string[]): string {
    const hostPath = this.inCheckout?.lent.hostPathOf(real) ?? real;
    if (use === 'write')
      throw new ToolError(`${shown(path)} is in a large ignored folder, which only bash can change.`);
    if (this.inCheckout?.lent.isRemoved(real)) throw systemError('ENOENT');
    if (hidden.some((each) => isWithin(each, hostPath)))
      throw new ToolError(`${shown(path)} is hidden from this task.`);
    return hostPath;
  }

  private ownPathOf(relativePath: string): string {
    const real = resolve(this.root, relativePath);
    if (real === this.root || !isWithin(this.root, real)) throw new Error(`Not below the workspace: ${relativePath}`);
    const why = refusal(real, 'write', this.root, { hidden: withTargets(this.access.hidden) });
    if (why) throw new ToolError(`${shown(relativePath)} ${inWords(why, real, 'write', this.root, {})}`);
    return real;
  }
}

/** A denied path that is a symlink denies its target too. */
function withTargets(paths: string[] = []): string[] {
  // The folders are cached, since there are about a hundred paths in a few of them.
  const folders = new Map<string, string>();
  const targetOf = (path: string): string => {
    try {
      const folder = folders.get(dirname(path)) ?? realPath('/', dirname(path));
      folders.set(dirname(path), folder);
      return realPath(folder, basename(path));
    } catch {
      return path;
    }
  };
  return [...new Set([...paths, ...paths.map(targetOf)])];
}

function openRegular(path: string, real: string, openFlags: number): Promise<FileHandle> {
  const name = basename(real);
  return Folder.use(dirname(real), async (folder) => {
    // The kind is checked before opening, since opening a device or a FIFO has effects.
    // It is checked again afterwards, since the file may have been swapped.
    const stats = await lstat(folder.at(name));
    if (stats.isDirectory()) throw new ToolError(`${shown(path)} is a folder, not a file. ${await listing(real)}`);
    requireRegular(path, stats);
    const file = await folder.open(name, openFlags);
    try {
      requireRegular(path, await file.stat());
      return file;
    } catch (error) {
      await file.close();
      throw error;
    }
  });
}

function requireRegular(path: string, stats: Stats): void {
  if (stats.isFile()) return;
  if (stats.isSymbolicLink() || stats.isDirectory()) throw systemError('ESTALE');
  const kind = stats.isFIFO() ? 'a FIFO' : stats.isSocket() ? 'a socket' : 'a device';
  throw new ToolError(`${shown(path)} is ${kind}, not a regular file. If you need it, use bash with a time limit.`);
}

function listing(real: string): Promise<string> {
  return Folder.use(real, async (folder) => {
    const names: string[] = [];
    for await (const entry of await opendir(folder.at('.'))) {
      if (names.length === LISTED_ENTRIES) return `It holds ${names.sort().join(', ')} and more: use \`ls\`.`;
      names.push(shown(entry.name) + (entry.isDirectory() ? '/' : ''));
    }
    return names.length === 0 ? 'It is empty.' : `It holds: ${names.sort().join(', ')}`;
  });
}
