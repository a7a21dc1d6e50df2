import { existsSync, rmSync, truncateSync, writeFileSync, writeSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { ToolError } from '../../src/protocol/errors.js';
import { edit } from '../../src/tools/files/edit.js';
import { systemError } from '../../src/tools/files/errors.js';
import { progress } from '../../src/tools/files/overwrite.js';
import { write } from '../../src/tools/files/write.js';
import type { Tool } from '../../src/tools/tool.js';
import { fileBench, refused } from '../support/file-bench.js';

afterEach(() => vi.restoreAllMocks());

/** Runs an action until its intent is journaled, and returns the retry. */
async function interrupted<A>(bench: ReturnType<typeof fileBench>, tool: Tool<A>, args: A) {
  const killed = systemError('ENOSPC');
  let intent: unknown;
  const intend = async (record: unknown) => {
    intent = JSON.parse(JSON.stringify(record));
    throw killed;
  };
  await expect(bench.run(tool, args, { intend })).rejects.toBe(killed);
  return () => bench.run(tool, args, { intent });
}

/** Makes positioned writes go one byte at a time, calling `before` ahead of each. */
async function writeByteByByte(before: () => void) {
  const sample = await open('/dev/null');
  await sample.close();
  vi.spyOn(Object.getPrototypeOf(sample), 'write').mockImplementation(async function (this: unknown, ...args) {
    const [buffer, offset, , position] = args as [Buffer, number, number, number];
    before();
    return { bytesWritten: writeSync((this as FileHandle).fd, buffer, offset, 1, position) };
  });
}

describe('write', () => {
  it('makes folders, and replaces a longer file', async () => {
    const bench = fileBench();
    expect((await bench.run(write, { path: 'a/b/f', content: 'é\r\nlong' })).output).toBe('Wrote 8 bytes to a/b/f.');
    expect(bench.get('a/b/f')).toBe('é\r\nlong');
    await bench.run(write, { path: 'a/b/f', content: '' });
    expect(bench.get('a/b/f')).toBe('');
  });

  it('replaces a file that is too large to edit, but not one that is too large to copy', async () => {
    const bench = fileBench();
    bench.put('f', '');
    bench.put('g', '');
    truncateSync(bench.at('g'), 2 ** 33);
    expect(await refused(bench.run(write, { path: 'g', content: 'small' }))).toContain('no copy can be kept of g');
    truncateSync(bench.at('f'), 33 * 2 ** 20);
    await bench.run(write, { path: 'f', content: 'small' });
    expect(bench.get('f')).toBe('small');
  });

  it('leaves alone a file that changes while the intent is journaled', async () => {
    const bench = fileBench();
    bench.put('f', 'old');
    const intend = async () => bench.put('f', 'theirs');
    expect(await refused(bench.run(write, { path: 'f', content: 'ours' }, { intend }))).toContain('another process');
    expect(bench.get('f')).toBe('theirs');
  });

  it('passes on a failure of the scratch folder, for a retry', async () => {
    const bench = fileBench();
    writeFileSync(bench.scratch, '');
    await expect(bench.run(write, { path: 'f', content: 'a' })).rejects.not.toBeInstanceOf(ToolError);
    expect(existsSync(bench.at('f'))).toBe(false);
  });

  it.each([
    ['growing', 'abc', 'ABCDEF', 2],
    ['overwriting', 'abc', 'ABCDEF', 5],
    ['shrinking', 'abcdef', 'ABC', 2],
    ['creating', undefined, 'ABC', 2],
  ])('leaves things as they were when the disk fills while %s', async (_, old, content, failAt) => {
    const bench = fileBench();
    if (old) bench.put('f', old);
    let writes = 0;
    await writeByteByByte(() => {
      if (++writes === failAt) throw systemError('ENOSPC');
    });
    expect(await refused(bench.run(write, { path: 'f', content }))).toContain('no space');
    expect(existsSync(bench.at('f')) ? bench.get('f') : undefined).toBe(old);
  });

  it('does not claim that a file is whole when it could not be put back', async () => {
    const bench = fileBench();
    bench.put('f', 'abc');
    let writes = 0;
    await writeByteByByte(() => {
      if (++writes > 1) throw systemError('EIO');
    });
    expect((await bench.run(write, { path: 'f', content: 'ABC' })).status).toBe('unknown');
  });
});

describe('a change that is retried after a crash', () => {
  it.each([
    ['grows', 'one two', 'one', 'one, one', 'one, one two'],
    ['shrinks', 'one two three', 'one ', '', 'two three'],
  ])('is made once from every state on the way, when the file %s', async (_, old, old_string, new_string, after) => {
    const bench = fileBench();
    bench.put('f', old);
    const retry = await interrupted(bench, edit, { path: 'f', old_string, new_string });
    expect(bench.get('f')).toBe(old);
    const states: string[] = [];
    await writeByteByByte(() => states.push(bench.get('f')));
    const result = await retry();
    vi.restoreAllMocks();
    expect(result).toMatchObject({
      status: 'success',
      output: expect.stringMatching(/^Edited f: replaced 1 match, at line 1\./),
    });

    for (const state of [...states, after + old.slice(after.length), after]) {
      bench.put('f', state);
      expect(await retry()).toEqual(result);
      expect(bench.get('f')).toBe(after);
    }
  });

  it.each([undefined, '', 'ne', 'new'])('finishes a new file that was left as %j', async (state) => {
    const bench = fileBench();
    const retry = await interrupted(bench, write, { path: 'a/f', content: 'new' });
    if (state !== undefined) bench.put('a/f', state);
    expect(await retry()).toEqual({ status: 'success', output: 'Wrote 3 bytes to a/f.', diff: '@@ -0 +1 @@\n+new' });
    expect(bench.get('a/f')).toBe('new');
  });

  it('is unknown, and touches nothing, when someone else has been there', async () => {
    const bench = fileBench();
    bench.put('f', 'old');
    const retry = await interrupted(bench, write, { path: 'f', content: 'new' });
    bench.put('f', 'theirs');
    expect((await retry()).status).toBe('unknown');
    expect(bench.get('f')).toBe('theirs');
    rmSync(bench.at('f'));
    expect((await retry()).status).toBe('unknown');
    bench.put('f/inner', '');
    expect((await retry()).status).toBe('unknown');
  });

  it('goes by the hash when the staged copy is damaged', async () => {
    const bench = fileBench();
    bench.put('f', 'old');
    const retry = await interrupted(bench, write, { path: 'f', content: 'new' });
    writeFileSync(`${bench.scratch}/after`, 'bad');
    expect((await retry()).status).toBe('unknown');
    bench.put('f', 'new');
    expect((await retry()).status).toBe('success');
  });

  it.each([
    ['abcD', 'abc', 'ABCDE', 'unfinished'],
    ['AbcDE', 'abc', 'ABCDE', 'unfinished'],
    ['Abc', 'abc', 'ABCDE', 'foreign'],
    ['aBcDE', 'abc', 'ABCDE', 'foreign'],
    ['abcX', 'abc', 'ABCDE', 'foreign'],
    ['ABCDE!', 'abc', 'ABCDE', 'foreign'],
    ['', 'abc', 'ABCDE', 'foreign'],
    ['ABcde', 'abcde', 'AB', 'unfinished'],
    ['ABcdX', 'abcde', 'AB', 'foreign'],
    ['AB', 'abcde', 'AB', 'done'],
  ])('takes %j, between %j and %j, as %s', (now, before, after, expected) => {
    const snapshot = (text: string) => ({ bytes: Buffer.from(text), size: text.length });
    expect(progress(snapshot(now), snapshot(before), Buffer.from(after))).toBe(expected);
  });
});
