/** Works out which results show the model a file, and which of those files it is still working on. */
import { normalize } from 'node:path';
import type { EntryOf } from '../protocol/journal.js';
import { keyOfPointer } from '../tools/files/masked.js';

/** The model is taken to be still at work on what it read, edited or reasoned about in this many turns. */
export const RECENT_TURNS = 30;
/** Some models read files through the shell. */
const PRINTS_FILES = /^(?:cd \S+ && )?(?:cat|sed -n|nl|head|tail) [^>]*$/;

/** An action, with the arguments that the model wrote for it. */
export interface Called {
  action: EntryOf<'action'>;
  args: string;
}

/** A file is in use if the model has lately edited it, or has had to read it again. */
export type FileUse = 'read' | 'in_use';

function pathsShown({ name, subject }: EntryOf<'action'>): string[] {
  if (name === 'read') return [normalize(subject)];
  return name === 'bash' && PRINTS_FILES.test(subject) ? subject.split(/[\s'"|;&]+/).map(normalize) : [];
}

/** The model may give a path from the root in one call, and from the workspace in the next. */
const isSameFile = (a: string, b: string): boolean => a === b || a.endsWith(`/${b}`) || b.endsWith(`/${a}`);

/** Gives the use of each result that shows a file, by the action's key. Of two equal calls, only the later counts. */
export function filesRead(calls: Called[]): Map<string | undefined, FileUse> {
  const recentFrom = (calls.at(-1)?.action.turn ?? 0) - RECENT_TURNS;
  const pathsByKey = new Map<string | undefined, string[]>();
  const latestByCall = new Map<string, string | undefined>();
  const inUse = new Set<string>();
  for (const { action, args } of calls) {
    const { key, name, subject, status, turn } = action;
    if (name === 'edit' && turn > recentFrom) inUse.add(normalize(subject));
    if (status !== 'success') continue;
    const original = name === 'read' ? keyOfPointer(subject) : undefined;
    const paths = original ? (pathsByKey.get(original) ?? []) : pathsShown(action);
    if (paths.length === 0) continue;
    const isReadAgain = original !== undefined || latestByCall.has(args);
    if (isReadAgain && name === 'read' && turn > recentFrom) for (const path of paths) inUse.add(path);
    pathsByKey.set(key, paths);
    latestByCall.set(args, key);
  }
  const isInUse = (path: string): boolean => [...inUse].some((used) => isSameFile(path, used));
  return new Map(
    [...latestByCall.values()].map((key) => [key, pathsByKey.get(key)?.some(isInUse) ? 'in_use' : 'read']),
  );
}
