/**
 * This module decides when the worker looks at a task's workspace: at the start, around commands, at each finished step
 * and at the end.
 */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sharesFiles } from '../config/sub-task-place.js';
import { isSubTask } from '../config/task-kind.js';
import { confinementOf } from '../exec/sandbox/backends.js';
import { readTail } from '../journal/read.js';
import type { StoredTask } from '../journal/task.js';
import { isDiskFull } from '../os/files.js';
import { flush } from '../os/flush.js';
import { StretchRecorder } from '../os/stretches.js';
import type { Script } from '../protocol/actions.js';
import { messageOf } from '../protocol/errors.js';
import { lookWithBase } from './changes/base.js';
import { dropRound } from './changes/drop.js';
import { isShared, ofRound } from './changes/edits.js';
import { ownersFolderOf, trackerOf } from './family-tracker.js';
import { FileChanges } from './file-changes.js';
import { takeFirstSnapshot } from './first-snapshot.js';
import type { Frozen } from './keep/protection.js';
import { type Outcome, subTaskOutcome, taskOutcome } from './outcome.js';
import { textOf } from './place.js';
import { gitState, uncommitted } from './repository.js';
import { SecretWatch } from './secrets/watch.js';
import { hasRunSince, jobStretchesFolder, stretchesFolder } from './track/authorship.js';
import { importTrees } from './track/migrate.js';
import type { Tracker } from './track/tracker.js';

const SUPERSEDED = { most: 100, spared: 10 };
/** The look after a command keeps the model waiting for at most this long, and then goes on in the background. */
const LOOK_WAIT_MS = 1000;

function rethrowIfDiskFull(error: unknown): void {
  if (isDiskFull(error)) throw error;
}

export class TaskSnapshots {
  readonly secrets: SecretWatch;
  private readonly tracker: Tracker;
  private readonly stretches: StretchRecorder;
  private later: NodeJS.Timeout | undefined;
  private looking: Promise<void> | undefined;
  private flushedAt = 0;

  constructor(private readonly task: StoredTask) {
    this.tracker = trackerOf(task);
    this.secrets = new SecretWatch(task, this.tracker);
    this.stretches = new StretchRecorder(join(stretchesFolder(this.tracker.place), `${task.settings.id}.calls`));
  }

  get files(): FileChanges {
    const { settings, state } = this.task;
    return new FileChanges(this.tracker, settings.id, state.createdAt, sharesFiles(settings));
  }

  /** The task's supervisor notes in this file when its processes run. */
  get stretchesOfCommands(): string {
    return join(stretchesFolder(this.tracker.place), `${this.task.settings.id}.commands`);
  }

  /** The supervisor notes in this file when background jobs are all that runs. */
  get stretchesOfJobs(): string {
    return join(jobStretchesFolder(this.tracker.place), this.task.settings.id);
  }

  /** These paths are read-only to the task. They are brought up to date by `start` and `around`. */
  get frozen(): Frozen {
    return this.tracker.protection.frozen;
  }

  /**
   * Returns the warnings that the person has yet to see.
   * They are queued because a look in the background must not write to the journal.
   */
  takeWarnings(): string[] {
    return isSubTask(this.task.settings) ? [] : this.tracker.warnings.splice(0);
  }

  /** Lists the person's uncommitted files. What earlier rounds or the set-up left does not count. */
  async uncommitted(signal: AbortSignal): Promise<string[]> {
    if (this.task.state.setUpAt) return [];
    const { log, place } = this.tracker;
    const isTheirs = (name: string): boolean =>
      !this.hasChanges || isShared(log, name) || log.start?.uncommitted.some((each) => each.startsWith(name)) === true;
    return (await uncommitted(place, 'normal', signal).catch(() => [])).filter(isTheirs).map(textOf);
  }

  gitState(signal: AbortSignal): Promise<string | undefined> {
    return gitState(this.tracker.place, signal);
  }

  /** Says whether the task had changed any file as of the last look. */
  get hasChanges(): boolean {
    return [...this.tracker.log.edits.values()].some((chain) => chain.some(({ by }) => by === 'task'));
  }

  /** Says whether the task is known to have changed no file. */
  isUntouched(): Promise<boolean> {
    return this.hasChanges ? Promise.resolve(false) : this.inspect(async ({ log }) => !log.failure && !this.hasChanges);
  }

  /** This is the tracker as it is. The caller must take its lock with `exclusively`. */
  get shared(): Tracker {
    return this.tracker;
  }

  /** Brings the tracker up to date, and calls `read` under its lock. */
  inspect<Value>(read: (tracker: Tracker) => Promise<Value>): Promise<Value> {
    return this.work(async () => {
      if (this.tracker.log.start) await lookWithBase(this.tracker);
      return read(this.tracker);
    });
  }

  /**
   * Migrates the snapshots of a task from the first release.
   * This must happen before the task goes on from its ending, since what changed in the meantime is the person's.
   */
  async upgrade(): Promise<void> {
    if (this.task.state.snapshots.start) await this.work(async () => {});
  }

  /**
   * Takes the first snapshot.
   * It is called just before anything that could change the workspace, so a task that only talks needs none.
   * It throws on a full disk, and only warns of other failures.
   */
  async start(): Promise<void> {
    await this.work(() => takeFirstSnapshot(this.task, this.tracker));
    await this.work(() => this.tracker.protection.renew());
  }

  /**
   * Runs something that may change any file.
   * A look before it copies what the person has just saved, and a look after it copies what it did.
   * If a look would cost too much it is put off, and the files' times later tell whose changes they were.
   */
  async around<Value>(run: () => Promise<Value>, script?: Script): Promise<Value> {
    await this.scanIfCheap().catch(rethrowIfDiskFull);
    if (script) await this.work(() => this.tracker.protection.renew(script));
    this.stretches.begin();
    try {
      return await run();
    } finally {
      this.stretches.end();
      this.looking = this.scanSoon();
    }
  }

  /**
   * Waits for the look after the last command, which overlaps Temporal's work. Only a small workspace is waited for.
   */
  async settled(): Promise<void> {
    const { looking } = this;
    this.looking = undefined;
    if (looking && this.tracker.allowance.isQuick)
      await Promise.race([looking, sleep(LOOK_WAIT_MS, undefined, { ref: false })]);
  }

  /**
   * Does what `around` does, and then flushes.
   * It is for a call that no supervisor runs, since nothing else would flush that.
   */
  aroundCall<Value>(call: () => Promise<Value>): Promise<Value> {
    return this.around(call).finally(() => void this.flush().catch(() => {}));
  }

  /**
   * Flushes to disk what the task's processes have written, and returns false if one still runs.
   * File tools sync their own writes.
   */
  async flush(): Promise<boolean> {
    const { workspace, policy } = this.task.settings;
    const { place } = this.tracker;
    const now = Date.now();
    if (!hasRunSince(place, this.flushedAt)) return true;
    await flush([place.store, workspace, policy.git?.common ?? workspace, ...policy.allowWrite]);
    this.flushedAt = now;
    return !hasRunSince(place, now);
  }

  /**
   * Marks a finished step or the end in the change log.
   * A sub-task makes no marks, since a person cannot go back to them.
   */
  async mark(of: number | 'end'): Promise<void> {
    const { task, tracker } = this;
    clearTimeout(this.later);
    if (isSubTask(task.settings)) return;
    await this.work(async () => {
      if (!tracker.log.start && tracker.log.edits.size === 0) return;
      await lookWithBase(tracker);
      tracker.log.add([{ type: 'mark', of }]);
      await tracker.sync();
    }).catch((error) => task.warn(`No snapshot of ${of === 'end' ? 'the end' : `step ${of}`}: ${messageOf(error)}.`));
  }

  /**
   * Marks the start of a round. Unlike `mark` it throws on failure, since a round cannot be dropped without its mark.
   */
  markRound(): Promise<void> {
    return this.inspect(async (tracker) => {
      tracker.log.add([{ type: 'mark', of: 'round' }]);
      await tracker.sync();
    });
  }

  /** Lists the files that the current round has changed. */
  async changedInRound(): Promise<string[]> {
    const changed = await this.inspect(({ log, objects }) => ofRound(log, objects));
    return changed.map(({ name }) => textOf(name));
  }

  async dropRound(round: number): Promise<void> {
    for (const note of await this.work(() => dropRound(this.tracker, round)))
      this.task.warn(`When a round was dropped: ${note}`);
  }

  /** Lists the changed files and any lost work for the task's result. It is called after the last mark. */
  outcome(): Promise<Outcome> {
    const { task, tracker } = this;
    const found = isSubTask(task.settings)
      ? this.inspect(() => subTaskOutcome(task, tracker))
      : this.work(() => taskOutcome(task.settings.id, tracker));
    return found.catch(() => ({ changedFiles: null }));
  }

  private scanIfCheap(): Promise<void> {
    const { tracker } = this;
    if (tracker.allowance.waitMs() > 0) return Promise.resolve();
    return this.work(async () => {
      const began = Date.now();
      if (!tracker.log.start || tracker.allowance.waitMs() > 0) return;
      await tracker.look().finally(() => tracker.allowance.spend(began));
      if (tracker.log.superseded.length <= SUPERSEDED.most) return;
      tracker.prune(SUPERSEDED.spared);
      tracker.log.add([{ type: 'pruned', spared: SUPERSEDED.spared }]);
    });
  }

  /** Looks at the workspace as soon as the time allowance permits. */
  private async scanSoon(): Promise<void> {
    const waitMs = this.tracker.allowance.waitMs();
    clearTimeout(this.later);
    if (waitMs > 0) this.later = setTimeout(() => void this.scanSoon(), waitMs).unref();
    else await this.scanIfCheap().catch(() => {});
  }

  private work<Value>(work: () => Promise<Value>): Promise<Value> {
    const { task, tracker } = this;
    return tracker.exclusively(async () => {
      // A `resume` may have changed the sandbox.
      tracker.place.confinement = confinementOf(task.settings, []);
      if (!tracker.log.start) {
        const top = ownersFolderOf(task);
        // If the old trees are damaged, the task goes on with a new start.
        await importTrees(tracker, top ? readTail(top.journal).state : task.state).catch(rethrowIfDiskFull);
      }
      return work();
    });
  }
}
