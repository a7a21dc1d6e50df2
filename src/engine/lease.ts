/** Makes this process the only worker of a home. */
import { existsSync } from 'node:fs';
import type { Cluster } from '../config/cluster.js';
import { takeLock } from '../os/lock.js';
import { stopProcess, until } from '../os/process.js';
import { DoggedError } from '../protocol/errors.js';
import { BUILD } from './build.js';
import type { Engine } from './engine.js';
import { WORKER_GRACE_MS } from './keeper.js';

export interface WorkerKind {
  /** The keeper started this worker. */
  managed: boolean;
  /** The worker has tools or a pool that a plain worker lacks, so no plain worker may take its place. */
  special: boolean;
}

/** Gives the Temporal to use, or undefined if `signal` is aborted first or a managed worker is not needed. */
export async function acquireLease(
  engine: Engine,
  { managed, special }: WorkerKind,
  signal: AbortSignal,
): Promise<Cluster | undefined> {
  const { records, home } = engine;
  if (!managed && !records.worker()) await engine.configure();
  if (special && records.worker()?.managed !== false) {
    records.write('hosted', { at: Date.now() });
    await stopProcess(records.worker(), WORKER_GRACE_MS);
  }
  const holder = takeLock(records.workerLock, { build: BUILD, managed });
  if (holder && managed) return undefined;
  if (holder)
    throw new DoggedError(
      `A worker (pid ${holder.pid}) already serves ${home.path}. To replace it, first run: dogged down`,
    );
  if (!managed) await engine.begin();
  await until(() => signal.aborted || records.cluster() !== undefined || !existsSync(home.engine), 90_000, 20);
  const cluster = records.cluster();
  if (signal.aborted) return undefined;
  if (!cluster) throw new DoggedError(records.read('trouble')?.message ?? "Temporal's server did not start.");
  return cluster;
}
