/** Finds what is kept of a git folder, apart from its objects: its own files, its refs, and a mark of its identity. */
import type { Stats } from 'node:fs';
import { lstatOrNothing } from '../../os/files.js';
import { TICK_MS } from '../../os/stretches.js';
import { isFolder, type Place, pathOf } from '../place.js';
import { pointerTo, stampOf } from '../store/version.js';
import { pacing, statsOf } from '../track/walk.js';
import { birthOf } from './birth.js';
import { holdsRefs, refsIn } from './refs.js';
import { namesBelow } from './tree.js';

const MAX_NAMES = 50_000;
/** Git never removes this folder. So if it is gone, or is another, the repository has been wiped. */
export const IDENTITY = 'objects/pack';

/** Objects are linked instead, and git's drafts and locks must never come back. */
const LEFT_OUT = /^objects\/(?!info\/(alternates)?$|pack\/$)|^(lfs|annex)\/|\.(lock|sample|pid)$|^dogged-index-/;

export interface GitFolder {
  files: Map<string, Stats>;
  /** These are the versions of the refs and the identity. It is undefined if git could not read them. */
  pointers: Map<string, string> | undefined;
  /** These are the git folders of its submodules. */
  modules: string[];
}

export class GitFolderReader {
  /** By git folder: its refs, and the stamps of the files that they were read from. */
  private readonly cache = new Map<string, { stamps: string; refs: Map<string, string> }>();

  constructor(private readonly place: Place) {}

  async read(folder: string, signal?: AbortSignal): Promise<GitFolder> {
    const { place } = this;
    const modules: string[] = [];
    const choose = (names: string[], parent: string): string[] => {
      const isModule =
        /^(worktrees\/[^/]+\/)?modules\/./.test(parent.slice(folder.length)) && names.includes(`${parent}HEAD`);
      if (isModule) modules.push(parent);
      return isModule ? [] : names.filter((name) => !LEFT_OUT.test(name.slice(folder.length)));
    };
    const files = new Map<string, Stats>();
    const refFiles = new Map<string, Stats>();
    const pace = pacing(signal);
    for (const name of await namesBelow(place, folder, { most: MAX_NAMES, choose, signal })) {
      await pace();
      const inner = name.slice(folder.length);
      const stats = lstatOrNothing(pathOf(place, name));
      if (stats?.isDirectory() !== isFolder(name)) continue;
      if (holdsRefs(inner)) refFiles.set(name, stats);
      // Git cannot open a repository without its reftable, so that is also kept as files.
      if (!holdsRefs(inner) || inner.startsWith('reftable/')) files.set(name, stats);
    }
    const refs = await this.refs(folder, refFiles).catch(() => undefined);
    const pointers = refs && new Map([...refs].map(([name, id]) => [name, pointerTo(id)]));
    const packs = statsOf(place, `${folder}${IDENTITY}/`);
    if (packs) pointers?.set(folder + IDENTITY, pointerTo(`${packs.ino}:${Math.floor(birthOf(packs) ?? 0)}`));
    return { files, pointers, modules };
  }

  private async refs(folder: string, files: Map<string, Stats>): Promise<Map<string, string>> {
    const stamps = [...files].map(([name, stats]) => `${name} ${stampOf(stats)}`).join();
    const known = this.cache.get(folder);
    if (known?.stamps === stamps) return known.refs;
    const isSettled = [...files.values()].every(({ ctimeMs }) => Date.now() - ctimeMs > 2 * TICK_MS);
    const refs = await refsIn(this.place, folder, [...files.keys()]);
    if (isSettled) this.cache.set(folder, { stamps, refs });
    return refs;
  }
}
