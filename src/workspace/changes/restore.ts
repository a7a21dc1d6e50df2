/** Puts files in place. Each is replaced atomically, so that a kill or a full disk leaves no truncated file. */
import fs from 'node:fs';
import { anchored } from '../../os/anchored.js';
import { failpoint } from '../../os/failpoint.js';
import { lstatOrNothing } from '../../os/files.js';
import { codeOf } from '../../protocol/errors.js';
import { heldLinkOf } from '../keep/large-files.js';
import { bytesOf, DRAFT, foldersAbove, isFolder, type Place, pathOf } from '../place.js';
import { isUncopied, partsOf, uncopied, type Version, versionOf } from '../store/version.js';
import { contentOf } from '../track/copy.js';
import type { Tracker } from '../track/tracker.js';
import { statsOf } from '../track/walk.js';
import type { Move } from './move.js';

/**
 * Calls `work` with the paths of a file and of its draft.
 * Both go through the open folder, so a link cannot redirect them.
 */
function inFolderOf(place: Place, name: string, work: (path: Buffer, draft: Buffer) => void): void {
  const [, folder = '', entry = ''] = /^(.*?)([^/]+)\/?$/s.exec(name) ?? [];
  anchored(pathOf(place, folder), (_fd, anchor) =>
    work(Buffer.concat([anchor, bytesOf(`/${entry}`)]), Buffer.concat([anchor, bytesOf(`/${DRAFT}`)])),
  );
}

export function onDisk(place: Place, name: string): Version {
  const stats = statsOf(place, name);
  const bytes = stats && contentOf(place, name, stats);
  return !stats ? null : bytes ? versionOf(stats.mode, bytes) : uncopied(stats);
}

/** Each of the `folders` is inside the one before it, so those above one that exists need no look. */
function makeFolders(place: Place, folders: string[]): void {
  const missing = folders.slice(folders.findLastIndex((folder) => statsOf(place, folder)) + 1);
  for (const folder of missing) inFolderOf(place, folder, (path) => fs.mkdirSync(path));
}

/** Makes the folders between `top`, which exists, and a name below it. */
export function makeFoldersBelow(place: Place, top: string, name: string): void {
  makeFolders(
    place,
    foldersAbove(name.slice(top.length)).map((folder) => top + folder),
  );
}

/** Removes a tree of empty folders. It throws if there is a file in it. */
function removeEmptyTree(path: Buffer): void {
  for (const entry of fs.readdirSync(path, 'buffer')) {
    const inner = Buffer.concat([path, Buffer.from('/'), entry]);
    if (lstatOrNothing(inner)?.isDirectory()) removeEmptyTree(inner);
  }
  fs.rmdirSync(path);
}

/** `remove` and `write` say whether they acted. They leave a file that has been saved since its copy was made. */
function remove(place: Place, { name, from }: Move): boolean {
  if (!isFolder(name) && onDisk(place, name) !== from) return false;
  try {
    inFolderOf(place, name, (path) => (isFolder(name) ? fs.rmdirSync(path) : fs.unlinkSync(path)));
    return true;
  } catch (error) {
    if (isFolder(name) && ['ENOTEMPTY', 'EBUSY', 'ENOENT'].includes(codeOf(error) ?? '')) return false;
    throw error;
  }
}

/** `source` is the content, or the path of a hard link to a file that was too large to copy. */
function write(place: Place, { name, from, to }: Move, source: Buffer | string, syncs: boolean): boolean {
  const { mode, isLink } = partsOf(to ?? '');
  let isUntouched = false;
  makeFolders(place, foldersAbove(name));
  inFolderOf(place, name, (path, draft) => {
    try {
      if (typeof source === 'string') fs.linkSync(source, draft);
      else if (isLink) fs.symlinkSync(source, draft);
      else {
        const fd = fs.openSync(draft, 'wx', 0o600);
        try {
          fs.writeFileSync(fd, source);
          const owner = lstatOrNothing(path);
          if (owner && process.getuid?.() === 0) fs.fchownSync(fd, owner.uid, owner.gid);
          fs.fchmodSync(fd, mode & 0o7777);
          if (syncs) fs.fsyncSync(fd);
        } finally {
          fs.closeSync(fd);
        }
      }
      failpoint('undo-draft');
      isUntouched = onDisk(place, name) === from;
      if (isUntouched && lstatOrNothing(path)?.isDirectory()) removeEmptyTree(path);
      if (isUntouched) fs.renameSync(draft, path);
    } finally {
      fs.rmSync(draft, { force: true });
    }
  });
  return isUntouched;
}

/** Removes the drafts that a killed undo left behind. */
export function removeDrafts({ place, log }: Tracker): void {
  for (const name of log.expected.keys())
    if (statsOf(place, name.replace(/[^/]+\/?$/, DRAFT)))
      inFolderOf(place, name, (_path, draft) => fs.unlinkSync(draft));
}

/**
 * Makes the moves, and calls `onMade` after each one that succeeds. Removals come first, since they may free a name.
 * A caller may turn `syncs` off for a folder that holds nobody's work yet, and flush it all at once.
 */
export async function restore(
  { place, objects }: Pick<Tracker, 'place' | 'objects'>,
  moves: Move[],
  onMade: (move: Move) => void,
  { syncs = true } = {},
): Promise<void> {
  const effective = moves.filter(({ from, to }) => from !== to);
  for (const move of effective.filter(({ to }) => !to).reverse()) if (remove(place, move)) onMade(move);
  for (const move of effective.filter(({ name, to }) => to && isFolder(name))) {
    makeFolders(place, [...foldersAbove(move.name), move.name]);
    onMade(move);
  }
  const written = effective.filter(({ name, to }) => to && !isFolder(name));
  const contents = objects.read(written.flatMap(({ to }) => (to && !isUncopied(to) ? to : [])));
  for (const move of written) {
    const source = isUncopied(move.to) ? heldLinkOf(place, move.to ?? '') : (await contents.next()).value;
    if (source && write(place, move, source, syncs)) onMade(move);
  }
  for (const move of moves) if (move.from === move.to) onMade(move);
}
