/** Earlier releases left its key with an ended task. This goes through a home's tasks once, and begins again if it is cut short. */
import { setImmediate } from 'node:timers/promises';
import type { EngineRecords } from '../engine/records.js';
import type { TaskStore } from '../journal/store.js';
import { forgetIfEnded } from '../task/forget.js';

export async function forgetInOldTasks(store: TaskStore, records: EngineRecords, signal: AbortSignal): Promise<void> {
  if (records.read('forgotten')) return;
  for (const id of store.ids().filter((name) => !name.includes('.'))) {
    if (signal.aborted) return;
    try {
      const folder = store.folder(id);
      await folder.exclusively(() => forgetIfEnded(folder));
    } catch {
      // A task that is damaged, or is being removed, must not keep the others from forgetting.
    }
    await setImmediate();
  }
  try {
    records.write('forgotten', { version: 1 });
  } catch {
    // On a full disk the worker must still serve, and the next one goes through them again.
  }
}
