/** Keeps the machine awake while any task works or waits on a timer, and lets it sleep once all have ended or need a person. */
import { setTimeout as sleep } from 'node:timers/promises';
import { KeepAwake } from '../os/keep-awake.js';
import type { OpenTasks } from './open-tasks.js';

/** No machine goes to sleep after less than a minute, so most short tasks never start an inhibitor. */
const EVERY_MS = 10_000;

function isWorking(tasks: OpenTasks, id: string): boolean {
  try {
    const { hold, result, children } = tasks.stateOf(id);
    // A task that waits for its children works only if one of them does, and each is looked at for itself.
    return !hold && !result && Object.keys(children).length === 0;
  } catch {
    // The task has just been removed.
    return false;
  }
}

export async function stayAwakeWhileWorking(tasks: OpenTasks, signal: AbortSignal): Promise<void> {
  if (process.env.DOGGED_KEEP_AWAKE === '0') return;
  const awake = new KeepAwake();
  while (!signal.aborted) {
    const isNeeded = tasks.busyIds().length > 0 || tasks.store.openIds().some((id) => isWorking(tasks, id));
    if (isNeeded) awake.turnOn();
    else awake.turnOff();
    await sleep(EVERY_MS, undefined, { signal }).catch(() => {});
  }
  awake.turnOff();
}
