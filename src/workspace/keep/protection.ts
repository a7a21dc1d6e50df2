/** Decides what is read-only to a task in the person's folder, since a change to it could not be taken back. */
import type { Stats } from 'node:fs';
import { dirname } from 'node:path';
import { isWithin } from '../../os/paths.js';
import type { Script } from '../../protocol/actions.js';
import { isFolder, isGranted, type Place, pathOf } from '../place.js';
import { isUncopied } from '../store/version.js';
import type { ChangeLog } from '../track/log.js';
import { hooksFolderOf, otherWorktreePointers, settingsStampOf } from './git-paths.js';
import { detach, linkedFilesNamedBy, linkedOutside } from './hard-links.js';
import { holdByLink } from './large-files.js';

/** Each frozen path costs a mount. */
const MAX_MOUNTS = 200;

export interface Frozen {
  /** No copy is kept of these files and folders. */
  uncopied: string[];
  /** These files are hard links to files outside. A file tool may change one, since it detaches it first. */
  linked: string[];
  hooks: string[];
  worktrees: string[];
}

/** Replaces the paths in the most crowded folders by those folders, until few enough are left. `tops` never are. */
export function fewEnough(paths: string[], tops: string[], most = MAX_MOUNTS): string[] {
  let left = paths;
  while (left.length > most) {
    const counts = new Map<string, number>();
    for (const path of left)
      for (let up = dirname(path); !tops.some((top) => isWithin(up, top)); up = dirname(up))
        counts.set(up, (counts.get(up) ?? 0) + 1);
    const fullest = [...counts.values()].reduce((a, b) => Math.max(a, b), 0);
    if (fullest < 2) break;
    // Of the folders that would do as well, the deepest takes the least with it.
    const enough = Math.min(fullest, left.length - most + 1);
    const [folder = ''] = [...counts.keys()]
      .filter((each) => (counts.get(each) ?? 0) >= enough)
      .sort((a, b) => b.length - a.length);
    left = [...left.filter((path) => !isWithin(folder, path)), folder];
  }
  return left;
}

export class Protection {
  /** This holds as of the last `renew`. */
  frozen: Frozen = { uncopied: [], linked: [], hooks: [], worktrees: [] };
  private hooks: { stamp: string; folder: string | undefined } | undefined;

  /** These files had more than one name at the last look. */
  linked = new Map<string, Stats>();

  constructor(
    private readonly place: Place,
    private readonly log: ChangeLog,
  ) {}

  /** Call this under the tracker's lock, before anything that could change a file. `script` is what is about to run. */
  async renew(script?: Script): Promise<void> {
    const { place, log } = this;
    if (place.isCheckout) return;
    const toPath = (name: string): string => `${pathOf(place, name)}`;
    const isOpen = (name: string): boolean => !place.confinement || isGranted(place, toPath(name));
    const uncopied = [...log.unprotected];
    for (const name of uncopied.filter((each) => isOpen(each) && !isFolder(each))) {
      const version = log.versionOf(name);
      if (version && isUncopied(version)) holdByLink(place, name, version);
    }
    const linked = await this.detachLinked(script);
    if (!place.confinement) return;
    const hooks = await this.hooksFolder();
    const tops = [place.workspace, place.repository?.common ?? place.workspace];
    const closed = (names: string[]): string[] => names.filter((name) => !isOpen(name)).map(toPath);
    this.frozen = {
      uncopied: fewEnough(closed(uncopied), tops).sort(),
      linked: closed(linked).sort(),
      hooks: hooks && !isGranted(place, hooks) && !place.confinement.allowWrite.includes(hooks) ? [hooks] : [],
      worktrees: otherWorktreePointers(place).filter(
        (pointer) => !place.confinement?.allowWrite.some((grant) => isWithin(grant, pointer)),
      ),
    };
  }

  /**
   * Detaches the linked files that the script names, and gives those that are left. These are frozen, so that a link
   * which the task has no need to break stays. If there are too many for that, they are all detached.
   */
  private async detachLinked(script: Script | undefined): Promise<string[]> {
    const { place, log, linked } = this;
    if (!script) return linkedOutside(linked);
    const outside = new Set(linkedOutside(linked).filter((name) => !log.unprotected.has(name)));
    const named = (await linkedFilesNamedBy(place, script)).filter((name) => outside.has(name) || !linked.has(name));
    for (const name of new Set([...named, ...(outside.size > MAX_MOUNTS ? outside : [])])) {
      if (log.unprotected.has(name) || isGranted(place, `${pathOf(place, name)}`)) continue;
      await detach(place, name).then(
        () => outside.delete(name) && linked.delete(name),
        // A file that cannot be replaced stays frozen.
        () => {},
      );
    }
    return [...outside].slice(0, MAX_MOUNTS);
  }

  private async hooksFolder(): Promise<string | undefined> {
    const { place } = this;
    const stamp = settingsStampOf(place);
    // If git cannot read its settings now, the folder that they last named stays frozen.
    if (this.hooks?.stamp !== stamp)
      this.hooks = { stamp, folder: await hooksFolderOf(place).catch(() => this.hooks?.folder) };
    return this.hooks.folder;
  }
}
