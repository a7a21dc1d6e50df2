/** Who sits at a task's prompt: a file for each such process, so one that is killed counts for nothing. */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder, readRecord, removeFile, replaceFile } from '../os/files.js';
import { isAlive, type ProcessId, thisProcess } from '../os/process.js';
import { randomHex } from '../os/random.js';

const filesIn = (taskFolder: string): string[] =>
  listFolder(join(taskFolder, 'attended')).map((name) => join(taskFolder, 'attended', name));
const isHeld = (path: string): boolean => isAlive(readRecord<ProcessId>(path));

export const isAttended = (taskFolder: string): boolean => filesIn(taskFolder).some(isHeld);

/** Until the function that it gives is called. */
export function attend(taskFolder: string): () => void {
  const path = join(taskFolder, 'attended', randomHex(4));
  mkdirSync(join(path, '..'), { recursive: true });
  for (const old of filesIn(taskFolder)) if (!isHeld(old)) removeFile(old);
  replaceFile(path, JSON.stringify({ version: 1, ...thisProcess() }));
  return () => removeFile(path);
}
