/** Says what would be gone for good if a task's folder were deleted. */
import type { TaskFolder } from '../../journal/folder.js';
import { readTail } from '../../journal/read.js';
import { lostWorkIn } from './lost-work.js';
import { openLog } from './open.js';

function namedAtEnding(folder: TaskFolder): string[] {
  try {
    return readTail(folder.journal).state.result?.lostWork?.files ?? [];
  } catch {
    return [];
  }
}

/** Names the person's work that the task destroyed, and that has not been brought back. It never throws. */
export async function onlyCopiesIn(folder: TaskFolder): Promise<string[]> {
  const named = namedAtEnding(folder);
  if (named.length === 0) return [];
  try {
    const { tracker } = await openLog(folder, true);
    return await tracker.exclusively(async () => {
      await tracker.look();
      return (await lostWorkIn(tracker)).names;
    });
  } catch {
    // It is not known what has come back, so all of it is taken to be lost still.
    return named;
  }
}
