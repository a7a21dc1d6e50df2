/**
 * Replaces a file's content in place, which keeps its inode, mode, owner, links and attributes.
 *
 * The order is: grow, overwrite, shrink. Growing comes first so that a full disk is met while the old content is whole.
 * `progress` knows each state that this order passes through, so the two must change together.
 */
import type { FileHandle } from 'node:fs/promises';

/** A file's size and its first bytes. They are all of its bytes, or at least as many as will be overwritten. */
export interface Snapshot {
  bytes: Buffer;
  size: number;
}

export type Progress = 'done' | 'unfinished' | 'foreign';

/** Says how far a change from `before` to `after` has come. An undefined snapshot is a missing file. */
export function progress(now: Snapshot | undefined, before: Snapshot | undefined, after: Buffer): Progress {
  if (!now) return before ? 'foreign' : 'unfinished';
  if (now.size === after.length && now.bytes.equals(after)) return 'done';
  const old = before ?? { bytes: Buffer.alloc(0), size: 0 };
  const fullSize = Math.max(old.size, after.length);
  if (now.size < old.size || now.size > fullSize) return 'foreign';
  const grown = now.bytes.subarray(old.size).equals(after.subarray(old.size, now.size));
  const overwritten = now.size === fullSize ? commonPrefix(now.bytes, after) : 0;
  const restIsOld = now.bytes.subarray(overwritten, old.size).equals(old.bytes.subarray(overwritten));
  return grown && restIsOld ? 'unfinished' : 'foreign';
}

/** Brings a file to `after`, from `before` or from any state on the way. */
export async function overwrite(file: FileHandle, before: Snapshot, after: Buffer): Promise<void> {
  if (after.length > before.size) {
    await writeAt(file, after, before.size, after.length);
    // Some file systems report a full disk only at a sync.
    await file.sync();
  }
  await writeAt(file, after, commonPrefix(before.bytes, after), Math.min(before.size, after.length));
  await file.truncate(after.length);
  await file.sync();
}

/** Puts back the old content after a failed `overwrite`. It writes only what differs, since space may be short. */
export async function restore(file: FileHandle, before: Snapshot, now: Buffer): Promise<void> {
  await file.truncate(before.size);
  let end = before.bytes.length;
  while (end > 0 && now[end - 1] === before.bytes[end - 1]) end--;
  await writeAt(file, before.bytes, commonPrefix(before.bytes, now), end);
  await file.sync();
}

async function writeAt(file: FileHandle, bytes: Buffer, start: number, end: number): Promise<void> {
  for (let at = start; at < end; ) at += (await file.write(bytes, at, end - at, at)).bytesWritten;
}

function commonPrefix(a: Buffer, b: Buffer): number {
  const most = Math.min(a.length, b.length);
  let length = 0;
  while (length < most && a[length] === b[length]) length++;
  return length;
}
