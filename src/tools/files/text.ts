/** What kind of text a file holds, judged by its first bytes. */

import { ToolError } from '../../protocol/errors.js';
import { encodingOf } from '../../text/decode.js';
import { counted } from '../../text/strings.js';
import { shown } from './errors.js';

export interface TextFormat {
  /** `utf-8` also stands for the legacy encodings that agree with it on ASCII. */
  encoding: 'utf-8' | 'utf-16le' | 'utf-16be';
  /** The length of the byte order mark. */
  bom: number;
}

export type Encoding = TextFormat['encoding'];

export const SNIFF_BYTES = 8192;
/** A log with a stray NUL is still text. A file with more than this share of them is binary. */
const MOST_NULS = 0.01;

/** Undefined for a binary file. */
export function sniff(bytes: Buffer): TextFormat | undefined {
  const sample = bytes.length < SNIFF_BYTES ? bytes : bytes.subarray(0, boundary(bytes, SNIFF_BYTES - 1, 'utf-8'));
  const found = encodingOf(sample);
  if (!found) return undefined;
  const encoding = found === 'windows-1252' ? 'utf-8' : found;
  if (encoding === 'utf-8' && sample.filter((byte) => byte === 0).length > sample.length * MOST_NULS) return undefined;
  const mark = encode('\uFEFF', encoding);
  return { encoding, bom: mark.equals(bytes.subarray(0, mark.length)) ? mark.length : 0 };
}

export function binaryRefusal(path: string, size: number): ToolError {
  return new ToolError(
    `${shown(path)} is a binary file of ${counted(size, 'byte')}. Use bash (\`file\`, \`xxd\`, \`strings\`) or python.`,
  );
}

/** Bytes per code unit. */
export function unitOf(encoding: Encoding): number {
  return encoding === 'utf-8' ? 1 : 2;
}

/** UTF-16 comes through unit for unit, lone surrogates included, less an odd last byte. */
export function decode(bytes: Buffer, encoding: Encoding): string {
  if (encoding === 'utf-8') return bytes.toString('utf8');
  const even = bytes.subarray(0, bytes.length - (bytes.length % 2));
  return (encoding === 'utf-16be' ? Buffer.from(even).swap16() : even).toString('utf16le');
}

export function encode(text: string, encoding: Encoding): Buffer {
  if (encoding === 'utf-8') return Buffer.from(text);
  const bytes = Buffer.from(text, 'utf16le');
  return encoding === 'utf-16be' ? bytes.swap16() : bytes;
}

/** The last place, at or before `at`, where a cut splits no character. There must be a code unit at `at`. */
export function boundary(bytes: Buffer, at: number, encoding: Encoding): number {
  if (encoding !== 'utf-8') {
    const even = at - (at % 2);
    return /[\uDC00-\uDFFF]/.test(decode(bytes.subarray(even, even + 2), encoding)) ? even - 2 : even;
  }
  let cut = at;
  while (cut > at - 3 && ((bytes[cut] ?? 0) & 0xc0) === 0x80) cut--;
  return cut;
}

/** One line as the model sees it. */
export function numbered(number: number, line: string): string {
  const text = line.replace(/\r?\n$/, '').replaceAll('\0', '␀');
  return `${number}\t${text.toWellFormed()}`;
}
