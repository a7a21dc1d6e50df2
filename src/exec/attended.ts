/** Each process that has a task's prompt open keeps a file that names it, so one that is killed stops counting. */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder, readRecord, removeFile, replaceFile } from '../os/files.js';
import { isAlive, type ProcessId, thisProcess } from '../os/process.js';
import { randomHex } from '../os/random.js';

const filesIn = (taskFolder: string): string[] =>
  listFolder(join(taskFolder, 'attended')).map((name) => join(taskFolder, 'attended', name));
const isHeld = (path: string): boolean => isAlive(readRecord<ProcessId>(path));

export const isAttended = (taskFolder: string): boolean => filesIn(taskFolder).some(isHeld);

/** This process attends the task until it calls the function that is returned. */
export function attend(taskFolder: string): () => void {
  const path = join(taskFolder, 'attended', randomHex(4));
  mkdirSync(join(path, '..'), { recursive: true });
  for (const old of filesIn(taskFolder)) if (!isHeld(old)) removeFile(old);
  replaceFile(path, JSON.stringify({ version: 1, ...thisProcess() }));
  return () => removeFile(path);
}
