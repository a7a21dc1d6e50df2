/** Finding the files of a workspace that are not as they were. Only a new name costs a call to git. */

import fs from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { isRunnerFile } from '../../ecosystems/index.js';
import { anchored } from '../../os/anchored.js';
import { lstatOrNothing } from '../../os/files.js';
import { codeOf } from '../../protocol/errors.js';
import { foldersAbove, isFolder, isHidden, type Place, pathOf } from '../place.js';
import { ignoredIn } from '../repository.js';
import type { Listing } from '../store/listing.js';
import { isUncopied, stampOf } from '../store/version.js';

const MOST_NAMES = 500_000;
const SLICE_MS = 20;

/** What is at each name now. With no stats, nothing is. */
export type Found = Map<string, fs.Stats | undefined>;

/** Gives a function for long loops to await, so that the worker's other tasks, and a cancel, get their turn. */
export function pacing(signal?: AbortSignal): () => Promise<void> | undefined {
  let since = performance.now();
  return () => {
    if (performance.now() - since < SLICE_MS) return undefined;
    return setImmediate().then(() => {
      signal?.throwIfAborted();
      since = performance.now();
    });
  };
}

/** Nothing if it lies behind a link. */
export function statsOf(place: Place, name: string): fs.Stats | undefined {
  const stats = lstatOrNothing(pathOf(place, name));
  if (stats?.isDirectory() !== isFolder(name)) return undefined;
  try {
    return anchored(pathOf(place, name.replace(/[^/]+\/?$/, '')) || '/', () => stats);
  } catch {
    return undefined;
  }
}

export function isTouched(files: Listing, name: string, stats: fs.Stats | undefined): boolean {
  const held = files.get(name);
  if (!stats || !held?.version) return !stats !== !held?.version;
  return !isFolder(name) && held.stamp !== stampOf(stats);
}

export interface Walked {
  found: Found;
  /** Those that are as in the `earlier` listing. */
  same: Listing;
  ignored: string[];
  /** Folders that were not looked into, for the number of files. */
  unwalked: string[];
}

/** With `earlier`, it is a first walk, and every file is either found or the same. */
export async function walk(
  place: Place,
  known: { files: Listing; ignored: Set<string> },
  { signal, earlier }: { signal?: AbortSignal; earlier?: Listing },
): Promise<Walked> {
  const walked: Walked = { found: new Map(), same: new Map(), ignored: [], unwalked: [] };
  const met = new Set<string>();
  const closed: string[] = [];
  const pace = pacing(signal);
  const ignoring = new Map<string, Set<string>>();
  // Breadth first, so that it is the deepest folders that a limit leaves out.
  const queue = [{ folder: '', repository: '' }];
  for (const { folder, repository: outer } of queue) {
    const entries = met.size > MOST_NAMES ? undefined : entriesOf(place, folder);
    if (!entries) (met.size > MOST_NAMES ? walked.unwalked : closed).push(folder);
    const repository = entries?.includes('.git') ? folder : outer;
    const above = folder ? [...foldersAbove(folder), folder] : [];
    for (const entry of entries ?? []) {
      const pause = pace();
      if (pause) await pause;
      const stats = lstatOrNothing(pathOf(place, folder + entry));
      const name = folder + entry + (stats?.isDirectory() ? '/' : '');
      if (!stats || known.ignored.has(name)) continue;
      if (!known.files.has(name)) {
        if (isHidden(place, name) || !(stats.isFile() || stats.isDirectory() || stats.isSymbolicLink())) continue;
        if (!ignoring.has(repository)) ignoring.set(repository, await ignoredIn(place, repository, signal));
        const ignored = ignoring.get(repository);
        if (
          ignored?.size &&
          (ignored.has(name) || above.some((each) => ignored.has(each))) &&
          !(place.isChecked && isRunnerFile(name))
        ) {
          walked.ignored.push(name);
          continue;
        }
      }
      met.add(name);
      const held = earlier?.get(name);
      if (isTouched(earlier ?? known.files, name, stats) || (held && isUncopied(held.version)))
        walked.found.set(name, stats);
      else if (held) walked.same.set(name, held);
      if (stats.isDirectory()) queue.push({ folder: name, repository });
    }
  }
  // What is held stays so, even if it has since been ignored.
  for (const name of known.files.keys()) {
    if (met.has(name) || closed.some((folder) => name.startsWith(folder))) continue;
    const stats = statsOf(place, name);
    if (isTouched(known.files, name, stats)) walked.found.set(name, stats);
  }
  return walked;
}

/** Nothing if we may not look. */
function entriesOf(place: Place, folder: string): string[] | undefined {
  try {
    return anchored(pathOf(place, folder), (_fd, anchor) => fs.readdirSync(anchor, 'latin1'));
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP', 'ESTALE'].includes(codeOf(error) ?? '')) return [];
    if (['EACCES', 'ENAMETOOLONG'].includes(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}
