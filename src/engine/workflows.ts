/**
 * All that we ask of Temporal from outside a workflow.
 * Loading this file takes 300 ms, which the CLI seldom needs to spend.
 */
import { Client, Connection, type ConnectionOptions, WorkflowNotFoundError } from '@temporalio/client';
import type { Cluster } from '../config/cluster.js';
import { CANCEL_SIGNAL, DECISION_TIMEOUT, WAKE_SIGNAL, WORKFLOW_TYPE } from '../protocol/workflow.js';

const DEADLINE_MS = 10_000;
/** Closed runs, a long task's early ones among them, would otherwise be deleted after a day. */
const RETENTION_DAYS = 90;
const ACTIVITY_STARTED = 2;

export function connectionOptions({
  address,
  apiKey,
  tls,
}: Cluster): Pick<ConnectionOptions, 'address' | 'tls'> & { apiKey?: string } {
  return {
    address,
    apiKey,
    tls: tls
      ? {
          serverNameOverride: tls.serverName,
          serverRootCACertificate: tls.ca ? Buffer.from(tls.ca) : undefined,
          clientCertPair: tls.cert && tls.key ? { crt: Buffer.from(tls.cert), key: Buffer.from(tls.key) } : undefined,
        }
      : false,
  };
}

export interface Described {
  status: string;
  taskQueue: string;
  closedAt: number;
  /** Activities that a worker has started, and the identity of that worker. */
  started: { activityId: string; worker: string }[];
}

export class Workflows {
  private readonly connection: Connection;
  private readonly client: Client;

  constructor(
    readonly cluster: Cluster,
    private readonly taskQueue: string,
  ) {
    // A restarted server should be noticed at once, and a proxy is for the model, not for Temporal on loopback.
    const channelArgs = {
      'grpc.initial_reconnect_backoff_ms': 100,
      'grpc.max_reconnect_backoff_ms': 500,
      ...(cluster.address.startsWith('127.0.0.1:') && { 'grpc.enable_http_proxy': 0 }),
    };
    this.connection = Connection.lazy({ ...connectionOptions(cluster), channelArgs });
    this.client = new Client({ connection: this.connection, namespace: cluster.namespace });
  }

  /** Tells the task's workflow to look in its inbox, and starts one if none is running. */
  wake(id: string): Promise<void> {
    return this.signalWithStart(id, WAKE_SIGNAL, []);
  }

  cancel(id: string, reason: string | undefined): Promise<void> {
    return this.signalWithStart(id, CANCEL_SIGNAL, reason ? [reason] : []);
  }

  async requestCancel(id: string, run: string): Promise<void> {
    await this.call(() => this.client.workflow.getHandle(id, run).cancel());
  }

  /** The latest run, if Temporal knows the task. */
  async describe(id: string): Promise<Described | undefined> {
    try {
      const { status, taskQueue, closeTime, raw } = await this.call(() =>
        this.client.workflow.getHandle(id).describe(),
      );
      const started = (raw.pendingActivities ?? [])
        .filter(({ state }) => state === ACTIVITY_STARTED)
        .map(({ activityId, lastWorkerIdentity }) => ({
          activityId: activityId ?? '',
          worker: lastWorkerIdentity ?? '',
        }));
      return { status: status.name, taskQueue, closedAt: closeTime?.getTime() ?? Infinity, started };
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return undefined;
      throw error;
    }
  }

  /** Spares a task the time-outs by which Temporal would learn that its worker is dead. */
  async reclaim(id: string, activityIds: string[]): Promise<void> {
    const { namespace } = this.cluster;
    await this.call(async () => {
      await this.connection.workflowService.resetStickyTaskQueue({ namespace, execution: { workflowId: id } });
      const failure = { message: 'The worker died. The retry takes up what it started.', applicationFailureInfo: {} };
      for (const activityId of activityIds) {
        await this.connection.workflowService.respondActivityTaskFailedById({
          namespace,
          workflowId: id,
          activityId,
          failure,
        });
      }
    });
  }

  async keepHistoryLonger(): Promise<void> {
    const { workflowService } = this.connection;
    const { namespace } = this.cluster;
    const { config } = await this.call(() => workflowService.describeNamespace({ namespace }));
    const ttl = config?.workflowExecutionRetentionTtl?.seconds;
    // Any other value is a person's choice.
    if (Number(ttl) !== 24 * 3600) return;
    const workflowExecutionRetentionTtl = { seconds: ttl?.mul(RETENTION_DAYS) };
    await this.call(() => workflowService.updateNamespace({ namespace, config: { workflowExecutionRetentionTtl } }));
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private async signalWithStart(id: string, signal: string, signalArgs: string[]): Promise<void> {
    const options = {
      workflowId: id,
      taskQueue: this.taskQueue,
      workflowTaskTimeout: DECISION_TIMEOUT,
    } as const;
    await this.call(() =>
      this.client.workflow.signalWithStart(WORKFLOW_TYPE, { ...options, args: [id], signal, signalArgs }),
    );
  }

  private call<Value>(request: () => Promise<Value>): Promise<Value> {
    return this.connection.withDeadline(Date.now() + DEADLINE_MS, request);
  }
}
