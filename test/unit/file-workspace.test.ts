import { execFileSync } from 'node:child_process';
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { systemError, withToolErrors } from '../../src/tools/files/errors.js';
import { type Access, refusal, type Use } from '../../src/tools/files/policy.js';
import { read } from '../../src/tools/files/read.js';
import { write } from '../../src/tools/files/write.js';
import { fileBench, refused } from '../support/file-bench.js';

describe('the policy', () => {
  it.each<[string, Use, Access, string]>([
    ['/ws/f', 'write', {}, 'allowed'],
    ['/ws2/f', 'read', {}, 'outside'],
    ['/data/f', 'read', { allowRead: ['/data'] }, 'allowed'],
    ['/data/f', 'write', { allowRead: ['/data'] }, 'outside'],
    ['/data/f', 'read', { allowWrite: ['/data/'] }, 'allowed'],
    ['/ws/f', 'read', { readOnly: true }, 'allowed'],
    ['/ws/f', 'write', { readOnly: true }, 'read_only'],
    ['/ws/out/f', 'write', { readOnly: true, allowWrite: ['/ws/out'] }, 'allowed'],
    ['/ws/key/f', 'read', { hidden: ['/ws/key'], allowRead: ['/'] }, 'hidden'],
    ['/ws/.git/hooks/x', 'read', { frozen: ['/ws/.git/hooks'] }, 'allowed'],
    ['/ws/.GIT/hooks/x', 'write', { frozen: ['/ws/.git/hooks'], allowWrite: ['/'] }, 'frozen'],
  ])('%s, to %s, with %j: %s', (path, use, access, expected) => {
    expect(refusal(path, use, '/ws', access) ?? 'allowed').toContain(expected);
  });
});

describe('paths', () => {
  it.each(['../ws-outside/f', 'file', 'folder/f', 'folder/new/f', 'dangling', 'missing/../file', 'folder/../f'])(
    '%s leaves the workspace',
    async (path) => {
      const bench = fileBench();
      bench.put(`${bench.outside}/f`, 'theirs');
      symlinkSync(`${bench.outside}/f`, bench.at('file'));
      symlinkSync('../ws-outside', bench.at('folder'));
      symlinkSync(`${bench.outside}/none`, bench.at('dangling'));
      expect(await refused(bench.run(read, { path }))).toContain('outside');
      expect(await refused(bench.run(write, { path, content: 'ours' }))).toContain('outside');
      expect(readdirSync(bench.outside)).toEqual(['f']);
    },
  );

  it('follows absolute paths, grants and dangling symlinks that stay within the policy', async () => {
    const bench = fileBench(({ outside }) => ({ allowWrite: [outside] }));
    symlinkSync('sub/target', bench.at('link'));
    await bench.run(write, { path: bench.at('link'), content: 'a' });
    await bench.run(write, { path: `${bench.outside}/new/f`, content: 'b' });
    expect([bench.get('sub/target'), bench.get(`${bench.outside}/new/f`)]).toEqual(['a', 'b']);
  });

  it('hides what a hidden symlink points to, but does not grant what a granted one does', async () => {
    const bench = fileBench(({ root }) => ({ hidden: [`${root}/key`], allowRead: [`${root}/out`] }));
    bench.put('real-key', 'dummy');
    symlinkSync('real-key', bench.at('key'));
    symlinkSync(bench.outside, bench.at('out'));
    expect(await refused(bench.run(read, { path: 'real-key' }))).toContain('hidden');
    expect(await refused(bench.run(read, { path: 'out/f' }))).toContain('outside');
  });

  it.each([
    ['folder', 'It holds: a, b/'],
    ['.', 'is a folder'],
    ['fifo', 'a FIFO'],
    ['socket', 'a socket'],
    ['/dev/null', 'a device'],
    ['loop', 'symlink loop'],
    ['folder/a/f', 'not a folder'],
    ['n'.repeat(300), 'too long'],
    ['n/'.repeat(50_000), 'too long'],
    ['a\0b', 'NUL'],
    ['', 'empty'],
    ['~/f', 'not expanded'],
  ])('answers for an odd path (%#)', async (path, reason) => {
    const bench = fileBench(() => ({ allowWrite: ['/dev/null'] }));
    bench.put('folder/a', '');
    mkdirSync(bench.at('folder/b'));
    execFileSync('mkfifo', [bench.at('fifo')]);
    symlinkSync('loop', bench.at('loop'));
    const server = createServer();
    await new Promise<void>((done) => server.listen(bench.at('socket'), done));
    onTestFinished(() => void server.close());
    expect(await refused(bench.run(read, { path }))).toContain(reason);
    expect(await refused(bench.run(write, { path, content: '' }))).toContain(reason);
    expect(await bench.workspace.identity(path)).toBeTypeOf('string');
  });

  it('makes no file of a path that ends in a slash', async () => {
    expect(await refused(fileBench().run(write, { path: 'new/', content: '' }))).toContain('is a folder');
  });

  it.each([
    ['EACCES', 'permission denied'],
    ['EIO', 'i/o error'],
  ])('explains %s', async (code, reason) => {
    expect(await refused(withToolErrors('f', () => Promise.reject(systemError(code))))).toContain(reason);
  });

  it('knows one file under all its names, before and after it exists', async () => {
    const { workspace, at, put } = fileBench();
    symlinkSync('f', at('soft'));
    const identities = (...paths: string[]) => Promise.all(paths.map((path) => workspace.identity(path)));
    const before = await identities('f', './f', 'soft', at('x/../f'));
    put('f', '');
    expect(new Set([...before, ...(await identities('f'))]).size).toBe(1);
    linkSync(at('f'), at('hard'));
    expect(new Set(await identities('f', 'hard', 'soft')).size).toBe(1);
    expect(new Set(await identities('f', 'g')).size).toBe(2);
  });
});

describe('a folder that is swapped for a symlink', () => {
  it.runIf(process.platform === 'linux')('never leads outside, whenever the swap comes', async () => {
    const bench = fileBench();
    bench.put('d/f', 'inside');
    bench.put(`${bench.outside}/f`, 'outside');
    symlinkSync(bench.outside, bench.at('other'));
    const swap = () => {
      renameSync(bench.at('d'), bench.at('between'));
      renameSync(bench.at('other'), bench.at('d'));
      renameSync(bench.at('between'), bench.at('other'));
    };
    const attempts = [
      async () => {
        const file = await bench.workspace.openToRead('d/f');
        return file.readFile('utf8').finally(() => file.close());
      },
      () => bench.workspace.create(`d/new-${Math.random()}/f`).then((file) => file.close()),
      () => bench.workspace.keep('d/kept', 'ours'),
      () => bench.workspace.discard('d/f'),
    ];
    // Each system call takes at least one turn of the event loop, so the swap falls between different pairs of them.
    for (const attempt of attempts) {
      for (let turns = 0; turns < 60; turns++) {
        const outcome = attempt().catch(() => 'refused');
        for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
        swap();
        expect(await outcome).not.toBe('outside');
        swap();
      }
    }
    expect(readdirSync(bench.outside)).toEqual(['f']);
  });

  it.each(['linux', 'darwin'])('is not entered on %s, though the policy has passed its path', async (platform) => {
    const real = process.platform;
    Object.defineProperty(process, 'platform', { value: platform });
    vi.resetModules();
    const { Folder } = await import('../../src/tools/files/folder.js').finally(() =>
      Object.defineProperty(process, 'platform', { value: real }),
    );
    const bench = fileBench();
    symlinkSync(bench.outside, bench.at('link'));
    await expect(Folder.use(bench.at('link/new'), async () => {}, bench.root)).rejects.toHaveProperty(
      'code',
      'ENOTDIR',
    );
    await Folder.use(bench.at('real/new'), async () => {}, bench.root);
    expect([readdirSync(bench.outside), readdirSync(bench.at('real'))]).toEqual([[], ['new']]);
  });
});

describe("dogged's own files", () => {
  it('are kept and discarded even in a read-only, frozen place', async () => {
    const bench = fileBench(({ root }) => ({ readOnly: true, frozen: [`${root}/.dogged`] }));
    bench.put(`${bench.outside}/spool`, 'output');
    await bench.workspace.keep('.dogged/t/todo.md', 'one');
    await bench.workspace.keep('.dogged/t/todo.md', Buffer.from('two'));
    await bench.workspace.keep('.dogged/t/out/1', readFileSync(`${bench.outside}/spool`));
    expect([bench.get('.dogged/t/todo.md'), bench.get('.dogged/t/out/1')]).toEqual(['two', 'output']);
    expect(readdirSync(bench.at('.dogged/t')).sort()).toEqual(['out', 'todo.md']);
    await bench.workspace.discard('.dogged/t');
    await bench.workspace.discard('.dogged/t/missing');
    expect(readdirSync(bench.at('.dogged'))).toEqual([]);
  });

  it('never go through a symlink', async () => {
    const bench = fileBench();
    bench.put(`${bench.outside}/f`, 'theirs');
    mkdirSync(bench.at('own'));
    symlinkSync(bench.outside, bench.at('own/folder'));
    symlinkSync(`${bench.outside}/f`, bench.at('own/file'));
    await refused(bench.workspace.keep('own/folder/f', 'ours'));
    await bench.workspace.keep('own/file', 'ours');
    await bench.workspace.discard('own/folder/f');
    await bench.workspace.discard('own');
    expect([existsSync(bench.at('own')), bench.get(`${bench.outside}/f`)]).toEqual([false, 'theirs']);
  });

  it('stay below the root, and out of hidden places', async () => {
    const { workspace } = fileBench(({ root }) => ({ hidden: [`${root}/home`] }));
    await expect(workspace.keep('../f', '')).rejects.toThrow('Not below');
    await expect(workspace.discard('.')).rejects.toThrow('Not below');
    expect(await refused(workspace.keep('home/f', ''))).toContain('hidden');
  });
});
