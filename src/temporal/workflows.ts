/** This module drives a home's workflows from outside. */

import type { TaskSettings } from '../config/task-settings.js';
import { summaryOf } from '../protocol/markdown.js';
import { CANCEL_SIGNAL, DECISION_TIMEOUT, WAKE_SIGNAL, WORKFLOW_TYPE } from '../protocol/workflow.js';
import { type Temporal, unlessGone } from './connection.js';

const ACTIVITY_STARTED = 2;
/** This many runs hold about 3,000 turns. The journal keeps every turn in any case. */
const KEPT_RUNS = 20;

export interface Described {
  status: string;
  taskQueue: string;
  closedAt: number;
  /** Activities that a worker has started, the identity of that worker, and when it last spoke of them. */
  started: { activityId: string; worker: string; heardAt: number }[];
}

export class Workflows {
  constructor(
    readonly temporal: Temporal,
    private readonly taskQueue: string,
    private readonly settingsOf: (id: string) => Pick<TaskSettings, 'goal' | 'private'>,
  ) {}

  /** Tells the task's workflow to look in its inbox, and starts one if none is running. */
  wake(id: string): Promise<void> {
    return this.signalWithStart(id, WAKE_SIGNAL, []);
  }

  cancel(id: string, reason: string | undefined): Promise<void> {
    return this.signalWithStart(id, CANCEL_SIGNAL, reason ? [reason] : []);
  }

  async requestCancel(id: string, run: string): Promise<void> {
    await this.temporal.call(() => this.temporal.client.workflow.getHandle(id, run).cancel());
  }

  /** Describes the latest run, if Temporal knows the task. */
  async describe(id: string): Promise<Described | undefined> {
    const run = await this.temporal
      .call(() => this.temporal.client.workflow.getHandle(id).describe())
      .catch(unlessGone);
    if (!run) return undefined;
    const { status, taskQueue, closeTime, raw } = run;
    const started = (raw.pendingActivities ?? [])
      .filter(({ state }) => state === ACTIVITY_STARTED)
      .map(({ activityId, lastWorkerIdentity, lastHeartbeatTime, lastStartedTime }) => ({
        activityId: activityId ?? '',
        worker: lastWorkerIdentity ?? '',
        heardAt: Math.max(...[lastHeartbeatTime, lastStartedTime].map((time) => Number(time?.seconds ?? 0))) * 1000,
      }));
    return { status: status.name, taskQueue, closedAt: closeTime?.getTime() ?? Infinity, started };
  }

  /** Deletes a task's older runs, so that one long task does not fill the server's database. */
  async forgetOldRuns(id: string): Promise<void> {
    await this.forgetRuns(id, 'ExecutionStatus != "Running"', KEPT_RUNS);
  }

  /** Deletes runs of a removed task, and says how many. A later task may have been given the same id. */
  forgetRunsUpTo(id: string, time: number): Promise<number> {
    return this.forgetRuns(id, `StartTime <= "${new Date(time).toISOString()}"`, 0);
  }

  private forgetRuns(id: string, condition: string, spared: number): Promise<number> {
    const { namespace, connection } = this.temporal;
    const { workflowService } = connection;
    const query = `WorkflowId = ${JSON.stringify(id)} AND ${condition}`;
    return this.temporal.call(async () => {
      // They come newest first.
      const { executions } = await workflowService.listWorkflowExecutions({
        namespace,
        query,
        pageSize: 2 * KEPT_RUNS,
      });
      const unwanted = executions.slice(spared);
      for (const { execution } of unwanted)
        await workflowService.deleteWorkflowExecution({ namespace, workflowExecution: execution });
      return unwanted.length;
    });
  }

  /** Fails a dead worker's activities at once, so that the task need not wait for Temporal's time-outs. */
  async reclaim(id: string, activityIds: string[]): Promise<void> {
    const { namespace, connection } = this.temporal;
    await this.temporal.call(async () => {
      await connection.workflowService.resetStickyTaskQueue({ namespace, execution: { workflowId: id } });
      const failure = { message: 'The worker died. The retry takes up what it started.', applicationFailureInfo: {} };
      for (const activityId of activityIds) {
        await connection.workflowService.respondActivityTaskFailedById({
          namespace,
          workflowId: id,
          activityId,
          failure,
        });
      }
    });
  }

  private async signalWithStart(id: string, signal: string, signalArgs: string[]): Promise<void> {
    const task = this.shown(id);
    const options = {
      workflowId: id,
      taskQueue: this.taskQueue,
      workflowTaskTimeout: DECISION_TIMEOUT,
      staticSummary: summaryOf(task),
    } as const;
    await this.temporal.call(() =>
      this.temporal.client.workflow.signalWithStart(WORKFLOW_TYPE, {
        ...options,
        args: [id],
        signal,
        signalArgs: task.private ? [] : signalArgs,
      }),
    );
  }

  /** A task whose settings are damaged must still be reached, so that `status` can say so. */
  private shown(id: string): Pick<TaskSettings, 'goal' | 'private'> {
    try {
      return this.settingsOf(id);
    } catch {
      return { goal: '', private: true };
    }
  }
}
