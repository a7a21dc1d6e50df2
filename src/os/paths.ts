import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/** Gives undefined if the path does not exist, or cannot be reached. */
export function realOrNothing(path: string): string | undefined {
  try {
    // Most paths that are asked about do not exist, and throwing for each would be slow.
    return existsSync(path) ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}

/** Says where a path leads, or would lead once it is made. */
export function realOrFuture(path: string): string {
  return realOrNothing(path) ?? (dirname(path) === path ? path : join(realOrFuture(dirname(path)), basename(path)));
}

/** Gives the place below `to` that `path` has below `from`. */
export const rebased = (path: string, from: string, to: string): string => to + path.slice(from.length);

/** Replaces a folder's path wherever a text names that folder or something in it, and not one whose name only begins alike. */
export function withPathReplaced(text: string, from: string, to: string): string {
  const [first = '', ...rest] = text.split(from);
  return rest.reduce(
    (done, after) => done + (/^[\w.-]/.test(after) || /[\w.-]$/.test(done) ? from : to) + after,
    first,
  );
}

/** Keeps each path that no other one holds. */
export function outermost(paths: string[]): string[] {
  const all = new Set(paths);
  const isHeld = (path: string): boolean => path !== dirname(path) && (all.has(dirname(path)) || isHeld(dirname(path)));
  return [...all].filter((path) => !isHeld(path));
}

/** Lists a folder, which counts as empty if it cannot be read for any reason. */
export function namesIn(folder: string): string[] {
  try {
    return existsSync(folder) ? readdirSync(folder) : [];
  } catch {
    return [];
  }
}
