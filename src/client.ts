/**
 * This is dogged as a library.
 * The CLI is built on it, so whatever `status` and `list` do not need is imported only when it is used.
 */

import { closeEphemeral } from './client/ephemeral.js';
import type { GcOptions } from './client/gc.js';
import { type DoggedOptions, Link } from './client/link.js';
import type { Probe, ProbeOptions } from './client/probe.js';
import { Task } from './client/task.js';
import { clusterFrom } from './config/cluster.js';
import type { Home } from './config/paths.js';
import type { StartOptions, TaskOptions } from './config/task-options.js';
import { BUILD } from './engine/build.js';
import type { EngineInfo } from './engine/engine.js';
import { type ActionRecord, beganAt, newestCalls } from './journal/history.js';
import type { OnDamage } from './journal/listing.js';
import type { TaskStatus } from './journal/status.js';
import { statusesOf } from './journal/statuses.js';
import type { PoolClient } from './pools/client.js';
import type { PoolTaskOptions } from './pools/options.js';
import type { PoolTask } from './pools/task.js';
import { type ListedTask, newestFirst } from './protocol/listed.js';
import type { Skill } from './protocol/prompt.js';
import type { TaskResult } from './protocol/task.js';
import type { ScheduleOptions, ScheduleStatus } from './schedules/client.js';
import { answer } from './task/question.js';

export type { Answer } from './client/ask.js';
export type { ForkOptions } from './client/fork.js';
export type { Report } from './client/report.js';
export type { SayOptions } from './client/task.js';
export type { ResumeOptions, StartOptions } from './config/task-options.js';
export type { TaskEvent } from './journal/events.js';
export type { FollowOptions } from './journal/follow.js';
export type { TurnTrace } from './journal/trace.js';
export type { Usage } from './protocol/conversation.js';
export { DoggedError, UsageError } from './protocol/errors.js';
export type { Evidence, Flag } from './protocol/evidence.js';
export type { ItemRow } from './protocol/items.js';
export type { MetricResult } from './protocol/rounds.js';
export type { CheckResult, Decision, Proposal, Reason, RunningCommand, Step, StoppedBy } from './protocol/task.js';
export type { PullRequestStatus } from './protocol/watch.js';
export type { Amendment, PullOptions } from './task/order.js';
export type {
  Change,
  CommitOptions,
  Committed,
  Copy,
  Diff,
  DiffOptions,
  UndoOptions,
} from './workspace/changes/index.js';
export type {
  ActionRecord,
  DoggedOptions,
  EngineInfo,
  GcOptions,
  ListedTask,
  PoolTask,
  PoolTaskOptions,
  Probe,
  ProbeOptions,
  ScheduleOptions,
  ScheduleStatus,
  Skill,
  Task,
  TaskOptions,
  TaskResult,
  TaskStatus,
};

/** A task of this home or of a pool. Code that awaits every method's result works with either. */
export type AnyTask = Task | PoolTask;

export class Dogged {
  readonly home: Home;
  private readonly link: Link;
  private remote: Promise<PoolClient> | undefined;

  constructor(options: DoggedOptions = {}) {
    this.link = new Link(options);
    this.home = this.link.home;
  }

  /** Starts a task, and the engine if it is not running. The task goes on even if this process ends. */
  async start(options: StartOptions, signal?: AbortSignal): Promise<Task> {
    const { start } = await import('./client/start.js');
    return new Task(await start(this.link, options, signal), this.link);
  }

  /** Returns what a task would run with, or throws what `start` would throw. It starts nothing. */
  async preview(options: Omit<TaskOptions, 'goal'>): Promise<Pick<TaskStatus, 'model' | 'sandbox' | 'approve'>> {
    const { link } = this;
    const { newSettings } = await import('./client/settings.js');
    const { withProjectConfig } = await import('./client/project.js');
    const own = await newSettings({ ...options, goal: 'none' }, link.env, link.home);
    const { endpoint, policy, approval } = await link.equip(await withProjectConfig(own, options, link.home));
    return { model: endpoint.model, sandbox: policy.mode, approve: approval.mode };
  }

  /** Lists the skills that a task in that workspace would have. */
  async skills(workspace: string, warn: (warning: string) => void = () => {}): Promise<Skill[]> {
    const { env, home } = this.link;
    return (await import('./client/skills.js')).skillsIn(workspace, env, home, warn);
  }

  /** Makes one real tool call to the model, and says which mode suits it. Throws if the model does not answer. */
  async probe(options: ProbeOptions = {}, signal?: AbortSignal): Promise<Probe> {
    return (await import('./client/probe.js')).probe(this.link, options, signal ?? new AbortController().signal);
  }

  /** Starts a task and waits until it stops or needs a person. */
  async run(options: StartOptions): Promise<TaskResult> {
    return (await this.start(options)).wait();
  }

  /** Finds a task of this home by its id, or by a unique prefix of its id. */
  task(id: string): Task {
    return new Task(this.link.store.find(id), this.link);
  }

  /** Sends a task to a pool. It needs TEMPORAL_ADDRESS, and starts nothing on this machine. */
  async send(options: PoolTaskOptions): Promise<PoolTask> {
    return (await this.pools()).send(options);
  }

  /** Finds a task as `task` does. If this home has no match and TEMPORAL_ADDRESS is set, it looks in the pools. */
  async find(id: string): Promise<AnyTask> {
    const { store, env } = this.link;
    const isHere = store.folder(id).exists() || !clusterFrom(env) || store.ids().some((each) => each.startsWith(id));
    return isHere ? this.task(id) : (await this.pools()).find(id);
  }

  /** Lists the tasks of all pools, in no order. There are none without TEMPORAL_ADDRESS. */
  async listPools(): Promise<TaskStatus[]> {
    return clusterFrom(this.link.env) ? (await this.pools()).list() : [];
  }

  /** Starts a task at each scheduled time, unless the schedule's previous task is still open. */
  async schedule(name: string, options: ScheduleOptions): Promise<ScheduleStatus> {
    return (await import('./schedules/client.js')).addSchedule(this.link, name, options);
  }

  async schedules(): Promise<ScheduleStatus[]> {
    return (await import('./schedules/client.js')).listSchedules(this.link);
  }

  async unschedule(name: string): Promise<void> {
    return (await import('./schedules/client.js')).removeSchedule(this.link, name);
  }

  /** Removes the tasks that ended long ago, and gives their ids. */
  async gc(options: GcOptions = {}): Promise<string[]> {
    return (await import('./client/gc.js')).gc(this.link, this.list(), options);
  }

  /** Lists a short record of each top-level task, newest first. It stays fast with thousands of tasks. */
  overview(onDamage?: OnDamage): ListedTask[] {
    const { store, engine } = this.link;
    return store.listing
      .read(engine.isUp(), onDamage)
      .filter(({ parent }) => !parent)
      .sort(newestFirst);
  }

  /**
   * Lists the tasks, newest first, with sub-tasks under their parents.
   * A task that cannot be read is reported to `onDamage` instead.
   */
  list(onDamage?: OnDamage, limit?: number): TaskStatus[] {
    const { store, engine } = this.link;
    const folders = this.overview(onDamage)
      .slice(0, limit)
      .map(({ id }) => store.folder(id));
    const reading = { cachePath: store.listing.statusesPath, builtAt: BUILD.builtAt, engineUp: engine.isUp() };
    return statusesOf(folders, reading, onDamage);
  }

  /** Returns the latest `limit` tool calls of all tasks, newest first, each followed by its parts. */
  history(limit = 20): ActionRecord[] {
    const { link } = this;
    let calls: ActionRecord[][] = [];
    for (const { id, updatedAt } of this.overview()) {
      // The journal of a task that is open may be quiet while its attempts or sub-tasks work.
      const isTooOld = calls.length >= limit && updatedAt < beganAt(calls.at(-1));
      if (isTooOld && !link.store.folder(id).isOpen()) continue;
      calls = newestCalls([...calls, ...answer(link, link.store.folder(id), { about: 'history', limit })], limit);
    }
    return calls.flat();
  }

  async up(): Promise<EngineInfo> {
    return this.link.engine.info(await this.link.engine.up());
  }

  /** Stops the engine, and returns whether it was running. Open tasks go on at the next `up`. */
  down(): Promise<boolean> {
    return this.link.engine.down();
  }

  /**
   * Restarts an engine that crashed while tasks were open, without waiting for it.
   * Returns the state in which it found the engine.
   */
  async tend(): Promise<'up' | 'stopped' | 'restarting' | 'idle'> {
    const { engine, store } = this.link;
    if (store.openIds().length === 0) return 'idle';
    const found = engine.isUp() ? 'up' : engine.wasStopped() ? 'stopped' : 'restarting';
    await engine.revive();
    return found;
  }

  /** Stops an ephemeral engine, and closes the connection to pools. Without either, there is nothing to close. */
  async close(): Promise<void> {
    await closeEphemeral(this.link);
    await (await this.remote)?.pools.temporal.close();
    this.remote = undefined;
  }

  private pools(): Promise<PoolClient> {
    const cluster = this.link.sharedCluster();
    this.remote ??= import('./pools/client.js').then(
      ({ PoolClient }) => new PoolClient(cluster, this.link.options.progress),
    );
    return this.remote;
  }
}
