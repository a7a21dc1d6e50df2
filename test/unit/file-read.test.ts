import { execSync } from 'node:child_process';
import { truncateSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { read } from '../../src/tools/files/read.js';
import { encode, sniff } from '../../src/tools/files/text.js';
import { bytes, fileBench, refused } from '../support/file-bench.js';

async function readOf(content: string | Buffer, range: { offset?: number; limit?: number } = {}) {
  const bench = fileBench();
  bench.put('f', content);
  return (await bench.run(read, { path: 'f', ...range })).output;
}

describe('read', () => {
  it.each([
    ['numbers lines', 'a\n\nb\n', {}, '1\ta\n2\t\n3\tb'],
    ['counts an unended last line', 'a\nb\nc', { limit: 1 }, '1\ta\n[2 more lines. Continue with offset=2.]'],
    ['shows a range', 'a\nb\nc\n', { offset: 2, limit: 1 }, '2\tb\n[1 more line. Continue with offset=3.]'],
    ['takes offset 0 for the start', 'a', { offset: 0 }, '1\ta'],
    ['says that a file is empty', '', {}, '[The file is empty.]'],
    ['hides a BOM and CRLF', '\uFEFFa\r\nb\r\n', {}, '1\ta\n2\tb'],
    ['reads UTF-16', bytes('\xff\xfeo\0k\0'), {}, '1\tok\n[The file is in UTF-16LE.]'],
    [
      'finds no newline inside a UTF-16 character',
      encode('\uFEFF\u010a\u0a00\u0a41\r\nb', 'utf-16be'),
      { offset: 2 },
      '2\tb\n[The file is in UTF-16BE.]',
    ],
  ])('%s', async (_, content, range, expected) => {
    expect(await readOf(content, range)).toBe(expected);
  });

  it('notes legacy bytes', async () => {
    expect(await readOf(bytes('Gr\xfcn\n'))).toMatch(/^1\tGr\uFFFDn\n\[Some bytes are not UTF-8/);
  });

  it('says how long the file is when the offset is past its end', async () => {
    expect(await refused(readOf('a\nb', { offset: 3 }))).toContain('only 2 lines');
    expect(await refused(readOf('a\nb\n', { offset: 9 }))).toContain('only 2 lines');
  });

  it('refuses a binary file with its size and a hint', async () => {
    expect(await refused(readOf(bytes('PK\x03\x04\0\0\xff')))).toMatch(/binary file of 7 bytes.*xxd/);
  });

  it('gives every line once to a reader who follows the offsets', async () => {
    const bench = fileBench();
    const lines = Array.from({ length: 6000 }, (_, index) => `${index} ${'é'.repeat(index % 90)}`);
    bench.put('f', lines.join('\n'));
    const seen: string[] = [];
    for (let offset = 1; offset; ) {
      const { output } = await bench.run(read, { path: 'f', offset });
      expect(output.length).toBeLessThanOrEqual(50_000);
      seen.push(...output.split('\n').filter((line) => !line.startsWith('[')));
      const [, left = '0', next] = /([\d,]+) more lines?\. Continue with offset=(\d+)/.exec(output) ?? [];
      expect(Number(left.replaceAll(',', ''))).toBe(lines.length - seen.length);
      offset = Number(next);
    }
    expect(seen).toEqual(lines.map((line, index) => `${index + 1}\t${line}`));
  });

  it.each(['utf-8', 'utf-16le'] as const)('cuts a long %s line, with a command for the rest', async (encoding) => {
    const bench = fileBench();
    const line = Array.from({ length: 40_000 }, (_, index) => `😀${index}`).join('');
    bench.put("it's long", encode(`\uFEFF${line}\nnext\n`, encoding));
    const { output } = await bench.run(read, { path: "it's long", limit: 1 });
    expect(output.length).toBeLessThanOrEqual(50_000);
    expect(output).toContain('[1 more line. Continue with offset=2.]');
    const command = /For more of it: (.*)\]/.exec(output)?.[1];
    const more = execSync(`${command} || true`, { cwd: bench.root, encoding: 'utf8' }).slice(0, 100);
    expect(more).toHaveLength(100);
    expect(line.startsWith(output.slice(2, output.indexOf('\n')) + more)).toBe(true);
  });

  it('reads a gigabyte file without holding it, and says how many bytes remain', async () => {
    const bench = fileBench();
    bench.put('log', 'line\n'.repeat(2000));
    truncateSync(bench.at('log'), 2 ** 30);
    const before = process.resourceUsage().maxRSS;
    expect((await bench.run(read, { path: 'log', limit: 1 })).output).toBe(
      '1\tline\n[1,073,741,819 more bytes. Continue with offset=2.]',
    );
    expect((await bench.run(read, { path: 'log', offset: 2001 })).output).toContain('Line 2001 is cut here');
    expect(process.resourceUsage().maxRSS - before).toBeLessThan(200 * 1024);
  });
});

describe('telling text from binary', () => {
  it.each([
    ['a character split by the end of the sample', Buffer.from('日'.repeat(5000)), 'utf-8'],
    ['colour codes', bytes('\x1b[31mred\x1b[0m\n'), 'utf-8'],
    ['control characters as separators', bytes('a\x01b\x01c\n'), 'utf-8'],
    ['a log with a stray NUL', bytes(`${'line\n'.repeat(100)}\0`), 'utf-8'],
    ['a legacy encoding', bytes('\xcf\xf0\xe8\xe2\xe5\xf2\n'), 'utf-8'],
    ['UTF-16LE with no mark', encode('hello\r\n', 'utf-16le'), 'utf-16le'],
    ['UTF-16BE with no mark', encode('hello\r\n', 'utf-16be'), 'utf-16be'],
    ['UTF-32', bytes('\xff\xfe\0\0a\0\0\0'), undefined],
    ['zeros', Buffer.alloc(100), undefined],
    ['a PNG', bytes('\x89PNG\r\n\x1a\n\0\0\0\rIHDR'), undefined],
    ['noise with no NUL', bytes('\x1f\x8b\x08\x02\xe3\x91\x05'), undefined],
  ])('%s', (_, content, encoding) => {
    expect(sniff(content)?.encoding).toBe(encoding);
  });
});
