/** Storing the files that a walk found. */
import fs from 'node:fs';
import { anchored } from '../../os/anchored.js';
import { TICK_MS } from '../../os/stretches.js';
import { isFolder, type Place, pathOf } from '../place.js';
import type { Listing } from '../store/listing.js';
import type { Objects } from '../store/objects.js';
import { FOLDER, LARGEST_COPY, partsOf, stampOf, uncopied, versionOf } from '../store/version.js';
import { type Found, pacing, statsOf } from './walk.js';

/** More than this go in a pack. */
const FEW = 40;
/** Of one snapshot. Past it, the largest files are left out. */
const MOST_BYTES = 2 * 2 ** 30;

/** Nothing if it cannot be read, is too large, or is no longer what it was. */
export function contentOf(place: Place, name: string, stats: fs.Stats): Buffer | undefined {
  const path = pathOf(place, name);
  try {
    if (stats.isSymbolicLink()) return fs.readlinkSync(path, 'buffer');
    if (!stats.isFile()) return undefined;
    return anchored(path, (fd) => (fs.fstatSync(fd).size > LARGEST_COPY ? undefined : fs.readFileSync(fd)));
  } catch {
    return undefined;
  }
}

export interface Copying {
  objects: Objects;
  /** Versions that are stored already. */
  stored: Listing;
  signal?: AbortSignal;
  /** Called before a pack is made. */
  beforeMany?(): void;
}

export async function copy(
  place: Place,
  found: Found,
  { objects, stored, signal, beforeMany }: Copying,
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
    // A file can change twice within one tick of the clock that stamps it.
    const stamp = Date.now() - stats.ctimeMs > 2 * TICK_MS ? stampOf(stats) : undefined;
    const bytes = wanted ? contentOf(place, name, stats) : undefined;
    const version = bytes ? versionOf(stats.mode, bytes) : statsOf(place, name) ? uncopied(stats) : null;
    listing.set(name, { version, stamp });
    return version === stored.get(name)?.version ? undefined : bytes;
  };

  let room = MOST_BYTES;
  const many: [string, fs.Stats][] = [];
  for (const [name, stats] of unread.sort(([, a], [, b]) => a.size - b.size)) {
    await pace();
    room -= stats.size;
    const bytes = read(name, stats, room >= 0);
    if (bytes && unread.length > FEW) many.push([name, stats]);
    else if (bytes) await objects.put(stats.mode, bytes);
  }
  if (many.length === 0) return listing;

  beforeMany?.();
  const idAt = (name: string): string => partsOf(listing.get(name)?.version ?? '').id;
  const missing = await objects.missing(
    many.map(([name]) => idAt(name)),
    signal,
  );
  // Read again, rather than held in memory meanwhile.
  async function* contents(): AsyncGenerator<Buffer> {
    for (const [name, stats] of many) {
      await pace();
      const bytes = missing.has(idAt(name)) && read(name, stats);
      if (bytes) yield bytes;
    }
  }
  if (missing.size > 0) await objects.pack(contents(), signal);
  return listing;
}
