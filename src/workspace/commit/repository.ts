/** The git commands that making a commit needs. They run no hook, and touch no file of the work tree. */
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { removeFile } from '../../os/files.js';
import { randomHex } from '../../os/random.js';
import { UsageError } from '../../protocol/errors.js';
import { type GitCall, gitInRepository, namesIn, unlessNo } from '../git.js';
import { asName, type Place, textOf } from '../place.js';

/** Maps a path from the repository's root to git's `MODE ID`. Undefined means that the file is removed. */
export type Entries = Map<string, string | undefined>;

const MID_MERGE_FILES = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'rebase-merge', 'rebase-apply'];
const FALLBACK_IDENTITY = { NAME: 'dogged', EMAIL: 'dogged@localhost' };

const entriesIn = (output: Buffer, idColumn: number): Entries =>
  new Map(
    namesIn(output).map((line) => {
      const words = line.split(/[ \t]/);
      return [line.slice(line.indexOf('\t') + 1), `${words[0]} ${words[idColumn]}`];
    }),
  );

export class Repository {
  private readonly folders: NonNullable<Place['repository']>;

  constructor(private readonly place: Place) {
    if (!place.repository) throw new UsageError(`${place.workspace} is not in a git repository.`);
    this.folders = place.repository;
  }

  pathOf(name: string): string {
    return join(asName(relative(this.folders.root, this.place.workspace)), name);
  }

  get isMidMerge(): boolean {
    return MID_MERGE_FILES.some((name) => existsSync(join(this.folders.folder, name)));
  }

  currentRef(): Promise<string | undefined> {
    return this.ask('symbolic-ref', '-q', 'HEAD');
  }

  commitAt(ref: string): Promise<string | undefined> {
    return this.ask('rev-parse', '-q', '--verify', `${ref}^{commit}`);
  }

  /** Gives the time, in whole seconds, of the latest commit since `start` that changed any of the files. */
  async lastChanged(start: string | undefined, ref: string, names: string[]): Promise<number> {
    const range = [ref, ...(start ? [`^${start}`] : [])];
    const paths = names.map((name) => `:(literal,top)${textOf(this.pathOf(name))}`);
    return Number.parseInt((await this.tryGit('rev-list', '-1', '--timestamp', ...range, '--', ...paths)) || '0', 10);
  }

  async checkBranch(branch: string): Promise<void> {
    if ((await this.tryGit('check-ref-format', '--branch', branch)) !== branch)
      throw new UsageError(`"${branch}" is no name for a branch.`);
    const where = await this.ask('for-each-ref', '--format=%(worktreepath)', `refs/heads/${branch}`);
    if (where) throw new UsageError(`The branch ${branch} is checked out in ${where}. Choose another.`);
  }

  async tree(commit: string | undefined): Promise<Entries> {
    return commit ? entriesIn(await this.git(['ls-tree', '-r', '-z', commit]), 2) : new Map();
  }

  async staged(call?: GitCall): Promise<Entries> {
    return entriesIn(await this.git(['ls-files', '-z', '--stage'], call), 1);
  }

  /** Lists all that `git add` would take, which is nothing that is ignored or inside a submodule. */
  async addable(): Promise<Set<string>> {
    return new Set(namesIn(await this.git(['ls-files', '-z', '--cached', '--others', '--exclude-standard'])));
  }

  /** Gives a blob as a checkout would write it, with its filters and line endings applied. */
  checkedOut(path: string, id: string): Promise<Buffer> {
    return this.git(['cat-file', '--filters', `--path=${textOf(path)}`, id]);
  }

  async store(path: string, bytes: Buffer): Promise<string> {
    const args = ['hash-object', '-w', '--stdin', `--path=${textOf(path)}`];
    return `${await this.git(args, { input: bytes.toString('latin1') })}`.trim();
  }

  async stage(entries: Entries, call?: GitCall): Promise<void> {
    const gone = [...entries].filter(([, entry]) => !entry);
    const there = [...entries].filter(([, entry]) => entry);
    const update = async (args: string[], lines: string[]): Promise<unknown> =>
      lines.length > 0 && this.git(['update-index', '-z', ...args], { ...call, input: `${lines.join('\0')}\0` });
    await update(
      ['--force-remove', '--stdin'],
      gone.map(([path]) => path),
    );
    await update(
      ['--index-info'],
      there.map(([path, entry]) => `${entry}\t${path}`),
    );
  }

  /** Writes a tree: `base` with `entries` applied, and with the files at `paths` as they are in the work tree. */
  async treeWith(
    base: string | undefined,
    entries: Entries,
    paths: string[],
  ): Promise<{ id: string; entries: Entries }> {
    const env = { GIT_INDEX_FILE: join(this.folders.folder, `dogged-index-${randomHex(6)}`) };
    try {
      await this.git(['read-tree', base ?? '--empty'], { env });
      await this.stage(entries, { env });
      const input = paths.map((path) => `${path}\0`).join('');
      await this.git(['update-index', '--add', '--replace', '-z', '--stdin'], { env, input });
      // A partial clone lacks the files that were never checked out, and git would ask its remote for them.
      const id = `${await this.git(['write-tree', '--missing-ok'], { env })}`.trim();
      return { id, entries: await this.staged({ env }) };
    } finally {
      removeFile(env.GIT_INDEX_FILE);
    }
  }

  async commit(tree: string, parent: string | undefined, message: string): Promise<string> {
    const hasIdentity = await this.tryGit('var', 'GIT_COMMITTER_IDENT');
    const fallback = ['AUTHOR', 'COMMITTER'].flatMap((role) =>
      Object.entries(FALLBACK_IDENTITY).map(([part, value]) => [`GIT_${role}_${part}`, value]),
    );
    const call = { input: asName(message), env: hasIdentity ? {} : Object.fromEntries(fallback) };
    return `${await this.git(['commit-tree', tree, ...(parent ? ['-p', parent] : [])], call)}`.trim();
  }

  /** Moves a ref. It fails if the ref is no longer at `from`, so that a commit made meanwhile is not lost. */
  async move(ref: string, from: string | undefined, to: string): Promise<void> {
    await this.git(['update-ref', '-m', 'dogged: commit', ref, to, from ?? '']);
  }

  private git(args: string[], call?: GitCall): Promise<Buffer> {
    return gitInRepository(this.place, this.folders, args, call);
  }

  private tryGit(...args: string[]): Promise<string | undefined> {
    return this.ask(...args).catch(() => undefined);
  }

  /** Gives undefined if git's answer is no, and throws if it fails. */
  private ask(...args: string[]): Promise<string | undefined> {
    return this.git(args).then((output) => `${output}`.trim(), unlessNo);
  }
}
