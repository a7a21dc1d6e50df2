/** Turns bytes into text, however a person's editor or shell saved them. */
import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';

export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be' | 'windows-1252';

/** The encodings that the detector may choose from, and what `TextDecoder` calls each. */
const ENCODINGS: Record<string, Encoding> = {
  'utf-8': 'utf-8',
  'utf-8-sig': 'utf-8',
  'utf-16': 'utf-16le',
  'utf-16-le': 'utf-16le',
  'utf-16-be': 'utf-16be',
  cp1252: 'windows-1252',
  'iso8859-1': 'windows-1252',
};

/** Gives nothing for bytes that fit none of them. */
export function encodingOf(bytes: Buffer): Encoding | undefined {
  // The detector takes 0.1 s to load, which a command should not pay to read an ordinary file.
  // UTF-16 with no byte order mark can be valid UTF-8 too, but it has a NUL in its first character.
  if (isUtf8(bytes) && !bytes.subarray(0, 2).includes(0)) return 'utf-8';
  const { chardet }: typeof import('jschardet') = createRequire(import.meta.url)('jschardet');
  const options = { includeEncodings: Object.keys(ENCODINGS), compatNames: false, maxBytes: bytes.length };
  const { encoding } = chardet.detect(bytes, options);
  // The detector has one name for UTF-16 with a byte order mark, whichever the order is.
  return encoding === 'utf-16' && bytes[0] === 0xfe ? 'utf-16be' : ENCODINGS[encoding ?? ''];
}

/** Gives the text with no byte order mark, and with `\n` for every line ending. Binary data keeps its NULs. */
export function decodeText(bytes: Buffer): string {
  // As a stream, a character that a limit has cut is left out. Some versions of Node also misread Windows-1252 otherwise.
  const text = new TextDecoder(encodingOf(bytes) ?? 'windows-1252').decode(bytes, { stream: true });
  return text.replace(/^\ufeff+/, '').replace(/\r\r\n|\r\n?/g, '\n');
}
