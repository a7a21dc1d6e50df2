/** The home's tasks, as the engine's sweep needs to see them. */
import type { SweptHome } from '../protocol/sweep.js';
import type { OpenTasks } from './open-tasks.js';

export function sweptHome(tasks: OpenTasks, openFolder: string): SweptHome {
  const { store } = tasks;
  return {
    openFolder,
    openIds: () => store.openIds(),
    busyIds: () => tasks.busyIds(),
    close: tasks.host.close,
    look(id) {
      const folder = store.folder(id);
      if (!folder.exists()) return store.dropStrayMarker(id);
      if (!folder.isOpen()) return undefined;
      const { owner, result, createdAt, hold } = tasks.stateOf(id);
      const stop = folder.stop();
      return {
        owner,
        ended: result !== undefined,
        createdAt,
        cancel: stop?.stoppedBy === 'cancelled' ? stop : undefined,
        hasOrders: !folder.inbox.isEmpty() || (folder.isPaused() && !hold && !result),
        busy: tasks.busyIds().includes(id),
      };
    },
  };
}
