/**
 * When the last task of a family ends, the family forgets its secrets.
 * An order that makes it go on supplies them and posts its message under the same lock, so no ending can come in between.
 */

import { withoutCredentials } from '../config/forgetting.js';
import type { TaskFolder } from '../journal/folder.js';
import { readTail } from '../journal/read.js';
import { isWatching } from '../journal/watch.js';
import { DoggedError } from '../protocol/errors.js';

/** The inbox is read first, since the worker journals a message before it removes it from there. */
function hasWork(folder: TaskFolder): boolean {
  if (!folder.inbox.isEmpty()) return true;
  const { state } = readTail(folder.journal);
  return !state.result || isWatching(state) || (state.compactRequested && folder.isOpen());
}

/** Call it under the family's lock. `closing` is a task that is still marked open, but has done all that it had to. */
export function forgetIfEnded(folder: TaskFolder, closing?: TaskFolder): void {
  const [top = folder] = folder.above();
  // An open task that has its result may have yet to run the notify command.
  const mayNotify = top.isOpen() && top.id !== closing?.id;
  if (mayNotify || [top, ...top.markedOpenBelow()].some(hasWork)) return;
  const kind = top.kind();
  for (const holder of [...top.others(kind.is === 'contest' ? kind.attempts : []), top]) {
    try {
      const before = holder.settings();
      if (!before.forgotten) holder.saveSettings(withoutCredentials(before));
    } catch (error) {
      // One attempt's damaged settings must not keep the others from forgetting.
      if (!(error instanceof DoggedError)) throw error;
    }
  }
}
