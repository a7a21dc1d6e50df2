/** A `TaskStore` holds the tasks of one home. */

import fs from 'node:fs';
import { join } from 'node:path';
import type { StoredSettings } from '../config/stored-settings.js';
import { personsFolderOf } from '../config/task-settings.js';
import {
  entriesIn,
  listFolder,
  lstatOrNothing,
  removeFile,
  removeTree,
  removeTreeAsync,
  replaceFile,
  syncFolder,
} from '../os/files.js';
import { codeOf, UsageError } from '../protocol/errors.js';
import { type Entry, JOURNAL_VERSION } from '../protocol/journal.js';
import { TaskId } from '../protocol/task.js';
import { readItems } from './backlog.js';
import { TaskFolder, TROUBLE_BYTES } from './folder.js';
import { Listing } from './listing.js';

/** A marker younger than this may belong to a task whose folder is about to appear. */
const CREATING_MS = 10_000;
/** No process takes this long to make or remove a task, even a fork of a large one. */
const LEFT_OVER_MS = 3_600_000;

export class TaskStore {
  readonly listing: Listing;

  constructor(private readonly home: { tasks: string; open: string }) {
    this.listing = new Listing(this, home.tasks);
  }

  /** The id may come from Temporal, so it is checked before it becomes a path. */
  folder(id: string): TaskFolder {
    if (!TaskId.safeParse(id).success) throw new UsageError(`There is no task "${id}". See: dogged list`);
    return new TaskFolder(id, join(this.home.tasks, id), join(this.home.open, id));
  }

  ids(): string[] {
    return listFolder(this.home.tasks);
  }

  openIds(): string[] {
    return listFolder(this.home.open);
  }

  /** Finds a task by its id, or by the start of it. */
  find(prefix: string): TaskFolder {
    if (this.folder(prefix).exists()) return this.folder(prefix);
    this.refuseItemWithNoTask(prefix);
    return this.folder(matchOf(prefix, this.ids()));
  }

  /** Without this, `night.2` would be taken for the start of `night.20` until item 2 had begun. */
  private refuseItemWithNoTask(id: string): void {
    const [, parent, item = ''] = /^(.+)\.([^.]+)$/.exec(id) ?? [];
    const backlog = parent ? this.folder(parent) : undefined;
    if (!backlog?.exists() || backlog.kind().is !== 'backlog') return;
    const row = readItems(backlog).all.get(item);
    if (!row) return;
    const why = row.task
      ? 'has no task any more.'
      : `has not started. Its goal can still be edited, in ${backlog.file('backlog.yaml')}`;
    throw new UsageError(`Item ${item} of ${parent} ${why}\nSee: dogged status ${parent}`);
  }

  /**
   * The folder is made under a temporary name and moved into place, so a task exists whole or not at all.
   * `fill` can add files before the move.
   */
  create(
    settings: StoredSettings & Parameters<typeof personsFolderOf>[0],
    { open = true, fill }: { open?: boolean; fill?(path: string): void } = {},
  ): TaskFolder {
    const { id, goal } = settings;
    const workspace = personsFolderOf(settings);
    const folder = this.folder(id);
    const draft = new TaskFolder(id, fs.mkdtempSync(join(this.home.tasks, '.new-')), '');
    try {
      const first: Entry = { type: 'task', seq: 1, at: Date.now(), version: JOURNAL_VERSION, id, goal, workspace };
      fs.mkdirSync(draft.file('inbox'));
      fs.writeFileSync(draft.file('trouble'), ' '.repeat(TROUBLE_BYTES));
      draft.saveSettings(settings);
      replaceFile(draft.journal, `${JSON.stringify(first)}\n`);
      fill?.(draft.path);
      // The task is marked open both before and after the move, since the sweep drops a marker that has no task.
      if (open) folder.markOpen();
      fs.renameSync(draft.path, folder.path);
    } catch (error) {
      fs.rmSync(draft.path, { recursive: true, force: true });
      if (!['ENOTEMPTY', 'EEXIST'].includes(codeOf(error) ?? '')) throw error;
      throw idTaken(id);
    }
    syncFolder(this.home.tasks);
    if (open) folder.ring();
    return folder;
  }

  /**
   * Removes a marker that has no task.
   * It was left by a process that died while creating one, or by a person who deleted a task's folder.
   */
  dropStrayMarker(id: string): undefined {
    const folder = this.folder(id);
    const marker = join(this.home.open, id);
    if (Date.now() - (lstatOrNothing(marker)?.mtimeMs ?? 0) < CREATING_MS || folder.exists()) return;
    removeFile(marker);
    // A very slow creator may have finished just now, relying on the marker that was removed.
    if (folder.exists()) folder.ring();
  }

  remove(folder: TaskFolder): void {
    const aside = fs.mkdtempSync(join(this.home.tasks, '.old-'));
    fs.renameSync(folder.path, aside);
    removeFile(join(this.home.open, folder.id));
    this.listing.discard();
    removeTree(aside);
  }

  /** Removes what a process left when it died while making or removing a task. No command shows it, and it may hold a key. */
  async removeLeftovers(): Promise<void> {
    for (const name of entriesIn(this.home.tasks).filter((each) => /^\.(new|old)-/.test(each))) {
      const path = join(this.home.tasks, name);
      if (Date.now() - (lstatOrNothing(path)?.mtimeMs ?? 0) > LEFT_OVER_MS) await removeTreeAsync(path);
    }
  }
}

export function idTaken(id: string): UsageError {
  return new UsageError(`A task named "${id}" exists. Go on with it: dogged resume ${id}. Or choose another --id.`);
}

/** Returns the one id that starts with `prefix`, or throws. */
export function matchOf(prefix: string, ids: string[]): string {
  const matches = ids.includes(prefix) ? [prefix] : ids.filter((id) => id.startsWith(prefix));
  // A sub-task's id starts with its parent's, and must not make that ambiguous.
  const [match, ...others] = matches.filter(
    (id) => !id.includes('.') || !matches.some((parent) => id.startsWith(`${parent}.`)),
  );
  if (!match) throw new UsageError(`There is no task "${prefix}". See: dogged list`);
  if (others.length === 0) return match;
  const shown = [match, ...others].slice(0, 10).join(', ');
  throw new UsageError(`"${prefix}" matches ${others.length + 1} tasks: ${shown}${others.length > 9 ? ', …' : ''}`);
}
