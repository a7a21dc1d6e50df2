/**
 * A `TaskFolder` knows where each of a task's files is kept, and handles the small files through which people steer it.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { parseSettings, type StoredSettings, settingsAsText } from '../config/stored-settings.js';
import { type Kinded, kindOf, type TaskKind } from '../config/task-kind.js';
import type { TaskSettings } from '../config/task-settings.js';
import {
  createFile,
  isDiskFull,
  listFolder,
  readRecord,
  removeFile,
  replaceFile,
  syncFolder,
  unlessMissing,
} from '../os/files.js';
import { withLock } from '../os/lock.js';
import { DoggedError } from '../protocol/errors.js';
import type { Ending } from '../protocol/task.js';
import { Inbox } from './inbox.js';

export const TROUBLE_BYTES = 512;

/** With `keepsJobs`, what runs in the background is spared for as long as a person attends the task. */
export type Stop = Ending & { at: number; keepsJobs?: true };

/** Steps after `keepSteps` lose their ticks. */
export interface UndoNote {
  text: string;
  keepSteps?: number;
  /** The latest undo was one to recover the person's lost work. */
  recovered?: boolean;
}

export class TaskFolder {
  readonly journal: string;
  /** This file holds what the model has streamed of its current reply. */
  readonly live: string;
  readonly liveReasoning: string;
  readonly inbox: Inbox;
  private knownKind: TaskKind | undefined;
  private foldersAbove: TaskFolder[] | undefined;

  constructor(
    readonly id: string,
    readonly path: string,
    /** This file exists while the task needs a workflow. */
    private readonly openMarker: string,
  ) {
    this.journal = this.file('journal.jsonl');
    this.live = this.file('live');
    this.liveReasoning = this.file('live-reasoning');
    this.inbox = new Inbox(this.file('inbox'));
  }

  file(name: string): string {
    return join(this.path, name);
  }

  /** Returns the folders of these tasks of the same home, leaving out any that do not exist. */
  others(ids: string[]): TaskFolder[] {
    return ids.map((id) => this.other(id)).filter((other) => other.exists());
  }

  private other(id: string): TaskFolder {
    return new TaskFolder(id, join(this.path, '..', id), join(this.openMarker, '..', id));
  }

  /** A task whose settings are damaged counts as plain, so that it can still be cancelled and removed. */
  kind(): TaskKind {
    if (this.knownKind) return this.knownKind;
    const stored = readRecord<Kinded>(this.file('settings.json'));
    if (!Array.isArray(stored?.ancestors)) return { is: 'plain' };
    this.knownKind = kindOf(stored);
    return this.knownKind;
  }

  /** Lists the tasks that this one is a part of, from the top down. */
  above(): TaskFolder[] {
    if (this.foldersAbove) return this.foldersAbove;
    // Only an id with a dot in it can be a child's, which spares most tasks the reading of their settings.
    const kind = this.id.includes('.') ? this.kind() : undefined;
    const [parent] = this.others(kind && 'parent' in kind ? [kind.parent] : []);
    if (!parent) return [];
    this.foldersAbove = [...parent.above(), parent];
    return this.foldersAbove;
  }

  /** Holds the lock of this task's family while `work` runs. Orders take it, and so does the making of a sub-task. */
  exclusively<Value>(work: () => Value | Promise<Value>): Promise<Value> {
    const [top = this] = this.above();
    return withLock(top.file('orders.lock'), work);
  }

  exists(): boolean {
    return fs.existsSync(this.journal);
  }

  /** Reads the current settings. A sub-task has its parent's, except for its own goal and checks. */
  settings(): TaskSettings {
    const path = this.file('settings.json');
    const settings = parseSettings(this.id, readRecord(path), (parent) => this.other(parent).settings());
    if (!settings) throw new DoggedError(`${path} is missing or damaged. Restore it, or run: dogged rm -f ${this.id}`);
    return settings;
  }

  /** The stamp changes whenever the settings may have changed, and is far cheaper to get than they are. */
  settingsStamp(): string {
    return [...this.above(), this]
      .map((folder) => fs.statSync(folder.file('settings.json'), { bigint: true, throwIfNoEntry: false }))
      .map((stats) => `${stats?.ino} ${stats?.size} ${stats?.ctimeNs}`)
      .join();
  }

  /** Call this only for a task that is being created, or from `task/`, under the family's lock. */
  saveSettings(settings: StoredSettings): void {
    replaceFile(this.file('settings.json'), settingsAsText(settings));
  }

  isOpen(): boolean {
    return fs.existsSync(this.openMarker);
  }

  /** Lists the attempts and sub-tasks below this task that are marked open. */
  markedOpenBelow(): TaskFolder[] {
    const below = this.others(listFolder(join(this.openMarker, '..')).filter((id) => id.startsWith(`${this.id}.`)));
    return below.filter((each) => each.above().some(({ id }) => id === this.id));
  }

  markOpen(): void {
    if (this.isOpen()) return;
    fs.writeFileSync(this.openMarker, '');
    syncFolder(join(this.openMarker, '..'));
  }

  /** Tells the worker, which watches the markers, that there is an order in the folder. */
  ring(): void {
    this.markOpen();
    unlessMissing(() => fs.utimesSync(this.openMarker, new Date(), new Date()));
  }

  /**
   * A sender marks the task open after posting, and this looks in the inbox after unmarking, so no message is missed.
   */
  markClosed(): void {
    removeFile(this.openMarker);
    if (!this.inbox.isEmpty()) this.markOpen();
  }

  /**
   * Writes the `stop` file, unless there is one already. Supervisors watch it, so it stops commands with no worker up.
   */
  requestStop(ending: Ending, keepsJobs = false): Stop {
    const stop = { ...ending, at: Date.now(), ...(keepsJobs && { keepsJobs }) };
    try {
      if (createFile(this.file('stop'), JSON.stringify(stop))) return stop;
    } catch (error) {
      if (!isDiskFull(error) || ending.stoppedBy !== 'cancelled') throw error;
      // The command may be what is filling the disk. An empty file needs no free space, and stands for a plain cancel.
      fs.closeSync(fs.openSync(this.file('stop'), 'a'));
    }
    return this.stop() ?? stop;
  }

  /** A person's cancel also covers the messages that came after an earlier stop, which would start the task again. */
  requestCancel(message: string | undefined, keepsJobs = false): void {
    const cancel = { stoppedBy: 'cancelled', reason: 'cancelled', message } as const;
    const { at } = this.requestStop(cancel, keepsJobs);
    if (this.inbox.read().some((posted) => posted.at > at))
      replaceFile(this.file('stop'), JSON.stringify({ ...cancel, at: Date.now() }));
  }

  stop(): Stop | undefined {
    const stats = fs.statSync(this.file('stop'), { throwIfNoEntry: false });
    if (stats?.size === 0) return { stoppedBy: 'cancelled', reason: 'cancelled', at: stats.mtimeMs };
    return stats && readRecord<Stop>(this.file('stop'));
  }

  /** Says whether a person has cancelled a task above this one, and that task has yet to finish stopping. */
  isCancelledAbove(): boolean {
    return this.above().some((folder) => folder.stop()?.stoppedBy === 'cancelled');
  }

  clearStop(): void {
    removeFile(this.file('stop'));
  }

  /** Returns what an undo has done, which the model is told when the task goes on. */
  undoNote(): UndoNote | undefined {
    return readRecord(this.file('undone.json'));
  }

  noteUndo(note: UndoNote | undefined): void {
    const before = this.undoNote();
    if (!note) removeFile(this.file('undone.json'));
    else
      replaceFile(
        this.file('undone.json'),
        JSON.stringify({ version: 1, ...note, text: [before?.text, note.text].filter(Boolean).join('\n') }),
      );
  }

  /** Returns the highest paused task among this one and those above it. A pause holds every task below it. */
  pausedAt(): TaskFolder | undefined {
    return [...this.above(), this].find((folder) => fs.existsSync(folder.file('pause')));
  }

  setPaused(paused: boolean): void {
    if (paused) replaceFile(this.file('pause'), '');
    else removeFile(this.file('pause'));
  }

  /** Returns why the worker cannot go on. This is kept outside the journal, which may be what cannot be written. */
  trouble(): string | undefined {
    return unlessMissing(() => fs.readFileSync(this.file('trouble'), 'utf8').trim()) || undefined;
  }

  /** Overwrites in place a file that was made with the task, so this works on a full disk. */
  setTrouble(message: string): void {
    const bytes = Buffer.alloc(TROUBLE_BYTES, ' ');
    bytes.write(message);
    try {
      fs.writeFileSync(this.file('trouble'), bytes, { flag: 'r+' });
    } catch {
      // There is nowhere left to say it but the worker's log and Temporal, which both get the error.
    }
  }
}
