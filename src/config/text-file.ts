/** Reads text that a person wrote, however their editor saved it. */
import fs from 'node:fs';
import { join } from 'node:path';
import { readRange } from '../os/files.js';
import { codeOf, messageOf, UsageError } from '../protocol/errors.js';
import { decodeText } from '../text/decode.js';

/** Returns up to `limit` bytes of a file and its whole size, or undefined if it does not exist. */
export function readTextStart(
  path: string,
  limit: number,
  verify?: (fd: number) => void,
): { text: string; size: number } | undefined {
  let fd: number | undefined;
  try {
    // Without O_NONBLOCK, opening a named pipe would hang.
    fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    verify?.(fd);
    const stats = fs.fstatSync(fd);
    if (!stats.isFile()) throw new Error('it is not a file');
    const text = decodeText(readRange(fd, 0, Math.min(stats.size, limit)));
    if (text.includes('\0')) throw new Error('it is not text');
    return { text, size: stats.size };
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw new UsageError(`Cannot read ${path}: ${messageOf(error)}.`);
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

/** Returns the text of a file that was read with this limit, or throws if the file was larger. */
export function whole(file: { text: string; size: number }, path: string, limit: number): string {
  if (file.size > limit) throw new UsageError(`${path} is ${file.size} bytes, and the limit is ${limit}.`);
  return file.text;
}

/** Finds a folder's config file, by either of its names. */
export function configFileIn(folder: string): string | undefined {
  const [path, other] = ['config.yaml', 'config.yml'].map((name) => join(folder, name)).filter(fs.existsSync);
  if (other) throw new UsageError(`There are both ${path} and ${other}. Keep one of them.`);
  return path;
}
