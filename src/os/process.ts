/**
 * Identifies a process by its pid, boot and start time, so that a later one with the same pid is not mistaken for it.
 */
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export interface ProcessId {
  pid: number;
  boot: string;
  start: string;
}

export const hasProc = process.platform === 'linux';

export function output(program: string, ...args: string[]): string {
  const env = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin', LC_ALL: 'C', TZ: 'UTC' };
  return execFileSync(program, args, { encoding: 'utf8', env, stdio: ['ignore', 'pipe', 'ignore'] }).trim();
}

let boot: string | undefined;
function bootId(): string {
  boot ??= hasProc
    ? readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()
    : output('sysctl', '-n', 'kern.bootsessionuuid');
  return boot;
}

/** Gives the parent, group and start time of a live process, and on Linux its number of threads. A zombie does not count as live. */
export function inspect(pid: number): { parent: number; group: number; start: string; threads?: number } | undefined {
  try {
    if (!hasProc) {
      const [state = 'Z', parent, group, ...start] = output(
        'ps',
        '-o',
        'stat=,ppid=,pgid=,lstart=',
        '-p',
        `${pid}`,
      ).split(/\s+/);
      return state.startsWith('Z')
        ? undefined
        : { parent: Number(parent), group: Number(group), start: start.join(' ') };
    }
    // The process's name may hold spaces and brackets, so the fields are counted from the end of the name.
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (fields[0] === 'Z' || fields[0] === 'X') return undefined;
    return {
      parent: Number(fields[1]),
      group: Number(fields[2]),
      start: fields[19] ?? '',
      threads: Number(fields[17]),
    };
  } catch {
    return undefined;
  }
}

export function identify(pid: number): ProcessId | undefined {
  const start = inspect(pid)?.start;
  return start === undefined ? undefined : { pid, boot: bootId(), start };
}

export function thisProcess(): ProcessId {
  const self = identify(process.pid);
  if (!self) throw new Error('Cannot read the start time of this process. Is /proc mounted?');
  return self;
}

export function isAlive(id: ProcessId | undefined): boolean {
  return id?.boot === bootId() && inspect(id.pid)?.start === id.start;
}

/** Signals a process, or a group if `pid` is negative, and says whether it was there. */
export function send(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

export async function until(done: () => boolean, limitMs: number, everyMs = 10): Promise<boolean> {
  const deadline = Date.now() + limitMs;
  while (!done()) {
    if (Date.now() >= deadline) return false;
    await sleep(everyMs);
  }
  return true;
}

/** Sends TERM, and then KILL if the process is still there after `graceMs`. */
export async function stopProcess(id: ProcessId | undefined, graceMs: number): Promise<void> {
  const steps = graceMs > 0 ? (['SIGTERM', 'SIGKILL'] as const) : (['SIGKILL'] as const);
  for (const signal of steps) {
    if (!id || !isAlive(id)) return;
    send(id.pid, signal);
    await until(() => !isAlive(id), signal === 'SIGTERM' ? graceMs : 5000);
  }
}
