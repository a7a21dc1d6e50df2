/** The engine's processes know of each other through a few files in the home's `engine` folder. */
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Cluster } from '../config/cluster.js';
import type { Home } from '../config/paths.js';
import { listFolder, readRecord, removeFile, replaceFile } from '../os/files.js';
import { lockHolder } from '../os/lock.js';
import { isAlive, type ProcessId, stopProcess } from '../os/process.js';
import type { Build } from './build.js';

export type ModelName = `model-${string}`;
/** A llama.cpp server, which was started at the time `at`. It has a `window` once the model has loaded. */
export type ModelRecord = ProcessId & { port: number; apiKey: string; at: number; window?: number };

interface Records {
  [model: ModelName]: ModelRecord;
  /** These come from the command that started the keeper. With no `cluster`, the server is ours. */
  settings: {
    version: 1;
    cluster?: Cluster;
    temporal?: string;
    /** This bubblewrap can put our server behind a gate. Without one, other users can reach its ports. */
    bwrap?: string;
    port: number;
    idleMinutes: number;
    /** When this process ends, an ephemeral engine stops and its home is removed. */
    owner?: ProcessId;
  };
  server: ProcessId & { port: number; uiPort: number; ready: boolean; gate?: ProcessId };
  /** This is written once the worker is polling. */
  worker: ProcessId & { address: string };
  /** Why a part of the engine last failed to start. */
  trouble: { message: string; at: number };
  /** A program with tools or guardrails of its own hosts the worker, so no plain one may take its place. */
  hosted: { at: number };
  /** Every task that an earlier release ended has had its secrets taken out. */
  forgotten: { version: 1 };
  /** A person stopped the engine, so nothing restarts it automatically. */
  down: { at: number };
}

export type EngineSettings = Records['settings'];
export type ServerRecord = Records['server'];
export type Keeper = ProcessId & { build: Build };
/** A worker that is not `managed` was started by a person, and the keeper leaves it alone. */
export type Worker = Keeper & { managed: boolean };

export class EngineRecords {
  readonly keeperLock: string;
  readonly workerLock: string;
  readonly database: string;
  /** This folder has a file for each removed task whose runs our server may still hold. */
  readonly removed: string;

  constructor(readonly home: Home) {
    this.keeperLock = join(home.engine, 'keeper.lock');
    this.workerLock = join(home.engine, 'worker.lock');
    this.database = join(home.engine, 'temporal.db');
    this.removed = join(home.engine, 'removed');
  }

  read<Name extends keyof Records>(name: Name): Records[Name] | undefined {
    return readRecord(this.path(name));
  }

  write<Name extends keyof Records>(name: Name, record: Records[Name]): void {
    replaceFile(this.path(name), JSON.stringify(record));
  }

  remove(name: keyof Records): void {
    removeFile(this.path(name));
  }

  recordTrouble(message: string): void {
    this.write('trouble', { message, at: Date.now() });
  }

  noteRemoved(id: string): void {
    if (!existsSync(this.database)) return;
    mkdirSync(this.removed, { recursive: true });
    replaceFile(join(this.removed, id), JSON.stringify({ at: Date.now() }));
  }

  keeper(): Keeper | undefined {
    return lockHolder(this.keeperLock);
  }

  worker(): Worker | undefined {
    return lockHolder(this.workerLock);
  }

  server(): ServerRecord | undefined {
    const server = this.read('server');
    return isAlive(server) ? server : undefined;
  }

  models(): ModelName[] {
    return listFolder(this.home.engine).flatMap((file) => (/^model-\w+(?=\.json$)/.exec(file)?.[0] as ModelName) ?? []);
  }

  async stopModel(name: ModelName): Promise<void> {
    const stopped = stopProcess(this.read(name), 0);
    // The record is removed before the wait, so that a call which comes meanwhile starts a new server.
    this.remove(name);
    await stopped;
  }

  async stopModels(): Promise<void> {
    await Promise.all(this.models().map((name) => this.stopModel(name)));
  }

  /** The Temporal that this home uses, once there is one to connect to. */
  cluster(): Cluster | undefined {
    const external = this.read('settings')?.cluster;
    const server = external ? undefined : this.server();
    // The keeper is about to replace a server that could have a gate and has none.
    if (!server?.ready || !(server.gate || this.isExposed())) return external;
    return { address: `127.0.0.1:${server.port}`, namespace: 'default', ui: `http://127.0.0.1:${server.uiPort}` };
  }

  /** Whether any user of the machine can read what our own server holds. */
  isExposed(): boolean {
    const settings = this.read('settings');
    return !settings?.cluster && !settings?.bwrap;
  }

  /** Whether tasks can make progress. */
  isUp(): boolean {
    const worker = this.read('worker');
    return isAlive(worker) && worker?.address === this.cluster()?.address;
  }

  private path(name: string): string {
    return join(this.home.engine, `${name}.json`);
  }
}
