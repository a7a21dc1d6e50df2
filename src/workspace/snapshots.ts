/** Snapshots of a workspace, as trees in a git store in the task's folder. The person's own repository is only read. */
import fs from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { TaskSettings } from '../config/task-settings.js';
import { confinementOf } from '../exec/sandbox/backends.js';
import { readRecord, removeFile, replaceFile, unlessMissing } from '../os/files.js';
import { isWithin, realOrNothing } from '../os/paths.js';
import { randomHex } from '../os/random.js';
import { DoggedError } from '../protocol/errors.js';
import { asName, filesAmong, listing, pathOf } from './files.js';
import { bytesOf, type GitPlace, git, namesIn } from './git.js';

export interface Change {
  path: string;
  change: 'added' | 'modified' | 'deleted';
}

const SKELETON = {
  HEAD: 'ref: refs/heads/none\n',
  config:
    '[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tlooseCompression = 1\n\tquotePath = false\n\tfsync = objects\n\tfsyncMethod = batch\n',
  // Bytes are kept as they are, whatever the workspace's .gitattributes say.
  'info/attributes': '* -text -eol -filter -ident -working-tree-encoding\n',
};

export class Snapshots {
  private readonly place: GitPlace;

  constructor(
    private readonly settings: TaskSettings,
    taskFolder: string,
  ) {
    const { workspace, env } = settings;
    this.place = {
      workspace,
      env,
      taskFolder,
      store: join(taskFolder, 'snapshots'),
      confinement: confinementOf(settings, []),
    };
  }

  /** The id of a tree that holds the workspace as it is now. */
  async take(): Promise<string> {
    const { place } = this;
    const record = join(place.store, 'dogged.json');
    let excluded = readRecord<{ excluded: string[] }>(record)?.excluded;
    if (!excluded) this.makeStore();
    const { names, ignored } = await listing(place, this.settings.policy.git !== undefined, !excluded);
    if (!excluded) {
      // For good, so that a change to an ignore file cannot make an undo delete what was there all along.
      excluded = [...this.hidden(), ...ignored];
      replaceFile(record, JSON.stringify({ version: 1, excluded }));
    }
    return this.withIndex(async (index) => {
      unlessMissing(() =>
        fs.cpSync(join(place.store, 'index'), join(place.store, index), { preserveTimestamps: true }),
      );
      const held = fs.existsSync(join(place.store, index))
        ? namesIn(await git(place, ['ls-files', '-z'], { index }))
        : [];
      // A file of the last snapshot stays in, even if it has since been ignored.
      const files = filesAmong(place, [...held, ...names], excluded);
      if ('tooLarge' in files) throw new DoggedError(`the workspace has ${files.tooLarge} that no ignore file covers`);
      const kept = new Set(files);
      const gone = held.filter((name) => !kept.has(name));
      if (gone.length > 0)
        await git(place, ['update-index', '--force-remove', '-z', '--stdin'], { index, input: gone });
      if (files.length > 0)
        await git(place, ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], { index, input: files });
      const tree = (await git(place, ['write-tree'], { index })).toString().trim();
      // The index remembers what was hashed, which makes the next snapshot quick.
      unlessMissing(() => fs.renameSync(join(place.store, index), join(place.store, 'index')));
      return tree;
    });
  }

  async changes(from: string, to: string): Promise<Change[]> {
    return (await this.differences(from, to)).map(({ name, change }) => ({ path: bytesOf(name).toString(), change }));
  }

  patch(from: string, to: string, flags: string[]): Promise<Buffer> {
    return git(this.place, ['diff-tree', '-r', '--no-ext-diff', '--no-textconv', ...flags, from, to], {
      index: 'no-index',
    });
  }

  /** What `restore` would do. Only files that differ between some two of the trees `within` are touched. */
  async toRestore(present: string, target: string, within: string[]): Promise<(Change & { name: string })[]> {
    const touched = await Promise.all(within.slice(1).map((tree) => this.differences(within[0] ?? tree, tree)));
    const names = new Set(touched.flat().map(({ name }) => name));
    const wanted = (await this.differences(present, target)).filter(({ name }) => names.has(name));
    return wanted.map((each) => ({ ...each, path: bytesOf(each.name).toString() }));
  }

  async restore(target: string, changes: (Change & { name: string })[]): Promise<void> {
    const { place } = this;
    const { workspace } = place;
    for (const { name, path } of changes.filter(({ change }) => change === 'deleted')) {
      let folder = dirname(join(workspace, path));
      if (realOrNothing(folder) === folder) unlessMissing(() => fs.unlinkSync(pathOf(workspace, name)));
      for (
        ;
        folder !== workspace && realOrNothing(folder) === folder && fs.readdirSync(folder).length === 0;
        folder = dirname(folder)
      )
        fs.rmdirSync(folder);
    }
    const written = changes
      .filter(({ change }) => change !== 'deleted')
      .map(({ name }) => ({ name, path: pathOf(workspace, name) }));
    const before = written.map(({ path }) => unlessMissing(() => fs.lstatSync(path)));
    await this.withIndex(async (index) => {
      await git(place, ['read-tree', target], { index });
      await git(place, ['checkout-index', '--force', '-z', '--stdin'], {
        index,
        input: written.map(({ name }) => name),
        restores: true,
      });
    });
    // Git knows only whether a file is executable, and would make a private file readable by all.
    for (const [index, { path }] of written.entries()) {
      const [was, is] = [before[index], fs.lstatSync(path)];
      if (was?.isFile() && is.isFile())
        fs.chmodSync(path, (was.mode & 0o666) | (is.mode & 0o100 ? (was.mode & 0o444) >> 2 : 0));
    }
  }

  private async differences(from: string, to: string): Promise<{ name: string; change: Change['change'] }[]> {
    const fields = from === to ? [] : namesIn(await this.patch(from, to, ['--name-status', '--no-renames', '-z']));
    const words = { A: 'added', D: 'deleted' } as const;
    return fields.flatMap((letter, index) =>
      index % 2 ? [] : [{ name: fields[index + 1] ?? '', change: words[letter as 'A'] ?? 'modified' }],
    );
  }

  /** A file of its own for each use, so that neither a crash nor a second process meets a lock. */
  private async withIndex<Value>(use: (index: string) => Promise<Value>): Promise<Value> {
    const index = `index-${randomHex(6)}`;
    try {
      return await use(index);
    } finally {
      removeFile(join(this.place.store, index));
    }
  }

  private makeStore(): void {
    const { store } = this.place;
    for (const folder of ['objects', 'refs', 'info']) fs.mkdirSync(join(store, folder), { recursive: true });
    for (const [name, content] of Object.entries(SKELETON)) fs.writeFileSync(join(store, name), content);
  }

  private hidden(): string[] {
    const { policy, workspace } = this.settings;
    // In the sandbox only the person can change `.dogged`, and an undo must not take that back.
    const frozen = policy.mode === 'off' ? [] : [join(workspace, '.dogged')];
    const inside = [...policy.secret, ...policy.own, ...frozen].filter((path) => isWithin(workspace, path));
    return inside.map((path) => asName(relative(workspace, path))).flatMap((name) => [name, `${name}/`]);
  }
}
