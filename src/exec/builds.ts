/**
 * A supervisor outlives an upgrade, and only its own build ever speaks to it. So each build gives a suffix of its own
 * to the lock, the socket, the pipes and the marks. A task then has two supervisors until the older one's commands end.
 */
import { join } from 'node:path';
import { listFolder, readRecord } from '../os/files.js';
import { lockHolder } from '../os/lock.js';
import { inPackage } from '../os/package.js';
import type { ProcessId } from '../os/process.js';

const source = readRecord<{ source?: string }>(inPackage('dist/build.json'))?.source ?? 'unbuilt';
let suffix = `-${source.slice(0, 8)}`;

export const ownSuffix = (): string => suffix;

/** A supervisor takes the suffix of the process that starts it, since an upgrade may have replaced the files since. */
export function takeSuffix(given: string): void {
  suffix = given;
}

export const lockOf = (taskFolder: string, build = suffix): string => join(taskFolder, `supervisor${build}.lock`);

export const socketName = (): string => `supervisor${suffix}.sock`;

/** The suffix of this build, and of each other one that has run commands for the task. */
export function suffixesIn(taskFolder: string): string[] {
  const found = listFolder(taskFolder).flatMap((name) => /^supervisor(.*)\.lock$/.exec(name)?.[1] ?? []);
  return [...new Set([suffix, ...found])];
}

/** The task's live supervisors, of every build unless some are named. */
export function supervisorsOf(taskFolder: string, builds = suffixesIn(taskFolder)): ProcessId[] {
  return builds.flatMap((build) => lockHolder(lockOf(taskFolder, build)) ?? []);
}
