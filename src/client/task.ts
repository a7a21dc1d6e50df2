/**
 * One task, from outside. An order is left in the task's folder, where it holds whatever dies next.
 * The worker finds it there and signals the workflow.
 */

import { pageOf } from '../config/cluster.js';
import type { ResumeOptions } from '../config/task-options.js';
import { metricOf } from '../config/task-settings.js';
import { attend, isAttended } from '../exec/attended.js';
import { attemptsOf, recipientsOf, winnerOf, workerOf } from '../journal/attempts.js';
import { eventOf, resultIn, type TaskEvent } from '../journal/events.js';
import type { TaskFolder } from '../journal/folder.js';
import { type FollowOptions, follow } from '../journal/follow.js';
import { type ActionRecord, historyOf } from '../journal/history.js';
import { linesFrom } from '../journal/read.js';
import { EMPTY_STATE, fold } from '../journal/state.js';
import { statusOf, type TaskStatus } from '../journal/status.js';
import { type TurnTrace, trace } from '../journal/trace.js';
import { until } from '../os/process.js';
import { randomHex } from '../os/random.js';
import { UsageError } from '../protocol/errors.js';
import type { CheckResult, Decision, RunningCommand, TaskResult } from '../protocol/task.js';
import type {
  Change,
  CommitOptions,
  Committed,
  Copy,
  Diff,
  DiffOptions,
  UndoOptions,
} from '../workspace/changes/index.js';
import type { Amendment } from './amend.js';
import type { Answer } from './ask.js';
import { decide } from './decide.js';
import type { ForkOptions } from './fork.js';
import type { Link } from './link.js';
import { childrenOf, hasEnded, type Post, posting, requestCancel } from './orders.js';
import { removeAll } from './remove.js';
import type { Report } from './report.js';
import { withCommands } from './running.js';

const checked = async (message: string): Promise<string> =>
  (await import('../config/task-options.js')).checkedMessage(message);

export interface SayOptions {
  /** Paths of images that go with the message. */
  images?: string[];
}

export class Task {
  readonly id: string;
  private readonly post: Post;

  /** Get one from `Dogged.start` or `Dogged.task`. */
  constructor(
    private readonly folder: TaskFolder,
    private readonly link: Link,
    private readonly receipt?: string,
  ) {
    this.id = folder.id;
    this.post = posting(link, receipt);
  }

  /** The task's page in the Temporal UI, while the engine is up. */
  get uiUrl(): string | undefined {
    return pageOf(this.link.engine.records.cluster(), this.id);
  }

  status(): TaskStatus {
    return withCommands(statusOf(this.folder, this.link.engine.isUp()), this.folder);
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
  wait(signal?: AbortSignal): Promise<TaskResult> {
    return resultIn(this.events({ signal, after: Infinity }), signal);
  }

  /** Steers a running task, answers its question, or follows up a finished one. */
  async say(text: string, { images: paths = [] }: SayOptions = {}): Promise<void> {
    const message = { type: 'message', text: await checked(text) } as const;
    const [{ attach }, { storeImage }] = await Promise.all([import('./attach.js'), import('../journal/images.js')]);
    const images = attach(paths).map((each) => storeImage(this.folder.path, each));
    for (const attempt of this.others(recipientsOf(this.folder))) await attempt.say(text, { images: paths });
    await this.post(this.folder, images.length > 0 ? { ...message, images } : message);
  }

  /** Takes this process's key and environment, and any new limits, for the task's next turns. */
  async configure(options: ResumeOptions = {}): Promise<void> {
    const { folder, link } = this;
    // A pool's task has its worker's settings, whichever shell speaks to it.
    if (folder.settings().pool) {
      if (Object.values(options).every((value) => value === undefined)) return;
      throw new UsageError(`Task ${this.id} came from a pool. Change its limits from a home other than its worker's.`);
    }
    const { resumedSettings } = await import('./settings.js');
    folder.saveSettings(await link.equip(await resumedSettings(folder.settings(), options, link.env, link.home)));
  }

  /** Goes on after a pause, a cancel, an error or a limit. Says no if the task has finished and needs a message. */
  async resume(options: ResumeOptions = {}): Promise<boolean> {
    await this.configure(options);
    const { stoppedBy } = this.status();
    // A metric can be improved further.
    const isDone = (stoppedBy === 'success' || stoppedBy === 'model') && !metricOf(this.folder.settings());
    const { isNewlyAmended } = await import('./amend.js');
    if (isDone && !this.folder.undoNote() && !isNewlyAmended(this.folder)) return false;
    if (this.folder.settings().attempts)
      for (const attempt of this.others(attemptsOf(this.folder))) await attempt.resume(options);
    else
      for (const child of this.children()) await child.resume({ ...options, target: undefined, patience: undefined });
    this.folder.setPaused(false);
    await this.post(this.folder, { type: 'resume' });
    return true;
  }

  /** Changes the checks, the protected files, the limits or the mode of approval. Gives what the model is told. A task that has ended stays so. */
  async amend(amendment: Amendment): Promise<string> {
    const { amended, passOn, readAmendment } = await import('./amend.js');
    const given = readAmendment(amendment);
    const name = this.receipt ?? randomHex(4);
    const settings = await amended(this.folder.settings(), given, name);
    this.folder.saveSettings(settings);
    for (const attempt of this.others(attemptsOf(this.folder))) await attempt.amend(given);
    await passOn(this.folder, given, this.post);
    return settings.amendments?.find((each) => each.name === name)?.text ?? '';
  }

  /** Has the model answer from a copy of the conversation. The task never hears of it, and need not be running. */
  async ask(question: string, signal?: AbortSignal): Promise<Answer> {
    const { answerOf } = await import('./ask.js');
    const task = new Task(workerOf(this.folder), this.link);
    return answerOf(await checked(question), { folder: task.folder, link: this.link, status: task.status(), signal });
  }

  /** Holds the task before its next model call or action. Says no if it has ended. */
  async pause(): Promise<boolean> {
    if (hasEnded(this.folder)) return false;
    this.folder.setPaused(true);
    await Promise.all(this.children().map((child) => child.pause()));
    this.folder.ring();
    await this.link.engine.revive();
    return true;
  }

  /**
   * Stops the task's commands at once, with or without a worker. `wait` gives the result. Says no if it has ended.
   * `keepJobs` spares the background jobs of a task that is attended.
   */
  async cancel(reason?: string, { keepJobs = false } = {}): Promise<boolean> {
    if (hasEnded(this.folder)) {
      if (!keepJobs) await this.stopJobs();
      return false;
    }
    requestCancel(this.folder, reason?.slice(0, 1000), keepJobs && isAttended(this.folder.path));
    this.folder.ring();
    await this.link.engine.up();
    return true;
  }

  /** Approves or denies the action that the task, or one of its sub-tasks, is waiting on. Gives what was asked. */
  async decide(decision: Decision): Promise<string> {
    const reason = decision.reason?.trim() ? await checked(decision.reason) : undefined;
    return decide(this.folder, { ...decision, reason }, this.post);
  }

  /**
   * Lets the task's background jobs outlive its answers, until the function that it gives is called or this process ends.
   * They then stop, unless the task is at work or attended elsewhere. The function gives those that will.
   */
  attend(): () => RunningCommand[] {
    const leave = attend(this.folder.path);
    return () => {
      const jobs = this.folder.exists() && hasEnded(this.folder) ? this.status().commands : undefined;
      leave();
      return jobs && !isAttended(this.folder.path) ? jobs : [];
    };
  }

  /** Stops one background job, such as job-1, or all of them. Gives the names of those that were running. */
  async stopJobs(name?: string): Promise<string[]> {
    const { Commands } = await import('../exec/commands.js');
    const commands = new Commands(this.folder.path);
    const jobs = commands.jobs().flatMap(({ key }) => (name === undefined || key === name ? key : []));
    // What a command left running has no name, so it goes only with all the rest.
    await (name === undefined && hasEnded(this.folder) ? commands.stopKept() : commands.stop(jobs));
    return jobs;
  }

  /** Runs the checks now, confined as the task's commands are. The task never hears of it. */
  async check(signal?: AbortSignal): Promise<CheckResult[]> {
    return (await import('./check.js')).checkNow(workerOf(this.folder), signal);
  }

  /** What the task has changed in its workspace, by whatever means. */
  async diff(options: DiffOptions = {}): Promise<Diff> {
    return (await import('../workspace/changes/index.js')).diff(workerOf(this.folder), options);
  }

  /** What was asked, what happened, whether to trust it, what it cost and what is left. */
  async report(): Promise<Report> {
    const { reportOf } = await import('./report.js');
    const winner = new Task(winnerOf(this.folder) ?? this.folder, this.link);
    return reportOf({ status: () => this.status(), log: () => winner.log(), diff: () => this.diff() });
  }

  /** Starts a new task from this one's conversation and files, in a worktree or a copy of its own. This one is not touched. */
  async fork(options: ForkOptions = {}): Promise<Task> {
    return new Task(await (await import('./fork.js')).fork(this.link, workerOf(this.folder), options), this.link);
  }

  /** Puts those files back, having saved them as they are. Gives what changed, or nothing if `confirm` said no. */
  async undo(options: UndoOptions = {}): Promise<Change[] | undefined> {
    if (!this.status().stoppedBy) throw new UsageError(`Task ${this.id} is at work. Pause or cancel it first.`);
    return (await import('../workspace/changes/index.js')).undo(workerOf(this.folder), options);
  }

  /** Commits the task's changes and nothing else. No hook runs. */
  async commit(options: CommitOptions = {}): Promise<Committed> {
    if (!this.status().stoppedBy) throw new UsageError(`Task ${this.id} is at work. Pause or cancel it first.`);
    return (await import('../workspace/changes/index.js')).commit(workerOf(this.folder), options);
  }

  /** The versions of files that the task or an undo replaced. `undo({ copy })` brings one back. */
  async copies(): Promise<Copy[]> {
    return (await import('../workspace/changes/index.js')).copies(workerOf(this.folder));
  }

  /** Summarises the older turns now, or before the next model call if the task is at work. */
  compact(): Promise<void> {
    return this.post(this.folder, { type: 'compact' });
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

  /**
   * Deletes the task's folder in the home, and its sub-tasks'.
   * With `force`, a task that is open is cancelled first.
   */
  async remove({ force = false } = {}): Promise<void> {
    const { folder } = this;
    if (![folder, ...attemptsOf(folder)].every(hasEnded) && !force) {
      throw new UsageError(`Task ${this.id} is still open. Cancel it first, or run: dogged rm --force ${this.id}`);
    }
    for (const each of [this, ...this.others(attemptsOf(this.folder))])
      if ((await each.cancel('Removed.')) || this.link.engine.isUp()) await until(() => !each.folder.isOpen(), 15_000);
    await removeAll(this.link, folder);
  }

  private children(): Task[] {
    return childrenOf(this.folder).map((child) => new Task(child, this.link, this.receipt));
  }

  private others(folders: TaskFolder[]): Task[] {
    return folders.map((folder) => new Task(folder, this.link));
  }
}
