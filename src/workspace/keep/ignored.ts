/** Finds the ignored files of which copies are kept. That is all that no tool can make again, up to a limit. */
import type { Stats } from 'node:fs';
import { isMadeByTool, isRemakeable, TOOL_MARKERS } from '../../ecosystems/index.js';
import { lstatOrNothing } from '../../os/files.js';
import { foldersAbove, isFolder, isGitEntry, isHidden, type Place, pathOf } from '../place.js';
import { MAX_COPY_BYTES } from '../store/version.js';
import type { ChangeLog } from '../track/log.js';
import { pacing } from '../track/walk.js';
import { namesBelow } from './tree.js';

/** `files` counts only what is inside ignored folders, since a walk of the workspace meets the other files anyway. */
export const IGNORED_LIMITS = { files: 25_000, bytes: 2 ** 30 };

export interface IgnoredFiles {
  present: Map<string, Stats>;
  /** These ignored files and folders are new, and do not fit. */
  tooLarge: string[];
  /** These are the `.git` files and folders of the repositories that were met. */
  gitEntries: string[];
}

/** Gives a test of whether a name is, or lies in, a folder that a tool has marked as its own. */
function markedByTool(place: Place): (name: string) => boolean {
  const marked = new Map<string, boolean>();
  const isMarked = (folder: string): boolean => {
    const known = marked.get(folder) ?? TOOL_MARKERS.some((marker) => lstatOrNothing(pathOf(place, folder + marker)));
    marked.set(folder, known);
    return known;
  };
  return (name) => foldersAbove(name).some(isMarked) || (isFolder(name) && isMarked(name));
}

/** `tops` are the files and folders that git lists as ignored. One that is kept already stays so, whatever its size. */
export async function walkIgnored(
  place: Place,
  { kept, unkept }: Pick<ChangeLog, 'kept' | 'unkept'>,
  tops: Iterable<string>,
  signal?: AbortSignal,
): Promise<IgnoredFiles> {
  const result: IgnoredFiles = { present: new Map(), tooLarge: [], gitEntries: [] };
  const pace = pacing(signal);
  const isMarked = markedByTool(place);
  const choose = (names: string[], folder: string): string[] => {
    if (TOOL_MARKERS.some((marker) => names.includes(folder + marker) || names.includes(`${folder}${marker}/`)))
      return [];
    result.gitEntries.push(...names.filter(isGitEntry));
    return names.filter((name) => !isHidden(place, name) && !isMadeByTool(name));
  };

  const groups: { top: string; files: [string, Stats][]; bytes: number }[] = [];
  for (const top of tops) {
    const pause = pace();
    if (pause) await pause;
    if (unkept.has(top) || (!kept.has(top) && (isRemakeable(top) || isMarked(top)))) continue;
    const names = isFolder(top) ? await namesBelow(place, top, { most: IGNORED_LIMITS.files, choose, signal }) : [top];
    if (names.length > IGNORED_LIMITS.files && !kept.has(top)) {
      result.tooLarge.push(top);
      continue;
    }
    const group = { top, files: [] as [string, Stats][], bytes: 0 };
    for (const name of names) {
      const pause = pace();
      if (pause) await pause;
      const stats = lstatOrNothing(pathOf(place, name));
      if (stats?.isDirectory() !== isFolder(name)) continue;
      group.files.push([name, stats]);
      if (stats.isFile() && stats.size <= MAX_COPY_BYTES) group.bytes += stats.size;
    }
    groups.push(group);
  }

  // The smallest go first, so that one large folder does not crowd out a `.env`.
  groups.sort((a, b) => Number(kept.has(b.top)) - Number(kept.has(a.top)) || a.bytes - b.bytes);
  const left = { ...IGNORED_LIMITS };
  for (const { top, files, bytes } of groups) {
    const inside = Math.max(0, files.length - 1);
    if (!kept.has(top) && (inside > left.files || bytes > left.bytes)) {
      result.tooLarge.push(top);
      continue;
    }
    left.files = Math.max(0, left.files - inside);
    left.bytes = Math.max(0, left.bytes - bytes);
    for (const [name, stats] of files) result.present.set(name, stats);
  }
  return result;
}
