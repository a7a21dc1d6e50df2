/** This is the worker's side of a home's schedules. Each firing starts an ordinary task. */
import { ApplicationFailure, Context } from '@temporalio/activity';
import { Link } from '../client/link.js';
import { NothingToDo, start } from '../client/start.js';
import { modelKeysIn, withoutSecrets } from '../config/secrets.js';
import { usesGitHub } from '../config/task-options.js';
import { readUserConfig } from '../config/user-config.js';
import { taskQueueOf } from '../engine/engine.js';
import { tokensIn } from '../github/token.js';
import { runNotifyCommand } from '../journal/notify.js';
import { DoggedError, messageOf } from '../protocol/errors.js';
import { GitHubError } from '../protocol/github.js';
import type { Temporal } from '../temporal/connection.js';
import { readSchedule, type StoredSchedule, scheduleNames } from './file.js';
import { Schedules } from './temporal.js';

/** An error that is not about the task's settings may be transient, so the firing is tried this many times. */
const MOST_TRIES = 7;

/** The firing has no settings, so its notify command is worked out from as much as can be read. */
async function tellOfFailure({ options, env, notify }: StoredSchedule, id: string, message: string): Promise<void> {
  const config = await readUserConfig(env).catch(() => ({ notify: notify?.command }));
  const command = options.notify ?? config.notify;
  if (!command) return;
  const tokens = usesGitHub(options) ? tokensIn(env) : [];
  const keys = [options.apiKey, ...modelKeysIn(env), ...tokens].flatMap((key) => key || []);
  await runNotifyCommand(
    { command, env: notify?.env ?? withoutSecrets(env, keys, Object.keys(env)) },
    { id, goal: options.goal, workspace: options.workspace ?? '' },
    { stoppedBy: 'error', reason: 'not_accepted', message },
  );
}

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
  try {
    await start(new Link({ home: home.path, env: schedule.env }), { ...schedule.options, id }, undefined);
  } catch (error) {
    if (error instanceof NothingToDo) return `skipped: ${schedule.options.private ? 'nothing to do' : error.message}`;
    const mayPass = !(error instanceof DoggedError) || (error instanceof GitHubError && error.kind === 'down');
    if (mayPass && Context.current().info.attempt < MOST_TRIES) throw error;
    if (store.folder(id).exists()) return `started ${id}`;
    const message = `The schedule ${name} could not start its task: ${messageOf(error)}`;
    await tellOfFailure(schedule, id, message);
    throw ApplicationFailure.nonRetryable(
      schedule.options.private ? 'The task could not be started.' : messageOf(error),
    );
  }
  return `started ${id}`;
}

/** Restores any schedules that were lost with Temporal's database. */
export async function restoreSchedules({ home }: Link, temporal: Temporal): Promise<void> {
  for (const name of scheduleNames(home)) {
    const schedule = readSchedule(home, name);
    if (schedule) await new Schedules(temporal, taskQueueOf(home)).add(name, schedule.when);
  }
}
