/** Putting files in place, each whole or not at all, so that a kill or a full disk leaves no cut file. */
import fs from 'node:fs';
import { anchored } from '../../os/anchored.js';
import { failpoint } from '../../os/failpoint.js';
import { lstatOrNothing } from '../../os/files.js';
import { codeOf } from '../../protocol/errors.js';
import { bytesOf, DRAFT, foldersAbove, isFolder, type Place, pathOf } from '../place.js';
import { partsOf, uncopied, type Version, versionOf } from '../store/version.js';
import { contentOf } from '../track/copy.js';
import type { Tracker } from '../track/tracker.js';
import { statsOf } from '../track/walk.js';
import type { Move } from './plan.js';

/** Gives `work` the paths of a name and of its draft, through their folder as it was opened. */
function beside(place: Place, name: string, work: (path: Buffer, draft: Buffer) => void): void {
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

function makeFolders(place: Place, folders: string[]): void {
  for (const folder of folders) if (!statsOf(place, folder)) beside(place, folder, (path) => fs.mkdirSync(path));
}

/** Only one that has nothing but folders in it. */
function removeTree(path: Buffer): void {
  for (const entry of fs.readdirSync(path, 'buffer')) {
    const inner = Buffer.concat([path, Buffer.from('/'), entry]);
    if (lstatOrNothing(inner)?.isDirectory()) removeTree(inner);
  }
  fs.rmdirSync(path);
}

/** Each says whether it was done. A file that has been saved since its copy was made is left. */
function remove(place: Place, { name, from }: Move): boolean {
  if (!isFolder(name) && onDisk(place, name) !== from) return false;
  try {
    beside(place, name, (path) => (isFolder(name) ? fs.rmdirSync(path) : fs.unlinkSync(path)));
    return true;
  } catch (error) {
    if (isFolder(name) && ['ENOTEMPTY', 'EBUSY', 'ENOENT'].includes(codeOf(error) ?? '')) return false;
    throw error;
  }
}

function write(place: Place, { name, from, to }: Move, bytes: Buffer): boolean {
  const { mode, isLink } = partsOf(to ?? '');
  let isUntouched = false;
  makeFolders(place, foldersAbove(name));
  beside(place, name, (path, draft) => {
    try {
      if (isLink) fs.symlinkSync(bytes, draft);
      else {
        const fd = fs.openSync(draft, 'wx', 0o600);
        try {
          fs.writeFileSync(fd, bytes);
          const owner = lstatOrNothing(path);
          if (owner && process.getuid?.() === 0) fs.fchownSync(fd, owner.uid, owner.gid);
          fs.fchmodSync(fd, mode & 0o7777);
          fs.fsyncSync(fd);
        } finally {
          fs.closeSync(fd);
        }
      }
      failpoint('undo-draft');
      isUntouched = onDisk(place, name) === from;
      if (isUntouched && lstatOrNothing(path)?.isDirectory()) removeTree(path);
      if (isUntouched) fs.renameSync(draft, path);
    } finally {
      fs.rmSync(draft, { force: true });
    }
  });
  return isUntouched;
}

/** What an undo that was killed left. */
export function removeDrafts({ place, log }: Tracker): void {
  for (const name of log.expected.keys())
    if (statsOf(place, name.replace(/[^/]+\/?$/, DRAFT))) beside(place, name, (_path, draft) => fs.unlinkSync(draft));
}

/** Calls `made` after each move that was made. Removals come first, since they make room. */
export async function restore(
  { place, objects }: Pick<Tracker, 'place' | 'objects'>,
  moves: Move[],
  made: (move: Move) => void,
): Promise<void> {
  const real = moves.filter(({ from, to }) => from !== to);
  for (const move of real.filter(({ to }) => !to).reverse()) if (remove(place, move)) made(move);
  for (const move of real.filter(({ name, to }) => to && isFolder(name))) {
    makeFolders(place, [...foldersAbove(move.name), move.name]);
    made(move);
  }
  const written = real.filter(({ name, to }) => to && !isFolder(name));
  const contents = objects.read(written.map(({ to }) => to ?? ''));
  for (const move of written) {
    const { value: bytes } = await contents.next();
    if (bytes && write(place, move, bytes)) made(move);
  }
  for (const move of moves) if (move.from === move.to) made(move);
}
