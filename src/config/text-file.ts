/** Reads text that a person wrote, however their editor saved it. */
import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import { readRange } from '../os/files.js';
import { codeOf, messageOf, UsageError } from '../protocol/errors.js';

/** Windows-1252 differs from Latin-1 only in these 32 bytes, which Node's decoder gets wrong in some versions. */
const WINDOWS_1252 = '€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ';

function utf16Order(bytes: Buffer): 'utf-16le' | 'utf-16be' | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
  // With no byte order mark, the zero bytes of ASCII characters give it away.
  const zerosAt = (parity: number): number =>
    bytes.subarray(0, 2000).filter((byte, index) => byte === 0 && index % 2 === parity).length;
  const even = zerosAt(0);
  const odd = zerosAt(1);
  if (bytes.length % 2 === 1 || Math.max(even, odd) < Math.min(bytes.length, 2000) / 20) return undefined;
  return odd > even * 4 ? 'utf-16le' : even > odd * 4 ? 'utf-16be' : undefined;
}

export function decodeText(bytes: Buffer): string {
  const order = utf16Order(bytes);
  const text =
    order || isUtf8(bytes)
      ? new TextDecoder(order).decode(bytes)
      : bytes.toString('latin1').replace(/[\x80-\x9f]/g, (char) => WINDOWS_1252[char.charCodeAt(0) - 0x80] ?? char);
  return text.replace(/^\ufeff+/, '').replace(/\r\r\n|\r\n?/g, '\n');
}

/** Up to `limit` bytes of a file, and its whole size. Nothing if it does not exist. */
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
    const bytes = readRange(fd, 0, Math.min(stats.size, limit - (limit % 2)));
    // A cut inside a character must not make the whole read as a legacy encoding.
    const spare = [0, 1, 2, 3].find((less) => isUtf8(bytes.subarray(0, bytes.length - less))) ?? 0;
    const text = decodeText(stats.size > limit && !utf16Order(bytes) ? bytes.subarray(0, bytes.length - spare) : bytes);
    if (text.includes('\0')) throw new Error('it is not text');
    return { text, size: stats.size };
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw new UsageError(`Cannot read ${path}: ${messageOf(error)}.`);
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

/** The text of a file that was read with this limit, or an error if that is not all of it. */
export function whole(file: { text: string; size: number }, path: string, limit: number): string {
  if (file.size > limit) throw new UsageError(`${path} is ${file.size} bytes, and the limit is ${limit}.`);
  return file.text;
}
