/**
 * Keeps a careless command from taking the engine down, on Linux. The kernel kills it first when memory runs out, and it is
 * stopped if the task has too many processes. Those are counted here, since the kernel's own limit does not bind root, and
 * would leave a task that is full of processes unable to run the command that ends them.
 */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { availableParallelism, release } from 'node:os';
import { dirname, join } from 'node:path';
import type { Env } from '../config/paths.js';
import { hasProc, inspect, send } from '../os/process.js';

const OWN_SCORE = '/proc/self/oom_score_adj';
const FIRST_TO_BE_KILLED = '1000';
const LOOK_MS = 100;
const COUNT_MS = 2000;
const USUAL_LIMIT = 4096;
const FOR_EACH_CORE = 256;
/** The kernel's limit is this much higher than ours, so that ours is met first and the command is told why. */
const KERNEL_MARGIN = 1.5;

function textOf(path: string): string {
  try {
    return fs.readFileSync(path, 'latin1');
  } catch {
    return '';
  }
}

function setOwnScore(score: string): void {
  try {
    fs.writeFileSync(OWN_SCORE, score);
  } catch {
    // Some containers forbid it, and the command must run all the same.
  }
}

/** A child takes its parent's score as it starts. To set the child's own afterwards would miss what it had forked by then. */
export function asFirstToBeKilled<Child>(spawn: () => Child): Child {
  const own = hasProc ? textOf(OWN_SCORE) : '';
  if (own === '') return spawn();
  setOwnScore(FIRST_TO_BE_KILLED);
  try {
    return spawn();
  } finally {
    setOwnScore(own);
  }
}

/** Gives the most processes that the machine, the account and the control groups allow. The engine needs its share of them. */
function capacity(): number {
  const withParents = (path: string): string[] => (path === '/' ? [path] : [path, ...withParents(dirname(path))]);
  const groups = [...textOf('/proc/self/cgroup').matchAll(/^\d+:(pids|):(\/.*)$/gm)].flatMap(
    ([, kind = '', path = '/']) => withParents(path).map((each) => join('/sys/fs/cgroup', kind, each, 'pids.max')),
  );
  const limits = [
    /^Max processes +(\d+)/m.exec(textOf('/proc/self/limits'))?.[1] ?? '',
    ...['/proc/sys/kernel/pid_max', '/proc/sys/kernel/threads-max', ...groups].map(textOf),
  ];
  return Math.min(...limits.map(Number).filter((limit) => limit > 0));
}

/** Before Linux 5.14 the kernel's limit counted all of the account's processes, and not only the sandbox's. */
function kernelCountsBySandbox(): boolean {
  const [major = 0, minor = 0] = release().split('.').map(Number);
  return major > 5 || (major === 5 && minor >= 14);
}

export interface Counted {
  /** Inside a sandbox, every process is the task's. */
  isSandbox: boolean;
  /** The process groups of the task's commands. */
  groups(): number[];
  /** Is called before a group is killed. */
  onKill(group: number, why: string): void;
}

/** Threads count as processes, as they do for the kernel. */
export class ProcessLimit {
  private usual: number | undefined;
  private limit = Infinity;
  private timer: NodeJS.Timeout | undefined;
  private countedAt = 0;
  private lastOnMachine = 0;

  constructor(private readonly counted: Counted) {}

  /** Is called before each command starts, with its environment. */
  apply(env: Env): void {
    if (!hasProc) return;
    this.usual ??= Math.min(Math.max(USUAL_LIMIT, FOR_EACH_CORE * availableParallelism()), Math.floor(capacity() / 2));
    const given = Number(env.DOGGED_MAX_PROCESSES);
    const limit = given >= 1 ? given : this.usual;
    if (limit === this.limit) return;
    this.limit = limit;
    this.timer ??= setInterval(() => this.look(), LOOK_MS).unref();
    // A command can fork much between two looks, so the kernel sets a limit too where it can. Children inherit it.
    if (this.counted.isSandbox && process.getuid?.() !== 0 && kernelCountsBySandbox())
      spawnSync(
        'prlimit',
        [`--pid=${process.pid}`, `--nproc=${Math.ceil(limit * KERNEL_MARGIN) + this.ownThreads()}:`],
        {
          env: { PATH: '/usr/bin:/bin' },
          stdio: 'ignore',
        },
      );
  }

  stop(): void {
    clearInterval(this.timer);
  }

  private ownThreads(): number {
    return inspect(process.pid)?.threads ?? 0;
  }

  private look(): void {
    // This one number is cheap to read, and a look at every process is not.
    const onMachine = Number(/\/(\d+)/.exec(textOf('/proc/loadavg'))?.[1] ?? 0);
    // On a machine that always has many, the task's are counted only now and then, or when the number leaps.
    const hasLeapt = onMachine > this.lastOnMachine + this.limit / 16;
    if (onMachine <= this.limit || (!hasLeapt && performance.now() < this.countedAt + COUNT_MS)) return;
    this.countedAt = performance.now();
    this.lastOnMachine = onMachine;
    const sizes = this.sizesOfGroups();
    let total = sizes.reduce((sum, [, size]) => sum + size, 0);
    for (const [group, size] of sizes) {
      if (total <= this.limit) break;
      this.counted.onKill(
        group,
        `The task had more than ${this.limit} processes and threads, so this command was killed.`,
      );
      // No process can fork its way out of a signal that is sent to its whole group.
      send(-group, 'SIGKILL');
      total -= size;
    }
  }

  /** Gives the task's process groups with their sizes, the largest first. */
  private sizesOfGroups(): [group: number, size: number][] {
    const known = this.counted.groups();
    const own = inspect(process.pid)?.group;
    const sizes = new Map<number, number>();
    for (const pid of fs.readdirSync('/proc').map(Number)) {
      const { group = 0, threads = 0 } = (pid > 1 && inspect(pid)) || {};
      const isTasks = group > 1 && group !== own && (this.counted.isSandbox || known.includes(group));
      if (isTasks) sizes.set(group, (sizes.get(group) ?? 0) + threads);
    }
    return [...sizes].sort(([, a], [, b]) => b - a);
  }
}
