/**
 * A `Task` is the caller's handle on one task.
 * Each method sends an order, asks a question, or works on the task's files.
 */
import { pageOf } from '../config/cluster.js';
import type { ResumeOptions, TaskOptions } from '../config/task-options.js';
import { attend, isAttended } from '../exec/attended.js';
import { resultIn, type TaskEvent } from '../journal/events.js';
import type { TaskFolder } from '../journal/folder.js';
import type { FollowOptions } from '../journal/follow.js';
import type { ActionRecord } from '../journal/history.js';
import type { TaskStatus } from '../journal/status.js';
import type { TurnTrace } from '../journal/trace.js';
import { UsageError } from '../protocol/errors.js';
import type { CheckResult, Decision, RunningCommand, TaskResult } from '../protocol/task.js';
import type { PullRequestStatus } from '../protocol/watch.js';
import { hasEnded, winnerOf, workingTaskOf } from '../task/family.js';
import { refuseIfLanded } from '../task/items.js';
import type { Amendment, Order, OrderOf, Outcomes, PullOptions } from '../task/order.js';
import { answer } from '../task/question.js';
import type {
  Change,
  CommitOptions,
  Committed,
  Copy,
  Diff,
  DiffOptions,
  UndoOptions,
} from '../workspace/changes/index.js';
import type { Answer } from './ask.js';
import type { ForkOptions } from './fork.js';
import type { Link } from './link.js';
import type { Report } from './report.js';

export interface SayOptions {
  /** These are the paths of images to send with the message. */
  images?: string[];
}

/** Gives the task whose files are to be used. A landed item has none any more. */
function withFilesOf(folder: TaskFolder): TaskFolder {
  refuseIfLanded(folder);
  return workingTaskOf(folder);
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

  /** This is the task's page in the Temporal UI, while the engine is up. */
  get uiUrl(): string | undefined {
    return pageOf(this.link.engine.records.cluster(), this.id);
  }

  status(): TaskStatus {
    return answer(this.link, this.folder, { about: 'status' });
  }

  /** Yields events as they happen, ending with a `result`. It restarts an engine that dies meanwhile. */
  events(options: FollowOptions = {}): AsyncGenerator<TaskEvent> {
    return answer(this.link, this.folder, { ...options, about: 'events' });
  }

  /** Waits until the task stops or needs a person. */
  wait(signal?: AbortSignal): Promise<TaskResult> {
    return resultIn(this.events({ signal, after: Infinity }), signal);
  }

  /** Steers a running task, answers its question, or follows up a finished one. */
  say(text: string, { images }: SayOptions = {}): Promise<void> {
    return this.order({ type: 'say', text, images });
  }

  /**
   * Takes this process's key and environment, and any new limits, for the task's next turns.
   * `mcpServers` replaces the servers that the task was given as an option.
   */
  configure({ mcpServers, ...options }: ResumeOptions & Pick<TaskOptions, 'mcpServers'> = {}): Promise<void> {
    return this.order({ type: 'configure', options, mcpServers });
  }

  /**
   * Goes on after a pause, a cancel, an error or a limit. Returns false if the task has finished and needs a message.
   */
  resume(options: ResumeOptions = {}): Promise<boolean> {
    return this.order({ type: 'resume', options });
  }

  /**
   * Changes the checks, the protected files, the limits or the mode of approval, and returns what the model is told.
   * It does not restart a task that has ended.
   */
  amend(amendment: Amendment): Promise<string> {
    return this.order({ type: 'amend', options: amendment });
  }

  /** Asks the model a question about a copy of the conversation. The task is not affected, and need not be running. */
  async ask(question: string, signal?: AbortSignal): Promise<Answer> {
    const { answerOf } = await import('./ask.js');
    const task = new Task(workingTaskOf(this.folder), this.link);
    return answerOf(question, { folder: task.folder, link: this.link, status: task.status(), signal });
  }

  /** Holds the task before its next model call or action. Returns false if it has ended. */
  pause(): Promise<boolean> {
    return this.order({ type: 'pause' });
  }

  /**
   * Stops the task's commands at once, with or without a worker. Returns false if the task has already ended.
   * Call `wait` for the result. `keepJobs` spares the background jobs of a task that is attended.
   */
  cancel(reason?: string, { keepJobs = false } = {}): Promise<boolean> {
    return this.order({ type: 'cancel', reason, keepJobs });
  }

  /** Approves or denies the action that the task, or one of its sub-tasks, is waiting on. Returns the request. */
  decide(decision: Decision): Promise<string> {
    return this.order({ ...decision, type: 'decide' });
  }

  /**
   * Keeps the task's background jobs running after it answers, until the returned function is called or this process
   * ends. The jobs then stop, unless the task is working or another process attends it.
   * The returned function lists the jobs that will stop.
   */
  attend(): () => RunningCommand[] {
    const leave = attend(this.folder.path);
    return () => {
      const jobs = this.folder.exists() && hasEnded(this.folder) ? this.status().commands : undefined;
      leave();
      return jobs && !isAttended(this.folder.path) ? jobs : [];
    };
  }

  /** Stops one background job, such as job-1, or all of them. Returns the names of those that were running. */
  async stopJobs(name?: string): Promise<string[]> {
    return (await import('../task/stop.js')).stopJobs(this.folder, name);
  }

  /** Runs the checks now, confined as the task's commands are. The task is not told of the results. */
  async check(signal?: AbortSignal): Promise<CheckResult[]> {
    const folder = withFilesOf(this.folder);
    const settings = await this.link.supplied(folder.settings(), ['commands']);
    return (await import('./check.js')).checkNow(folder, settings, signal);
  }

  /** Returns what the task has changed in its workspace, whether by a file tool or by a command. */
  diff(options: DiffOptions = {}): Promise<Diff> {
    return answer(this.link, this.folder, { ...options, about: 'diff' });
  }

  /** Reports what was asked, what happened, whether to trust it, what it cost and what is left. */
  async report(): Promise<Report> {
    const { reportForOthers } = await import('./local-report.js');
    const winner = new Task(winnerOf(this.folder) ?? this.folder, this.link);
    return reportForOthers(winner.folder, this.link.env, {
      status: () => this.status(),
      log: () => winner.log(),
      diff: () => this.diff({ marksPrivate: true }),
    });
  }

  /** Starts a new task from this one's conversation and files, in a worktree or a copy of its own. This one is not touched. */
  async fork(options: ForkOptions = {}): Promise<Task> {
    return new Task(await (await import('./fork.js')).fork(this.link, withFilesOf(this.folder), options), this.link);
  }

  /**
   * Restores the files that the task changed, after saving a copy of each.
   * Returns what changed, or undefined if `confirm` declined.
   */
  async undo(options: UndoOptions = {}): Promise<Change[] | undefined> {
    if (!this.status().stoppedBy) throw new UsageError(`Task ${this.id} is at work. Pause or cancel it first.`);
    return (await import('../workspace/changes/index.js')).undo(workingTaskOf(this.folder), options);
  }

  /** Commits the task's changes and nothing else. No hook runs. */
  async commit(options: CommitOptions = {}): Promise<Committed> {
    if (!this.status().stoppedBy) throw new UsageError(`Task ${this.id} is at work. Pause or cancel it first.`);
    return (await import('../workspace/changes/index.js')).commit(workingTaskOf(this.folder), options, this.link.env);
  }

  /**
   * Pushes the task's proved work and opens a draft pull request, which the task then watches. Call `wait` for CI.
   * A task that is still at work returns undefined, and does it once the work is proved.
   */
  async pullRequest(options: PullOptions = {}, signal?: AbortSignal): Promise<PullRequestStatus | undefined> {
    return (await import('./pull.js')).askForPull(this.link, this.folder, options, signal);
  }

  /** Lists the versions of files that the task or an undo replaced. `undo({ copy })` brings one back. */
  async copies(): Promise<Copy[]> {
    return (await import('../workspace/changes/index.js')).copies(workingTaskOf(this.folder));
  }

  /** Summarises the older turns now, or before the next model call if the task is at work. */
  compact(): Promise<void> {
    return this.order({ type: 'compact' });
  }

  /** Yields every event from the start. `onDamage` gets the offset of each line that cannot be read. */
  log(onDamage?: (offset: number) => void): Generator<TaskEvent> {
    return answer(this.link, this.folder, { about: 'log', onDamage });
  }

  trace(onDamage?: (offset: number) => void): Generator<TurnTrace> {
    return answer(this.link, this.folder, { about: 'trace', onDamage });
  }

  /** Returns the latest `limit` tool calls, newest first, each followed by its parts. */
  history(limit = 20): ActionRecord[] {
    return answer(this.link, this.folder, { about: 'history', limit }).flat();
  }

  /**
   * Deletes the task's folder in the home, and its sub-tasks'.
   * With `force`, a task that is open is cancelled first.
   */
  remove({ force = false } = {}): Promise<void> {
    return this.order({ type: 'remove', force });
  }

  private async order<Type extends Order['type']>(order: OrderOf<Type> & { type: Type }): Promise<Outcomes[Type]> {
    return (await import('../task/apply.js')).apply<Type>(this.link, this.folder, order);
  }
}
