import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { lstatOrNothing } from './files.js';

/** Flushes the file systems of these paths to disk. It runs `sync`, since Node cannot call `syncfs` itself. */
export async function flush(paths: string[]): Promise<void> {
  // `sync` opens what it is given and a socket cannot be opened, so a file's folder is given instead.
  const folders = paths.map((path) => (lstatOrNothing(path)?.isDirectory() === false ? dirname(path) : path));
  const byDevice = new Map(folders.map((path) => [lstatOrNothing(path)?.dev, path]));
  byDevice.delete(undefined);
  if (byDevice.size === 0) return;
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
  await promisify(execFile)('sync', ['-f', ...byDevice.values()], { cwd: '/', env });
}
