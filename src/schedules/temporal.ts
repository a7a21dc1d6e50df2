/**
 * This module wraps Temporal's Schedules. A home's are named after its queue.
 * All pools' share one prefix, so that any client finds them.
 */

import { ScheduleAlreadyRunning, WorkflowFailedError } from '@temporalio/client';
import type { PoolMemo } from '../pools/protocol.js';
import { messageOf, UsageError } from '../protocol/errors.js';
import { DECISION_TIMEOUT, FIRING_TYPE } from '../protocol/workflow.js';
import { grpcErrorIn, type Temporal, unlessGone } from '../temporal/connection.js';
import type { When } from './file.js';

export const POOLS = 'dogged-pool';
const INVALID_ARGUMENT = 3;

export interface Timetable {
  when: When;
  /** Only a pool's schedule has this. */
  task?: PoolMemo;
  paused: boolean;
  next: string | null;
  /** The latest firing, and what came of it if that is known. */
  last: { at: string; outcome: string } | null;
}

/**
 * Given both a day of the month and a day of the week, cron fires on either, but Temporal only when both match.
 * So such a line is split in two.
 */
function forTemporal(cron: string): string[] {
  const fields = cron.replace(/\s#.*/, '').trim().split(/\s+/);
  const zones = Number(/^(CRON_)?TZ=/.test(cron.trim()));
  const days = [zones + 2, zones + 4];
  const hasBoth = fields.length === zones + 5 && days.every((at) => !/^[*?]/.test(fields[at] ?? ''));
  return hasBoth ? days.map((at) => fields.with(at, '*').join(' ')) : [cron];
}

export class Schedules {
  constructor(
    private readonly temporal: Temporal,
    /** A home's queue, or `POOLS`. */
    private readonly scope: string,
  ) {}

  /** Returns false if there is already a schedule of that name. */
  add(name: string, when: When, forPool?: { taskQueue: string; memo: PoolMemo; task: object }): Promise<boolean> {
    const scheduleId = `${this.scope}:${name}`;
    const create = (): Promise<unknown> =>
      this.temporal.client.schedule.create({
        scheduleId,
        spec:
          'cron' in when
            ? { cronExpressions: forTemporal(when.cron), timezone: when.timeZone }
            : { intervals: [{ every: when.everyS * 1000 }] },
        // A laptop that slept through the night makes up for it when it wakes.
        policies: { overlap: 'SKIP', catchupWindow: '1 day' },
        memo: { when, ...(forPool && { task: forPool.memo }) },
        action: {
          type: 'startWorkflow',
          workflowType: FIRING_TYPE,
          workflowId: scheduleId,
          taskQueue: forPool?.taskQueue ?? this.scope,
          args: forPool ? [name, forPool.task] : [name],
          memo: forPool && { ...forPool.memo },
          workflowTaskTimeout: DECISION_TIMEOUT,
        },
      });
    return this.temporal.explained(() =>
      create().then(
        () => true,
        (error) => {
          if (error instanceof ScheduleAlreadyRunning) return false;
          const refusal = grpcErrorIn(error);
          const why =
            refusal?.code === INVALID_ARGUMENT ? refusal.details : error instanceof TypeError && error.message;
          throw why ? new UsageError(`Temporal refuses that time: ${why}. A cron line is like "0 2 * * *".`) : error;
        },
      ),
    );
  }

  async remove(name: string): Promise<boolean> {
    const handle = this.temporal.client.schedule.getHandle(`${this.scope}:${name}`);
    return (await this.temporal.explained(() => handle.delete().then(() => true, unlessGone))) ?? false;
  }

  names(): Promise<string[]> {
    return this.temporal.explained(async () => {
      const names: string[] = [];
      for await (const { scheduleId } of this.temporal.client.schedule.list())
        if (scheduleId.startsWith(`${this.scope}:`)) names.push(scheduleId.slice(this.scope.length + 1));
      return names;
    });
  }

  describe(name: string): Promise<Timetable | undefined> {
    const { client } = this.temporal;
    return this.temporal.explained(async () => {
      const found = await client.schedule.getHandle(`${this.scope}:${name}`).describe().catch(unlessGone);
      if (!found) return undefined;
      const { memo = {}, info, state } = found;
      const latest = info.recentActions.at(-1);
      return {
        when: memo.when as When,
        task: memo.task as PoolMemo | undefined,
        paused: state.paused,
        next: info.nextActionTimes[0]?.toISOString() ?? null,
        last: latest
          ? { at: latest.takenAt.toISOString(), outcome: await this.outcomeOf(latest.action.workflow.workflowId) }
          : null,
      };
    });
  }

  private async outcomeOf(workflowId: string): Promise<string> {
    const handle = this.temporal.client.workflow.getHandle(workflowId);
    try {
      if (!(await handle.describe()).closeTime) return 'running';
      const result = await handle.result();
      return typeof result === 'string' ? result : result.stoppedBy;
    } catch (error) {
      if (!(error instanceof WorkflowFailedError)) return 'unknown';
      const rootOf = (each: unknown): unknown => (each instanceof Error && each.cause ? rootOf(each.cause) : each);
      return `failed: ${messageOf(rootOf(error))}`;
    }
  }
}
