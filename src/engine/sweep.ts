/**
 * Keeps Temporal in step with the home. It reopens open tasks that Temporal does not know or has failed,
 * closes those that a person terminated, and delivers wakes whose sender died.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Ending } from '../protocol/task.js';
import type { Workflows } from './workflows.js';

const EVERY_MS = 500;
/** Of each list. It bounds what a thousand sleeping tasks cost. */
const TASKS_A_ROUND = 2;

export interface SweptTask {
  /** The run that last opened the task. */
  owner: string | undefined;
  ended: boolean;
  createdAt: number;
  stop: Ending | undefined;
  /** Letters wait, and no activity is at work that would read them. */
  neglected: boolean;
}

export interface SweptHome {
  openIds(): string[];
  /** Tasks with an effect under way, and so perhaps a command to stop. */
  busyIds(): string[];
  look(id: string): SweptTask | undefined;
  close(id: string, ending: Ending): Promise<unknown>;
}

export class Sweep {
  private round = 0;

  constructor(
    private readonly workflows: Workflows,
    private readonly home: SweptHome,
    /** This worker, as Temporal names it. */
    private readonly identity: string,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    let known = new Set<string>();
    let inherited = true;
    while (!signal.aborted) {
      const open = this.home.openIds();
      const due = new Set([
        ...open.filter((id) => !known.has(id)),
        ...this.inTurn(open),
        ...this.inTurn(this.home.busyIds()),
      ]);
      known = new Set(open);
      for (const id of due) {
        // It is tried again in the next round. Temporal is down, or the task changed under us.
        if (!signal.aborted) await this.reconcile(id, inherited).catch(() => known.delete(id));
      }
      inherited = false;
      this.round++;
      await sleep(EVERY_MS, undefined, { signal }).catch(() => {});
    }
  }

  private inTurn(ids: string[]): string[] {
    const from = (this.round * TASKS_A_ROUND) % (ids.length || 1);
    return [...ids.slice(from), ...ids.slice(0, from)].slice(0, TASKS_A_ROUND);
  }

  private async reconcile(id: string, inherited: boolean): Promise<void> {
    const { workflows, home } = this;
    const before = home.look(id);
    const run = before && (await workflows.describe(id));
    const task = home.look(id);
    // What Temporal said is out of date if the task opened or ended meanwhile.
    if (!before || !task || task.owner !== before.owner || task.ended !== before.ended) return;

    if (run?.status === 'RUNNING') {
      const orphans = run.started.filter(({ worker }) => worker !== this.identity).map(({ activityId }) => activityId);
      if (inherited || orphans.length > 0) await workflows.reclaim(id, orphans);
      if (task.stop || task.neglected) await workflows.wake(id);
    } else if (run?.status === 'TERMINATED' && !task.ended && run.closedAt >= task.createdAt) {
      await home.close(id, { stoppedBy: 'cancelled', reason: 'terminated', message: 'Terminated through Temporal.' });
    } else await workflows.wake(id);
  }
}
