/**
 * A lock that is held for the life of a process and never taken from a live one, even a frozen one.
 * It is a folder of numbered files, the highest naming the holder. Taking over means creating the next number,
 * which only one process can do.
 */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { createFile, listFolder, readRecord, removeFile } from './files.js';
import { isAlive, type ProcessId, thisProcess } from './process.js';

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

/** For a lock that guards one piece of work. The next number names nobody. */
export function releaseLock(folder: string): void {
  createFile(join(folder, `${newest(folder) + 1}`), '{}');
}
