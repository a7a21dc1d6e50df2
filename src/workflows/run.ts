/** A `Run` holds one workflow run's control state and signals. Every wait for an activity goes through it. */

import {
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Ending, Step, TaskId } from '../protocol/task.js';
import type { Activities, Opened, Outcome, Progress, TaskRef, TurnRef, Wait } from '../protocol/workflow.js';
import { CANCEL_SIGNAL, STATUS_QUERY, WAKE_SIGNAL } from '../protocol/workflow.js';
import { outOfTime } from '../task/limits.js';
import { activities } from './activities.js';
import { publish } from './display.js';
import { startSubTask } from './sub-task.js';

const wakeSignal = defineSignal(WAKE_SIGNAL);
const cancelSignal = defineSignal<[reason?: unknown]>(CANCEL_SIGNAL);
const statusQuery = defineQuery<object>(STATUS_QUERY);

/**
 * A run continues as new at this length, well before Temporal suggests it, so that a new worker replays any run in
 * under a second.
 */
const LONG_HISTORY = 2000;

export class Run {
  ending: Ending | undefined;
  /** Counts the signals that something waits in the inbox. */
  wakes = 0;
  /** A cancel has come, perhaps after the ending. */
  isCancelled = false;
  /** This is the current turn. */
  turn = 0;
  // Both are set by `open`, which every run begins with.
  opened!: Opened;
  progress!: Progress;
  private holds = 0;
  private plan: Step[] = [];
  private waitingFor: string | undefined;
  private deadline: number | undefined;

  constructor(readonly id: TaskId) {
    const cancel = (message: string | undefined): void => {
      this.isCancelled = true;
      this.end({ stoppedBy: 'cancelled', reason: 'cancelled', message });
    };
    setHandler(wakeSignal, () => void this.wakes++);
    setHandler(cancelSignal, (reason) => cancel(typeof reason === 'string' ? reason.slice(0, 1000) : undefined));
    CancellationScope.current().cancelRequested.catch(() => cancel('Cancelled through Temporal.'));
    setHandler(statusQuery, () => ({
      id,
      state: this.ending?.stoppedBy ?? this.waitingFor ?? 'running',
      turn: this.progress?.turn ?? 0,
      usage: this.progress?.usage,
      plan: this.plan,
    }));
  }

  get taskRef(): TaskRef {
    return { id: this.id, seen: this.progress?.seq ?? 0 };
  }

  get turnRef(): TurnRef {
    return { ...this.taskRef, turn: this.turn };
  }

  /** This changes with each wake, each wait for a person, and a cancel. */
  get stirs(): number {
    return this.wakes + this.holds + Number(this.isCancelled);
  }

  get isLong(): boolean {
    const { continueAsNewSuggested, historyLength } = workflowInfo();
    return continueAsNewSuggested || historyLength > LONG_HISTORY;
  }

  activities(summary: string): Activities {
    return activities(summary, this.opened?.isRemote);
  }

  /** The first ending is the one that counts. */
  end(ending: Ending | undefined): void {
    this.ending ??= ending;
  }

  async open(): Promise<void> {
    this.opened = await this.insist(() => this.activities('open').open(this.taskRef));
    if (!this.opened.ended) this.show('running');
  }

  /** Sets the state by which the UI filters. */
  show(state: string): void {
    publish(state, this.opened?.search);
  }

  /** Runs an activity that no cancel interrupts. */
  async insist<Value>(start: () => Promise<Outcome<Value>>): Promise<Value> {
    const outcome = await CancellationScope.nonCancellable(start).catch((error) => this.fail(error));
    if (!('value' in outcome)) return this.reopen();
    this.absorb(outcome.progress);
    return outcome.value;
  }

  /**
   * Runs an activity until it has a value, sleeping whenever it says to wait. Returns undefined if the task ends first.
   * With `askAgainOnWake`, a wake starts the activity again at once, even if it is waiting for a retry.
   * The new activity shares any work that is under way.
   */
  async perform<Value>(
    start: (afterWaitingFor?: string) => Promise<Outcome<Value>>,
    askAgainOnWake = false,
  ): Promise<Value | undefined> {
    let waitedFor: string | undefined;
    while (!this.ending) {
      const wakes = this.wakes;
      const outcome = await this.race(
        () => start(waitedFor),
        () => askAgainOnWake && this.wakes !== wakes,
      );
      if (!outcome || this.ending) continue;
      if ('stale' in outcome) return this.reopen();
      this.absorb(outcome.progress);
      if ('value' in outcome) return outcome.value;
      if ('ending' in outcome) this.end(outcome.ending);
      else {
        waitedFor = outcome.wait.ms === undefined ? undefined : outcome.wait.why;
        await this.wait(outcome.wait, wakes);
      }
    }
    return undefined;
  }

  /** Runs an activity that is no part of the work, so neither an ending nor the time limit stops it, but only `giveUp`. */
  async aside<Value>(start: () => Promise<Outcome<Value>>, giveUp: () => boolean): Promise<Value | undefined> {
    const outcome = await this.race(start, giveUp, (done) => CancellationScope.nonCancellable(() => condition(done)));
    return !outcome ? undefined : 'value' in outcome ? outcome.value : this.reopen();
  }

  /** All state is in the journal, so a new run can take over at any point. */
  reopen(): Promise<never> {
    this.show('continued');
    return continueAsNew(this.id);
  }

  async continueAsNewIfDue(): Promise<void> {
    if (!this.ending && this.isLong) await this.reopen();
  }

  /** An activity fails for good only once it has journaled the task's ending, so all that is left is to show it. */
  private fail(error: unknown): never {
    this.show('error');
    throw error;
  }

  private async race<Value>(
    start: () => Promise<Value>,
    giveUp: () => boolean,
    until = (done: () => boolean): Promise<void> => this.until(done),
  ): Promise<Value | undefined> {
    let settled = false;
    // The activity is shielded from Temporal's Cancel, which ends the task like any other cancel.
    const attempt = new CancellationScope({ cancellable: true, parent: new CancellationScope({ cancellable: false }) });
    const running = attempt.run(start).finally(() => {
      settled = true;
    });
    running.catch(() => {});
    await until(() => settled || giveUp());
    if (settled) return running.catch((error) => this.fail(error));
    attempt.cancel();
    return undefined;
  }

  /**
   * Sleeps for `ms`, or until a wake arrives. `wakes` is the count from before the activity that asked for the sleep.
   */
  async wait({ why, ms, start, summary }: Wait, wakes: number): Promise<void> {
    if (start) await startSubTask(start, summary);
    await this.continueAsNewIfDue();
    this.waitingFor = ms === undefined ? why : 'waiting';
    // The time limit does not run while a person is awaited, and they may change the settings meanwhile.
    if (ms === undefined) {
      this.deadline = undefined;
      this.holds++;
      this.show(why);
    }
    await this.until(() => this.wakes !== wakes, ms, why);
    this.waitingFor = undefined;
    if (ms === undefined && !this.ending) await this.open();
  }

  /** Waits on a durable timer for `done`, the end of the task or its time limit, but no longer than `ms`. */
  private async until(done: () => boolean, ms = Infinity, why = ''): Promise<void> {
    const left = (this.deadline ?? Infinity) - Date.now();
    const timeout = Math.max(1, Math.ceil(Math.min(ms, left)));
    const over = (): boolean => done() || this.ending !== undefined;
    await CancellationScope.nonCancellable(async () => {
      if (timeout === Infinity) await condition(over);
      else if (!(await condition(over, timeout, { summary: left <= ms ? '--max-time' : why })) && left <= ms)
        this.end(outOfTime(this.progress));
    });
  }

  private absorb(progress: Progress): void {
    if (this.progress && progress.seq < this.progress.seq) return;
    this.progress = progress;
    this.plan = progress.plan ?? this.plan;
    if (progress.details) setCurrentDetails(progress.details);
    const { limits, spent } = progress;
    this.deadline = limits.seconds === undefined ? undefined : Date.now() + (limits.seconds - spent.seconds) * 1000;
  }
}
