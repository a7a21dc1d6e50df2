/** Snapshots at the start, at each finished step and at the end. A task goes on without them if they cannot be had. */

import type { StoredTask } from '../journal/task.js';
import { messageOf } from '../protocol/errors.js';
import type { Draft } from '../protocol/journal.js';
import type { TaskResult } from '../protocol/task.js';
import { Snapshots } from './snapshots.js';

const LISTED_FILES = 1000;

export class TaskSnapshots {
  private starting: Promise<void> | undefined;

  constructor(private readonly task: StoredTask) {}

  /** Called before anything that could change the workspace, so small talk costs none. The top task keeps a sub-task's. */
  async start(): Promise<void> {
    const { task } = this;
    const { start, skipped } = task.state.snapshots;
    if (start || skipped || task.settings.ancestors.length > 0) return;
    this.starting ??= this.take()
      .then(
        (tree) => task.record({ type: 'snapshot', of: 'start', tree }),
        (error) => {
          task.warn(`No snapshots, so diff and undo will not work: ${messageOf(error)}.`);
          return task.record({ type: 'snapshot', of: 'start', skipped: messageOf(error) });
        },
      )
      .finally(() => (this.starting = undefined));
    await this.starting;
  }

  async at(of: number | 'end'): Promise<(Draft & { type: 'snapshot' })[]> {
    try {
      return this.task.state.snapshots.start ? [{ type: 'snapshot', of, tree: await this.take() }] : [];
    } catch (error) {
      this.task.warn(`No snapshot of ${of === 'end' ? 'the end' : `step ${of}`}: ${messageOf(error)}.`);
      return [{ type: 'snapshot', of }];
    }
  }

  /** Null if that is not known. */
  async changedFiles(end: string | undefined): Promise<TaskResult['changedFiles']> {
    const { start, skipped } = this.task.state.snapshots;
    if (!start) return skipped || this.task.settings.ancestors.length > 0 ? null : [];
    const changes = end ? await this.store.changes(start, end).catch(() => undefined) : undefined;
    return changes?.slice(0, LISTED_FILES).map(({ path }) => path) ?? null;
  }

  private get store(): Snapshots {
    return new Snapshots(this.task.settings, this.task.folder.path);
  }

  /** A file that vanishes while git reads it fails one try. */
  private take(): Promise<string> {
    return this.store.take().catch(() => this.store.take());
  }
}
