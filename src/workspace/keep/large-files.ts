/**
 * Holds a hard link to each file that is too large to copy and that commands may change all the same.
 * The link outlives an `rm`, but not a write in place.
 */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { lstatOrNothing } from '../../os/files.js';
import { type Place, pathOf } from '../place.js';
import { partsOf, uncopied } from '../store/version.js';
import { statsOf } from '../track/walk.js';

const linkOf = ({ store }: Place, version: string): string => join(store, 'linked-v1', partsOf(version).id);

/** Gives the path of the link, if there is one and it still holds this version. */
export function heldLinkOf(place: Place, version: string): string | undefined {
  const stats = lstatOrNothing(linkOf(place, version));
  return stats && uncopied(stats) === version ? linkOf(place, version) : undefined;
}

export function holdByLink(place: Place, name: string, version: string): void {
  if (lstatOrNothing(linkOf(place, version)) || !statsOf(place, name)?.isFile()) return;
  try {
    fs.mkdirSync(dirname(linkOf(place, version)), { recursive: true });
    fs.linkSync(pathOf(place, name), linkOf(place, version));
  } catch {
    // The home is on another file system. The person has been warned that the file has no copy.
  }
}
