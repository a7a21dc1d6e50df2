import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { download } from '../../src/engine/install/download.js';
import { ensureProgram, findProgram, type Lookup } from '../../src/engine/install/programs.js';
import { releaseArchive } from '../../src/engine/install/release.js';
import { onPath } from '../../src/os/programs.js';
import { DoggedError } from '../../src/protocol/errors.js';
import { proxyFor, routeIn } from '../../src/protocol/route.js';

const ARCHIVE = releaseArchive();

let root: string;
let lookup: Lookup;
let progress: string[];
let server: Server;
let mirror: string;
let routes: Record<string, RequestListener>;

beforeEach(async () => {
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-install-')));
  // PATH holds only these, so that no real conda or Temporal is within reach.
  fs.mkdirSync(join(root, 'path'));
  for (const tool of ['tar', 'gzip', 'mkdir', 'chmod', 'sleep']) {
    fs.symlinkSync(onPath(tool, process.env).find(fs.existsSync) ?? tool, join(root, 'path', tool));
  }

  routes = {};
  server = createServer((request, response) => {
    const route = routes[request.url ?? ''];
    if (route) route(request, response);
    else response.writeHead(404).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  mirror = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  progress = [];
  lookup = {
    cache: join(root, 'cache'),
    env: { HOME: root, PATH: join(root, 'path'), DOGGED_TEMPORAL_MIRROR: `${mirror}/` },
    progress: (line) => progress.push(line),
  };
});

afterEach(() => {
  server.closeAllConnections();
  server.close();
  fs.rmSync(root, { recursive: true, force: true });
});

function script(path: string, body = 'true'): string {
  const file = join(root, path);
  fs.mkdirSync(dirname(file), { recursive: true });
  fs.writeFileSync(file, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return file;
}

/** Like some real ones, the programs that it installs work only in the prefix that they were made for. */
function fakeConda({ at = 'path/micromamba', after = '' } = {}): string {
  return script(
    at,
    `echo "$@" >> "$HOME/calls"
    mkdir "$4" "$4/bin" || exit 1
    for name in temporal bwrap llama-server; do
      printf '#!/bin/sh\\ntest -d "%s" && echo from conda\\n' "$4" > "$4/bin/$name"
      chmod +x "$4/bin/$name"
    done
    ${after}`,
  );
}

const WAIT_FOR_GATE = 'echo >> "$HOME/waiting"; while [ -d "$HOME" ] && [ ! -e "$HOME/gate" ]; do sleep 0.02; done';

function serveRelease(body = 'echo from the release'): Buffer {
  const archive = execFileSync('tar', ['-cz', '-f', '-', '-C', dirname(script('release/temporal', body)), 'temporal']);
  serve(ARCHIVE, archive);
  serve('checksums.txt', `${sha256('other')}  ${ARCHIVE}.sbom\n${sha256(archive)}  ${ARCHIVE}\n`);
  return archive;
}

function serve(name: string, content: string | Buffer): void {
  routes[`/${name}`] = (_, response) => response.end(content);
}

const sha256 = (content: string | Buffer) => createHash('sha256').update(content).digest('hex');
const outputOf = (program: string) => execFileSync(program, { encoding: 'utf8' }).trim();
const linesOf = (name: string) => fs.readFileSync(join(root, name), 'utf8').split('\n').slice(0, -1);
const foldersOf = (name: string) => fs.readdirSync(join(lookup.cache, 'programs', name));
const untilWaiting = (count: number) => vi.waitFor(() => expect(linesOf('waiting')).toHaveLength(count), 30_000);
const openGate = () => fs.writeFileSync(join(root, 'gate'), '');

describe('finding a program', () => {
  it('passes over a Temporal on PATH that is too old', () => {
    const cached = script('cache/bin/temporal');
    script('path/temporal', 'echo "temporal version 1.3.0 (Server 1.27.1, UI 2.36.0)"');
    expect(findProgram('temporal', lookup)).toBe(cached);
    const recent = script('path/temporal', 'echo "temporal version 0.0.0-DEV (Server 1.31.0, UI 2.49.1)"');
    expect(findProgram('temporal', lookup)).toBe(recent);
  });

  it('prefers the setting to PATH, and PATH to the cache', () => {
    expect(findProgram('temporal', lookup)).toBeUndefined();
    const cached = script('cache/bin/temporal');
    expect(findProgram('temporal', lookup)).toBe(cached);
    const installed = script('path/temporal');
    expect(findProgram('temporal', lookup)).toBe(installed);
    const configured = script('mine/temporal');
    expect(findProgram('temporal', { ...lookup, configured: relative('.', configured) })).toBe(configured);
  });

  it.each([
    ['temporal', 'DOGGED_TEMPORAL_BIN'],
    ['bwrap', 'DOGGED_BWRAP_BIN'],
    ['llama-server', 'DOGGED_LLAMA_BIN'],
  ] as const)('names the setting for %s when it is not an executable file', (name, setting) => {
    script(`path/${name}`);
    fs.writeFileSync(join(root, 'plain'), '');
    for (const configured of [join(root, 'missing'), join(root, 'plain'), root]) {
      expect(() => findProgram(name, { ...lookup, configured })).toThrow(`${setting} is ${configured}`);
    }
  });

  it('skips folders and relative entries on PATH', () => {
    fs.mkdirSync(join(root, 'path/bwrap'));
    lookup.env.PATH += `:${relative('.', dirname(script('workspace/bwrap')))}`;
    expect(findProgram('bwrap', lookup)).toBeUndefined();
  });
});

describe('installing from conda-forge', () => {
  it.each([
    ['temporal', 'temporalio-cli'],
    ['bwrap', 'bubblewrap'],
    ['llama-server', 'llama.cpp'],
  ] as const)('installs %s once, from that channel alone', async (name, condaPackage) => {
    fakeConda();
    const program = await ensureProgram(name, lookup);
    expect(outputOf(program)).toBe('from conda');
    expect(await ensureProgram(name, lookup)).toBe(program);
    expect(linesOf('calls').map((call) => call.replace(/\/\S+/, 'DIR'))).toEqual([
      `create --yes --prefix DIR --override-channels -c conda-forge ${condaPackage}`,
    ]);
    expect(progress).toEqual([expect.stringContaining('from conda-forge'), `Installed ${program}`]);
  });

  it.each(['mamba', 'conda'])('uses %s from PATH', async (name) => {
    fakeConda({ at: `path/${name}` });
    expect(outputOf(await ensureProgram('bwrap', lookup))).toBe('from conda');
  });

  it.each(['MAMBA_EXE', 'CONDA_EXE'])('uses the installer that %s names', async (variable) => {
    lookup.env[variable] = fakeConda({ at: 'elsewhere/installer' });
    expect(outputOf(await ensureProgram('bwrap', lookup))).toBe('from conda');
  });

  it('never finds an install that is unfinished or was killed', async () => {
    fakeConda({ after: `${WAIT_FOR_GATE}; kill -9 $$` });
    const installing = ensureProgram('bwrap', lookup);
    await untilWaiting(1);
    expect(findProgram('bwrap', lookup)).toBeUndefined();
    openGate();
    await expect(installing).rejects.toThrow('micromamba ended with SIGKILL');
    expect(findProgram('bwrap', lookup)).toBeUndefined();
  });

  it('gives racing installs one working program', async () => {
    fakeConda({ after: WAIT_FOR_GATE });
    const racing = Promise.all([ensureProgram('bwrap', lookup), ensureProgram('bwrap', lookup)]);
    await untilWaiting(2);
    openGate();
    expect((await racing).map(outputOf)).toEqual(['from conda', 'from conda']);
    expect(foldersOf('bwrap')).toHaveLength(1);
  });

  it('succeeds when its own install fails but a racing one worked', async () => {
    fakeConda({ after: `${WAIT_FOR_GATE}; exit 1` });
    const failing = ensureProgram('bwrap', lookup);
    await untilWaiting(1);
    const env = { ...lookup.env, PATH: `${dirname(fakeConda({ at: 'good/micromamba' }))}:${lookup.env.PATH}` };
    await ensureProgram('bwrap', { ...lookup, env });
    openGate();
    expect(outputOf(await failing)).toBe('from conda');
  });

  it('installs again when the cache was partly deleted', async () => {
    fakeConda();
    await ensureProgram('bwrap', lookup);
    fs.rmSync(join(lookup.cache, 'programs'), { recursive: true });
    expect(outputOf(await ensureProgram('bwrap', lookup))).toBe('from conda');
  });

  it('clears installs abandoned long ago, and leaves recent ones', async () => {
    fakeConda();
    const old = dirname(script('cache/programs/bwrap/old/bwrap'));
    const recent = dirname(script('cache/programs/bwrap/recent/bwrap'));
    fs.utimesSync(old, 0, 0);
    expect(outputOf(await ensureProgram('bwrap', lookup))).toBe('from conda');
    expect([old, recent].map(fs.existsSync)).toEqual([false, true]);
  });

  it('says what to install when there is no conda', async () => {
    await expect(ensureProgram('bwrap', lookup)).rejects.toThrow(
      /no micromamba, mamba or conda.*\n.*apt install bubblewrap.*DOGGED_BWRAP_BIN/,
    );
  });
});

describe("installing Temporal's release", () => {
  async function expectRefusal(reason: string | RegExp): Promise<void> {
    await expect(ensureProgram('temporal', lookup)).rejects.toThrow(reason);
    expect(findProgram('temporal', lookup)).toBeUndefined();
    expect(foldersOf('temporal')).toEqual([]);
  }

  it('installs an archive whose checksum is right, with progress', async () => {
    serveRelease();
    const program = await ensureProgram('temporal', lookup);
    expect(outputOf(program)).toBe('from the release');
    expect(findProgram('temporal', lookup)).toBe(program);
    expect(progress).toContainEqual(expect.stringMatching(/ of .* MB/));
  });

  it('falls back on it when conda fails', async () => {
    fakeConda({ after: 'exit 1' });
    serveRelease();
    expect(outputOf(await ensureProgram('temporal', lookup))).toBe('from the release');
  });

  it('follows a redirect', async () => {
    serve('moved', serveRelease());
    routes[`/${ARCHIVE}`] = (_, response) => response.writeHead(302, { location: '/moved' }).end();
    expect(outputOf(await ensureProgram('temporal', lookup))).toBe('from the release');
  });

  it('refuses a wrong checksum', async () => {
    serveRelease();
    serve('checksums.txt', `${sha256('other')}  ${ARCHIVE}\n`);
    await expectRefusal(`should have ${sha256('other')}`);
  });

  it('refuses an archive that the checksums do not list', async () => {
    serve('checksums.txt', `${sha256(serveRelease())}  ${ARCHIVE}.sbom\n`);
    await expectRefusal(`no entry for ${ARCHIVE}`);
  });

  it('refuses a download that was cut', async () => {
    const archive = serveRelease();
    routes[`/${ARCHIVE}`] = (_, response) => {
      response.writeHead(200, { 'content-length': archive.length });
      response.write(archive.subarray(0, 20), () => response.destroy());
    };
    await expectRefusal(`could not download ${mirror}/${ARCHIVE}`);
  });

  it('reports a missing archive', async () => {
    serveRelease();
    delete routes[`/${ARCHIVE}`];
    await expectRefusal(`${ARCHIVE} (HTTP 404)`);
  });

  it('refuses a program that does not run', async () => {
    serveRelease('echo wrong libc >&2; exit 127');
    await expectRefusal('temporal ended with 127: wrong libc');
  });

  it('says what was tried and what to install when everything fails', async () => {
    fakeConda({ after: 'echo "nothing provides temporalio-cli" >&2; exit 1' });
    await expect(ensureProgram('temporal', lookup)).rejects.toEqual(
      new DoggedError(`Could not find or install the Temporal CLI:
  - conda-forge: micromamba ended with 1: nothing provides temporalio-cli
  - its official release: could not download ${mirror}/checksums.txt (HTTP 404)
Install it with \`brew install temporal\` or from https://github.com/temporalio/cli/releases, then put \`temporal\` on PATH or set DOGGED_TEMPORAL_BIN to its path.`),
    );
  });

  it('names the archive for each platform that has one', () => {
    expect(releaseArchive('linux', 'x64')).toBe('temporal_cli_1.7.0_linux_amd64.tar.gz');
    expect(releaseArchive('darwin', 'arm64')).toBe('temporal_cli_1.7.0_darwin_arm64.tar.gz');
    expect(() => releaseArchive('linux', 's390x')).toThrow('linux s390x');
  });
});

describe('downloading', () => {
  it.each<[string, RequestListener]>([
    ['before', () => {}],
    ['during', (_, response) => response.write('a start')],
  ])('gives up on a server that falls silent %s its answer', async (_, route) => {
    routes['/file'] = route;
    const file = join(root, 'file');
    await expect(download(`${mirror}/file`, file, { env: {}, silenceMs: 200 })).rejects.toThrow('no data for 0.2 s');
    expect(fs.existsSync(file)).toBe(false);
  });

  it('goes through the proxy', async () => {
    routes['http://mirror.test/file'] = (_, response) => response.end('content');
    const result = await download('http://mirror.test/file', join(root, 'file'), { env: { HTTP_PROXY: mirror } });
    expect(result).toEqual({ sha256: sha256('content') });
  });

  it("keeps a mirror's password out of errors", async () => {
    const failure = download(`${mirror.replace('//', '//me:secret@')}/file`, join(root, 'file'), { env: {} });
    await expect(failure).rejects.toThrow(/^could not download (?!.*secret)/);
  });

  it.each([
    [{ HTTPS_PROXY: 'http://proxy.test:1' }, 'http://proxy.test:1'],
    [{ https_proxy: 'proxy.test:1' }, 'http://proxy.test:1'],
    [{ HTTP_PROXY: 'http://proxy.test:1' }, undefined],
    [{ HTTPS_PROXY: 'http://proxy.test:1', NO_PROXY: 'localhost, .mirror.test' }, undefined],
    [{ HTTPS_PROXY: 'http://proxy.test:1', NO_PROXY: 'ror.test' }, 'http://proxy.test:1'],
    [{ HTTPS_PROXY: 'http://proxy.test:1', no_proxy: '*' }, undefined],
  ])('picks the proxy for an HTTPS address from %o', (env, expected) => {
    expect(proxyFor(new URL('https://files.mirror.test/file'), routeIn(env).proxy)).toBe(expected);
  });
});
