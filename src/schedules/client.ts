/** This module manages schedules, which start tasks by the clock in this home or in a pool. */

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Link } from '../client/link.js';
import { withProjectConfig } from '../client/project.js';
import { newSettings } from '../client/settings.js';
import { checkPlace, plan } from '../client/start.js';
import { agentLoginsIn } from '../config/agents.js';
import { clusterFrom } from '../config/cluster.js';
import { flagOf } from '../config/settings.js';
import type { StartOptions, TaskOptions } from '../config/task-options.js';
import { usesAgent } from '../config/task-settings.js';
import { taskQueueOf } from '../engine/engine.js';
import { packed } from '../pools/client.js';
import type { PoolTaskOptions } from '../pools/options.js';
import { checkName, poolQueue } from '../pools/protocol.js';
import { UsageError } from '../protocol/errors.js';
import { attach } from '../task/attach.js';
import { Temporal } from '../temporal/connection.js';
import { dropSchedule, readSchedule, scheduleNames, storeSchedule, type When } from './file.js';
import { POOLS, Schedules, type Timetable } from './temporal.js';

export type ScheduleOptions = { cron?: string; timeZone?: string; everyS?: number } & (StartOptions | PoolTaskOptions);

export interface ScheduleStatus extends Omit<Timetable, 'task'> {
  name: string;
  goal: string;
  pool: string | null;
}

function whenOf({ cron, timeZone, everyS }: ScheduleOptions): When {
  if (cron !== undefined && everyS === undefined)
    return { cron, timeZone: timeZone ?? Intl.DateTimeFormat().resolvedOptions().timeZone };
  if (cron !== undefined || everyS === undefined)
    throw new UsageError('Say when, with one of --cron "0 2 * * *" and --every 6h.');
  if (timeZone) throw new UsageError('--time-zone goes with --cron.');
  if (!Number.isInteger(everyS) || everyS < 1)
    throw new UsageError('--every takes a whole number of seconds, 1 or more.');
  return { everyS };
}

/** Makes the paths absolute, since a firing does not run in the caller's folder. */
function withAbsolutePaths(options: TaskOptions): TaskOptions {
  const absolute = (path: string): string => (path.startsWith('~') ? path : resolve(path));
  const { workspace = '.', allowRead, allowWrite, images, local, holdout, backlog } = options;
  const paths = {
    workspace: resolve(workspace),
    allowRead: allowRead?.map(absolute),
    allowWrite: allowWrite?.map(absolute),
    images: images?.map((path) => resolve(path)),
    holdout: holdout && resolve(holdout),
    backlog: backlog && resolve(backlog),
  };
  return { ...options, ...paths, local: typeof local === 'string' && existsSync(local) ? resolve(local) : local };
}

async function using<Value>(
  link: Link,
  scope: 'home' | 'pools',
  work: (schedules: Schedules) => Promise<Value>,
): Promise<Value> {
  const temporal = new Temporal(scope === 'home' ? await link.engine.up() : link.sharedCluster());
  return work(new Schedules(temporal, scope === 'home' ? taskQueueOf(link.home) : POOLS)).finally(() =>
    temporal.close(),
  );
}

export async function addSchedule(link: Link, name: string, given: ScheduleOptions): Promise<ScheduleStatus> {
  const { cron, timeZone, everyS, ...wanted } = given;
  const when = whenOf(given);
  const { home } = link;
  const taken = new UsageError(
    `A schedule named "${checkName('schedule', name)}" exists. Remove it first: dogged schedule rm ${name}`,
  );
  if (wanted.id) throw new UsageError("Each firing's id is made from the schedule's name, so give no --id.");
  if ('pool' in wanted) {
    const { memo, ...task } = await packed(wanted, link.options.progress);
    return using(link, 'pools', async (schedules) => {
      if (!(await schedules.add(name, when, { taskQueue: poolQueue(memo.pool), memo, task }))) throw taken;
      return statusOf(name, when, memo.goal, await schedules.describe(name));
    });
  }
  // The options are validated here as a firing would validate them, while somebody is there to see an error.
  const { options, github, nothingToDo } = await plan(link, wanted);
  if (nothingToDo) link.progress(`${nothingToDo} Each firing will look again.`);
  const own = await newSettings(options, link.env, home, { github });
  const settings = await link.equip(await withProjectConfig(own, options, home, link.options.progress));
  checkPlace(link, options, settings);
  attach(options.images);
  if (options.worktree && !settings.policy.git) throw new UsageError('--worktree needs a git repository.');
  // Temporal's variables are not stored, since a firing uses whichever cluster the home has by then.
  const logins = usesAgent(settings) ? agentLoginsIn(link.env) : [];
  const isStored = ([variable, value = '']: [string, string | undefined]): boolean =>
    !variable.startsWith('TEMPORAL_') && !logins.includes(value);
  const env = Object.fromEntries(Object.entries(link.env).filter(isStored));
  const stored = withAbsolutePaths({ ...options, goal: wanted.goal ?? '' });
  if (!storeSchedule(home, name, { when, options: stored, env, notify: settings.notify })) throw taken;
  return using(link, 'home', async (schedules) => {
    await schedules.add(name, when);
    return statusOf(name, when, goalOf(stored), await schedules.describe(name));
  }).catch((error) => {
    dropSchedule(home, name);
    throw error;
  });
}

function goalOf(options: TaskOptions): string {
  const flags = (['backlog', 'issues', 'labels'] as const).flatMap((name) =>
    [options[name] ?? []].flat().map((value) => `${flagOf(name)} ${value}`),
  );
  return options.goal || flags.join(' ');
}

function statusOf(name: string, when: When, goal: string, found: Timetable | undefined): ScheduleStatus {
  const { task, paused = false, next = null, last = null } = found ?? {};
  return { name, goal, pool: task?.pool ?? null, when, paused, next, last };
}

export async function listSchedules(link: Link): Promise<ScheduleStatus[]> {
  const own = async (schedules: Schedules, name: string): Promise<ScheduleStatus[]> => {
    const stored = readSchedule(link.home, name);
    return stored ? [statusOf(name, stored.when, goalOf(stored.options), await schedules.describe(name))] : [];
  };
  const pooled = async (schedules: Schedules, name: string): Promise<ScheduleStatus[]> => {
    const found = await schedules.describe(name);
    return found?.task ? [statusOf(name, found.when, found.task.goal, found)] : [];
  };
  const names = scheduleNames(link.home);
  const all = await Promise.all([
    names.length === 0
      ? []
      : using(link, 'home', (schedules) => Promise.all(names.map((name) => own(schedules, name)))),
    clusterFrom(link.env)
      ? using(link, 'pools', async (schedules) =>
          Promise.all((await schedules.names()).map((name) => pooled(schedules, name))),
        )
      : [],
  ]);
  return all.flat(2).sort((a, b) => a.name.localeCompare(b.name));
}

/** The schedule's tasks are kept, and one that is working goes on. */
export async function removeSchedule(link: Link, name: string): Promise<void> {
  if (scheduleNames(link.home).includes(name)) {
    dropSchedule(link.home, name);
    // If the engine is down, the next firing finds no file and removes the schedule from Temporal.
    if (link.engine.isUp()) await using(link, 'home', (schedules) => schedules.remove(name));
  } else if (
    !clusterFrom(link.env) ||
    !(await using(link, 'pools', (schedules) => schedules.remove(checkName('schedule', name))))
  )
    throw new UsageError(`There is no schedule "${name}". See: dogged schedule list`);
}
