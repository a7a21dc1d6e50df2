/**
 * A lock that is held for the life of a process and never taken from a live one, even a frozen one.
 * It is a folder of numbered files, the highest naming the holder. Taking over means creating the next number,
 * which only one process can do.
 */
import { mkdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../protocol/errors.js';
import { createFile, listFolder, readRecord, removeFile, unlessMissing } from './files.js';
import { isAlive, type ProcessId, thisProcess } from './process.js';

const LOOK_AGAIN_MS = 5;

function newest(folder: string): number {
  return Math.max(0, ...listFolder(folder).map(Number).filter(Number.isInteger));
}

export function lockHolder<Details>(folder: string): (ProcessId & Details) | undefined {
  const holder = readRecord<ProcessId & Details>(join(folder, `${newest(folder)}`));
  return isAlive(holder) ? holder : undefined;
}

/** Takes the lock, or returns the live process that has it. */
export function takeLock(folder: string, details: object = {}): ProcessId | undefined {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return takeIn(folder, details);
}

function takeIn(folder: string, details: object = {}): ProcessId | undefined {
  const record = JSON.stringify({ ...details, ...thisProcess() });
  for (;;) {
    const last = newest(folder);
    const holder = readRecord<ProcessId>(join(folder, `${last}`));
    if (isAlive(holder)) return holder;
    // A slow taker can create a number that has since been tidied away, so it must also be the highest.
    if (createFile(join(folder, `${last + 1}`), record) && newest(folder) === last + 1) {
      for (const name of listFolder(folder)) if (Number(name) <= last) removeFile(join(folder, name));
      return undefined;
    }
  }
}

/** For a lock that guards one piece of work. An empty file names nobody, and can be had on a full disk. */
export function releaseLock(folder: string): void {
  unlessMissing(() => truncateSync(join(folder, `${newest(folder)}`)));
}

/**
 * Waits for the lock, and holds it while `work` runs. Two callers in one process take turns too.
 * It fails if the folder above the lock is gone, rather than make that folder again.
 */
export async function withLock<Value>(folder: string, work: () => Value | Promise<Value>): Promise<Value> {
  try {
    mkdirSync(folder, { mode: 0o700 });
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  while (takeIn(folder)) await sleep(LOOK_AGAIN_MS);
  try {
    return await work();
  } finally {
    releaseLock(folder);
  }
}
