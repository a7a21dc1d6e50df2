/** Reads files and folders without following links, for the walks that need no word from git. */
import fs from 'node:fs';
import { anchored } from '../../os/anchored.js';
import { isFolder, type Place, pathOf } from '../place.js';
import { contentOf } from '../track/copy.js';
import { pacing, statsOf } from '../track/walk.js';

/** Gives a regular file's bytes as Latin-1 text, and an empty text for anything else. */
export function textIn(place: Place, name: string): string {
  const stats = statsOf(place, name);
  return (stats?.isFile() && contentOf(place, name, stats)?.toString('latin1')) || '';
}

/** Gives the names in a folder. It gives none if the folder is gone or unreadable, or lies behind a link. */
export function namesInFolder(place: Place, folder: string): string[] {
  try {
    const options = { encoding: 'latin1', withFileTypes: true } as const;
    return anchored(pathOf(place, folder), (_fd, anchor) => fs.readdirSync(anchor, options))
      .filter((entry) => entry.isFile() || entry.isDirectory() || entry.isSymbolicLink())
      .map((entry) => folder + entry.name + (entry.isDirectory() ? '/' : ''));
  } catch {
    return [];
  }
}

export interface TreeOptions {
  /** The listing stops once it has more names than this. */
  most: number;
  /** Chooses which of a folder's names are listed. A folder among them is entered. */
  choose(names: string[], folder: string): string[];
  signal?: AbortSignal;
}

/** Lists `top` and what is below it. No file's stats are read, so a folder that is too large costs little. */
export async function namesBelow(place: Place, top: string, { most, choose, signal }: TreeOptions): Promise<string[]> {
  const names = [top];
  const pace = pacing(signal);
  for (const name of names) {
    if (names.length > most) break;
    if (!isFolder(name)) continue;
    await pace();
    for (const inner of choose(namesInFolder(place, name), name)) names.push(inner);
  }
  return names;
}
