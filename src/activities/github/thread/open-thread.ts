/** An `OpenThread` holds what one look at a task's issues and pull request needs, and says where things are posted. */
import { forOthers } from '../../../client/pull-request.js';
import type { GitHub } from '../../../github/index.js';
import { itemsIn } from '../../../journal/backlog.js';
import { type ItemRecord, itemTaskId } from '../../../journal/items.js';
import type { StoredTask } from '../../../journal/task.js';
import { isAtOrBelow } from '../../../journal/thread.js';
import { itemIdOf, type Pull } from '../../../protocol/github.js';
import type { Door } from '../../../task/door.js';
import { marked } from './marker.js';
import type { Hide } from './posts.js';
import { type Place, readState, saveState, type ThreadState } from './state.js';

const KEPT_KEYS = 200;

/** A look gives this to the thread. `task` is the top of its family. */
export interface Thread {
  task: StoredTask;
  door: Door;
  api: GitHub;
  pull?: Pull | Pick<Pull, 'number'>;
  /** The result has work that is about to be pushed. */
  isDelivering: boolean;
  /** This is the latest commit that was pushed. */
  pushed?: string;
}

export class OpenThread {
  readonly task: StoredTask;
  readonly door: Door;
  readonly github: GitHub;
  readonly pull: number | undefined;
  readonly issues: number[];
  readonly state: ThreadState;
  private saved: string;

  constructor({ task, door, api, pull }: Thread) {
    this.task = task;
    this.door = door;
    this.github = api;
    this.pull = pull?.number;
    this.issues = task.settings.github?.issues ?? [];
    this.state = readState(task.folder);
    this.saved = JSON.stringify(this.state);
  }

  /** A look that finds nothing writes nothing. */
  save(): void {
    const now = JSON.stringify(this.state);
    if (now !== this.saved) saveState(this.task.folder, this.state);
    this.saved = now;
  }

  /** A task below the top may know of secrets and paths that the top does not. */
  hideFor(id = this.task.settings.id, project?: string): Hide {
    const [folder = this.task.folder] = this.task.folder.others([id]);
    return forOthers(folder, project);
  }

  /** Gives the task of the backlog's item that was made from this issue. */
  itemOf(issue: number): string | undefined {
    const { id, isBacklog, split } = this.task.settings;
    return isBacklog && !split && this.issues.includes(issue) ? itemTaskId(id, itemIdOf(issue)) : undefined;
  }

  /** Gives the backlog's record of the item that is this task, or is above it. */
  itemAt(id: string): ItemRecord | undefined {
    const items = this.task.settings.isBacklog ? [...itemsIn(this.task).all.values()] : [];
    return items.find((item) => isAtOrBelow(id, item.task));
  }

  /** A task with `--pr` and no issue has no place until its pull request is open. */
  placeOf(id = this.task.settings.id): number | undefined {
    return this.issues.find((issue) => isAtOrBelow(id, this.itemOf(issue))) ?? this.pull ?? this.issues[0];
  }

  /** Returns false if the key was noted before. */
  noteKey(key: string): boolean {
    if (this.state.keys.includes(key)) return false;
    this.state.keys = [...this.state.keys, key].slice(-KEPT_KEYS);
    return true;
  }

  /** The Markdown must be safe already. */
  queuePost(key: string, place: Place, markdown: string): void {
    if (this.noteKey(key)) this.state.outbox.push({ type: 'post', place, body: marked(markdown) });
  }

  /** This goes into the task's log, and makes the next looks come soon. */
  note(message: string): Promise<void> {
    return this.task.record({ type: 'github', event: 'heard', message });
  }
}
