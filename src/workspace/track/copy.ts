/** Stores a copy of each file that a walk found. */
import fs from 'node:fs';
import { anchored } from '../../os/anchored.js';
import { TICK_MS } from '../../os/stretches.js';
import { isFolder, type Place, pathOf } from '../place.js';
import type { Listing } from '../store/listing.js';
import { MAX_LOOSE_FILES, type Objects } from '../store/objects.js';
import { FOLDER, MAX_COPY_BYTES, partsOf, stampOf, uncopied, versionOf } from '../store/version.js';
import { type Found, pacing, statsOf } from './walk.js';

/** One snapshot copies at most this much. The smallest files go first, so it is the largest that are left out. */
const MAX_SNAPSHOT_BYTES = 2 * 2 ** 30;

/** Reads a file, or a link's target. Gives undefined if it is unreadable, too large, or no longer of that kind. */
export function contentOf(place: Place, name: string, stats: fs.Stats): Buffer | undefined {
  const path = pathOf(place, name);
  try {
    if (stats.isSymbolicLink()) return fs.readlinkSync(path, 'buffer');
    if (!stats.isFile()) return undefined;
    return anchored(path, (fd) => (fs.fstatSync(fd).size > MAX_COPY_BYTES ? undefined : fs.readFileSync(fd)));
  } catch {
    return undefined;
  }
}

export interface CopyOptions {
  objects: Objects;
  /** These versions are stored already, and are not stored again. */
  stored: Listing;
  signal?: AbortSignal;
  /** This is called before a pack is made, so that the caller can add existing packs to the store first. */
  beforePack?(): void;
}

export async function copy(
  place: Place,
  found: Found,
  { objects, stored, signal, beforePack }: CopyOptions,
): Promise<Listing> {
  const listing: Listing = new Map();
  const pace = pacing(signal);
  const unread: [string, fs.Stats][] = [];
  for (const [name, stats] of found) {
    if (!stats || isFolder(name)) listing.set(name, { version: stats ? FOLDER : null });
    else unread.push([name, stats]);
  }
  /** Notes the file's version, and gives its content if that has yet to be stored. */
  const read = (name: string, stats: fs.Stats, wanted = true): Buffer | undefined => {
    // A file can change twice within one tick of the kernel's clock and keep its ctime.
    // So a file that has only just changed gets no stamp, and the next look reads it again.
    const stamp = Date.now() - stats.ctimeMs > 2 * TICK_MS ? stampOf(stats) : undefined;
    const bytes = wanted ? contentOf(place, name, stats) : undefined;
    const version = bytes ? versionOf(stats.mode, bytes) : statsOf(place, name) ? uncopied(stats) : null;
    listing.set(name, { version, stamp });
    return version === stored.get(name)?.version ? undefined : bytes;
  };

  let bytesLeft = MAX_SNAPSHOT_BYTES;
  const toPack: [string, fs.Stats][] = [];
  for (const [name, stats] of unread.sort(([, a], [, b]) => a.size - b.size)) {
    await pace();
    bytesLeft -= stats.size;
    const bytes = read(name, stats, bytesLeft >= 0);
    if (bytes && unread.length > MAX_LOOSE_FILES) toPack.push([name, stats]);
    else if (bytes) await objects.put(stats.mode, bytes);
  }
  if (toPack.length === 0) return listing;

  beforePack?.();
  const idAt = (name: string): string => partsOf(listing.get(name)?.version ?? '').id;
  const missing = await objects.missing(
    toPack.map(([name]) => idAt(name)),
    signal,
  );
  // The files are read a second time, since there may be too many to hold in memory.
  async function* contents(): AsyncGenerator<Buffer> {
    for (const [name, stats] of toPack) {
      await pace();
      const bytes = missing.has(idAt(name)) && read(name, stats);
      if (bytes) yield bytes;
    }
  }
  if (missing.size > 0) await objects.pack(contents(), signal);
  return listing;
}
