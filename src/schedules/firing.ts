/** A home's schedules, on the worker's side: each firing starts an ordinary task. */
import { ApplicationFailure } from '@temporalio/activity';
import { Link } from '../client/link.js';
import { start } from '../client/start.js';
import { taskQueueOf } from '../engine/engine.js';
import { DoggedError } from '../protocol/errors.js';
import type { Temporal } from '../temporal/connection.js';
import { readSchedule, scheduleNames } from './file.js';
import { Schedules } from './temporal.js';

/** Temporal has only the name, so whoever reaches its port can start nothing but what the owner scheduled. */
export async function fire({ home, store }: Link, temporal: Temporal, name: string, id: string): Promise<string> {
  const schedule = scheduleNames(home).includes(name) ? readSchedule(home, name) : undefined;
  if (!schedule) {
    await new Schedules(temporal, taskQueueOf(home)).remove(name);
    return 'skipped: the schedule has been removed';
  }
  const isFiring = (each: string): boolean => each.startsWith(name) && /^-\d{8}-\d{6}$/.test(each.slice(name.length));
  if (!isFiring(id)) throw ApplicationFailure.nonRetryable('That is no id for a firing of this schedule.');
  if (store.folder(id).exists()) return `started ${id}`;
  // Temporal cannot see this overlap, since a task may wait for a person, or go on, long after its firing.
  const open = store.openIds().find(isFiring);
  if (open) return `skipped: ${open} is still open`;
  await start(new Link({ home: home.path, env: schedule.env }), { ...schedule.options, id }, undefined).catch(
    (error) => {
      if (!(error instanceof DoggedError)) throw error;
      if (!store.folder(id).exists())
        throw ApplicationFailure.nonRetryable(
          schedule.options.private ? 'The task could not be started.' : error.message,
        );
    },
  );
  return `started ${id}`;
}

/** Puts back those that went with Temporal's database. */
export async function restoreSchedules({ home }: Link, temporal: Temporal): Promise<void> {
  for (const name of scheduleNames(home)) {
    const schedule = readSchedule(home, name);
    if (schedule) await new Schedules(temporal, taskQueueOf(home)).add(name, schedule.when);
  }
}
