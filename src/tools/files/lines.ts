/** Finds lines in a file of any size, in a fixed amount of memory. */
import type { FileHandle } from 'node:fs/promises';
import { boundary, decode, type Encoding, encode, numbered, unitOf } from './text.js';

const CHUNK_BYTES = 256 * 1024;

/** Reads `length` bytes, or as many as there are. */
export async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  return fill(file, position, Buffer.alloc(length));
}

async function fill(file: FileHandle, position: number, buffer: Buffer): Promise<Buffer> {
  let filled = 0;
  while (filled < buffer.length) {
    const { bytesRead } = await file.read(buffer, filled, buffer.length - filled, position + filled);
    if (bytesRead === 0) break;
    filled += bytesRead;
  }
  return buffer.subarray(0, filled);
}

/** Skips `lines` lines, or all that are left. Gives undefined if that takes more than `maxBytes`. */
export async function skipLines(
  file: FileHandle,
  encoding: Encoding,
  span: { from: number; lines: number; maxBytes: number },
  signal: AbortSignal,
): Promise<{ position: number; lines: number } | undefined> {
  const buffer = Buffer.alloc(CHUNK_BYTES);
  const unit = unitOf(encoding);
  const newline = newlineOf(encoding);
  let lines = 0;
  let position = span.from;
  let lineStart = position;
  while (lines < span.lines) {
    signal.throwIfAborted();
    if (position - span.from > span.maxBytes) return undefined;
    const chunk = await fill(file, position, buffer);
    const found = countUnits(unitsOf(chunk, encoding), newline, span.lines - lines);
    lines += found.count;
    if (found.count > 0) lineStart = position + found.end * unit;
    position += chunk.length;
    if (lines < span.lines && chunk.length < CHUNK_BYTES) {
      return { position, lines: lines + (position > lineStart ? 1 : 0) };
    }
  }
  return { position: lineStart, lines };
}

/** This is a plain loop, since `indexOf` costs a call for each line, which is slow on a gigabyte of short ones. */
function countUnits(units: Uint8Array | Uint16Array, wanted: number, limit: number): { count: number; end: number } {
  let count = 0;
  let end = 0;
  for (let index = 0; index < units.length; index++) {
    if (units[index] !== wanted) continue;
    end = index + 1;
    if (++count === limit) break;
  }
  return { count, end };
}

function unitsOf(bytes: Buffer, encoding: Encoding): Uint8Array | Uint16Array {
  return encoding === 'utf-8' ? bytes : new Uint16Array(bytes.buffer, bytes.byteOffset, bytes.length >> 1);
}

function newlineOf(encoding: Encoding): number {
  return unitsOf(encode('\n', encoding), encoding)[0] ?? 0;
}

export interface Page {
  lines: string[];
  /** How many bytes of the window the lines show. */
  bytes: number;
  /**
   * Why the page ends early.
   * `between` means that the next line did not fit, and `within` that the first alone was too long.
   */
  cut?: 'between' | 'within';
}

/**
 * Numbers the lines at the start of a window, in at most `maxCharacters`. The window must hold that many code units or
 * reach the end of the file, so that a line which the window cuts short never fits.
 */
export function paginate(
  window: Buffer,
  encoding: Encoding,
  first: number,
  limit: number,
  maxCharacters: number,
): Page {
  const unit = unitOf(encoding);
  const units = unitsOf(window, encoding);
  const newline = newlineOf(encoding);
  const lines: string[] = [];
  let bytes = 0;
  let left = maxCharacters;
  while (bytes < window.length && lines.length < limit) {
    const end = (units.indexOf(newline, bytes / unit) + 1) * unit || window.length;
    const number = first + lines.length;
    const overhead = `${number}\t\n`.length;
    const cost = overhead + Math.ceil((end - bytes) / unit);
    if (cost > left) {
      if (lines.length > 0) return { lines, bytes, cut: 'between' };
      const part = window.subarray(0, boundary(window, (maxCharacters - overhead) * unit, encoding));
      return { lines: [numbered(number, decode(part, encoding))], bytes: part.length, cut: 'within' };
    }
    lines.push(numbered(number, decode(window.subarray(bytes, end), encoding)));
    left -= cost;
    bytes = end;
  }
  return { lines, bytes };
}
