/**
 * This module drives a pool's workflows from outside.
 * It sends a task, offers to take one, finds one, and gives it orders.
 */

import {
  ApplicationFailure,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowExecutionInfo,
  WorkflowFailedError,
} from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { randomHex } from '../os/random.js';
import { DoggedError, messageOf, UsageError } from '../protocol/errors.js';
import { Ending, type TaskResult } from '../protocol/task.js';
import { CLAIM_TYPE, DECISION_TIMEOUT, ORDER_SIGNAL, ORDER_TYPE, WORKFLOW_TYPE } from '../protocol/workflow.js';
import { type Temporal, unlessGone } from '../temporal/connection.js';
import { type Obeyed, type PoolMemo, type PoolRequest, poolQueue, type RemoteOrder } from './protocol.js';

/** At most this many tasks are listed from Temporal, the newest first. A worker that answers lists all its own. */
const LISTED = 1000;
const ORDER_MS = 20_000;

/** What Temporal itself knows of a task. */
export interface Sighting {
  id: string;
  run: string;
  /** Until this is true, the task's workflow is still finding a worker and cloning. */
  accepted: boolean;
  owner: string | undefined;
  status: string;
  memo: Partial<PoolMemo>;
  startedAt: Date;
  closedAt?: Date;
}

function sighting(info: Omit<WorkflowExecutionInfo, 'raw'>): Sighting {
  const { workflowId: id, runId: run, memo = {}, startTime: startedAt, closeTime: closedAt } = info;
  const isTask = info.type === WORKFLOW_TYPE;
  const status = info.status.name;
  const owner = isTask ? info.taskQueue : (memo.owner as string | undefined);
  return { id, run, accepted: isTask || status === 'CONTINUED_AS_NEW', owner, status, memo, startedAt, closedAt };
}

export class Pools {
  constructor(readonly temporal: Temporal) {}

  async send(id: string, request: PoolRequest, memo: PoolMemo, summary: string): Promise<void> {
    const options = {
      workflowId: id,
      taskQueue: poolQueue(memo.pool),
      workflowTaskTimeout: DECISION_TIMEOUT,
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
    } as const;
    await this.temporal
      .explained(() =>
        this.temporal.client.workflow.start(CLAIM_TYPE, {
          ...options,
          args: [request],
          memo: { ...memo },
          staticSummary: summary,
        }),
      )
      .catch((error) => {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
        throw new UsageError(`Temporal already has a workflow named "${id}". Choose another --id.`);
      });
  }

  /**
   * Waits for one task of the pool to need a worker.
   * The queue is polled directly, so that a full worker can leave it to the others.
   */
  async offer(pool: string, identity: string, owner: (id: string) => string | undefined): Promise<void> {
    const { namespace, connection } = this.temporal;
    const service = connection.workflowService;
    const { taskToken, workflowExecution } = await service.pollActivityTaskQueue({
      namespace,
      identity,
      taskQueue: { name: poolQueue(pool) },
    });
    if (!taskToken?.length) return;
    const queue = owner(workflowExecution?.workflowId ?? '');
    const from = { namespace, identity, taskToken };
    if (queue)
      await service.respondActivityTaskCompleted({
        ...from,
        result: { payloads: [defaultPayloadConverter.toPayload(queue)] },
      });
    else
      await service.respondActivityTaskFailed({
        ...from,
        failure: { message: 'The worker is full after all.', applicationFailureInfo: {} },
      });
  }

  /** Finds the latest run of the task. */
  async find(id: string): Promise<Sighting | undefined> {
    const found = await this.temporal.explained(() =>
      this.temporal.client.workflow.getHandle(id).describe().catch(unlessGone),
    );
    return found && [CLAIM_TYPE, WORKFLOW_TYPE].includes(found.type) ? sighting(found) : undefined;
  }

  /** Lists the first run of each task that was sent to a pool, newest first. */
  sent(): Promise<Sighting[]> {
    return this.temporal.explained(async () => {
      const all: Sighting[] = [];
      for await (const run of this.temporal.client.workflow.list({ query: `WorkflowType = "${CLAIM_TYPE}"` })) {
        if (all.push(sighting(run)) === LISTED) break;
      }
      return all;
    });
  }

  /** Returns how a closed run ended, with as much of its result as Temporal has. */
  async ending({ id, run, status }: Sighting): Promise<Ending & Partial<TaskResult>> {
    if (status === 'CANCELLED' || status === 'TERMINATED') return { stoppedBy: 'cancelled', reason: 'cancelled' };
    return this.temporal.explained(() =>
      this.temporal.client.workflow
        .getHandle(id, run)
        .result()
        .catch((error) => {
          if (!(error instanceof WorkflowFailedError)) throw error;
          const [detail] = (error.cause instanceof ApplicationFailure && error.cause.details) || [];
          return Ending.safeParse(detail).success
            ? detail
            : { stoppedBy: 'error', reason: 'not_accepted', message: messageOf(error.cause) };
        }),
    );
  }

  /** Gives an order to a task that no home has yet. Returns false if that run has closed meanwhile. */
  async beforeAccepted({ id, run }: Sighting, order: RemoteOrder): Promise<boolean> {
    const handle = this.temporal.client.workflow.getHandle(id, run);
    // A cancel terminates the run, since there may be no worker to handle a signal.
    const send = (): Promise<unknown> =>
      order.type === 'cancel' ? handle.terminate(order.reason) : handle.signal(ORDER_SIGNAL, order);
    return (await this.temporal.explained(() => send().then(() => true, unlessGone))) ?? false;
  }

  /** Returns undefined if the owner has not answered in time. The order then waits for it. Orders of one `name` are given once. */
  async order(
    id: string,
    owner: string,
    order: RemoteOrder,
    awaitsAnswer: boolean,
    name = randomHex(4),
  ): Promise<{ value: string | boolean | null } | undefined> {
    const { temporal } = this;
    const workflowId = `${id}/${order.type}-${name}`;
    const options = { workflowId, taskQueue: owner, workflowTaskTimeout: DECISION_TIMEOUT } as const;
    const handle = await temporal.explained(() =>
      temporal.client.workflow
        .start(ORDER_TYPE, { ...options, args: [id, order], workflowIdReusePolicy: 'REJECT_DUPLICATE' })
        .catch((error) => {
          if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
          return temporal.client.workflow.getHandle(workflowId);
        }),
    );
    const obeyed = awaitsAnswer
      ? await temporal.call<Obeyed>(() => handle.result(), ORDER_MS).catch(() => undefined)
      : undefined;
    if (obeyed && 'error' in obeyed) throw new (obeyed.usage ? UsageError : DoggedError)(obeyed.error);
    return obeyed;
  }
}
