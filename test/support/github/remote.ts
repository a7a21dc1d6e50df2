/** The stand-in's git repository: a real bare one, which git's own http-backend serves. */
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';

const ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'Someone',
  GIT_AUTHOR_EMAIL: 'someone@example.test',
  GIT_COMMITTER_NAME: 'Someone',
  GIT_COMMITTER_EMAIL: 'someone@example.test',
};

const gitIn = (cwd: string, args: string[], more: { input?: string; env?: object } = {}) =>
  execFileSync('git', args, { cwd, input: more.input, env: { ...ENV, ...more.env }, encoding: 'utf8', stdio: 'pipe' });

export class Remote {
  constructor(readonly path: string) {
    fs.mkdirSync(path, { recursive: true });
    this.git('init', '--bare', '--template=', '-b', 'main');
    fs.appendFileSync(
      join(path, 'config'),
      '[http]\nreceivepack = true\n[core]\nlogAllRefUpdates = always\n[gc]\nauto = 0\n',
    );
  }

  git(...args: string[]) {
    return gitIn(this.path, args).trim();
  }

  /** No ref is ever packed, so this needs no process. */
  head(branch: string): string | undefined {
    const file = join(this.path, 'refs/heads', branch);
    return fs.statSync(file, { throwIfNoEntry: false })?.isFile() ? fs.readFileSync(file, 'utf8').trim() : undefined;
  }

  refs() {
    return this.git('for-each-ref', '--format=%(refname)').split('\n').filter(Boolean);
  }

  /** Gives each commit that the branch has been at, oldest first. */
  history(branch: string) {
    return this.git('reflog', '--format=%H', `refs/heads/${branch}`).split('\n').reverse();
  }

  read(commit: string, path: string): string | undefined {
    const { status, stdout } = spawnSync('git', ['show', `${commit}:${path}`], { cwd: this.path, env: ENV });
    return status === 0 ? String(stdout) : undefined;
  }

  /** Makes the folder a clone of this repository, whose first commit has the folder's files. */
  adopt(folder: string, url: string) {
    if (!fs.existsSync(join(folder, '.git'))) {
      gitIn(folder, ['init', '-b', 'main']);
      gitIn(folder, ['add', '-A']);
      gitIn(folder, ['commit', '--allow-empty', '-m', 'Start']);
    }
    gitIn(folder, ['remote', 'add', 'origin', this.path]);
    gitIn(folder, ['push', '-u', 'origin', 'HEAD:main']);
    gitIn(folder, ['remote', 'set-url', 'origin', url]);
  }

  /** Commits to a branch as another person would. A file whose text is null is removed. */
  push(branch: string, files: Record<string, string | null>, message = 'A change by someone else') {
    const parent = this.head(branch) ?? this.head('main');
    const env = { GIT_INDEX_FILE: join(this.path, 'index-of-push') };
    gitIn(this.path, ['read-tree', parent ?? '--empty'], { env });
    const lines = Object.entries(files).map(([name, input]) =>
      input === null
        ? `0 ${'0'.repeat(40)}\t${name}\n`
        : `100644 ${gitIn(this.path, ['hash-object', '-w', '--stdin'], { input }).trim()}\t${name}\n`,
    );
    gitIn(this.path, ['update-index', '--index-info'], { env, input: lines.join('') });
    const tree = gitIn(this.path, ['write-tree'], { env }).trim();
    return this.commit(branch, tree, parent ? [parent] : [], message);
  }

  commit(branch: string, tree: string, parents: string[], message: string) {
    const commit = this.git('commit-tree', tree, ...parents.flatMap((each) => ['-p', each]), '-m', message);
    this.git('update-ref', `refs/heads/${branch}`, commit);
    return commit;
  }

  /** Gives the tree of a merge, or undefined if the commits conflict. */
  mergedTree(base: string, head: string): string | undefined {
    const { status, stdout } = spawnSync('git', ['merge-tree', '--write-tree', base, head], {
      cwd: this.path,
      env: ENV,
    });
    return status === 0 ? String(stdout).trim() : undefined;
  }

  /** `path` is what follows the repository's name in the address. */
  async serve(request: IncomingMessage, response: ServerResponse, path: string, query: string) {
    const env = {
      ...ENV,
      GIT_PROJECT_ROOT: this.path,
      GIT_HTTP_EXPORT_ALL: '1',
      PATH_INFO: path,
      QUERY_STRING: query,
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
      GIT_PROTOCOL: request.headers['git-protocol'] as string,
    };
    const input = await buffer(request);
    const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
    backend.stdin.on('error', () => {}).end(input);
    const output = await buffer(backend.stdout);
    const end = output.indexOf('\r\n\r\n');
    const lines = String(output.subarray(0, end)).split('\r\n');
    const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
    response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4));
  }
}
