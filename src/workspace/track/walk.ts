/**
 * Finds the files of a workspace that have changed. Git is called only for a new name, to ask whether it is ignored.
 */

import fs from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { isRunnerFile } from '../../ecosystems/index.js';
import { anchored } from '../../os/anchored.js';
import { lstatOrNothing } from '../../os/files.js';
import { codeOf } from '../../protocol/errors.js';
import { foldersAbove, isFolder, isGitEntry, isHidden, type Place, pathOf } from '../place.js';
import { ignoredIn } from '../repository.js';
import type { Listing } from '../store/listing.js';
import { isUncopied, stampOf } from '../store/version.js';

const MAX_NAMES = 500_000;
const SLICE_MS = 20;

/** The present stats of each name that may have changed. Undefined means that the file is gone. */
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

/** Gives undefined if the name is missing, is a file where a folder is meant or the reverse, or lies behind a link. */
export function statsOf(place: Place, name: string): fs.Stats | undefined {
  const stats = lstatOrNothing(pathOf(place, name));
  if (stats?.isDirectory() !== isFolder(name)) return undefined;
  try {
    return anchored(pathOf(place, name.replace(/[^/]+\/?$/, '')) || '/', () => stats);
  } catch {
    return undefined;
  }
}

/** Whether the file was made, removed or touched since `files` listed it. */
export function isTouched(files: Listing, name: string, stats: fs.Stats | undefined): boolean {
  const entry = files.get(name);
  if (!stats || !entry?.version) return !stats !== !entry?.version;
  return !isFolder(name) && entry.stamp !== stampOf(stats);
}

export interface Walked {
  found: Found;
  /** The entries of the `earlier` listing that still hold. */
  same: Listing;
  ignored: string[];
  /** Git ignores these files too, but they are tracked all the same. */
  trackedThoughIgnored: string[];
  /** These are the `.git` files and folders that were met. */
  gitEntries: string[];
  /** These files have more than one name. */
  linked: Map<string, fs.Stats>;
  /** The folders that were not entered, because the workspace has too many files. */
  unwalked: string[];
}

export const nothingWalked = (): Walked => ({
  found: new Map(),
  same: new Map(),
  ignored: [],
  trackedThoughIgnored: [],
  gitEntries: [],
  linked: new Map(),
  unwalked: [],
});

/** A task's first walk passes `earlier`, an earlier task's listing. Every file then ends up in `found` or in `same`. */
export async function walk(
  place: Place,
  known: { files: Listing; ignored: Set<string> },
  { signal, earlier }: { signal?: AbortSignal; earlier?: Listing },
): Promise<Walked> {
  const walked = nothingWalked();
  const visited = new Set<string>();
  const unreadable: string[] = [];
  const pace = pacing(signal);
  const ignoredByRepository = new Map<string, Set<string>>();
  // The walk is breadth first, so that the limit on names leaves out the deepest folders.
  const queue = [{ folder: '', repository: '' }];
  for (const { folder, repository: outer } of queue) {
    const entries = visited.size > MAX_NAMES ? undefined : entriesOf(place, folder);
    if (!entries) (visited.size > MAX_NAMES ? walked.unwalked : unreadable).push(folder);
    const repository = entries?.includes('.git') ? folder : outer;
    const above = folder ? [...foldersAbove(folder), folder] : [];
    for (const entry of entries ?? []) {
      const pause = pace();
      if (pause) await pause;
      const stats = lstatOrNothing(pathOf(place, folder + entry));
      const name = folder + entry + (stats?.isDirectory() ? '/' : '');
      if (!stats || known.ignored.has(name)) continue;
      if (!known.files.has(name)) {
        if (isGitEntry(name)) walked.gitEntries.push(name);
        if (isHidden(place, name) || !(stats.isFile() || stats.isDirectory() || stats.isSymbolicLink())) continue;
        if (!ignoredByRepository.has(repository))
          ignoredByRepository.set(repository, await ignoredIn(place, repository, signal));
        const ignored = ignoredByRepository.get(repository);
        const isIgnored = ignored?.size && (ignored.has(name) || above.some((each) => ignored.has(each)));
        // A file that a test runner loads could decide a check, so it is tracked even if git ignores it.
        if (isIgnored && !(place.isChecked && isRunnerFile(name))) {
          walked.ignored.push(name);
          continue;
        }
        if (isIgnored) walked.trackedThoughIgnored.push(name);
      }
      visited.add(name);
      if (stats.nlink > 1 && stats.isFile()) walked.linked.set(name, stats);
      const earlierEntry = earlier?.get(name);
      if (isTouched(earlier ?? known.files, name, stats) || (earlierEntry && isUncopied(earlierEntry.version)))
        walked.found.set(name, stats);
      else if (earlierEntry) walked.same.set(name, earlierEntry);
      if (stats.isDirectory()) queue.push({ folder: name, repository });
    }
  }
  // A tracked file that the walk did not reach, such as one that was deleted, is checked by name.
  for (const name of known.files.keys()) {
    if (visited.has(name) || unreadable.some((folder) => name.startsWith(folder))) continue;
    const stats = statsOf(place, name);
    if (isTouched(known.files, name, stats)) walked.found.set(name, stats);
  }
  return walked;
}

/** Gives no entries if the folder is gone, and undefined if it cannot be read. */
export function entriesOf(place: Place, folder: string): string[] | undefined {
  try {
    return anchored(pathOf(place, folder), (_fd, anchor) => fs.readdirSync(anchor, 'latin1'));
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP', 'ESTALE'].includes(codeOf(error) ?? '')) return [];
    if (['EACCES', 'ENAMETOOLONG'].includes(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}
