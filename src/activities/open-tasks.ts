/** The tasks that the worker has in memory. One that has been left alone for a while is dropped. */
import { readTail } from '../journal/read.js';
import type { TaskStore } from '../journal/store.js';
import type { TaskState } from '../protocol/journal.js';
import { OpenTask } from './open-task.js';

const IDLE_MS = 30_000;

export class OpenTasks {
  private readonly held = new Map<string, { task: OpenTask; users: number; usedAt: number }>();

  constructor(readonly store: TaskStore) {}

  /** There is never more than one `OpenTask` for an id, so its journal has one writer. */
  async use<Value>(id: string, work: (task: OpenTask) => Promise<Value>): Promise<Value> {
    const slot = this.held.get(id) ?? { task: new OpenTask(this.store.folder(id)), users: 0, usedAt: 0 };
    this.held.set(id, slot);
    slot.users++;
    try {
      return await work(slot.task);
    } finally {
      slot.users--;
      slot.usedAt = Date.now();
      // At once, since an ended task may be removed and its id used again.
      if (slot.users === 0 && (slot.task.state.result || !slot.task.folder.exists())) this.held.delete(id);
    }
  }

  busyIds(): string[] {
    return [...this.held].flatMap(([id, { users }]) => (users > 0 ? [id] : []));
  }

  /** Without opening the task, if it is not in memory. */
  stateOf(id: string): TaskState {
    return this.held.get(id)?.task.state ?? readTail(this.store.folder(id).journal).state;
  }

  dropIdle(): void {
    for (const [id, { users, usedAt }] of this.held)
      if (users === 0 && Date.now() - usedAt > IDLE_MS) this.held.delete(id);
  }
}
