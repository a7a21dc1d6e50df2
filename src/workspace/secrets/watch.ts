/** Keeps a task's mask up to date with its workspace. */
import { join } from 'node:path';
import type { Env } from '../../config/paths.js';
import type { TaskSettings } from '../../config/task-settings.js';
import type { TaskFolder } from '../../journal/folder.js';
import { readTail } from '../../journal/read.js';
import { type FoundAt, readFoundSecrets, secretsOfShell, withLabels } from '../../journal/secrets.js';
import type { StoredTask } from '../../journal/task.js';
import { Mask } from '../../text/mask.js';
import { ofTask } from '../changes/edits.js';
import { inPersonsFolder } from '../checkout/worktree.js';
import { placeOf, textOf } from '../place.js';
import { partsOf } from '../store/version.js';
import type { Tracker } from '../track/tracker.js';
import type { Extent } from './files.js';
import { SecretFinder } from './finder.js';
import { addingSecrets, type Secrets } from './holding.js';

class Search {
  private finder: SecretFinder | undefined;

  constructor(
    private readonly folder: TaskFolder,
    private readonly log: Tracker['log'],
  ) {}

  async news(settings: TaskSettings, known: FoundAt[], extent: Extent): Promise<FoundAt[]> {
    const { folder, log } = this;
    const values = new Set(known.map(({ value }) => value));
    const news: FoundAt[] = [];
    const add = (found: FoundAt[]): void => {
      for (const each of found) {
        if (!values.has(each.value)) news.push(each);
        values.add(each.value);
      }
    };
    if (!this.finder) {
      const above = folder.above();
      const { createdAt } = readTail((above[0] ?? folder).journal).state;
      this.finder = new SecretFinder(placeOf(settings, folder.path), createdAt, log);
      add(above.flatMap((each) => readFoundSecrets(each).found));
      // A checkout's commands also see ignored folders of the person's that are only lent to it.
      const theirs = inPersonsFolder(settings);
      if (theirs !== settings)
        add(await new SecretFinder(placeOf(theirs, folder.path), createdAt, log).news(values, 'all'));
    }
    add(await this.finder.news(values, extent));
    return news;
  }
}

export class SecretWatch {
  private readonly search: Search;
  private latest: Promise<void> = Promise.resolve();

  constructor(
    private readonly task: StoredTask,
    private readonly tracker: Tracker,
  ) {
    this.search = new Search(task.folder, tracker.log);
  }

  /** Call it before output is journaled. In a large workspace it covers the deeper folders only now and then. */
  look(extent: Extent = 'wide'): Promise<void> {
    const { task } = this;
    const look = async (): Promise<void> => {
      const news = await this.search.news(task.settings, task.foundSecrets.found, extent);
      const known = task.foundSecrets;
      task.learnSecrets(news.length > 0 ? { ...known, found: [...known.found, ...news] } : known);
    };
    this.latest = this.latest.then(look, look);
    return this.latest;
  }

  get mask(): Mask {
    return this.task.mask;
  }

  /** Gives all the secrets that there are now, for a commit. */
  async all(): Promise<Secrets> {
    await this.look('all');
    return { mask: this.task.mask, holders: this.task.foundSecrets.holders };
  }

  /**
   * Notes the files to which the task has added a secret, and gives their names.
   * The ending forgets the values, and a later `dogged commit` must still leave these files out.
   */
  async noteHolders(): Promise<string[]> {
    const { task, tracker } = this;
    const { log, objects } = tracker;
    if (log.edits.size === 0) return [];
    const secrets = await this.all();
    const adding = await tracker.exclusively(async () => addingSecrets(objects, await ofTask(log, objects), secrets));
    const ids = adding.flatMap(({ to }) => (to ? partsOf(to).id : []));
    if (ids.length > 0)
      task.learnSecrets({ ...task.foundSecrets, holders: [...new Set([...secrets.holders, ...ids])] });
    const sources = new Set(task.foundSecrets.found.map(({ path }) => path));
    return adding.map(({ name }) => textOf(name)).filter((name) => !sources.has(join(tracker.place.workspace, name)));
  }
}

/** Searches the workspace afresh, for a process other than the worker. `env` is the caller's. */
export async function secretsOf(folder: TaskFolder, { log }: Tracker, env?: Env): Promise<Secrets> {
  const settings = folder.settings();
  const { found, holders } = readFoundSecrets(folder);
  const news = await new Search(folder, log).news(settings, found, 'all');
  return { mask: new Mask(withLabels(secretsOfShell(settings, env), [...found, ...news])), holders };
}
