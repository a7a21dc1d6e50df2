import { expect, test } from 'vitest';
import { decodeText } from '../../src/text/decode.js';
import { sniff } from '../../src/tools/files/text.js';

const latin1 = (text: string) => Buffer.from(text, 'latin1');
const utf16 = (text: string) => Buffer.from(text, 'utf16le');
const ENGLISH = 'Fix the tests, and make sure that the rest of the documentation is in the right place — thanks.';
const LONG = 'word '.repeat(60_000);

test.each<[string, Buffer, string]>([
  ['nothing', Buffer.alloc(0), ''],
  ['English in UTF-8, with one dash', Buffer.from(ENGLISH), ENGLISH],
  ['English in Windows-1252, with one dash', latin1(ENGLISH.replace('—', '\x97')), ENGLISH],
  ['Windows-1252 that ends in an accent', latin1('caf\xe9'), 'café'],
  ['Windows-1252 whose first accent comes late', latin1(`${LONG}caf\xe9\n`), `${LONG}café\n`],
  ['UTF-8 that a limit cut inside a character', Buffer.from('日本語').subarray(0, -1), '日本'],
  ['UTF-16 that a limit cut inside a character', utf16('\ufeffa😀').subarray(0, -1), 'a'],
  ['Japanese in UTF-16 LE', utf16('\ufeff日本語'), '日本語'],
  ['Japanese in UTF-16 BE', utf16('\ufeff日本語').swap16(), '日本語'],
  ['two byte order marks, and doubled CRs', Buffer.from('\ufeff\ufeffa\r\r\nb'), 'a\nb'],
  ['UTF-8 with a stray NUL', Buffer.from('# Rules\nUse tabs — café.\0\n'), '# Rules\nUse tabs — café.\0\n'],
  ['binary data', latin1('\x89PNG\0\0'), '‰PNG\0\0'],
])('decoding %s', (_, bytes, text) => {
  expect(decodeText(bytes)).toBe(text);
});

test.each([
  ['UTF-16 with no mark', utf16('héllo 日本 and more words\r\n'.repeat(900)), 'utf-16le'],
  ['UTF-16 BE with no mark', utf16('hello\r\n'.repeat(900)).swap16(), 'utf-16be'],
  ['Shift JIS', latin1('\x81\x40\x8d\x90 abc\n'.repeat(2000)), 'utf-8'],
])('the file tools take a long file in %s for text', (_, bytes, encoding) => {
  expect(sniff(bytes)).toEqual({ encoding, bom: 0 });
});
