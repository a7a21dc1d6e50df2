/** This module wires up the worker of one home, and has no logic of its own. */
import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { PoolItems } from './activities/backlog/pool/index.js';
import { forgetInOldTasks } from './activities/forget-old.js';
import { createActivities } from './activities/index.js';
import { createIntake } from './activities/intake.js';
import type { Host } from './activities/open-task.js';
import { OpenTasks } from './activities/open-tasks.js';
import { stayAwakeWhileWorking } from './activities/stay-awake.js';
import { Link } from './client/link.js';
import type { Cluster } from './config/cluster.js';
import type { Env } from './config/paths.js';
import { taskQueueOf } from './engine/engine.js';
import { serveHealth } from './engine/health.js';
import { acquireLease } from './engine/lease.js';
import { spawnKeeper } from './engine/spawn.js';
import { earlyMaskOf } from './journal/secrets.js';
import { isStandIn } from './journal/stand-in.js';
import { ModelServers } from './model/local/servers.js';
import { thisProcess } from './os/process.js';
import { watchForSleep } from './os/sleeps.js';
import { Member, type Membership } from './pools/member.js';
import { poolQueue } from './pools/protocol.js';
import { messageOf } from './protocol/errors.js';
import { restoreSchedules } from './schedules/firing.js';
import { grpcErrorIn, Temporal } from './temporal/connection.js';
import { keepHistoryLonger, searchability } from './temporal/namespace.js';
import { forgetRemoved } from './temporal/removed.js';
import { createWorkers, type Log, startRuntime } from './temporal/runtime.js';
import { Sweep } from './temporal/sweep.js';
import { Workflows } from './temporal/workflows.js';
import type { Extensions } from './tools/library/extensions.js';
import { checkExtensions } from './tools/registry.js';

export type { Guardrail, HostedContext, HostedTool, Observation, Observer } from './tools/library/extensions.js';
export { defineTool } from './tools/library/extensions.js';
export type { Log, Membership };

export interface WorkerOptions extends Extensions {
  /** The default is DOGGED_HOME. */
  home?: string;
  env?: Env;
  /** This stops the worker. It cancels nothing: commands keep running, and the next worker takes them over. */
  signal?: AbortSignal;
  /** Take tasks from this pool too. It needs TEMPORAL_ADDRESS. */
  pool?: Membership;
  /** Where to serve Prometheus metrics, and a health check, each as HOST:PORT. */
  metrics?: string;
  health?: string;
  /** By default, only warnings and errors are printed. */
  log?: Log;
  onReady?(address: string): void;
  /** The keeper sets this for the worker that it starts. */
  managed?: boolean;
  /** The `worker` command sets this, since nothing else runs in its process. */
  ownsProcess?: boolean;
}

const TIDY_MS = 2000;
const SCHEDULES_MS = 30_000;

const quietly: Log = (level, message, facts) => level === 'info' || console.error(message, facts ?? '');

/** Serves a home until `signal` is aborted. The home is this process's until it exits. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  // A limit on file size must fail the write, as a full disk does. execa's exit hook would raise the signal again.
  process.on('SIGXFSZ', () => {});
  const { home, env, signal = new AbortController().signal, managed = false, log = quietly, pool } = options;
  checkExtensions(options);
  watchForSleep();
  const link = new Link({ home, env, progress: (line) => log('warn', line) });
  // A pool needs a shared cluster, since the embedded server has no login and the model's commands can reach it.
  if (pool) link.sharedCluster();
  const member = pool && new Member(link, pool);
  await member?.checkSettings();
  const special = Boolean(pool ?? options.tools ?? options.observers ?? options.guardrails);
  const cluster = await acquireLease(link.engine, { managed, special }, signal);
  if (!cluster) return;
  await member?.refreshOpenTasks((message) => log('warn', message));
  await serve(link, cluster, member, { ...options, signal, log });
}

async function serve(
  link: Link,
  cluster: Cluster,
  member: Member | undefined,
  options: WorkerOptions & { signal: AbortSignal; log: Log },
): Promise<void> {
  const { home, engine, store } = link;
  const { records } = engine;
  const { tools, observers, guardrails, log } = options;
  const stop = new AbortController();
  const stopping = AbortSignal.any([options.signal, stop.signal]);
  const identity = `${process.pid}@${hostname()}/${Date.now()}`;
  const metrics = startRuntime(log, options.metrics);
  const temporal = new Temporal(cluster);
  const workflows = new Workflows(temporal, taskQueueOf(home), (id) => {
    const settings = store.folder(id).settings();
    return { ...settings, goal: earlyMaskOf(store.folder(id), settings).text(settings.goal) };
  });
  const models = new ModelServers(records);
  const isRemote = records.read('settings')?.cluster !== undefined;
  const items = new PoolItems(taskQueueOf(home), member, temporal, stopping);
  const host: Host = {
    extensions: { tools, observers, guardrails },
    models,
    isRemote,
    // A cluster's retention is its owner's choice.
    forgetOldRuns: (id) => void (isRemote || workflows.forgetOldRuns(id).catch(() => {})),
    isSearchable: searchability(temporal, (error) =>
      log('warn', 'Tasks cannot be filtered in the Temporal UI, since the search attributes could not be registered.', {
        error: grpcErrorIn(error)?.details ?? messageOf(error),
      }),
    ),
    push: async (settings, landed) => (member ? member.push(settings, landed) : 'This worker is in no pool.'),
    places: items.places,
    report(task, ending) {
      if (ending) member?.release(task);
      log('info', ending ? 'A task stopped.' : 'A task started.', { task, ...ending });
      metrics.count(
        ending ? 'dogged_tasks_stopped' : 'dogged_tasks_started',
        ending && { stopped_by: ending.stoppedBy },
      );
    },
  };
  // A stand-in's workflow belongs to another home, and must not be started in this one.
  const wake = async (id: string): Promise<void> => (isStandIn(store.folder(id)) ? undefined : workflows.wake(id));
  const tasks = new OpenTasks(store, { wake }, host);
  const activities = {
    ...createActivities(tasks, workflows, link),
    ...createIntake(link, workflows, member, stopping),
  };
  const queues = [
    { taskQueue: taskQueueOf(home), activities },
    ...(member ? [{ taskQueue: poolQueue(member.pool) }] : []),
  ];
  const { workers, connection } = await createWorkers(cluster, identity, queues, options.ownsProcess ?? false);

  const idleMs = (records.read('settings')?.idleMinutes ?? Infinity) * 60_000;
  const tidy = (): void => {
    tasks.dropIdle();
    models.stopIdle(idleMs).catch(() => {});
    if (options.metrics) metrics.set('dogged_tasks_open', store.openIds().length);
    // The keeper and the worker watch each other, so that either is restarted if it dies.
    if (!existsSync(home.engine)) stop.abort();
    else if (options.managed && !records.keeper() && !engine.wasStopped()) spawnKeeper(home, link.env);
  };
  const restore = (): void => void restoreSchedules(link, temporal).catch(() => {});
  const timers = [setInterval(tidy, TIDY_MS), setInterval(restore, SCHEDULES_MS)];
  const isHealthy = (): Promise<unknown> =>
    temporal.explained(() => temporal.connection.workflowService.describeNamespace({ namespace: cluster.namespace }));
  const work = async (): Promise<void> => {
    if (!isRemote) await keepHistoryLonger(temporal).catch(() => {});
    const health = options.health ? await serveHealth(options.health, isHealthy) : undefined;
    records.write('worker', { ...thisProcess(), address: cluster.address });
    restore();
    void host.isSearchable();
    log('info', 'The worker is serving.', {
      pid: process.pid,
      home: home.id,
      temporal: cluster.address,
      pool: member?.pool,
    });
    options.onReady?.(cluster.address);
    await Promise.all([
      new Sweep(workflows, tasks, home.open, identity).run(stopping),
      isRemote || forgetRemoved(workflows, records.removed, stopping),
      stayAwakeWhileWorking(tasks, stopping),
      forgetInOldTasks(store, records, stopping),
      store.removeLeftovers().catch((error) => log('warn', messageOf(error))),
      member?.serve(temporal, identity, stopping, (question) => items.answer(member, question)),
      items.run(tasks, (message) => log('warn', message)),
    ]);
    health?.close();
  };
  try {
    // If any of them fails, all stop.
    await workers.reduce((inner, worker) => () => worker.runUntil(inner), work)();
    log('info', 'The worker has stopped. Its open tasks go on when it is back.');
  } finally {
    timers.forEach(clearInterval);
    stop.abort();
    await Promise.allSettled([temporal.close(), connection.close(), tasks.disconnect()]);
  }
}
