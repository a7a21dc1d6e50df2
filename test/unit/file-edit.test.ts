import { chmodSync, linkSync, lstatSync, statSync, symlinkSync, truncateSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { edit } from '../../src/tools/files/edit.js';
import { replace } from '../../src/tools/files/replace.js';
import { encode, type TextFormat } from '../../src/tools/files/text.js';
import { bytes, fileBench, refused } from '../support/file-bench.js';
import { random } from '../support/random.js';

async function editOf(content: string, old_string: string, new_string: string, replace_all = false) {
  const bench = fileBench();
  bench.put('f', bytes(content));
  const { output } = await bench.run(edit, { path: 'f', old_string, new_string, replace_all });
  return { output, content: bench.get('f', 'latin1') };
}

describe('edit', () => {
  it.each([
    ['keeps CRLF', 'k=1\r\nm=2\r\nn=3\np=4\n', 'k=1\nm=2', 'k=5\nm=6', 'k=5\r\nm=6\r\nn=3\np=4\n'],
    ['keeps LF beside CRLF', 'm=2\r\nn=3\np=4\n', 'n=3\np=4', 'n=7\np=8', 'm=2\r\nn=7\np=8\n'],
    ['keeps mixed endings around a new line', 'a\r\nb\nc\r\n', 'a\nb\nc\n', 'x\na\nb\nc\n', 'x\r\na\r\nb\nc\r\n'],
    ['gives added lines the ending of their line', 'a\nb\r\n', 'b', 'b\nc', 'a\nb\r\nc\r\n'],
    ['gives lines added at the end the last ending', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
    ['removes a whole CRLF', 'a\r\nb\r\n', '\nb', '', 'a\r\n'],
    ['changes an ending that is spelled out', 'a\r\nb\r\n', 'a\r\n', 'a\n', 'a\nb\r\n'],
    ['keeps LF when the model sends CRLF to match', 'a\nb\n', 'a\r\nb', 'a\r\nc', 'a\nc\n'],
    ['keeps legacy bytes', '# Gr\xfc\xdfe\nport=80\n', 'port=80', 'port=81', '# Gr\xfc\xdfe\nport=81\n'],
    ['keeps a BOM', '\xef\xbb\xbfport=80\n', 'port=80', 'port=81', '\xef\xbb\xbfport=81\n'],
    ['keeps UTF-16, broken parts too', '\xff\xfeo\0k\0\0\xd8!', 'k', 'né', '\xff\xfeo\0n\0\xe9\0\0\xd8!'],
    ['overlooks trailing spaces', '\xe2\x80\x94  \nx = 1 \ny = 2\n', 'x = 1\ny = 2', 'z', '\xe2\x80\x94  \nz\n'],
    ['keeps trailing spaces on a repeated line', 'a  \nb\n', 'a\nb', 'a\nc', 'a  \nc\n'],
    ['prefers an exact match to a loose one', 'a \nb a\nb', 'a\nb', 'c', 'a \nb c'],
    ['takes dollar signs literally', 'a.b', '.', "$& $1 $$ $'", "a$& $1 $$ $'b"],
    ['finds a match that starts inside a failed one', 'abababc', 'ababc', 'x', 'abx'],
    ['can empty a file', 'a', 'a', '', ''],
  ])('%s', async (_, before, from, to, after) => {
    expect((await editOf(before, from, to)).content).toBe(after);
  });

  it('replaces every match when asked', async () => {
    expect(await editOf('aaa\r\nb\naa\n', 'aa', 'x\ny', true)).toEqual({
      output: 'Edited f: replaced 2 matches, at lines 1, 3.\nIt now reads:\n1\tx\n2\tya\n3\tb\n4\tx\n5\ty',
      content: 'x\r\nya\r\nb\nx\ny\n',
    });
  });

  it('finds a long text among millions of near matches', async () => {
    const run = 'a'.repeat(10_000);
    const { content } = await editOf(`${run.repeat(300)}b${run}`, `${run}b${run}`, '!');
    expect(content.indexOf('!')).toBe(2_990_000);
  });

  it('warns when it puts UTF-8 beside legacy bytes', async () => {
    expect((await editOf('\xfc a', 'a', 'ä')).output).toContain('check its encoding');
  });

  it.each([
    ['several matches', 'a\nb\na\n', 'a', 'x', '2 matches, at lines 1, 3'],
    ['overlapping matches', 'aaa', 'aa', 'x', '2 matches, at line 1'],
    ['matches that differ only in endings', 'a\nb\na\r\nb', 'a\nb', 'x', '2 matches'],
    ['no match', 'a', 'something else', 'x', '0 matches'],
    ['a near miss', 'one\nif (x) {\n\treturn 1;\n}\n', 'if (x) {\n  return 1;', 'x', '\n2\tif (x) {\n3\t\treturn 1;'],
    ['copied line numbers', 'a\nb\n', '1\ta\n2\tb', 'x', 'line numbers'],
    ['a copied replacement character', 'Gr\xfcn', 'Gr\uFFFDn', 'x', 'not UTF-8'],
    ['nothing to find', 'a', '', 'x', 'empty'],
    ['the same text', 'a', 'a', 'a', 'the same'],
    ['an edit that changes nothing', 'a\r\n', 'a\n', 'a\r\n', 'already'],
    ['a binary file', '\0\0a\xff', 'a', 'b', 'binary'],
  ])('refuses %s', async (_, content, from, to, reason) => {
    expect(await refused(editOf(content, from, to))).toContain(reason);
  });

  it('refuses a missing file, a huge file and a huge result', async () => {
    const bench = fileBench();
    const args = { path: 'f', old_string: 'a', new_string: 'b'.repeat(10_000), replace_all: true };
    expect(await refused(bench.run(edit, args))).toContain('does not exist');
    bench.put('f', 'a'.repeat(90_000));
    expect(await refused(bench.run(edit, args))).toContain('size limit');
    truncateSync(bench.at('f'), 2 ** 30);
    expect(await refused(bench.run(edit, args))).toContain('32 MiB');
  });

  it('keeps the inode, the mode, hard links and symlinks', async () => {
    const bench = fileBench();
    bench.put('f', 'old');
    chmodSync(bench.at('f'), 0o751);
    linkSync(bench.at('f'), bench.at('hard'));
    symlinkSync('f', bench.at('soft'));
    await bench.start();
    const { ino, mode } = statSync(bench.at('f'));
    await bench.run(edit, { path: 'soft', old_string: 'old', new_string: 'newer' });
    expect(statSync(bench.at('f'))).toMatchObject({ ino, mode });
    expect(lstatSync(bench.at('soft')).isSymbolicLink()).toBe(true);
    expect(bench.get('hard')).toBe('newer');
  });

  it('replaces a file that is a hard link to one outside, and keeps its mode', async () => {
    const bench = fileBench();
    bench.put(`${bench.outside}/stored`, 'old');
    chmodSync(`${bench.outside}/stored`, 0o751);
    linkSync(`${bench.outside}/stored`, bench.at('f'));
    await bench.start();
    await bench.run(edit, { path: 'f', old_string: 'old', new_string: 'newer' });
    expect([bench.get('f'), bench.get(`${bench.outside}/stored`)]).toEqual(['newer', 'old']);
    expect(statSync(bench.at('f')).mode & 0o777).toBe(0o751);
  });

  it('changes the bytes asked for and no others, in random files', () => {
    const { below } = random(20_240_607);
    const some = <T>(items: T[]) => Array.from({ length: below(12) }, () => items[below(items.length)] as T);
    const words = ['a', 'b', ' ', '\t', '\n', '\n', '$&', '\\', '.*', 'é', '日', '😀', '\u0a0d'];

    for (let round = 0; round < 3000; round++) {
      const encoding = (['utf-8', 'utf-16le', 'utf-16be'] as const)[below(3)] ?? 'utf-8';
      const ending = below(2) ? '\r\n' : '\n';
      const mark = encode(below(2) ? '\uFEFF' : '', encoding);
      const format: TextFormat = { encoding, bom: mark.length };
      const broken = encoding === 'utf-8' ? bytes('\xfc\xe6') : encode('\ud800', encoding);
      const noise = () => some([broken, ...[...words, '\r\n', '\r'].map((word) => encode(word, encoding))]);
      const head = noise();
      const tail = noise();
      // The edited lines have one kind of ending; the rest of the file has any.
      const file = (middle: string) =>
        Buffer.concat([mark, ...head, encode(`|${middle}|\n`.replaceAll('\n', ending), encoding), ...tail]);
      const from = `${some(words).join('')}@${some(words).join('')}`;
      const to = some(words).join('');

      const outcome = replace(file(from), format, { from, to, all: below(2) === 0, maxBytes: 10_000 });
      const got = 'bytes' in outcome ? outcome.bytes.toString('hex') : outcome.problem;
      expect(got, JSON.stringify({ round, encoding, ending, from, to })).toBe(file(to).toString('hex'));
    }
  });
});
