/**
 * A task's supervisor: it runs the task's commands, at most once for each key, and outlives the worker.
 * It obeys the task's `stop` file by itself, so a cancel needs no worker.
 */

import { setMaxListeners } from 'node:events';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { failpoint } from '../os/failpoint.js';
import { identify, isAlive, send, thisProcess } from '../os/process.js';
import { messageOf } from '../protocol/errors.js';
import { Capture, readSpool } from './capture.js';
import { type Claim, Claims } from './claims.js';
import type { Command, Finished } from './command.js';
import { type Family, markOf, members, stopFamily } from './family.js';
import { launch } from './launch.js';
import { Pipes } from './pipes.js';

export class Supervisor {
  private readonly self = thisProcess();
  private readonly claims: Claims;
  private readonly pipes: Pipes;
  /** Commands in hand, and those whose end the disk had no room for. */
  private readonly held = new Map<string, Promise<Finished>>();
  private readonly captures = new Map<string, Capture>();
  /** Groups of finished commands that left children running. */
  private groups: number[] = [];
  private stopping = new AbortController();
  private stopped: Promise<unknown> | undefined;

  constructor(private readonly folder: string) {
    this.claims = new Claims(folder);
    mkdirSync(this.claims.folder, { recursive: true });
    this.pipes = new Pipes(join(folder, 'pipes'));
  }

  /** Starts the command, or attaches to it, or reports how it ended. */
  async run(key: string, command: Command | undefined, patienceMs: number | undefined): Promise<Finished> {
    const ending = this.ending(key, command);
    const capture = this.captures.get(key);
    if (patienceMs === undefined || !capture) return ending;
    return Promise.race([
      ending,
      sleep(patienceMs).then((): Finished => ({ end: { how: 'running' }, output: capture.soFar() })),
    ]);
  }

  private async ending(key: string, command: Command | undefined): Promise<Finished> {
    const held = this.held.get(key);
    if (held) return held;
    const claim = this.claims.read(key);
    if (claim?.finished) return claim.finished;
    this.watch();
    const fresh = claim || this.stopped ? undefined : command;
    if (!claim && !fresh) return { end: { how: 'never_started' }, output: readSpool(this.claims.spool(key)) };
    if (fresh) this.claims.claim(key, this.self);
    const running = (fresh ? this.start(key, fresh) : this.bury(key, claim ?? {})).then((finished) => {
      this.captures.delete(key);
      if (this.claims.add(key, { finished })) this.held.delete(key);
      return finished;
    });
    this.held.set(key, running);
    return running;
  }

  /** Called many times a second. */
  watch(): void {
    // A group's number can be given to a stranger once the group is empty.
    this.groups = this.groups.filter((group) => send(-group, 0));
    if (existsSync(join(this.folder, 'stop')) || !existsSync(this.folder)) this.stopped ??= this.stopAll();
    else if (this.stopped && this.held.size === 0) {
      this.stopped = undefined;
      this.stopping = new AbortController();
    }
  }

  isIdle(): boolean {
    return (this.held.size === 0 || !existsSync(this.folder)) && members(this.family()).length === 0;
  }

  async quit(): Promise<void> {
    await (this.stopped ?? this.stopAll());
    await Promise.all(this.held.values());
    this.pipes.remove();
  }

  private family(): Family {
    return { groups: this.groups, mark: markOf(this.folder) };
  }

  private stopAll(): Promise<void> {
    this.stopping.abort();
    return stopFamily(this.family());
  }

  private async start(key: string, command: Command): Promise<Finished> {
    failpoint('claimed');
    const capture = new Capture(this.claims.spool(key));
    this.captures.set(key, capture);
    let group: number | undefined;
    setMaxListeners(0, this.stopping.signal);
    const { end, leftRunning } = await launch(this.pipes, {
      command,
      mark: markOf(this.folder, key),
      stop: this.stopping.signal,
      onOutput: (chunk) => capture.write(chunk),
      onSpawn: (pid) => {
        group = pid;
        this.claims.add(key, { process: identify(pid) });
      },
    }).catch((error) => ({ end: { how: 'failed_to_start', error: messageOf(error) } as const, leftRunning: false }));
    if (leftRunning && group) this.groups.push(group);
    return { end, output: capture.end(), leftRunning };
  }

  /** Its supervisor died. If it still runs, nobody hears it or limits it, and it would race the model's next move. */
  private async bury(key: string, { process }: Claim): Promise<Finished> {
    const groups = process && isAlive(process) ? [process.pid] : [];
    await stopFamily({ groups, mark: markOf(this.folder, key) });
    return { end: { how: 'lost' }, output: readSpool(this.claims.spool(key)) };
  }
}
