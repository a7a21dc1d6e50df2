/**
 * A task's supervisor: it runs the task's commands, at most once for each key, and outlives the worker.
 * It obeys the task's `stop` file by itself, so a cancel needs no worker.
 */

import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { failpoint } from '../os/failpoint.js';
import { lstatOrNothing, readRecord } from '../os/files.js';
import { identify, isAlive, thisProcess, until } from '../os/process.js';
import { messageOf } from '../protocol/errors.js';
import { keys } from '../protocol/keys.js';
import type { Refusal } from '../protocol/network.js';
import { isAttended } from './attended.js';
import { ownSuffix } from './builds.js';
import { Capture, readSpool } from './capture.js';
import { Claims } from './claims.js';
import type { Command, Finished } from './command.js';
import { DirtyMarker } from './dirty-marker.js';
import { markOf, stopBySignals } from './family.js';
import { failedToStart, type Launcher, LocalLauncher } from './launcher.js';
import { Gate } from './network/gate.js';
import { Registries } from './network/registries.js';
import { Pipes } from './pipes.js';
import { backendOf } from './sandbox/backends.js';
import { Sandbox } from './sandbox/sandbox.js';
import { Watch } from './watch.js';

/** A sandbox's runner that does not answer within this time is taken to be busy. */
const ANSWER_MS = 500;
/** How often the claim of a command that another build's supervisor runs is read. */
const POLL_MS = 50;
const MOST_REFUSALS = 20;

export class Supervisor {
  private readonly self = thisProcess();
  private readonly claims: Claims;
  private readonly pipes: Pipes;
  /** The commands that are running, and those whose end could not be written because the disk was full. */
  private readonly held = new Map<string, Promise<Finished>>();
  private readonly captures = new Map<string, Capture>();
  /** There is one launcher for each policy, since a `resume` may change it while commands of the old one still run. */
  private readonly launchers = new Map<string, Launcher>();
  /** All the sandboxes ask one gate, so a job in an older one obeys the latest list too. */
  private readonly gate = new Gate();
  /** These are the hosts that each running command has been refused. */
  private readonly refusals = new Map<string, Refusal[]>();
  private readonly registries: Registries;
  private readonly watched: Watch;
  private readonly dirtyMarker: DirtyMarker;
  private readonly commands = { started: 0, running: 0 };
  private stopped: Promise<unknown> | undefined;
  /** These commands are told to stop at every `watch`, since one of them may not have spawned yet. */
  private readonly toStop = new Set<string>();
  /** The task has ended, and its processes live on for as long as a person attends it. */
  isKeeping = false;

  constructor(private readonly folder: string) {
    this.claims = new Claims(folder);
    mkdirSync(this.claims.folder, { recursive: true });
    this.pipes = new Pipes(join(folder, `pipes${ownSuffix()}`));
    this.registries = new Registries(folder, this.pipes);
    this.gate.onRefusal = (refusal) => {
      for (const list of this.refusals.values())
        if (list.length < MOST_REFUSALS && !list.some(({ host }) => host === refusal.host)) list.push(refusal);
    };
    this.watched = new Watch(folder);
    this.dirtyMarker = new DirtyMarker(this.claims.folder, this.self, () => this.isBusy);
  }

  /** A command runs, or something that one left behind. */
  get isBusy(): boolean {
    return this.commands.running > 0 || this.watched.isOn;
  }

  /** Starts the command, or attaches to it, or reports how it ended. */
  async run(key: string, command: Command | undefined, patienceMs: number | undefined): Promise<Finished> {
    const ending = this.ending(key, command);
    const capture = this.captures.get(key);
    const isRunning = capture !== undefined || this.isRunElsewhere(key);
    if (patienceMs === undefined || !isRunning) return ending;
    const soFar = (): Finished => ({
      end: { how: 'running' },
      output: capture?.soFar() ?? readSpool(this.claims.spool(key)),
      refused: this.refusals.get(key),
    });
    return Promise.race([ending, sleep(patienceMs).then(soFar)]);
  }

  private async ending(key: string, command: Command | undefined): Promise<Finished> {
    const held = this.held.get(key);
    if (held) return held;
    const claim = this.claims.read(key);
    if (claim?.finished) return claim.finished;
    this.watch();
    const mayStart = !claim && !this.stopped && !this.isKeeping && !existsSync(this.stopFile);
    const fresh = mayStart ? command : undefined;
    if (!claim && !fresh) return { end: { how: 'never_started' }, output: readSpool(this.claims.spool(key)) };
    if (fresh) {
      const { git, allowWrite = [] } = fresh.watched ?? {};
      this.dirtyMarker.set([fresh.cwd, this.folder, git?.common ?? fresh.cwd, ...allowWrite]);
      this.claims.claim(key, this.self, fresh.label);
    }
    const running = (fresh ? this.start(key, fresh) : this.inherit(key)).then((finished) => {
      this.captures.delete(key);
      this.refusals.delete(key);
      this.toStop.delete(key);
      if (this.claims.add(key, { finished })) this.held.delete(key);
      return finished;
    });
    this.held.set(key, running);
    return running;
  }

  /** Runs the guards and obeys the `stop` file. It is called many times a second while any process runs. */
  watch(): void {
    for (const launcher of this.launchers.values()) launcher.watch?.();
    this.watched.sweep();
    const isStopping = existsSync(this.stopFile);
    const hasEnded = isStopping || this.isKeeping;
    const isOver = hasEnded && !(this.mayKeepJobs && isAttended(this.folder));
    if (isOver || !existsSync(this.folder)) this.stopped ??= this.stopAll();
    else if (this.held.size === 0 && this.launchers.size === 0) this.stopped = undefined;
    for (const key of isStopping ? this.foreground : []) this.toStop.add(key);
    for (const key of this.toStop)
      for (const launcher of this.launchers.values()) launcher.cancel(markOf(this.folder, key));
  }

  async stop(wanted: string[]): Promise<void> {
    const running = wanted.filter((key) => this.captures.has(key));
    for (const key of running) this.toStop.add(key);
    this.watch();
    await Promise.all(running.map((key) => this.held.get(key)));
  }

  /** Stops what runs in the foreground. The rest is guarded as before, but what it changes passes for the person's. */
  async keep(): Promise<void> {
    await this.stop(this.foreground);
    await this.settle();
    await this.stopped;
    if (!this.isKeeping) await this.watched.restart(false);
    this.isKeeping = true;
  }

  async wake(): Promise<void> {
    if (!this.isKeeping) return;
    this.isKeeping = false;
    await this.stopped;
    await this.watched.restart(true);
  }

  async release(): Promise<void> {
    if (!this.isKeeping) return;
    this.stopped ??= this.stopAll();
    await Promise.all([this.stopped, ...this.held.values()]);
  }

  private get stopFile(): string {
    return join(this.folder, 'stop');
  }

  /** A `stop` file forbids it unless it says otherwise. One that was removed as it was read forbids nothing. */
  private get mayKeepJobs(): boolean {
    return readRecord<{ keepsJobs?: true }>(this.stopFile)?.keepsJobs === true || !existsSync(this.stopFile);
  }

  private get foreground(): string[] {
    return [...this.captures.keys()].filter((key) => !keys.isJob(key));
  }

  /** Ends the watch if no process is left. */
  async settle(): Promise<void> {
    const { started, running } = this.commands;
    if (running > 0 || !this.watched.isOn) return;
    const asked = Promise.all([...this.launchers.values()].map((launcher) => launcher.isIdle()));
    const idle = await Promise.race([asked, sleep(ANSWER_MS, [false], { ref: false })]);
    if (started !== this.commands.started || !idle.every(Boolean)) return;
    this.watched.end();
    this.dirtyMarker.flushSoon();
  }

  get isIdle(): boolean {
    return !this.isBusy && (this.held.size === 0 || !existsSync(this.folder));
  }

  /** The task has ended, the processes that were kept have gone, and what they wrote is on disk. */
  get isSpent(): boolean {
    return this.isKeeping && !this.dirtyMarker.isSet;
  }

  async quit(): Promise<void> {
    await (this.stopped ?? this.stopAll());
    await Promise.all(this.held.values());
    this.pipes.remove();
  }

  private async stopAll(): Promise<void> {
    await Promise.all([...this.launchers.values(), this.registries].map((each) => each.stop()));
    this.launchers.clear();
    this.watched.finish();
    this.dirtyMarker.flushSoon();
  }

  private launcherFor(command: Command): Launcher {
    const { confinement, access } = command;
    if (confinement && access)
      this.gate.obey(access, (wanted) => this.registries.ask(wanted, { ...command, confinement, access }));
    else if (confinement?.network === false) this.gate.shut();
    // A sandbox's mounts follow a folder that is moved away, so one that is put in its place needs another.
    const folders = confinement && [confinement.workspace, confinement.git?.common ?? ''];
    const policy = JSON.stringify([
      confinement && backendOf(confinement).fixedAtStart(confinement),
      folders?.map((path) => lstatOrNothing(path)?.ino),
    ]);
    const known = this.launchers.get(policy);
    if (known && !(known instanceof Sandbox && known.dead)) return known;
    const launcher = confinement
      ? new Sandbox(confinement, this.folder, this.pipes.folder, access && this.gate)
      : new LocalLauncher({ mark: markOf(this.folder) });
    this.launchers.set(policy, launcher);
    return launcher;
  }

  private async start(key: string, command: Command): Promise<Finished> {
    failpoint('claimed');
    const capture = new Capture(this.claims.spool(key));
    this.captures.set(key, capture);
    if (command.access) this.refusals.set(key, []);
    const run = async (pipe: string): ReturnType<Launcher['run']> =>
      this.stopped || this.toStop.has(key)
        ? { end: { how: 'never_started' } }
        : this.launcherFor(command).run({ command, mark: markOf(this.folder, key), pipe }, (pid) =>
            this.claims.add(key, { process: identify(pid) }),
          );
    this.commands.started++;
    this.commands.running++;
    if (!keys.isJob(key)) this.watched.countForeground(1);
    const { value, stillOpen } = await this.watched
      .begin(command)
      .then(() => this.pipes.listen(run, (chunk) => capture.write(chunk)))
      .catch((error) => ({ value: failedToStart(messageOf(error)), stillOpen: false }));
    this.commands.running--;
    await this.settle();
    if (!keys.isJob(key)) this.watched.countForeground(-1);
    this.dirtyMarker.flushSoon();
    const undone = this.watched.takeUndone();
    return {
      ...value,
      output: capture.end(),
      leftRunning: value.leftRunning || stillOpen,
      undone,
      refused: this.refusals.get(key),
    };
  }

  /** A supervisor of another build is still running the command. */
  private isRunElsewhere(key: string): boolean {
    const { supervisor, finished } = this.claims.read(key) ?? {};
    return !finished && supervisor?.pid !== this.self.pid && isAlive(supervisor);
  }

  /** Gives the end of a command that another supervisor claimed. One that is alive writes it in the claim. */
  private async inherit(key: string): Promise<Finished> {
    await until(() => !this.isRunElsewhere(key), Infinity, POLL_MS);
    const { finished, process } = this.claims.read(key) ?? {};
    if (finished) return finished;
    // Its supervisor died. If it still runs, nobody hears it or limits it, and it would race the model's next move.
    await stopBySignals(this.folder, key, process);
    return { end: { how: 'lost' }, output: readSpool(this.claims.spool(key)) };
  }
}
