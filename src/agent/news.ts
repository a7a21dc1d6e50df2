/** Tells the person and the model what has happened around the task since its last turn. */
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { isInLibrary, markUnseen, whyUnseen } from '../config/unseen.js';
import type { StoredTask } from '../journal/task.js';
import { removeFile } from '../os/files.js';
import type { Draft } from '../protocol/journal.js';
import { homeOf } from '../protocol/sandbox.js';
import type { Toolkit } from '../tools/toolkit.js';
import { passOnReports } from '../workspace/git-guard/undone.js';

const UNFLUSHED_WARNING =
  'A crash or a power cut came before what the latest commands wrote was known to be on disk. ' +
  'Those files may be gone, empty or as they were before. Look at the latest work, and do again what is lost.';
const REPLACED_WARNING =
  'The workspace has been replaced by another folder of the same name, and commands now run in that. ' +
  'Work that was done so far may not be in it. Look at it again before you go on.';

export const inodeOf = (workspace: string): number | undefined => statSync(workspace, { throwIfNoEntry: false })?.ino;

export function warnThePerson({ task, snapshots }: Toolkit): void {
  passOnReports(task.folder.path, (message) => task.warn(message));
  for (const message of snapshots.takeWarnings()) task.warn(message);
}

/**
 * Marks the library files that the task wrote as unseen by the person. The supervisor has already marked what commands
 * wrote in the workspace's own library, so this covers other libraries and the file tools.
 */
export function markWritten({ task }: Toolkit, changedFiles: string[]): void {
  const { workspace, policy, id } = task.settings;
  const others = changedFiles.filter((name) => policy.mode === 'off' || !name.startsWith('.dogged/'));
  for (const path of others.map((name) => resolve(workspace, name)).filter(isInLibrary)) {
    markUnseen(homeOf(policy), path, id);
    const why = whyUnseen(homeOf(policy), path);
    if (why) task.warn(why);
  }
}

/** Whether this turn has a result that already warns of a power cut, as that of an interrupted command does. */
function wasJustWarned({ journal, state }: StoredTask): boolean {
  const lost = journal.entries.findLast((entry) => entry.type === 'action' && entry.status === 'unknown');
  return lost?.type === 'action' && lost.turn === state.turn && lost.output.includes('power cut');
}

/**
 * Warns the model if work that it believes in may be gone. An answer that it gave before the warning does not count.
 */
export async function tellTheModel({ task, commands }: Toolkit): Promise<void> {
  const dirtyMarkers = commands.orphanedDirtyMarkers();
  const inode = inodeOf(task.settings.workspace);
  const news: Draft[] = [];
  if (dirtyMarkers.length > 0 && !wasJustWarned(task))
    news.push({ type: 'warning', message: UNFLUSHED_WARNING, toModel: true });
  if (inode && task.state.inode && inode !== task.state.inode)
    news.push({ type: 'warning', message: REPLACED_WARNING, toModel: true, inode });
  if (news.length > 0) await task.record(...news);
  dirtyMarkers.forEach(removeFile);
}
