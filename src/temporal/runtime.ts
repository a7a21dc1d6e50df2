/** This module creates Temporal's workers, with their logs and metrics. */
import {
  DefaultLogger,
  makeTelemetryFilterString,
  NativeConnection,
  Runtime,
  Worker,
  type WorkerOptions,
} from '@temporalio/worker';
import type { Cluster } from '../config/cluster.js';
import { WORKFLOW_BUNDLE } from '../engine/build.js';
import { failpoint } from '../os/failpoint.js';
import { DoggedError, messageOf } from '../protocol/errors.js';
import { cannotUse, connectionOptions, isLocal } from './connection.js';

export type Log = (level: 'info' | 'warn' | 'error', message: string, facts?: Record<string, unknown>) => void;

export interface Metrics {
  /** Adds one to a counter. */
  count(name: string, tags?: Record<string, string>): void;
  set(name: string, value: number): void;
}

/** `metricsAt` is the host and port for Prometheus to scrape. */
export function startRuntime(log: Log, metricsAt: string | undefined): Metrics {
  const logger = new DefaultLogger('WARN', ({ level, message, meta = {} }) => {
    const { workflowId: task, activityType: activity, error } = meta;
    log(level === 'WARN' ? 'warn' : 'error', message, { task, activity, error: error && messageOf(error) });
  });
  try {
    const { metricMeter } = Runtime.install({
      logger,
      shutdownSignals: [],
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
        ...(metricsAt && { metrics: { prometheus: { bindAddress: metricsAt } } }),
      },
    });
    return {
      count: (name, tags) => metricMeter.createCounter(name).add(1, tags),
      set: (name, value) => metricMeter.createGauge(name).set(value),
    };
  } catch (error) {
    throw metricsAt ? new DoggedError(`Cannot serve metrics on ${metricsAt}: ${messageOf(error)}`) : error;
  }
}

type Own = Pick<WorkerOptions, 'taskQueue' | 'activities'>;

/**
 * Creates a worker for each queue, on one connection.
 * A worker with no activities serves a queue that other machines share.
 */
export async function createWorkers(
  cluster: Cluster,
  identity: string,
  queues: Own[],
  ownsProcess: boolean,
): Promise<{ workers: Worker[]; connection: NativeConnection }> {
  failpoint('connecting');
  try {
    const connection = await NativeConnection.connect({
      ...connectionOptions(cluster),
      // On loopback, gzip only costs time.
      ...(isLocal(cluster) && { grpcCompression: { codec: 'none' } }),
    });
    const create = (own: Own): Promise<Worker> =>
      Worker.create({
        ...own,
        connection,
        namespace: cluster.namespace,
        identity,
        workflowBundle: { codePath: WORKFLOW_BUNDLE },
        // This only runs workflows on the main thread, which saves a second heap and two hops for each decision.
        // The SDK then handles the process's stack traces and unhandled rejections, so another program keeps the thread.
        debugMode: ownsProcess,
        enableNonLocalActivities: own.activities !== undefined,
        // Activities mostly wait for a model or a supervisor, so many can run at once.
        maxConcurrentActivityTaskExecutions: 2000,
        // A shared queue's workflows are not cached.
        // They are short, and any machine should be free to take their next workflow task.
        maxCachedWorkflows: own.activities ? 200 : 0,
        maxHeartbeatThrottleInterval: '1 second',
        stickyQueueScheduleToStartTimeout: '2 seconds',
        // After an upgrade, a run that no longer replays fails, and the sweep reopens the task from its journal.
        workflowFailureErrorTypes: { '*': ['NondeterminismError'] },
      });
    return { workers: await Promise.all(queues.map(create)), connection };
  } catch (error) {
    throw cannotUse(cluster, error);
  }
}
