/** These short workflows bring work to a home from a pool's queue, a remote client or a schedule. */
import {
  ApplicationFailure,
  CancellationScope,
  condition,
  defineSignal,
  executeChild,
  makeContinueAsNewFunc,
  proxyActivities,
  setCurrentDetails,
  setHandler,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import type { IntakeActivities, PoolRequest, RemoteOrder } from '../pools/protocol.js';
import type { Ending, TaskId } from '../protocol/task.js';
import { CANCEL_SIGNAL, CLAIM_TYPE, DECISION_TIMEOUT, ORDER_SIGNAL, WORKFLOW_TYPE } from '../protocol/workflow.js';
import { ACTIVITY_OPTIONS } from './activities.js';

const cancelSignal = defineSignal<[reason?: unknown]>(CANCEL_SIGNAL);
const orderSignal = defineSignal<[RemoteOrder]>(ORDER_SIGNAL);

const intake = (summary: string, taskQueue?: string): IntakeActivities =>
  proxyActivities<IntakeActivities>({ ...ACTIVITY_OPTIONS, summary, taskQueue });

/** A receipt starts with the time, so that orders sort in the owner's inbox as they were given. */
const receipt = (number: number): string => `${Date.now()}-${`${number}`.padStart(6, '0')}-${workflowInfo().runId}`;

/**
 * This is the first run of a task that was sent to a pool.
 * An offer has no effect and Temporal records only one, so only one home accepts.
 * The workflow then continues as an ordinary task, on that home's queue.
 */
export async function claim(request: PoolRequest): Promise<Ending> {
  const id = workflowInfo().workflowId;
  const orders: { order: RemoteOrder; receipt: string }[] = [];
  const isCancelled = (): boolean => orders.some(({ order }) => order.type === 'cancel');
  // Orders after a cancel are ignored, since the owner answers a cancel with a signal of its own, which must not come
  // back to it.
  const take = (order: RemoteOrder): void =>
    void (isCancelled() || orders.push({ order, receipt: receipt(orders.length) }));
  setHandler(orderSignal, take);
  setHandler(cancelSignal, (reason) =>
    take({ type: 'cancel', reason: typeof reason === 'string' ? reason : undefined }),
  );

  setCurrentDetails('Waiting for a worker of the pool to be free.');
  const owner = await Promise.race([intake('find a worker').offer(), condition(isCancelled)]);
  if (!owner) return { stoppedBy: 'cancelled', reason: 'cancelled' };

  upsertMemo({ owner });
  setCurrentDetails('A worker has claimed the task, and is cloning its repository.');
  CancellationScope.current().cancelRequested.catch(() => take({ type: 'cancel' }));
  return CancellationScope.nonCancellable(async () => {
    const refusal = await intake('clone', owner).accept(id, request);
    if (refusal) throw ApplicationFailure.nonRetryable(refusal.message, refusal.reason, refusal);
    // More orders may arrive meanwhile, and the loop takes those too.
    for (const { order, receipt } of orders) await intake(order.type, owner).obey(id, order, receipt);
    return makeContinueAsNewFunc({ workflowType: WORKFLOW_TYPE, taskQueue: owner })(id);
  });
}

/** Delivers an order from a remote client. It waits for an owner that is down. */
export function order(id: TaskId, given: RemoteOrder): ReturnType<IntakeActivities['obey']> {
  return intake(given.type).obey(id, given, receipt(0));
}

/** Runs one firing of a schedule. A pool's schedule brings its task with it, and a home's has it on disk. */
export async function firing(name: string, forPool?: { request: PoolRequest; summary: string }): Promise<unknown> {
  const [day, time] = workflowInfo().startTime.toISOString().replace(/[-:]/g, '').split(/[T.]/);
  const id = `${name}-${day}-${time}`;
  if (!forPool) return intake(`start ${id}`).fire(name, id);
  const { request, summary } = forPool;
  // Waiting for the task is what makes Temporal skip a firing that would overlap it.
  return executeChild(CLAIM_TYPE, {
    workflowId: id,
    args: [request],
    memo: { ...workflowInfo().memo },
    staticSummary: summary,
    parentClosePolicy: 'ABANDON',
    workflowTaskTimeout: DECISION_TIMEOUT,
  });
}
