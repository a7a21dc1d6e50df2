/** Lets other processes start a home's engine, ask about it and stop it. */
import type { ChildProcess } from 'node:child_process';
import { utimesSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Cluster, clusterFrom } from '../config/cluster.js';
import { cacheFolder, type Env, type Home } from '../config/paths.js';
import { listFolder } from '../os/files.js';
import { stopProcess, thisProcess } from '../os/process.js';
import { DoggedError, UsageError } from '../protocol/errors.js';
import { isOlder } from './build.js';
import { canGate } from './gate.js';
import { ensureProgram, PROGRAMS } from './install/programs.js';
import { SERVER_GRACE_MS, WORKER_GRACE_MS } from './keeper.js';
import { EngineRecords } from './records.js';
import { stopServer } from './server.js';
import { hasExited, logOf, spawnKeeper } from './spawn.js';

const START_TIMEOUT_MS = 90_000;
const RECENT_MS = 15_000;
const DEFAULT_IDLE_MINUTES = 15;
const DEFAULT_PORT = 7233;

export interface EngineInfo {
  address: string;
  namespace: string;
  /** This is null for an external Temporal, unless DOGGED_UI_URL is set. */
  ui: string | null;
  /** This is null when the server is not ours. */
  serverPid: number | null;
  workerPid: number | null;
  keeperPid: number | null;
  taskQueue: string;
}

export const taskQueueOf = (home: Home): string => `dogged-${home.id}`;

export class Engine {
  readonly records: EngineRecords;
  private spawned: ChildProcess | undefined;

  constructor(
    readonly home: Home,
    private readonly env: Env,
    private readonly progress?: (line: string) => void,
  ) {
    this.records = new EngineRecords(home);
  }

  isUp(): boolean {
    return this.records.isUp();
  }

  wasStopped(): boolean {
    return this.records.read('down') !== undefined;
  }

  /**
   * Tells a person who is waiting on a task why the engine is down. It says nothing if the engine is only restarting.
   */
  whyDown(): string | undefined {
    if (this.isUp()) return undefined;
    if (this.wasStopped()) return 'The engine is down. The task goes on after: dogged up';
    if (this.records.read('hosted') && !this.records.worker()) {
      return 'The task waits for the program that hosts the worker, or for dogged worker --pool. To go on without it: dogged down; dogged up';
    }
    const trouble = this.records.read('trouble');
    return trouble && Date.now() - trouble.at < RECENT_MS ? trouble.message : undefined;
  }

  /** Starts whatever is missing, even after a `down`. */
  async begin(): Promise<void> {
    this.records.remove('down');
    // Touching the folder tells the keeper that the engine is wanted, so that it does not stop for being idle.
    utimesSync(this.home.open, new Date(), new Date());
    await this.revive();
  }

  /** Starts whatever is missing, and waits until tasks can make progress. */
  async up(): Promise<Cluster> {
    const { records } = this;
    const began = Date.now();
    await this.begin();
    for (;;) {
      await this.revive();
      const cluster = records.cluster();
      const worker = records.worker();
      const isWorkerCurrent = worker && !(worker.managed && isOlder(worker.build));
      if (cluster && isWorkerCurrent && records.isUp()) return cluster;
      if (cluster && !worker && records.read('hosted')) return cluster;
      if (this.wasStopped()) throw new DoggedError('The engine was stopped while it was starting.');
      const trouble = records.read('trouble');
      const failure = trouble && trouble.at >= began ? trouble.message : undefined;
      if (failure || this.spawned?.exitCode || Date.now() - began > START_TIMEOUT_MS) {
        if (listFolder(this.home.open).length === 0 && worker?.managed !== false) await this.down();
        throw new DoggedError(failure ?? `The engine did not start. See the logs beside ${logOf(this.home, 'keeper')}`);
      }
      await sleep(15);
    }
  }

  /** Makes sure that there is a keeper of this build or a newer one, unless a person stopped the engine. */
  async revive(): Promise<void> {
    const { records } = this;
    if (this.wasStopped()) return;
    const keeper = records.keeper();
    this.checkCluster();
    if (keeper && !isOlder(keeper.build)) return;
    // The old keeper is killed outright, since one that is asked to stop would stop the server too.
    await stopProcess(keeper, 0);
    if (this.spawned && !hasExited(this.spawned)) return;
    if (records.worker()?.managed === false && records.read('settings')?.cluster) return;
    await this.configure();
    this.spawned = spawnKeeper(this.home, this.env);
  }

  /**
   * Records the settings for the keeper and the worker. The cluster cannot change while any part of the engine is up.
   */
  async configure(): Promise<void> {
    const { env, records, progress } = this;
    const config = await (await import('../config/user-config.js')).readUserConfig(env);
    const cluster = this.anyPartIsUp() ? records.read('settings')?.cluster : clusterFrom(env);
    const configured = env.DOGGED_TEMPORAL_BIN || config.temporal_bin;
    const temporal = cluster
      ? undefined
      : await ensureProgram('temporal', { cache: cacheFolder(env), env, configured, progress });
    const idleMinutes = env.DOGGED_IDLE_MINUTES
      ? Number(env.DOGGED_IDLE_MINUTES)
      : (config.idle_minutes ?? DEFAULT_IDLE_MINUTES);
    if (!(idleMinutes > 0 && Number.isFinite(idleMinutes)))
      throw new UsageError('DOGGED_IDLE_MINUTES must be a number above 0.');
    const port = Number(env.DOGGED_PORT || (this.home.lasting ? 0 : DEFAULT_PORT));
    if (!Number.isInteger(port) || port < 0 || port > 64_535)
      throw new UsageError('DOGGED_PORT must be a port number up to 64535, or 0 for any.');
    records.write('settings', {
      version: 1,
      cluster,
      temporal,
      bwrap: cluster ? undefined : await this.gatingProgram(),
      port,
      idleMinutes,
      owner: this.home.lasting && thisProcess(),
    });
  }

  /** Stops the keeper, the worker and our server. Open tasks, and their running commands, are left as they are. */
  async down(): Promise<boolean> {
    const { records } = this;
    const wasUp = this.anyPartIsUp();
    records.write('down', { at: Date.now() });
    records.remove('hosted');
    await stopProcess(records.keeper(), WORKER_GRACE_MS + SERVER_GRACE_MS + 2000);
    await stopProcess(records.worker(), WORKER_GRACE_MS);
    await stopServer(records, SERVER_GRACE_MS);
    await records.stopModels();
    return wasUp;
  }

  info({ address, namespace, ui }: Cluster): EngineInfo {
    const { records } = this;
    return {
      address,
      namespace,
      ui: ui ?? null,
      serverPid: records.server()?.pid ?? null,
      workerPid: records.worker()?.pid ?? null,
      keeperPid: records.keeper()?.pid ?? null,
      taskQueue: taskQueueOf(this.home),
    };
  }

  /** A machine that cannot have the gate still gets an engine, and its tasks then show no previews. */
  private async gatingProgram(): Promise<string | undefined> {
    const { env, progress, home } = this;
    if (process.platform !== 'linux') return undefined;
    const lookup = { cache: cacheFolder(env), env, configured: env[PROGRAMS.bwrap.setting], progress };
    const bwrap = await ensureProgram('bwrap', lookup).catch(() => undefined);
    return bwrap && (await canGate(bwrap, home)) ? bwrap : undefined;
  }

  private anyPartIsUp(): boolean {
    return [this.records.keeper(), this.records.worker(), this.records.server()].some(Boolean);
  }

  /**
   * Throws if the environment names a different Temporal than the running engine uses.
   * Naming our own server is fine, since people export its address to use Temporal's CLI.
   */
  private checkCluster(): void {
    const wanted = clusterFrom(this.env);
    if (!wanted || !this.anyPartIsUp()) return;
    const external = this.records.read('settings')?.cluster;
    const address = external?.address ?? `127.0.0.1:${this.records.read('server')?.port}`;
    const namespace = external?.namespace ?? 'default';
    const normalize = (text: string): string => text.replace(/^localhost\b/, '127.0.0.1');
    if (normalize(wanted.address) === normalize(address) && wanted.namespace === namespace) return;
    throw new UsageError(
      `This home's engine is using ${external ? `Temporal at ${address} (${namespace})` : 'the embedded Temporal'}, but TEMPORAL_ADDRESS is ${wanted.address} (${wanted.namespace}). ` +
        'Run "dogged down" first, or use another DOGGED_HOME.',
    );
  }
}
