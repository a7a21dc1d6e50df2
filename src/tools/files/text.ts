/** What kind of text a file holds, judged by its first bytes. */

import { isUtf8 } from 'node:buffer';
import { ToolError } from '../../protocol/errors.js';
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

/** Undefined for a binary file. */
export function sniff(bytes: Buffer): TextFormat | undefined {
  const head = bytes.subarray(0, SNIFF_BYTES);
  const mark = head.toString('hex', 0, 3);
  for (const encoding of ['utf-16le', 'utf-16be'] as const) {
    const text = decode(head, encoding);
    // UTF-32 begins with the same mark, and is full of NULs when read this way.
    if (text.startsWith('\uFEFF')) return text.includes('\0') ? undefined : { encoding, bom: 2 };
    if (text.length > 1 && share(text, /[\t\n\r -~]/g) > 0.7 && share(text, ODD_CONTROLS) === 0) {
      return { encoding, bom: 0 };
    }
  }
  const text = head.toString('latin1');
  const whole = head.length < SNIFF_BYTES ? head : head.subarray(0, boundary(head, SNIFF_BYTES - 1, 'utf-8'));
  // A log with a stray NUL is still text, and so is a table with control characters for separators.
  const binary = isUtf8(whole) ? share(text, /\0/g) > 0.01 : text.includes('\0') || share(text, ODD_CONTROLS) > 0.05;
  return binary ? undefined : { encoding: 'utf-8', bom: mark === 'efbbbf' ? 3 : 0 };
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: the control characters that text does not use
const ODD_CONTROLS = /[\x00-\x06\x0e-\x19\x1c-\x1f]/g;

function share(text: string, pattern: RegExp): number {
  return (text.match(pattern)?.length ?? 0) / Math.max(text.length, 1);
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
