/** The worker's side of a task's commands. It asks the supervisor to start a command or attach to it, and then waits. */

import { spawn } from 'node:child_process';
import fs from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { removeFile } from '../os/files.js';
import { inPackage } from '../os/package.js';
import { isAlive, type ProcessId, stopProcess, until } from '../os/process.js';
import { connectTo } from '../os/socket.js';
import { messageOf } from '../protocol/errors.js';
import { keys } from '../protocol/keys.js';
import { GitGuard } from '../workspace/git-guard/guard.js';
import { isAttended } from './attended.js';
import { ownSuffix, socketName, suffixesIn, supervisorsOf } from './builds.js';
import { readSpool } from './capture.js';
import { Claims, type Running } from './claims.js';
import type { Command, Finished, Request, Response } from './command.js';
import { dirtyMarkersIn } from './dirty-marker.js';
import { groupsOf, markOf, stopBySignals, stopFamily } from './family.js';

const SUPERVISOR = inPackage('dist/exec/supervisor-main.cjs');
/** This many tries to reach a supervisor take about five seconds. */
const MOST_TRIES = 1000;
/** How long a supervisor is given to stop its commands and write how they ended. */
const STOP_MS = 6000;

export class Commands {
  private readonly claims: Claims;
  private readonly awaited = new Set<string>();
  private starting: Promise<void> | undefined;
  private lease: Promise<Socket | undefined> | undefined;

  constructor(private readonly folder: string) {
    this.claims = new Claims(folder);
  }

  /** However often a key is run, by whichever worker, its command starts once. */
  async run(key: string, command: Command | undefined, patienceMs?: number): Promise<Finished> {
    for (let tries = 1; ; tries++) {
      const response = await this.ask({ type: 'run', key, command, patienceMs });
      if ('finished' in response) {
        this.lease ??= this.askToStay();
        return response.finished;
      }
      if ('error' in response) throw Object.assign(new Error(response.error), { code: response.code });
      // A task that is stopping starts nothing, so its records say all that a new supervisor could.
      if (this.isStopping && !this.starting && supervisorsOf(this.folder).length === 0) return this.fromRecord(key);
      if ('unreached' in response && tries >= MOST_TRIES)
        throw new Error(`The task's supervisor cannot be reached: ${response.unreached}`);
      this.rest();
      this.starting ??= this.startSupervisor().finally(() => (this.starting = undefined));
      await this.starting;
    }
  }

  /** No command is expected soon, so the supervisor may go once it has nothing to watch. */
  rest(): void {
    void this.lease?.then((socket) => socket?.destroy());
    this.lease = undefined;
  }

  /** The dirty markers of supervisors that died before their commands' work was known to be on disk. */
  orphanedDirtyMarkers(): string[] {
    const markers = dirtyMarkersIn(this.claims.folder);
    return markers.length > 0 ? dirtyMarkersIn(this.claims.folder, supervisorsOf(this.folder)) : markers;
  }

  /** Call this once the work is on disk. A supervisor that is still alive removes its own marker. */
  clearDirtyMarkers(spared: string[]): void {
    for (const marker of dirtyMarkersIn(this.claims.folder, supervisorsOf(this.folder)))
      if (!spared.includes(marker)) removeFile(marker);
  }

  running(): Running[] {
    return this.claims.running();
  }

  jobs(): Running[] {
    return this.running().filter(({ key }) => keys.isJob(key));
  }

  get isAttended(): boolean {
    return isAttended(this.folder);
  }

  async stop(wanted: string[]): Promise<void> {
    if (wanted.length === 0) return;
    await this.ask({ type: 'stop', keys: wanted });
    const inherited = (): Running[] => this.runByOtherBuilds().filter(({ key }) => wanted.includes(key));
    await Promise.all(inherited().map(({ key, process }) => stopBySignals(this.folder, key, process)));
    await until(() => inherited().length === 0, STOP_MS);
  }

  /** Ends what runs in the foreground, and lets the rest outlive the task. Gives false if nothing else is running. */
  async keep(): Promise<boolean> {
    await this.stopOtherBuilds();
    const response = await this.ask({ type: 'keep' });
    return 'busy' in response && response.busy;
  }

  async wake(): Promise<void> {
    await this.ask({ type: 'wake' });
  }

  async stopKept(): Promise<void> {
    await Promise.all([this.ask({ type: 'release' }), this.stopOtherBuilds()]);
  }

  knows(key: string): boolean {
    return this.claims.read(key) !== undefined;
  }

  /** Calls `then` when a running command ends, if this process is still there. */
  whenEnded(key: string, then: () => void): void {
    if (this.awaited.has(key)) return;
    this.awaited.add(key);
    void this.ask({ type: 'run', key }).then(() => {
      this.awaited.delete(key);
      then();
    });
  }

  /** The file that holds a command's output, up to a cap. */
  spool(key: string): string {
    return this.claims.spool(key);
  }

  hasEnded(key: string): boolean {
    return this.claims.read(key)?.finished !== undefined;
  }

  /** Drops the records of commands that nothing will ask after again. */
  forget(isSpent: (key: string) => boolean): void {
    for (const key of this.claims.keys()) if (isSpent(key)) this.claims.remove(key);
  }

  /** Forgets in the background, so the keys must never be used again. A record that cannot be removed waits for the next call. */
  forgetSoon(isSpent: (key: string) => boolean): void {
    for (const key of this.claims.keys()) if (isSpent(key)) this.claims.removeSoon(key).catch(() => {});
  }

  /** Ends the supervisor, and every process of the task, including those that a dead supervisor left. */
  async stopAll(): Promise<void> {
    this.rest();
    await this.stopOtherBuilds();
    const supervisor = this.supervisor();
    if (supervisor) {
      void this.ask({ type: 'quit' });
      await until(() => !isAlive(supervisor), STOP_MS, 5);
      await stopProcess(supervisor, 0);
    }
    const leaders = this.claims.keys().map((key) => this.claims.read(key)?.process);
    await stopFamily({ groups: groupsOf(leaders), mark: markOf(this.folder) });
    GitGuard.finish(this.folder);
  }

  private get isStopping(): boolean {
    return fs.existsSync(join(this.folder, 'stop'));
  }

  /** The supervisor of this build, if it is alive. */
  private supervisor(): ProcessId | undefined {
    return supervisorsOf(this.folder, [ownSuffix()])[0];
  }

  private runByOtherBuilds(): Running[] {
    const own = this.supervisor();
    return this.running().filter(({ supervisor }) => supervisor?.pid !== own?.pid);
  }

  /** Ends the supervisors that other builds started, and all their processes, without a word to them. */
  private async stopOtherBuilds(): Promise<void> {
    const builds = suffixesIn(this.folder).filter((build) => build !== ownSuffix());
    if (builds.length === 0) return;
    // A supervisor obeys the `stop` file by itself, and then its claims say that the commands were stopped.
    if (this.isStopping) await until(() => this.runByOtherBuilds().every(({ key }) => keys.isJob(key)), STOP_MS);
    const left = this.runByOtherBuilds();
    await Promise.all(left.map(({ key, process }) => stopBySignals(this.folder, key, process)));
    for (const supervisor of supervisorsOf(this.folder, builds)) await stopProcess(supervisor, 0);
    for (const build of builds) await stopFamily({ groups: [], mark: markOf(this.folder, undefined, build) });
  }

  private fromRecord(key: string): Finished {
    const claim = this.claims.read(key);
    return claim?.finished ?? { end: { how: claim ? 'lost' : 'never_started' }, output: readSpool(this.spool(key)) };
  }

  /** Gives `unreached` if this build's supervisor is not listening, or if it went away before it answered. */
  private async ask(request: Request): Promise<Response | { unreached: string }> {
    try {
      const socket = await this.connect();
      socket.write(`${JSON.stringify(request)}\n`);
      return JSON.parse(await text(socket)) as Response;
    } catch (error) {
      return { unreached: messageOf(error) };
    }
  }

  /** Keeps the supervisor through a slow reply, since a new one and its sandbox cost as much as several turns. */
  private async askToStay(): Promise<Socket | undefined> {
    const socket = await this.connect().catch(() => undefined);
    socket?.on('error', () => {}).unref();
    socket?.write(`${JSON.stringify({ type: 'stay' } satisfies Request)}\n`);
    return socket;
  }

  private connect(): Promise<Socket> {
    return connectTo(join(this.folder, socketName()));
  }

  private async startSupervisor(): Promise<void> {
    if (this.supervisor()) return sleep(5);
    const child = spawn(process.execPath, [SUPERVISOR, this.folder, ownSuffix()], {
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe'],
      // It gets no other variable, since a command can read its parent's environment.
      env: { PATH: process.env.PATH, DOGGED_FAILPOINTS: process.env.DOGGED_FAILPOINTS },
    });
    let complaint = '';
    let gone = false;
    child.stderr.on('data', (chunk) => (complaint += chunk));
    for (const event of ['error', 'close']) child.once(event, () => (gone = true));
    await until(() => gone || this.supervisor() !== undefined, 30_000, 3);
    child.stderr.destroy();
    child.unref();
    if (!gone || child.exitCode === 0 || child.signalCode) return;
    const [error = 'it could not be started', code] = /Error: (?:(E[A-Z]+):)?.*/.exec(complaint) ?? [];
    throw Object.assign(new Error(`The task's supervisor failed: ${error}`), { code });
  }
}
