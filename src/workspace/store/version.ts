/**
 * A version describes a file as `MODE ID SIZE`, where ID is git's id of the content. Null means that there is no file.
 * Two files are equal if their versions are.
 */
import { createHash } from 'node:crypto';
import { constants, type Stats } from 'node:fs';

export type Version = string | null;

/** No copy is kept of a file that is larger than this. */
export const MAX_COPY_BYTES = 100 * 2 ** 20;
export const FOLDER = '40000 0 0';

export const headerOf = (bytes: Buffer): string => `blob ${bytes.length}\0`;
export const idOf = (bytes: Buffer): string => createHash('sha1').update(headerOf(bytes)).update(bytes).digest('hex');
export const versionOf = (mode: number, bytes: Buffer): string => `${mode.toString(8)} ${idOf(bytes)} ${bytes.length}`;

/** A stamp changes whenever the file is touched, so an equal stamp saves reading the file. */
export const stampOf = ({ ino, size, ctimeMs }: Stats): string => `${ino}:${size}:${Math.round(ctimeMs * 1000)}`;

/** The version of a file that has no copy, because it is too large, unreadable or not a regular file. */
export const uncopied = (stats: Stats): string =>
  `${stats.mode.toString(8)} -${stats.ino}:${stats.mtimeMs} ${stats.size}`;
export const isUncopied = (version: Version): boolean => version?.includes(' -') === true;

/** The version of something that is no file and has no content, such as a ref. Its mode is 0. */
export const pointerTo = (id: string): string => `0 ${id} 0`;
export const isPointer = (version: Version): boolean => version?.startsWith('0 ') === true;

export function partsOf(version: string): { mode: number; id: string; size: number; isLink: boolean } {
  const [octal = '', id = '', size] = version.split(' ');
  const mode = Number.parseInt(octal, 8);
  return { mode, id, size: Number(size), isLink: (mode & constants.S_IFMT) === constants.S_IFLNK };
}
