/** Finds the secrets in a workspace's files. Git is asked only when a file has a value that is new. */

import { basename, dirname, join, relative } from 'node:path';
import { isCodeFile, isPersonal, kindOfFile, secretsInFile } from '../../config/secret-files.js';
import { isRunOutput } from '../../ecosystems/index.js';
import type { FoundAt } from '../../journal/secrets.js';
import { isWithin } from '../../os/paths.js';
import { gitInWorkspace } from '../git.js';
import { asName, foldersAbove, type Place, textOf } from '../place.js';
import { blobIdsIn, headOf, ignoredIn } from '../repository.js';
import type { ChangeLog } from '../track/log.js';
import { type Candidate, type Extent, SecretFiles } from './files.js';

/** With more new files of settings than this, it is cheaper to ask git which are ignored than to read them all. */
const READ_UNASKED = 40;
const GREP_LIMIT_MS = 30_000;

export class SecretFinder {
  private readonly files: SecretFiles;
  /** These values are in tracked files, or in a template. */
  private readonly shared = new Set<string>();

  private tracked: Promise<Set<string>> | undefined;

  /** `startedAt` is when the task began. Its change log has a `start` from before it could first commit anything. */
  constructor(
    private readonly place: Place,
    private readonly startedAt: number,
    private readonly log: Pick<ChangeLog, 'start'>,
  ) {
    const { workspace, repository, taskFolder, hidden } = place;
    const home = dirname(dirname(taskFolder));
    const skipped = [home, ...[...hidden].map((name) => join(workspace, textOf(name)))];
    this.files = new SecretFiles(workspace, repository?.root, skipped);
  }

  /** Gives the secrets of the files that have changed since the last call, but for those that are `known`. */
  async news(known: Set<string>, extent: Extent): Promise<FoundAt[]> {
    const changed = await this.files.changed(extent);
    const isIgnored = this.ignoredTest();
    const isMany = changed.filter(({ kind }) => kind === 'settings').length > READ_UNASKED;
    const found: FoundAt[] = [];
    for (const file of changed) {
      const { path, kind } = file;
      const isOld = file.changedAt < this.startedAt;
      // What the task's builds and tests write may repeat the made-up passwords of its source.
      const isOutput =
        isRunOutput(relative(this.place.workspace, path)) ||
        (!isOld && isCodeFile(path) && !/local/.test(basename(path)));
      if (kind === 'settings' && isOutput) continue;
      if (kind === 'settings' && isMany && !(await isIgnored(path))) this.files.forget(path);
      else if (kind !== 'template') {
        const fresh = secretsInFile(path).filter(({ value }) => !known.has(value) && !this.shared.has(value));
        if (fresh.length > 0 && ((await this.isSourceByName(file, isOld)) || (await isIgnored(path))))
          found.push(...fresh.map((each) => ({ ...each, path })));
      }
      // With no repository, a template stands for the tracked files. One that the task wrote may be a copy of `.env`.
      else if (isOld && !this.place.repository) for (const { value } of secretsInFile(path)) this.shared.add(value);
    }
    if (found.length > 0) await this.noteTracked(found.map(({ value }) => value));
    return found.filter(({ value }) => !this.shared.has(value));
  }

  /** A file that the task adds to a repository is meant to be committed, such as the key that a test uses. */
  private async isSourceByName({ path, kind }: Candidate, isOld: boolean): Promise<boolean> {
    const { repository, workspace } = this.place;
    if (kind !== 'secrets') return false;
    if (!repository || isPersonal(path) || !isWithin(workspace, path)) return true;
    if (!isOld) return false;
    this.tracked ??= this.base()
      .then((base) => blobIdsIn(this.place, base))
      .then((all) => new Set([...all.keys()].filter((name) => kindOfFile(name) === 'secrets')));
    return !(await this.tracked).has(asName(relative(workspace, path)));
  }

  /** The task's own commits do not count, or to commit a secret would make it none. */
  private async base(): Promise<string | undefined> {
    return this.log.start ? this.log.start.head : headOf(this.place).catch(() => undefined);
  }

  private ignoredTest(): (path: string) => Promise<boolean> {
    const { place } = this;
    const lists = new Map<string, Set<string>>();
    return async (path) => {
      const name = asName(relative(place.workspace, path));
      const above = foldersAbove(name);
      const nested = above.filter((folder) => this.files.repositories.has(`${place.workspace}/${folder.slice(0, -1)}`));
      for (const folder of [...(place.repository ? [''] : []), ...nested]) {
        const ignored = lists.get(folder) ?? (await ignoredIn(place, folder).catch(() => new Set<string>()));
        lists.set(folder, ignored);
        if ([...above, name].some((each) => ignored.has(each))) return true;
      }
      return false;
    };
  }

  /** If git fails, all the values stay secrets. */
  private async noteTracked(values: string[]): Promise<void> {
    const { place } = this;
    const base = await this.base();
    if (!base || !place.repository) return;
    const input = asName(`${[...new Set(values)].join('\n')}\n`);
    const args = ['grep', '--no-color', '--no-textconv', '-I', '-h', '-o', '-F', '-f', '-', base, '--'];
    const call = { input, cwd: place.repository.root, signal: AbortSignal.timeout(GREP_LIMIT_MS) };
    const held = `${await gitInWorkspace(place, args, call).catch(() => '')}`;
    for (const value of values) if (held.includes(value)) this.shared.add(value);
  }
}
