/** Walks two copies of a folder side by side, and copies from one to the other. No link is ever followed. */
import fs from 'node:fs';
import { lstatOrNothing } from '../../os/files.js';
import { foldersAbove, type Place, pathOf } from '../place.js';
import { pacing } from '../track/walk.js';
import { copyNames, entriesOf } from './lend.js';

export interface Roots {
  source: string;
  target: string;
}

export interface Entry {
  /** A folder's name has no slash at its end here, since the other side may have a file of that name. */
  name: string;
  source: fs.Stats | undefined;
  target: fs.Stats | undefined;
  /** The source has a file, a link or an empty folder here. Copying all of those copies everything. */
  isLeaf: boolean;
}

export const pathIn = (root: string, name: string): string | Buffer => pathOf({ workspace: root }, name);

const isReachable = (root: string, name: string): boolean =>
  foldersAbove(name).every((folder) => lstatOrNothing(pathIn(root, folder))?.isDirectory() !== false);

/** A copy keeps its file's time and size, so a difference in those means that one of the two was written. */
export const differ = (one: fs.Stats, other: fs.Stats): boolean =>
  one.mode !== other.mode || one.size !== other.size || Math.abs(one.mtimeMs - other.mtimeMs) >= 1;

/** Visits all that either side has at or below `tops`, and a folder after its contents. The empty name is the root. */
export async function compare(
  roots: Roots,
  tops: string[],
  isSkipped: (name: string) => boolean,
  visit: (entry: Entry) => void,
): Promise<void> {
  const pace = pacing();
  const descend = async (name: string, inSource: boolean, inTarget: boolean): Promise<void> => {
    if (isSkipped(name)) return;
    await pace();
    const source = inSource ? lstatOrNothing(pathIn(roots.source, name)) : undefined;
    const target = inTarget ? lstatOrNothing(pathIn(roots.target, name)) : undefined;
    const ofSource = source?.isDirectory() ? entriesOf(pathIn(roots.source, name)) : [];
    const ofTarget = target?.isDirectory() ? entriesOf(pathIn(roots.target, name)) : [];
    for (const entry of new Set([...ofSource, ...ofTarget]))
      await descend(name ? `${name}/${entry}` : entry, ofSource.length > 0, ofTarget.length > 0);
    const isCopyable = source?.isFile() || source?.isSymbolicLink() || source?.isDirectory();
    if (name) visit({ name, source, target, isLeaf: isCopyable === true && ofSource.length === 0 });
  };
  for (const top of tops.map((name) => name.replace(/\/$/, '')))
    await descend(top, isReachable(roots.source, top), isReachable(roots.target, top));
}

/** Puts the source's files in the place of the target's. `place` has the sandbox that may read the source. */
export async function replaceEntries(place: Place, { source, target }: Roots, names: string[]): Promise<void> {
  const pace = pacing();
  const free: string[] = [];
  for (const name of names) {
    await pace();
    if (!isReachable(target, name) || lstatOrNothing(pathIn(target, name))?.isDirectory()) continue;
    // A write in place would go through a link.
    fs.rmSync(pathIn(target, name), { force: true });
    free.push(name);
  }
  await copyNames(place, source, target, free);
}
