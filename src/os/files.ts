/** Writes small files atomically, so that each is either whole or absent whenever the process dies. */

import { execFile, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { codeOf } from '../protocol/errors.js';
import { parseJson } from '../text/json.js';
import { randomHex } from './random.js';

export function syncFolder(folder: string): void {
  const fd = fs.openSync(folder, 'r');
  try {
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

function publish(path: string, content: string | Buffer, move: (from: string, to: string) => void): void {
  const temporary = `${dirname(path)}/.tmp-${randomHex(6)}`;
  try {
    fs.writeFileSync(temporary, content, { flag: 'wx', mode: 0o600, flush: true });
    move(temporary, path);
  } finally {
    removeFile(temporary);
  }
  syncFolder(dirname(path));
}

export function replaceFile(path: string, content: string | Buffer): void {
  publish(path, content, fs.renameSync);
}

/** Of several processes that create one path, exactly one gets `true`. */
export function createFile(path: string, content: string): boolean {
  try {
    publish(path, content, fs.linkSync);
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  }
}

export function removeFile(path: string): void {
  unlessMissing(() => fs.unlinkSync(path));
}

/** Removes a folder even if parts of it are read-only, as Go's cache is. */
export function removeTree(path: string): void {
  try {
    fs.rmSync(path, { recursive: true, force: true });
  } catch {
    spawnSync('chmod', ['-R', 'u+rwx', path]);
    fs.rmSync(path, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** The same, for a folder that may be large. Another process does the work, so that this one goes on meanwhile. */
export async function removeTreeAsync(path: string): Promise<void> {
  if (!lstatOrNothing(path)) return;
  await promisify(execFile)('/bin/sh', [
    '-c',
    'rm -rf "$0" 2>/dev/null || { chmod -R u+rwx "$0"; rm -rf "$0"; }',
    path,
  ]);
}

export function unlessMissing<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Lists all of a folder. A missing one is empty. */
export const entriesIn = (folder: string): string[] => unlessMissing(() => fs.readdirSync(folder)) ?? [];

/** Lists a folder, without the hidden names, which include half-written files. A missing folder is empty. */
export function listFolder(folder: string): string[] {
  return entriesIn(folder).filter((name) => !name.startsWith('.'));
}

/** Reads a JSON record that we wrote ourselves. Gives undefined if it is missing or broken. */
export function readRecord<Record>(path: string): Record | undefined {
  const text = unlessMissing(() => fs.readFileSync(path, 'utf8'));
  return text ? (parseJson(text) as Record | undefined) : undefined;
}

export function lstatOrNothing(path: fs.PathLike): fs.Stats | undefined {
  try {
    // Most paths that are asked about do not exist, and throwing for each would be slow.
    return fs.lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function readRange(fd: number, from: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, fs.readSync(fd, buffer, 0, length, from));
}

export function isDiskFull(error: unknown): boolean {
  return ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(codeOf(error) ?? '');
}
