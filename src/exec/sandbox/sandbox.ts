/**
 * A task has one long-lived sandbox, and a runner inside it starts the commands.
 * They share a /tmp and can see each other, and ending the sandbox ends them all.
 * It lives as long as the supervisor, and so outlives the worker.
 */

import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { basename, dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { inPackage } from '../../os/package.js';
import { messageOf } from '../../protocol/errors.js';
import type { Confinement } from '../../protocol/sandbox.js';
import { oneLine } from '../../text/strings.js';
import { MARK, markOf, stopFamily } from '../family.js';
import { type Ended, failedToStart, type Launcher, type Order } from '../launcher.js';
import type { Gate } from '../network/gate.js';
import { Network } from '../network/network.js';
import type { RunnerRequest, RunnerResponse } from '../runner-main.js';
import type { SandboxBackend, Shared } from './backend.js';
import { backendOf } from './backends.js';
import { hasLinkedHome } from './linked-home.js';

/** The runner gives its commands two seconds to stop. This longer limit is for a runner that does not answer. */
const STOP_MS = 3000;
const START_TRIES = 3;

type UnnumberedRequest = RunnerRequest extends infer Each ? (Each extends unknown ? Omit<Each, 'id'> : never) : never;

export class Sandbox implements Launcher {
  private readonly backend: SandboxBackend;
  private readonly pipes: Shared;
  private readonly pending = new Map<number, (response: RunnerResponse | undefined) => void>();
  private readonly started: Promise<string | undefined>;
  private child: ChildProcess | undefined;
  private network: Network | undefined;
  private gone: Promise<unknown> = Promise.resolve();
  private lastRequestId = 0;
  private stopping = false;
  private runs = 0;
  /** The sandbox was last found empty after this many runs. */
  private idleAfterRuns = 0;
  /** This is true if the sandbox could not start, or if something killed it. */
  dead = false;

  constructor(
    private confinement: Confinement,
    private readonly taskFolder: string,
    pipes: string,
    /** Without this, commands have the machine's network or none, as the confinement says. */
    private readonly gate?: Gate,
  ) {
    this.backend = backendOf(confinement);
    this.pipes = { name: 'pipes', path: pipes, pipes: true };
    this.started = this.start();
  }

  async run({ command, mark, pipe }: Order): Promise<Ended> {
    const failure = await this.started;
    if (failure) return failedToStart(`the sandbox failed (${failure}). See: dogged doctor`);
    if (this.stopping) return { end: { how: 'never_started' }, leftRunning: false };
    this.runs++;
    const given = (await this.network?.beforeCommand(command.env)) ?? command.env;
    const env = this.backend.environment(this.confinement, this.taskFolder, given);
    const inside = { ...command, confinement: undefined, access: undefined, env };
    const response = await this.ask({
      type: 'run',
      order: { command: inside, mark, pipe: join(this.backend.inside(this.pipes), basename(pipe)) },
    });
    return response?.ended ?? { end: { how: this.stopping ? 'stopped' : 'lost' }, leftRunning: false };
  }

  watch(): void {
    this.network?.ports?.watch(this.runs > this.idleAfterRuns);
  }

  cancel(mark: string): void {
    void this.started.then(() => this.ask({ type: 'cancel', mark }));
  }

  async isIdle(): Promise<boolean> {
    await this.started;
    const { runs } = this;
    const isIdle = (await this.ask({ type: 'idle' }))?.idle ?? true;
    if (isIdle) this.idleAfterRuns = runs;
    return isIdle;
  }

  async stop(): Promise<void> {
    this.stopping = true;
    await this.started;
    await Promise.race([this.ask({ type: 'stop' }), sleep(STOP_MS)]);
    // The sandbox's first process dies with this one, and the kernel then kills whatever is left inside.
    this.child?.kill('SIGKILL');
    await this.gone;
    await stopFamily({ groups: [], mark: markOf(this.taskFolder, 'sandbox') });
  }

  /**
   * Starts the sandbox, and returns the error if that fails.
   * A start is retried, since a socket that closes while it is being masked fails it.
   * Each kind of home is tried in turn, since only trying shows whether this machine supports an overlay.
   * The last try does without a resolver, since some machines allow no namespace inside another.
   * A task that has once had a linked home keeps it.
   */
  private async start(): Promise<string | undefined> {
    let failure: string | undefined;
    const homes = this.backend.homes.filter(
      (home) => home === 'linked' || !hasLinkedHome(this.confinement, this.taskFolder),
    );
    for (const home of homes) {
      this.confinement = { ...this.confinement, home };
      for (let tries = 1; tries <= START_TRIES; tries++) {
        failure = await this.spawn(tries < START_TRIES).catch(messageOf);
        if (!failure) return undefined;
        if (/overlay/.test(failure)) break;
      }
    }
    this.dead = true;
    return failure;
  }

  private async spawn(mayResolve: boolean): Promise<string | undefined> {
    const { backend, confinement, taskFolder, gate } = this;
    const ours = (name: string): Shared => ({ name, path: inPackage(name) });
    const node = /^\/(tmp|run)\/.*\/.*\//.test(process.execPath) ? [dirname(dirname(process.execPath))] : [];
    const withNode = { ...confinement, kept: [...confinement.kept, ...node] };
    const args = backend.start(withNode, taskFolder, [ours('dist'), ours('package.json'), this.pipes]);
    const resolving = gate && mayResolve ? backend.withResolver?.(confinement.bwrap, args, taskFolder) : undefined;
    const argv = [...(resolving ?? args), process.execPath, join(backend.inside(ours('dist')), 'exec/runner-main.cjs')];
    const child = spawn(confinement.bwrap, argv, {
      cwd: '/',
      env: { [MARK]: markOf(taskFolder, 'sandbox') },
      stdio: ['pipe', 'pipe', 'pipe', ...(gate ? ['ipc' as const] : [])],
    }) as ChildProcessWithoutNullStreams;
    this.child = child;
    let complaint = '';
    child.stderr.on('data', (chunk) => {
      complaint = (complaint + chunk).slice(0, 2000);
    });
    child.stdin.on('error', () => {});
    child.on('error', (error) => {
      complaint = error.message;
    });
    createInterface({ input: child.stdout })
      .on('error', () => {})
      .on('line', (line) => {
        const response = JSON.parse(line) as RunnerResponse;
        this.pending.get(response.id)?.(response);
        this.pending.delete(response.id);
      });
    this.gone = new Promise((resolve) => child.once('close', resolve)).then(() => {
      for (const answer of this.pending.values()) answer(undefined);
      this.pending.clear();
    });
    const ready = await new Promise((resolve) => this.pending.set(0, resolve));
    if (!ready) return oneLine(complaint, 300) || `${backend.name} exited`;
    const layout = { hasOwnLoopback: !!backend.withResolver, hasResolver: !!resolving };
    this.network = gate && (await Network.open(child, gate, layout));
    if (gate && !this.network) {
      child.kill('SIGKILL');
      await this.gone;
      return 'its network could not be set up';
    }
    this.gone = this.gone.then(() => {
      this.dead = true;
      return this.network?.close();
    });
    return undefined;
  }

  private ask(request: UnnumberedRequest): Promise<RunnerResponse | undefined> {
    if (this.dead) return Promise.resolve(undefined);
    const id = ++this.lastRequestId;
    this.child?.stdin?.write(`${JSON.stringify({ ...request, id })}\n`);
    return new Promise((resolve) => this.pending.set(id, resolve));
  }
}
