/**
 * Python trusts a compiled file if its source has the same size and was written in the same second. A task is quick
 * enough for that, as in `git stash; pytest; git stash pop`, and its checks would then run code that is no longer there.
 */
import fs from 'node:fs';
import { anchored } from '../../os/anchored.js';
import { bytesOf, type Place, pathOf } from '../place.js';
import { entriesOf, type Found, statsOf } from './walk.js';

/** Whether it was compiled in the second that its source has as its time, but before the source's last change. */
const mayBeStale = (compiled: fs.Stats, source: fs.Stats): boolean =>
  compiled.mtimeMs >= Math.floor(source.mtimeMs / 1000) * 1000 && compiled.mtimeMs <= source.ctimeMs;

/** Removes the compiled files that may hide one of these changes. Gives the name of each, with that of its source. */
export function removeStaleBytecode(place: Place, changed: Found): Map<string, string> {
  const removed = new Map<string, string>();
  const sources = [...changed.keys()].filter((name) => name.endsWith('.py'));
  for (const folder of new Set(sources.map((name) => name.slice(0, name.lastIndexOf('/') + 1)))) {
    const cache = `${folder}__pycache__/`;
    for (const entry of entriesOf(place, cache) ?? []) {
      const name = `${folder}${entry.split('.')[0]}.py`;
      const source = entry.endsWith('.pyc') ? changed.get(name) : undefined;
      const compiled = source && statsOf(place, cache + entry);
      if (compiled && mayBeStale(compiled, source) && remove(place, cache, entry)) removed.set(cache + entry, name);
    }
  }
  return removed;
}

/** A file that cannot be removed is left, since the look matters more. */
function remove(place: Place, folder: string, entry: string): boolean {
  try {
    anchored(pathOf(place, folder), (_fd, anchor) => fs.unlinkSync(Buffer.concat([anchor, bytesOf(`/${entry}`)])));
    return true;
  } catch {
    return false;
  }
}
