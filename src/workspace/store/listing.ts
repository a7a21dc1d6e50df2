/** A listing has the versions of all of a workspace's files at one moment. It is stored as one compressed file. */
import fs from 'node:fs';
import { promisify } from 'node:util';
import { gunzipSync, gzip } from 'node:zlib';
import { replaceFile } from '../../os/files.js';
import type { Version } from './version.js';

/** A file whose stamp is still `stamp` need not be read again. */
export interface ListingEntry {
  version: Version;
  stamp?: string;
}
export type Listing = Map<string, ListingEntry>;

export const readListing = (path: string): Listing => decodeListing(fs.readFileSync(path));

/** Reads a listing that is only a cache, so one that is missing or damaged counts as empty. */
export function cachedListing(path: string): { listing: Listing; packed?: Buffer } {
  try {
    const packed = fs.readFileSync(path);
    return { listing: decodeListing(packed), packed };
  } catch {
    return { listing: new Map() };
  }
}

function decodeListing(packed: Buffer): Listing {
  const fields = gunzipSync(packed).toString('latin1').split('\0');
  const listing: Listing = new Map();
  for (let at = 0; at + 2 < fields.length; at += 3)
    listing.set(fields[at] ?? '', { version: fields[at + 1] ?? null, stamp: fields[at + 2] });
  return listing;
}

export async function writeListing(listing: Listing, ...paths: string[]): Promise<void> {
  const lines = [...listing].map(([name, { version, stamp = '' }]) =>
    version ? `${name}\0${version}\0${stamp}\0` : '',
  );
  const packed = await promisify(gzip)(Buffer.from(lines.join(''), 'latin1'), { level: 1 });
  for (const path of paths) replaceFile(path, packed);
}
