/**
 * Finding and stopping all the processes that a command started. They are known by their process group and,
 * on Linux, by a mark in their environment, which those that call `setsid` keep.
 */
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { hasProc, inspect, isAlive, type ProcessId, send, until } from '../os/process.js';
import { ownSuffix, suffixesIn } from './builds.js';

export const MARK = 'DOGGED_ACTION';
const GRACE_MS = 2000;

export interface Family {
  groups: number[];
  /** The start of the mark's value. */
  mark: string;
  /** Inside a sandbox, the family is every process but the sandbox's first and this one. */
  all?: boolean;
}

/** With no key, this gives the start of the mark of all the commands that one build runs for the task. */
export function markOf(taskFolder: string, key?: string, build = ownSuffix()): string {
  return `${createHash('sha256').update(taskFolder).digest('hex').slice(0, 16)}${build}/${key ? `${key}/` : ''}`;
}

function hasMark(pid: number, mark: string): boolean {
  try {
    return `\0${readFileSync(`/proc/${pid}/environ`, 'latin1')}`.includes(`\0${MARK}=${mark}`);
  } catch {
    return false;
  }
}

/** Gives what to signal: each group as a negative number, and the pid of each process that has left its group. */
export function members({ groups, mark, all }: Family): number[] {
  if (!hasProc) return groups.map((group) => -group).filter((group) => send(group, 0));
  const found = new Set<number>();
  for (const pid of readdirSync('/proc').map(Number)) {
    if (!(pid > 0) || pid === process.pid) continue;
    // A busy machine has many processes, so each is read as little as it can be. A dead process has no mark.
    const live = all ? pid > 1 && inspect(pid) : groups.length > 0 && inspect(pid);
    if (live && groups.includes(live.group)) found.add(-live.group);
    else if (all ? live : hasMark(pid, mark)) found.add(pid);
  }
  return [...found];
}

/** Sends TERM, and after two seconds sends KILL to whatever is left. */
export async function stopFamily(family: Family): Promise<void> {
  const signal = (name: NodeJS.Signals): number => members(family).filter((pid) => send(pid, name)).length;
  if (signal('SIGTERM') === 0 || (await until(() => members(family).length === 0, GRACE_MS, 25))) return;
  await until(() => signal('SIGKILL') === 0, GRACE_MS, 25);
}

/** The process groups of those commands' first processes that are still alive. */
export const groupsOf = (leaders: (ProcessId | undefined)[]): number[] =>
  leaders.flatMap((leader) => (leader && isAlive(leader) ? leader.pid : []));

/** Stops one command and its children with no help from its supervisor, which is dead or of another build. */
export async function stopBySignals(taskFolder: string, key: string, leader: ProcessId | undefined): Promise<void> {
  for (const build of suffixesIn(taskFolder))
    await stopFamily({ groups: groupsOf([leader]), mark: markOf(taskFolder, key, build) });
}
