/**
 * dogged as a library; the CLI is built on it. An order goes to the task's folder first, and then Temporal is told,
 * so it holds even if this process, or the engine, dies in between.
 */
import type { Cluster } from './config/cluster.js';
import { type Env, type Home, homePath, openHome } from './config/paths.js';
import { MessageText, parseOptions, type ResumeOptions, type TaskOptions } from './config/task-options.js';
import { newSettings, resumedSettings } from './config/task-settings.js';
import { Engine, type EngineInfo, taskQueueOf } from './engine/engine.js';
import type { Workflows } from './engine/workflows.js';
import { eventOf, type TaskEvent } from './journal/events.js';
import type { TaskFolder } from './journal/folder.js';
import { type FollowOptions, follow } from './journal/follow.js';
import { type ActionRecord, historyOf } from './journal/history.js';
import type { Letter } from './journal/inbox.js';
import { linesFrom, readTail } from './journal/read.js';
import { EMPTY_STATE, fold } from './journal/state.js';
import { statusOf, type TaskStatus } from './journal/status.js';
import { idTaken, TaskStore } from './journal/store.js';
import { type TurnTrace, trace } from './journal/trace.js';
import { until } from './os/process.js';
import { DoggedError, UsageError } from './protocol/errors.js';
import type { Ending, TaskResult } from './protocol/task.js';

export type { Usage } from './protocol/conversation.js';
export type { CheckResult, Reason, Step, StoppedBy } from './protocol/task.js';
export type {
  ActionRecord,
  EngineInfo,
  FollowOptions,
  ResumeOptions,
  TaskEvent,
  TaskOptions,
  TaskResult,
  TaskStatus,
  TurnTrace,
};
export { DoggedError, UsageError };

export interface DoggedOptions {
  /** The default is DOGGED_HOME. */
  home?: string;
  /** Where settings come from, and what tasks' commands get. The default is `process.env`. */
  env?: Env;
  /** Told of slow set-up, such as installing Temporal. */
  progress?(line: string): void;
}

/** What a `Task` needs from its `Dogged`. */
interface Link {
  env: Env;
  engine: Engine;
  store: TaskStore;
  tell(order: (workflows: Workflows) => Promise<void>): Promise<void>;
}

export class Dogged {
  readonly home: Home;
  private readonly link: Link;

  constructor({ home, env = process.env, progress }: DoggedOptions = {}) {
    this.home = openHome(home ?? homePath(env));
    const engine = new Engine(this.home, env, progress);
    // If Temporal misses the signal, the worker's sweep finds the order in the folder.
    const tell: Link['tell'] = (order) => this.withTemporal((workflows) => order(workflows).catch(() => {}));
    this.link = { env, engine, store: new TaskStore(this.home), tell };
  }

  /** Starts a task, and the engine if need be. The task goes on whether or not this process does. */
  async start(options: TaskOptions, signal?: AbortSignal): Promise<Task> {
    const { store, env } = this.link;
    const settings = await newSettings(options, env, this.home);
    const { id } = settings;
    if (store.folder(id).exists()) throw idTaken(id);
    return this.withTemporal(async (workflows) => {
      const other = options.id ? await workflows.describe(id).catch(() => undefined) : undefined;
      if (other?.status === 'RUNNING' && other.taskQueue !== taskQueueOf(this.home)) {
        throw new UsageError(`Temporal is running another workflow named "${id}". Choose another --id.`);
      }
      signal?.throwIfAborted();
      const task = new Task(store.create(settings), this.link);
      await workflows.wake(id).catch(() => {});
      return task;
    });
  }

  /** Starts a task and waits until it stops or needs a person. */
  async run(options: TaskOptions): Promise<TaskResult> {
    return (await this.start(options)).wait();
  }

  /** By its id, or a unique prefix of it. */
  task(id: string): Task {
    return new Task(this.link.store.find(id), this.link);
  }

  /** Newest first, with sub-tasks under their parents. A task whose folder cannot be read is passed to `onDamage` and left out. */
  list(onDamage?: (id: string, error: unknown) => void): TaskStatus[] {
    const { store, engine } = this.link;
    const engineUp = engine.isUp();
    const statuses = store.ids().flatMap((id) => {
      try {
        return [statusOf(store.folder(id), engineUp)];
      } catch (error) {
        onDamage?.(id, error);
        return [];
      }
    });
    return statuses.filter(({ parent }) => !parent).sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
  }

  /** The latest `limit` of the models' calls in any task, newest first, each followed by its parts. */
  history(limit = 20): ActionRecord[] {
    const began = (group: ActionRecord[] | undefined): string => group?.[0]?.startedAt ?? '';
    let groups: ActionRecord[][] = [];
    for (const { id, updatedAt } of this.list()) {
      if (groups.length >= limit && updatedAt < began(groups.at(-1))) break;
      groups = [...groups, ...historyOf(this.link.store, id, limit)]
        .sort((a, b) => began(b).localeCompare(began(a)))
        .slice(0, limit);
    }
    return groups.flat();
  }

  async up(): Promise<EngineInfo> {
    return this.link.engine.info(await this.link.engine.up());
  }

  /** Open tasks go on at the next `up`. Says whether anything was running. */
  down(): Promise<boolean> {
    return this.link.engine.down();
  }

  /** Restarts an engine that crashed under open tasks, without waiting for it. Says how it was found. */
  async tend(): Promise<'up' | 'stopped' | 'restarting' | 'idle'> {
    const { engine, store } = this.link;
    if (store.openIds().length === 0) return 'idle';
    const found = engine.isUp() ? 'up' : engine.wasStopped() ? 'stopped' : 'restarting';
    await engine.revive();
    return found;
  }

  private async withTemporal<Value>(work: (workflows: Workflows) => Promise<Value>): Promise<Value> {
    const { engine } = this.link;
    // The keeper is started first, so that the engine boots while Temporal's client loads.
    await engine.begin();
    const [cluster, { Workflows }] = await Promise.all([engine.up(), import('./engine/workflows.js')]);
    const workflows = new Workflows(cluster, taskQueueOf(this.home));
    try {
      return await work(workflows);
    } finally {
      await workflows.close();
    }
  }
}

export class Task {
  readonly id: string;

  /** Get one from `Dogged.start` or `Dogged.task`. */
  constructor(
    private readonly folder: TaskFolder,
    private readonly link: Link,
  ) {
    this.id = folder.id;
  }

  /** The task's page in the Temporal UI, while the engine is up. */
  get uiUrl(): string | undefined {
    const cluster: Cluster | undefined = this.link.engine.records.cluster();
    return cluster?.ui && `${cluster.ui}/namespaces/${encodeURIComponent(cluster.namespace)}/workflows/${this.id}`;
  }

  status(): TaskStatus {
    return statusOf(this.folder, this.link.engine.isUp());
  }

  /** What happens, as it happens, ending in a `result`. It restarts an engine that dies meanwhile. */
  events(options: FollowOptions = {}): AsyncGenerator<TaskEvent> {
    const { engine } = this.link;
    let first = true;
    return follow(this.folder, options, async () => {
      // Following a task asks for progress, but a later `down` is respected.
      await (first ? engine.begin() : engine.revive());
      first = false;
      return engine.whyDown();
    });
  }

  /** Until the task stops or needs a person. */
  async wait(signal?: AbortSignal): Promise<TaskResult> {
    for await (const event of this.events({ signal, after: Infinity })) {
      if (event.type !== 'result') continue;
      const { type, ...result } = event;
      return result;
    }
    throw signal?.reason;
  }

  /** Steers a running task, answers its question, or follows up a finished one. */
  async say(text: string): Promise<void> {
    await this.post({ type: 'message', text: parseOptions(MessageText, { message: text }).message });
  }

  /** Takes this process's key and environment, and any new limits, for the task's next turns. */
  async configure(options: ResumeOptions = {}): Promise<void> {
    this.folder.saveSettings(
      await resumedSettings(this.folder.settings(), options, this.link.env, this.link.engine.home),
    );
  }

  /** Goes on after a pause, a cancel, an error or a limit. Says no if the task has finished and needs a message. */
  async resume(options: ResumeOptions = {}): Promise<boolean> {
    await this.configure(options);
    const { stoppedBy } = this.status();
    if (stoppedBy === 'success' || stoppedBy === 'model') return false;
    for (const child of this.children()) await child.resume(options);
    this.folder.setPaused(false);
    await this.post({ type: 'resume' });
    return true;
  }

  /** Holds the task before its next model call or action. Says no if it has ended. */
  async pause(): Promise<boolean> {
    if (this.hasEnded()) return false;
    this.folder.setPaused(true);
    await Promise.all(this.children().map((child) => child.pause()));
    if (!this.link.engine.wasStopped()) await this.link.tell((workflows) => workflows.wake(this.id));
    return true;
  }

  /** Stops the task's commands at once, with or without a worker. `wait` gives the result. Says no if it has ended. */
  async cancel(reason?: string): Promise<boolean> {
    if (this.hasEnded()) return false;
    const { message } = this.stop(reason?.slice(0, 1000));
    await this.link.tell(async (workflows) => {
      // The worker may have seen the stop file and closed the task already. A new run would only add noise.
      if (!this.hasEnded()) await workflows.cancel(this.id, message);
    });
    return true;
  }

  /** Summarises the older turns now, or before the next model call if the task is at work. */
  compact(): Promise<void> {
    return this.post({ type: 'compact' });
  }

  /** Every event from the start. `onDamage` gets the offset of each line that cannot be read. */
  *log(onDamage?: (offset: number) => void): Generator<TaskEvent> {
    let state = EMPTY_STATE;
    for (const { entry, start } of linesFrom(this.folder.journal, 0)) {
      if (entry) state = fold(state, entry);
      else onDamage?.(start);
      const event = eventOf(entry, state.plan);
      if (event) yield event;
    }
  }

  trace(onDamage: (offset: number) => void = () => {}): Generator<TurnTrace> {
    return trace(this.folder.journal, onDamage);
  }

  /** The latest `limit` of the model's calls, newest first, each followed by its parts. */
  history(limit = 20): ActionRecord[] {
    return historyOf(this.link.store, this.id, limit).flat();
  }

  /** Deletes the task's folder in the home, and its sub-tasks'. With `force`, a task that is open is cancelled first. */
  async remove({ force = false } = {}): Promise<void> {
    const { folder } = this;
    if (!this.hasEnded() && !force) {
      throw new UsageError(`Task ${this.id} is still open. Cancel it first, or run: dogged rm --force ${this.id}`);
    }
    if ((await this.cancel('Removed.')) || this.link.engine.isUp()) await until(() => !folder.isOpen(), 15_000);
    const { store } = this.link;
    const relatives = folder.others(
      store.ids().filter((id) => id.startsWith(this.id.slice(0, 70)) && id.includes('.')),
    );
    for (const each of [...relatives.filter((other) => other.settings().ancestors.includes(this.id)), folder])
      store.remove(each);
  }

  /** The sub-tasks that are at work. */
  private children(): Task[] {
    const { children } = readTail(this.folder.journal).state;
    return this.folder
      .others(Object.values(children))
      .map((child) => new Task(child, this.link))
      .filter((child) => !child.hasEnded());
  }

  private stop(message: string | undefined): Ending {
    const stop = this.folder.requestStop({ stoppedBy: 'cancelled', reason: 'cancelled', message });
    for (const child of this.children()) child.stop(message);
    return stop;
  }

  private hasEnded(): boolean {
    return this.folder.inbox.isEmpty() && readTail(this.folder.journal).state.result !== undefined;
  }

  private async post(letter: Letter): Promise<void> {
    this.folder.markOpen();
    this.folder.inbox.post(letter);
    this.folder.markOpen();
    await this.link.tell((workflows) => workflows.wake(this.id));
  }
}
