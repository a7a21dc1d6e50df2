/** The tasks that the worker has in memory. One that has been left alone for a while is dropped. */

import { readTail } from '../journal/read.js';
import type { TaskStore } from '../journal/store.js';
import type { TaskState } from '../protocol/journal.js';
import { close } from './close.js';
import type { Host } from './host.js';
import { OpenTask } from './open-task.js';

const IDLE_MS = 30_000;

export class OpenTasks {
  private readonly held = new Map<string, { task: OpenTask; users: number; usedAt: number }>();

  readonly host: Host;

  constructor(
    readonly store: TaskStore,
    runs: { wake(id: string): Promise<void> },
    given: Omit<Host, 'tasks' | 'wake' | 'close'>,
  ) {
    const signal = (id: string): void => void runs.wake(id).catch(() => {});
    this.host = {
      ...given,
      tasks: this,
      wake(id) {
        const folder = store.folder(id);
        if (folder.isOpen() && !folder.stop()) signal(id);
      },
      close: async (id, ending) => {
        const wasOpen = store.folder(id).isOpen();
        await this.use(id, (task) => close(task, ending));
        // Its workflow may be asleep, and would never learn of this.
        if (wasOpen && ending.reason !== 'terminated') signal(id);
      },
    };
  }

  /** There is never more than one `OpenTask` for an id, so its journal has one writer. */
  async use<Value>(id: string, work: (task: OpenTask) => Promise<Value>): Promise<Value> {
    const slot = this.held.get(id) ?? { task: new OpenTask(this.store.folder(id), this.host), users: 0, usedAt: 0 };
    this.held.set(id, slot);
    slot.users++;
    try {
      return await work(slot.task);
    } finally {
      slot.users--;
      slot.usedAt = Date.now();
      // At once, since an ended task may be removed and its id used again.
      if (slot.users === 0 && (slot.task.state.result || !slot.task.folder.exists())) this.drop(id);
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
    for (const [id, { task, users, usedAt }] of this.held) {
      if (users > 0 || Date.now() - usedAt <= IDLE_MS) continue;
      // An MCP server may hold state, such as a browser's page, that the task counts on.
      if (task.mcp.isConnected) task.commands.rest();
      else this.drop(id);
    }
  }

  /** For a worker that is stopping. */
  async disconnect(): Promise<void> {
    for (const { task } of this.held.values()) task.commands.rest();
    await Promise.all([...this.held.values()].map(({ task }) => task.mcp.close()));
  }

  private drop(id: string): void {
    this.held.get(id)?.task.commands.rest();
    this.held.delete(id);
  }
}
