/** Keeps the machine awake while any task works or waits on a timer, and lets it sleep once all have ended or need a person. */
import { setTimeout as sleep } from 'node:timers/promises';
import { KeepAwake } from '../os/keep-awake.js';
import type { OpenTasks } from './open-tasks.js';

const EVERY_MS = 2000;
/** Reading every open task's state costs more than asking which are busy, so it is done only this often. */
const FULL_LOOK_EVERY = 5;

function isWorking(tasks: OpenTasks, id: string, isBusy = false): boolean {
  try {
    const { hold, result, children } = tasks.stateOf(id);
    // A task that waits for its children works only if one of them does, and each is looked at for itself.
    return !hold && !result && (isBusy || Object.keys(children).length === 0);
  } catch {
    // The task has just been removed.
    return false;
  }
}

export async function stayAwakeWhileWorking(tasks: OpenTasks, signal: AbortSignal): Promise<void> {
  if (process.env.DOGGED_KEEP_AWAKE === '0') return;
  const awake = new KeepAwake();
  for (let look = 0; !signal.aborted; look++) {
    // A look at GitHub makes a task busy for a moment, and is no reason to stay awake.
    if (tasks.busyIds().some((id) => isWorking(tasks, id, true))) awake.turnOn();
    else if (look % FULL_LOOK_EVERY === 0) {
      if (tasks.store.openIds().some((id) => isWorking(tasks, id))) awake.turnOn();
      else awake.turnOff();
    }
    await sleep(EVERY_MS, undefined, { signal }).catch(() => {});
  }
  awake.turnOff();
}
