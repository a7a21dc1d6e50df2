/** Takes the snapshot from which a task's changes are measured. */
import type { StoredTask } from '../journal/task.js';
import { isDiskFull } from '../os/files.js';
import { messageOf } from '../protocol/errors.js';
import type { Tracker } from './track/tracker.js';

/** Call it under the tracker's lock. It does nothing if there is one already, and a cancel cuts it short. */
export async function takeFirstSnapshot(task: StoredTask, tracker: Tracker): Promise<void> {
  if (tracker.hasStarted || task.folder.stop()) return;
  const stopping = new AbortController();
  const began = Date.now();
  const since = task.state.setUpAt ?? task.state.createdAt;
  const take = (): Promise<void> =>
    tracker.log.start ? tracker.startKeeping(stopping.signal) : tracker.start(stopping.signal, since);
  const watching = setInterval(() => task.folder.stop() && stopping.abort(), 50);
  try {
    await take().catch((error) => {
      if (isDiskFull(error) || stopping.signal.aborted) throw error;
      return take();
    });
    tracker.allowance.spend(began);
  } catch (error) {
    if (isDiskFull(error)) throw error;
    if (stopping.signal.aborted || tracker.log.failure === messageOf(error)) return;
    task.warn(`No snapshot yet, so diff and undo do not cover commands: ${messageOf(error)}.`);
    tracker.log.add([{ type: 'failed', why: messageOf(error) }]);
  } finally {
    clearInterval(watching);
  }
}
