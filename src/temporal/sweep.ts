/**
 * The sweep keeps Temporal in step with the home.
 * It signals a task's workflow when a person leaves an order in its folder, reopens open tasks that Temporal does not
 * know or has failed, and closes those that were terminated.
 */

import { watch } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isStandIn } from '../journal/stand-in.js';
import type { TaskStore } from '../journal/store.js';
import type { TaskState } from '../protocol/state.js';
import type { Ending } from '../protocol/task.js';
import type { Workflows } from './workflows.js';

const EVERY_MS = 500;
/** Each pass checks this many open tasks and this many busy ones, which bounds what a thousand sleeping tasks cost. */
const TASKS_PER_PASS = 2;
/** Once no task has worked or been touched for this long, passes are this far apart. */
const QUIET_MS = 10_000;
/** If a cancel's signal has had no effect in this time, the task is closed without its workflow. */
const CANCEL_MS = 3000;
/** An activity counts as lost if the server says that this worker has it, but its task has been idle for this long. */
const LOST_MS = 8000;

/** These are the worker's tasks. A task is busy while an activity runs, and then finds its orders by itself. */
interface Tasks {
  store: TaskStore;
  stateOf(id: string): TaskState;
  busyIds(): string[];
  isIdleSince(id: string, time: number): boolean;
  close(id: string, ending: Ending): Promise<void>;
}

type Seen = TaskState & { cancel?: Ending & { at: number }; hasOrders: boolean };

export class Sweep {
  /** These tasks have been checked since they were opened. Any other is checked in the next pass. */
  private known = new Set<string>();
  private readonly ringing = new Set<string>();
  private pass = 0;
  private lastActiveAt = Date.now();
  private watching = false;

  constructor(
    private readonly workflows: Workflows,
    private readonly tasks: Tasks,
    /** This folder has a file for each open task, which is touched with each order. */
    private readonly openFolder: string,
    /** Temporal knows this worker by this name. */
    private readonly identity: string,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    try {
      watch(this.openFolder, { signal }, (_event, id) => id && this.ring(id)).on('error', () => {
        this.watching = false;
      });
      this.watching = true;
    } catch {
      // The system has no watches left. The passes find the same orders, a little later.
    }
    for (; !signal.aborted; this.pass++) {
      const open = this.tasks.store.openIds();
      const fresh = open.filter((id) => !this.known.has(id));
      this.known = new Set(open);
      for (const id of new Set([...fresh, ...this.inTurn(open), ...this.inTurn(this.tasks.busyIds())])) {
        if (signal.aborted || this.ringing.has(id)) continue;
        // If Temporal is down or the task changed meanwhile, this fails, and the next pass checks the task again.
        const wasLost = await this.reconcile(id).catch(() => void this.known.delete(id));
        // The database may have been lost, with every other sleeping task's workflow, so all are checked again.
        if (wasLost && !fresh.includes(id)) this.known.clear();
      }
      await this.rest(signal);
    }
  }

  private async rest(signal: AbortSignal): Promise<void> {
    const until = Date.now() + QUIET_MS;
    do {
      await sleep(EVERY_MS, undefined, { signal }).catch(() => {});
      if (!this.watching || this.tasks.busyIds().length > 0) this.lastActiveAt = Date.now();
    } while (!signal.aborted && Date.now() - this.lastActiveAt > QUIET_MS && Date.now() < until);
  }

  /** One touch of a marker comes as several events, which are handled once. */
  private ring(id: string): void {
    this.lastActiveAt = Date.now();
    if (this.ringing.has(id)) return;
    this.ringing.add(id);
    setImmediate(() => {
      this.ringing.delete(id);
      this.relay(id).catch(() => this.known.delete(id));
    });
  }

  /** Returns undefined unless the task is open, and works in this home. */
  private look(id: string): Seen | undefined {
    const folder = this.tasks.store.folder(id);
    if (!folder.exists()) return this.tasks.store.dropStrayMarker(id);
    if (!folder.isOpen() || isStandIn(folder)) return undefined;
    const state = this.tasks.stateOf(id);
    const stop = folder.stop();
    const hasOrders = !folder.inbox.isEmpty() || (!state.hold && !state.result && folder.pausedAt() !== undefined);
    return { ...state, hasOrders, cancel: stop?.stoppedBy === 'cancelled' && !state.result ? stop : undefined };
  }

  private async relay(id: string): Promise<void> {
    const task = this.look(id);
    if (task?.cancel) await this.workflows.cancel(id, task.cancel.message);
    else if (task && (task.hasOrders || task.owner === undefined)) await this.workflows.wake(id);
  }

  private inTurn(ids: string[]): string[] {
    const from = (this.pass * TASKS_PER_PASS) % (ids.length || 1);
    return [...ids.slice(from), ...ids.slice(0, from)].slice(0, TASKS_PER_PASS);
  }

  /** Brings Temporal in line with one task. Returns true if Temporal knew nothing of a task that had been opened. */
  private async reconcile(id: string): Promise<boolean> {
    const { workflows, tasks } = this;
    const before = this.look(id);
    if (before?.cancel && Date.now() - before.cancel.at > CANCEL_MS) {
      await tasks.close(id, before.cancel);
      return false;
    }
    const run = before && (await workflows.describe(id));
    const task = this.look(id);
    // What Temporal said is out of date if the task opened or ended meanwhile.
    if (!before || !task || task.owner !== before.owner || !task.result !== !before.result) return false;

    if (run?.status === 'RUNNING') {
      const since = Date.now() - LOST_MS;
      const orphans = run.started
        .filter(({ worker, heardAt }) => worker !== this.identity || (heardAt < since && tasks.isIdleSince(id, since)))
        .map(({ activityId }) => activityId);
      if (this.pass === 0 || orphans.length > 0) await workflows.reclaim(id, orphans);
      if (task.hasOrders && !tasks.busyIds().includes(id)) await workflows.wake(id);
    } else if (run?.status === 'TERMINATED' && !task.result && run.closedAt >= task.createdAt) {
      await tasks.close(id, { stoppedBy: 'cancelled', reason: 'terminated', message: 'Terminated through Temporal.' });
    } else {
      const endsWatching =
        run?.status === 'TERMINATED' && task.watch?.isOn && run.closedAt >= task.at && !task.hasOrders;
      if (endsWatching) tasks.store.folder(id).inbox.post({ type: 'github', event: 'left' });
      await workflows.wake(id);
    }
    return !run && task.owner !== undefined && (!task.result || task.watch?.isOn === true);
  }
}
