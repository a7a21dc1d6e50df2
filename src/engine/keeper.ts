/**
 * The keeper restarts the server and the worker when they die, and stops them when no task has been open for a while.
 * They do not depend on it: a new keeper takes over whatever is running.
 */
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Home } from '../config/paths.js';
import { listFolder, removeTree } from '../os/files.js';
import { takeLock } from '../os/lock.js';
import { isAlive, type ProcessId, stopProcess } from '../os/process.js';
import { messageOf } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';
import { BUILD, isOlder } from './build.js';
import { EngineRecords, type EngineSettings } from './records.js';
import { startServer, stopServer } from './server.js';
import { hasExited, loggedSince, logOf, logSize, rotateLog, spawnWorker } from './spawn.js';

const POLL_MS = 500;
const HOUSEKEEPING_MS = 2000;
const AFTER_FAILURE_MS = 2000;
export const WORKER_GRACE_MS = 3000;
export const SERVER_GRACE_MS = 1000;

class Keeper {
  private starting: { child: ChildProcess; logFrom: number; serverPid?: number } | undefined;
  /** The processes are remembered here, so that they can be stopped even if the home and its records are deleted. */
  private seen: { worker?: ProcessId; server?: ProcessId } = {};
  private busyAt = Date.now();
  private housekeepingAt = 0;

  constructor(
    private readonly records: EngineRecords,
    private readonly settings: EngineSettings,
  ) {}

  async keepUp(): Promise<void> {
    // The worker is started first, so that it loads while the server starts.
    await this.keepWorkerUp();
    if (this.settings.temporal) await this.keepServerUp(this.settings.temporal);
  }

  isIdle(): boolean {
    if (Date.now() - this.housekeepingAt < Math.min(HOUSEKEEPING_MS, this.settings.idleMinutes * 15_000)) return false;
    this.housekeepingAt = Date.now();
    for (const part of ['worker', 'server', 'model'] as const) rotateLog(this.records.home, part);
    if (this.starting || this.isNeeded()) this.busyAt = Date.now();
    return Date.now() - this.busyAt > this.settings.idleMinutes * 60_000;
  }

  isNeeded(): boolean {
    const { home } = this.records;
    return (
      [home.open, home.schedules].some((folder) => listFolder(folder).length > 0) ||
      this.records.worker()?.managed === false ||
      changedAt(home.open) > this.busyAt
    );
  }

  async stopParts(): Promise<void> {
    this.starting?.child.kill('SIGKILL');
    await stopProcess(this.seen.worker, WORKER_GRACE_MS);
    await stopServer(this.records, SERVER_GRACE_MS, this.seen.server);
    await this.records.stopModels();
  }

  private async keepWorkerUp(): Promise<void> {
    const { records, starting } = this;
    const worker = records.worker();
    this.seen.worker = worker?.managed ? worker : undefined;
    const ready = records.read('worker');
    if (worker && worker.pid === ready?.pid) {
      this.starting = undefined;
      const moved = ready.address !== (records.cluster() ?? ready).address;
      if (worker.managed && (moved || isOlder(worker.build))) await stopProcess(worker, WORKER_GRACE_MS);
    }
    if (worker || records.read('hosted') || (starting && !hasExited(starting.child))) return;
    this.starting = undefined;
    const serverPid = records.server()?.pid;
    // If the server died while the worker was starting, the worker is not at fault, and is just started again.
    const hadServer = !this.settings.temporal || (serverPid !== undefined && serverPid === starting?.serverPid);
    if (starting?.child.exitCode && hadServer) {
      const logTail = oneLine(loggedSince(records.home, 'worker', starting.logFrom).slice(-600), 600);
      throw new Error(`The worker did not start: ${logTail}\nSee ${logOf(records.home, 'worker')}`);
    }
    const logFrom = logSize(records.home, 'worker');
    this.starting = { child: spawnWorker(records.home, process.env), logFrom, serverPid };
  }

  private async keepServerUp(temporal: string): Promise<void> {
    const server = this.records.server();
    this.seen.server = server ?? this.seen.server;
    const lacksGate = this.settings.bwrap !== undefined && !isAlive(server?.gate);
    if (server?.ready && !lacksGate && existsSync(this.records.database)) return;
    // A server that is still running here was left half started by a keeper that died, has lost its database, or
    // has no gate.
    await stopServer(this.records, 0);
    await startServer(this.records, temporal, this.settings);
    this.seen.server = this.records.server();
  }
}

/** The folder of open tasks changes with each task, and `Engine.begin` touches it. */
const changedAt = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/**
 * Waits until a child process dies, or until it is time to poll.
 * A process that we did not start is noticed only by polling.
 */
async function untilNextCheck(signal: AbortSignal): Promise<void> {
  const stopListening = new AbortController();
  await Promise.race([once(process, 'SIGCHLD', stopListening), sleep(POLL_MS, undefined, { signal })]).catch(() => {});
  stopListening.abort();
}

/** Returns when the engine has been stopped, or at once if it already has a keeper. */
export async function runKeeper(home: Home, signal: AbortSignal): Promise<void> {
  const records = new EngineRecords(home);
  const settings = records.read('settings');
  if (!settings || records.read('down') || takeLock(records.keeperLock, { build: BUILD })) return;
  const keeper = new Keeper(records, settings);
  const isOrphan = (): boolean => settings.owner !== undefined && !isAlive(settings.owner);
  const wanted = (): boolean =>
    !signal.aborted && !isOrphan() && existsSync(records.keeperLock) && !records.read('down');
  do {
    while (wanted()) {
      try {
        await keeper.keepUp();
        if (keeper.isIdle()) break;
        await untilNextCheck(signal);
      } catch (error) {
        report(records, error);
        await sleep(AFTER_FAILURE_MS, undefined, { signal }).catch(() => {});
      }
    }
    await keeper.stopParts();
    // A task may have been started just as the engine was stopping, and the keeper then starts it again.
  } while (wanted() && keeper.isNeeded());
  // An ephemeral home goes with its owner. Each supervisor stops its commands once its task's folder has gone.
  if (isOrphan()) removeTree(home.path);
}

function report(records: EngineRecords, error: unknown): void {
  try {
    console.error(`${new Date().toISOString()} ${messageOf(error)}`);
    records.recordTrouble(messageOf(error));
  } catch {
    // The disk is full. The keeper must outlast that.
  }
}
