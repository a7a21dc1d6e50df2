/** The worker of one home: wiring, and nothing else. */

import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { checkExtensions, type Extensions } from './activities/extensions.js';
import { createActivities } from './activities/index.js';
import { OpenTasks } from './activities/open-tasks.js';
import type { Cluster } from './config/cluster.js';
import { type Env, type Home, homePath, openHome } from './config/paths.js';
import { BUILD, WORKFLOW_BUNDLE } from './engine/build.js';
import { Engine, taskQueueOf } from './engine/engine.js';
import { WORKER_GRACE_MS } from './engine/keeper.js';
import { ModelServers } from './engine/model-servers.js';
import { spawnKeeper } from './engine/spawn.js';
import { Sweep, type SweptHome } from './engine/sweep.js';
import { connectionOptions, Workflows } from './engine/workflows.js';
import { TaskStore } from './journal/store.js';
import { takeLock } from './os/lock.js';
import { stopProcess, thisProcess, until } from './os/process.js';
import { DoggedError, messageOf } from './protocol/errors.js';
import type { Activities } from './protocol/workflow.js';

export type { Guardrail, HostedContext, HostedTool, Observation, Observer } from './activities/extensions.js';
export { defineTool } from './activities/extensions.js';

export interface WorkerOptions extends Extensions {
  /** The default is DOGGED_HOME. */
  home?: string;
  env?: Env;
  /** Stops the worker. That cancels nothing: commands run on, and the next worker takes them up. */
  signal?: AbortSignal;
  onReady?(address: string): void;
  /** Set by the keeper for the worker that it starts. */
  managed?: boolean;
}

/** Serves a home until `signal` is aborted. The home is this process's until it exits. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const {
    env = process.env,
    signal = new AbortController().signal,
    managed = false,
    tools,
    observers,
    guardrails,
  } = options;
  checkExtensions(options);
  const home = openHome(options.home ?? homePath(env));
  const engine = new Engine(home, env, console.error);
  const { records } = engine;
  if (!managed && !records.worker()) await engine.configure();
  if ((tools || observers || guardrails) && records.worker()?.managed !== false) {
    records.write('hosted', { at: Date.now() });
    await stopProcess(records.worker(), WORKER_GRACE_MS);
  }
  const rival = takeLock(records.workerLock, { build: BUILD, managed });
  if (rival && managed) return;
  if (rival)
    throw new DoggedError(
      `A worker (pid ${rival.pid}) already serves ${home.path}. To replace it, first run: dogged down`,
    );
  if (!managed) await engine.begin();
  await until(() => signal.aborted || records.cluster() !== undefined || !existsSync(home.engine), 90_000, 20);
  const cluster = records.cluster();
  if (signal.aborted) return;
  if (!cluster) throw new DoggedError(records.read('trouble')?.message ?? "Temporal's server did not start.");

  const identity = `${process.pid}@${hostname()}/${Date.now()}`;
  const workflows = new Workflows(cluster, taskQueueOf(home));
  const models = new ModelServers(records);
  const tasks = new OpenTasks(new TaskStore(home), workflows, { extensions: { tools, observers, guardrails }, models });
  const { worker, connection } = await connect(
    cluster,
    taskQueueOf(home),
    identity,
    createActivities(tasks, workflows),
  );
  const stop = new AbortController();
  const stopping = AbortSignal.any([signal, stop.signal]);
  const idleMs = (records.read('settings')?.idleMinutes ?? Infinity) * 60_000;
  const housekeeping = setInterval(() => {
    tasks.dropIdle();
    models.stopIdle(idleMs).catch(() => {});
    // The keeper and the worker watch each other, so that the death of either is mended.
    if (!existsSync(home.engine)) stop.abort();
    else if (managed && !records.keeper() && !engine.wasStopped()) spawnKeeper(home, env);
  }, 2000);
  try {
    await worker.runUntil(async () => {
      if (records.server()) await workflows.keepHistoryLonger().catch(() => {});
      records.write('worker', { ...thisProcess(), address: cluster.address });
      options.onReady?.(cluster.address);
      await new Sweep(workflows, sweptHome(tasks, home), identity).run(stopping);
    });
  } finally {
    clearInterval(housekeeping);
    stop.abort();
    await Promise.allSettled([workflows.close(), connection.close(), tasks.disconnect()]);
  }
}

async function connect(
  cluster: Cluster,
  taskQueue: string,
  identity: string,
  activities: Activities,
): Promise<{ worker: Worker; connection: NativeConnection }> {
  Runtime.install({
    logger: new DefaultLogger('WARN'),
    shutdownSignals: [],
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
    },
  });
  try {
    const connection = await NativeConnection.connect(connectionOptions(cluster));
    const worker = await Worker.create({
      connection,
      namespace: cluster.namespace,
      taskQueue,
      identity,
      workflowBundle: { codePath: WORKFLOW_BUNDLE },
      activities,
      // Activities only wait, on a model or a supervisor, so many can be in hand.
      maxConcurrentActivityTaskExecutions: 2000,
      maxCachedWorkflows: 200,
      maxHeartbeatThrottleInterval: '1 second',
      stickyQueueScheduleToStartTimeout: '2 seconds',
      // After an upgrade, a run that no longer replays fails, and the sweep reopens the task from its journal.
      workflowFailureErrorTypes: { '*': ['NondeterminismError'] },
    });
    return { worker, connection };
  } catch (error) {
    const detail =
      /Connection refused|dns error|Namespace .* is not found|certificate[^",)]*|Unauthenticated|PermissionDenied/i.exec(
        messageOf(error),
      );
    throw new DoggedError(
      `Cannot use Temporal at ${cluster.address} (${detail?.[0] ?? messageOf(error)}). Check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE, or unset them to use the embedded server.`,
    );
  }
}

function sweptHome(tasks: OpenTasks, home: Home): SweptHome {
  const { store } = tasks;
  return {
    openFolder: home.open,
    openIds: () => store.openIds(),
    busyIds: () => tasks.busyIds(),
    close: tasks.host.close,
    look(id) {
      const folder = store.folder(id);
      if (!folder.exists()) return store.dropStrayMarker(id);
      if (!folder.isOpen()) return undefined;
      const { owner, result, createdAt, hold } = tasks.stateOf(id);
      const stop = folder.stop();
      return {
        owner,
        ended: result !== undefined,
        createdAt,
        cancel: stop?.stoppedBy === 'cancelled' ? stop : undefined,
        hasOrders: !folder.inbox.isEmpty() || (folder.isPaused() && !hold && !result),
        busy: tasks.busyIds().includes(id),
      };
    },
  };
}
