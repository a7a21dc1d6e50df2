import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/** Nothing if the path does not exist, or cannot be reached. */
export function realOrNothing(path: string): string | undefined {
  try {
    // Most paths that are asked after do not exist, and an exception is slow.
    return existsSync(path) ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}

/** Where a path leads, or would lead once it is made. */
export function realOrFuture(path: string): string {
  return realOrNothing(path) ?? (dirname(path) === path ? path : join(realOrFuture(dirname(path)), basename(path)));
}
