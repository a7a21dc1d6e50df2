/** This module holds the tasks that the worker has in memory, and drops those that have been idle for a while. */

import { reserveOf } from '../agent/review/funds.js';
import { isContest } from '../config/task-kind.js';
import { readTail } from '../journal/read.js';
import { workedMs } from '../journal/state.js';
import type { TaskStore } from '../journal/store.js';
import type { StoredTask } from '../journal/task.js';
import { stopHosts } from '../model/agents/hosts.js';
import { asleepSince } from '../os/sleeps.js';
import type { Halt } from '../protocol/halt.js';
import type { TaskState } from '../protocol/state.js';
import type { Ending } from '../protocol/task.js';
import { NO_USAGE, usageSince, withTotal } from '../protocol/usage.js';
import type { Budget } from '../protocol/workflow.js';
import { type Spending, type StateOf, spentBy, spentByFamily, withinShare } from '../task/budget.js';
import type { Family, Landing } from '../tools/tool.js';
import { close } from './close.js';
import { type Host, type OpenTask, openTask } from './open-task.js';
import { landSubTask } from './sub-tasks/land.js';

const IDLE_MS = 30_000;

export class OpenTasks implements Family {
  private readonly held = new Map<string, OpenTask & { users: number; usedAt: number }>();

  constructor(
    readonly store: TaskStore,
    private readonly runs: { wake(id: string): Promise<void> },
    private readonly host: Host,
  ) {}

  /** There is never more than one `OpenTask` for an id, so its journal has one writer. */
  async use<Value>(id: string, work: (open: OpenTask) => Promise<Value>): Promise<Value> {
    const open = this.held.get(id) ?? { ...openTask(this.store.folder(id), this, this.host), users: 0, usedAt: 0 };
    this.held.set(id, open);
    open.users++;
    try {
      return await work(open);
    } finally {
      open.users--;
      open.usedAt = Date.now();
      // An ended task is dropped at once, since it may be removed and its id used again.
      if (open.users === 0 && (open.task.state.result || !open.task.folder.exists())) this.drop(id);
    }
  }

  busyIds(): string[] {
    return [...this.held].flatMap(([id, { users }]) => (users > 0 ? [id] : []));
  }

  isIdleSince(id: string, time: number): boolean {
    const { users = 0, usedAt = 0 } = this.held.get(id) ?? {};
    return users === 0 && usedAt < time;
  }

  /** Returns a task's state. A task that is not in memory is read without being opened. */
  stateOf(id: string): TaskState {
    return this.held.get(id)?.task.state ?? readTail(this.store.folder(id).journal).state;
  }

  spentBy(id: string): Spending {
    return spentBy(this.stateOf(id), this.stateIfAny);
  }

  budgetOf({ folder, state, settings }: StoredTask): Budget {
    const line = [...folder.above(), folder].map(({ id }) => id);
    const ms = workedMs(state, Date.now() - asleepSince(state.at));
    const spentIn = (lineage: string[], before = { usage: NO_USAGE, workedMs: 0 }): Budget['spent'] => {
      const { turns, usage: all } = spentByFamily(lineage, this.stateIfAny);
      const usage = withTotal(usageSince(before.usage, all));
      return { turns, tokens: usage.totalTokens, cost: usage.cost ?? 0, seconds: (ms - before.workedMs) / 1000 };
    };
    const budget = {
      spent: spentIn(line),
      // A contest has no time limit of its own, since each attempt enforces the limit itself.
      limits: isContest(settings) ? { ...settings.limits, seconds: undefined } : settings.limits,
      reserve: reserveOf(settings, state, folder),
    };
    const [, item] = line;
    if (!settings.shares || !item) return budget;
    return withinShare(budget, spentIn(line.slice(1), this.stateOf(item).atLastWord), settings.shares);
  }

  private readonly stateIfAny: StateOf = (id) => (this.store.folder(id).exists() ? this.stateOf(id) : undefined);

  wake(id: string): void {
    const folder = this.store.folder(id);
    if (folder.isOpen() && !folder.stop()) this.runs.wake(id).catch(() => {});
  }

  land(parent: string, action: string, closing: boolean): Promise<Landing | Halt | undefined> {
    return this.use(parent, (open) => landSubTask(open, action, closing, (id, work) => this.use(id, work)));
  }

  async close(id: string, ending: Ending): Promise<void> {
    const wasOpen = this.store.folder(id).isOpen();
    await this.use(id, (open) => close(open, ending));
    // The task's workflow may be asleep, and would otherwise never learn that it has ended.
    if (wasOpen && ending.reason !== 'terminated') this.runs.wake(id).catch(() => {});
  }

  dropIdle(): void {
    for (const [id, { task, tools, cache, users, usedAt }] of this.held) {
      if (users > 0 || Date.now() - usedAt <= IDLE_MS) continue;
      stopHosts(task.folder.path).catch(() => {});
      // An MCP server may hold state, such as a browser's page, that the task counts on.
      if (tools.mcp.isConnected || cache.isKeeping) tools.commands.rest();
      else this.drop(id);
    }
  }

  /** Lets go of the supervisors and MCP servers. The worker calls this as it stops. */
  async disconnect(): Promise<void> {
    for (const { tools } of this.held.values()) tools.commands.rest();
    await Promise.all([...this.held.values()].map(({ tools }) => tools.mcp.close()));
  }

  private drop(id: string): void {
    this.held.get(id)?.tools.commands.rest();
    this.held.get(id)?.cache.stop();
    this.held.delete(id);
  }
}
