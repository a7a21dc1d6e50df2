/** A task's folder in the home: where each thing is kept, and the small files through which people steer it. */
import fs from 'node:fs';
import { join } from 'node:path';
import { SETTINGS_VERSION, TaskSettings } from '../config/task-settings.js';
import { createFile, isDiskFull, readRecord, removeFile, replaceFile, syncFolder, unlessMissing } from '../os/files.js';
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
  /** What the model has streamed of the reply in hand. */
  readonly live: string;
  readonly liveReasoning: string;
  readonly inbox: Inbox;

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

  /** Those of these tasks of the same home that exist. */
  others(ids: string[]): TaskFolder[] {
    return ids
      .map((id) => new TaskFolder(id, join(this.path, '..', id), join(this.openMarker, '..', id)))
      .filter((other) => other.exists());
  }

  exists(): boolean {
    return fs.existsSync(this.journal);
  }

  settings(): TaskSettings {
    const path = this.file('settings.json');
    const record = readRecord<{ version?: number }>(path);
    if ((record?.version ?? 0) > SETTINGS_VERSION) {
      throw new DoggedError(`Task ${this.id} was written by a newer dogged. Upgrade dogged to open it.`);
    }
    const settings = TaskSettings.safeParse(record, { jitless: true }).data;
    if (!settings) throw new DoggedError(`${path} is missing or damaged. Restore it, or run: dogged rm -f ${this.id}`);
    return settings;
  }

  saveSettings(settings: TaskSettings): void {
    replaceFile(this.file('settings.json'), JSON.stringify(settings));
  }

  isOpen(): boolean {
    return fs.existsSync(this.openMarker);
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

  /** A writer marks the task open after posting, and we look in the inbox after unmarking, so neither is missed. */
  markClosed(): void {
    removeFile(this.openMarker);
    if (!this.inbox.isEmpty()) this.markOpen();
  }

  /** Supervisors watch this file, so it stops commands with no worker up. The first ending is kept. */
  requestStop(ending: Ending, keepsJobs = false): Stop {
    const stop = { ...ending, at: Date.now(), ...(keepsJobs && { keepsJobs }) };
    try {
      if (createFile(this.file('stop'), JSON.stringify(stop))) return stop;
    } catch (error) {
      if (!isDiskFull(error) || ending.stoppedBy !== 'cancelled') throw error;
      // The command may be what is filling the disk. An empty file needs no room, and stands for a plain cancel.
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

  clearStop(): void {
    removeFile(this.file('stop'));
  }

  /** What an undo has done, for the model to be told when the task goes on. */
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

  isPaused(): boolean {
    return fs.existsSync(this.file('pause'));
  }

  setPaused(paused: boolean): void {
    if (paused) replaceFile(this.file('pause'), '');
    else removeFile(this.file('pause'));
  }

  /** Why the worker cannot go on, when the journal itself cannot say so. */
  trouble(): string | undefined {
    return unlessMissing(() => fs.readFileSync(this.file('trouble'), 'utf8').trim()) || undefined;
  }

  /** Overwrites a file made with the task, which needs no free space. */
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
