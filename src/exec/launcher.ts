/** Starting and stopping commands, as children of this process: the supervisor, or the runner inside a sandbox. */
import { type ChildProcess, spawn } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import fs from 'node:fs';
import type { Writable } from 'node:stream';
import { send } from '../os/process.js';
import { afterAwakeFor } from '../os/sleeps.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import type { Command, End, Finished } from './command.js';
import { type Family, MARK, members, stopFamily } from './family.js';
import { asFirstToBeKilled, ProcessLimit } from './process-limit.js';

export interface Order {
  command: Command;
  mark: string;
  /** The named pipe for both outputs. */
  pipe: string;
}

export type Ended = Omit<Finished, 'output'>;

export interface Launcher {
  run(order: Order, onSpawn?: (pid: number) => void): Promise<Ended>;
  /** The supervisor calls this many times a second. */
  watch?(): void;
  /** Says whether all the processes that it started, and all their children, have gone. */
  isIdle(): Promise<boolean>;
  /** Stops the running command with that mark, and its children. */
  cancel(mark: string): void;
  /** Stops all those processes. It runs nothing more. */
  stop(): Promise<void>;
}

export const failedToStart = (error: string): Ended => ({ end: { how: 'failed_to_start', error }, leftRunning: false });

function whyNotStarted(error: unknown, { argv, cwd }: Command): Ended {
  const missing = fs.existsSync(cwd) ? `${argv[0]} was not found on PATH` : `the folder ${cwd} does not exist`;
  return failedToStart(codeOf(error) === 'ENOENT' ? missing : messageOf(error));
}

/** Starts the command in a session of its own, with no input and one pipe for both outputs. */
function start({ command, mark, pipe }: Order): ChildProcess {
  const writer = fs.openSync(pipe, fs.constants.O_WRONLY);
  try {
    return spawn(command.argv[0], command.argv.slice(1), {
      cwd: command.cwd,
      env: { ...command.env, [MARK]: mark },
      detached: true,
      stdio: ['ignore', writer, writer, ...(command.program === undefined ? [] : ['pipe' as const])],
    });
  } finally {
    fs.closeSync(writer);
  }
}

/** Adds a line to a command's output, unless the pipe is full. */
function tell(pipe: string, line: string): void {
  let writer: number | undefined;
  try {
    writer = fs.openSync(pipe, fs.constants.O_WRONLY | fs.constants.O_NONBLOCK);
    fs.writeSync(writer, `\n${line}\n`);
  } catch {
    // The command is killed all the same.
  } finally {
    if (writer !== undefined) fs.closeSync(writer);
  }
}

export class LocalLauncher implements Launcher {
  private readonly stopping = new AbortController();
  private readonly cancels = new Map<string, () => void>();
  /** Groups of finished commands that left children running. */
  private groups: number[] = [];
  /** The pipe of each running command, by its group. */
  private readonly pipes = new Map<number, string>();
  private readonly processLimit: ProcessLimit;

  constructor(private readonly everyone: Omit<Family, 'groups'>) {
    setMaxListeners(0, this.stopping.signal);
    this.processLimit = new ProcessLimit({
      isSandbox: everyone.all === true,
      groups: () => [...this.pipes.keys(), ...this.groups],
      onKill: (group, why) => {
        const pipe = this.pipes.get(group);
        if (pipe) tell(pipe, why);
      },
    });
  }

  async run(order: Order, onSpawn?: (pid: number) => void): Promise<Ended> {
    const { command, mark } = order;
    const { signal } = this.stopping;
    if (signal.aborted) return { end: { how: 'never_started' }, leftRunning: false };
    let child: ChildProcess;
    try {
      this.processLimit.apply(command.env);
      child = asFirstToBeKilled(() => start(order));
    } catch (error) {
      return whyNotStarted(error, command);
    }
    const exited = new Promise<End>((resolve) => {
      child.once('error', (error) => resolve(whyNotStarted(error, command).end));
      child.once('exit', (code, by) => resolve(by ? { how: 'signal', signal: by } : { how: 'exit', code: code ?? 0 }));
    });
    const groups = child.pid === undefined ? [] : [child.pid];
    for (const group of groups) this.pipes.set(group, order.pipe);
    if (child.pid !== undefined) onSpawn?.(child.pid);
    (child.stdio?.[3] as Writable | undefined)?.on('error', () => {}).end(command.program);

    let ending: Promise<End> | undefined;
    const endAs = (end: End) => (): void => {
      ending ??= stopFamily({ groups, mark }).then(() => end);
    };
    const onStop = endAs({ how: 'stopped' });
    const { timeoutS: afterS = Infinity } = command;
    const liftLimit = afterAwakeFor(afterS * 1000, endAs({ how: 'timeout', afterS }));
    signal.addEventListener('abort', onStop);
    this.cancels.set(mark, onStop);
    const exit = await exited;
    this.cancels.delete(mark);
    for (const group of groups) this.pipes.delete(group);
    liftLimit();
    signal.removeEventListener('abort', onStop);
    const end = (await ending) ?? exit;
    const left = groups.filter((group) => send(-group, 0));
    this.groups.push(...left);
    return { end, leftRunning: left.length > 0 };
  }

  cancel(mark: string): void {
    this.cancels.get(mark)?.();
  }

  watch(): void {
    // A group's number can be given to a stranger once the group is empty.
    this.groups = this.groups.filter((group) => send(-group, 0));
  }

  async isIdle(): Promise<boolean> {
    return members({ ...this.everyone, groups: this.groups }).length === 0;
  }

  stop(): Promise<void> {
    this.stopping.abort();
    this.processLimit.stop();
    return stopFamily({ ...this.everyone, groups: this.groups });
  }
}
