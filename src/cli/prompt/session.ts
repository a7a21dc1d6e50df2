/** A `Session` holds the task that a person at the prompt is talking to, and what is shown of it. */

import { evidenceRows } from '../../client/words/evidence.js';
import { indented, jobsStopped, losses, STATE_COLOUR, spending, verdict } from '../../client/words/format.js';
import type { Dogged, ResumeOptions, RunningCommand, Task, TaskEvent, TaskOptions, TaskResult } from '../../client.js';
import { messageOf } from '../../protocol/errors.js';
import { counted, oneLine, printable } from '../../text/strings.js';
import { asking, choices, decisionIn, kindsInWords } from '../approval.js';
import type { ViewFlags } from '../flags.js';
import { painter } from '../output.js';
import { evidenceLines, heading } from '../task-lines.js';
import type { Facts, View } from '../view.js';

export interface SessionOptions {
  /** `fresh` is for new tasks, and `resumed` for existing ones. */
  fresh: Omit<TaskOptions, 'goal'> & { workspace: string };
  resumed: ResumeOptions;
  flags: ViewFlags;
  newView(): View;
  /** This is set only over a pipe. */
  onAnswer?(answer: string): void;
  /** This is set only on a terminal. */
  clearScreen?(): void;
}

/** A prompt lets the model ask questions, but a sub-task never does. */
export const optionsFor = (task: Task, resumed: ResumeOptions): ResumeOptions =>
  task.status().kind === 'sub-task' ? { ...resumed, ask: undefined } : resumed;

export class Session {
  task: Task | undefined;
  working = false;
  /** The current work was asked for here, rather than in another terminal. */
  ours = false;
  last: TaskResult | undefined;
  /** Paths of images that go with the next message. */
  images: string[] = [];
  /** This is what the person's own commands printed. It goes with the next message too. */
  asides: string[] = [];
  /** A new task would run with these. */
  facts: Facts = { model: '' };
  readonly paint = painter(process.stderr);
  private view: View;
  private stopAttending = (): RunningCommand[] => [];
  /** These stop what the prompt itself is running, such as a `!` command. */
  private readonly foregroundWork = new Set<AbortController>();
  private following = new AbortController();
  private starting: AbortController | undefined;
  /** Messages go one after another, so that none overtakes the one that starts the task. */
  private sending: Promise<void> = Promise.resolve();
  /** This message was shown as it was typed, so it is not shown again when the task reads it. */
  private echoed: string | undefined;
  private readonly factsNow = (): Facts => this.task?.status() ?? this.facts;

  constructor(
    readonly dogged: Dogged,
    readonly options: SessionOptions,
  ) {
    this.view = this.newView();
  }

  get workspace(): string {
    return this.task?.status().workspace ?? this.options.fresh.workspace;
  }

  /** There is something for Esc to stop. */
  get isBusy(): boolean {
    return this.working || this.last?.stoppedBy === 'needs_input' || this.foregroundWork.size > 0;
  }

  async inForeground<Value>(work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
    const controller = new AbortController();
    this.foregroundWork.add(controller);
    return work(controller.signal).finally(() => this.foregroundWork.delete(controller));
  }

  /** Changes settings for the current task and for later ones. An invalid setting changes nothing. */
  async configure(change: ResumeOptions): Promise<void> {
    await this.sending;
    const { task, options } = this;
    const facts = await this.dogged.preview({ ...options.fresh, ...change });
    if (change.approve) await task?.amend({ approve: change.approve });
    // A task that waits for its provider tries the new settings at once.
    else await (task?.status().stoppedBy === null ? task.resume(change) : task?.configure(change));
    Object.assign(options.fresh, change);
    this.facts = facts;
  }

  render(markdown: string): void {
    if (this.view.render) this.view.render(markdown);
    else this.say(printable(markdown));
  }

  say(text: string): void {
    this.view.say(text);
  }

  note(text: string): void {
    this.say(this.paint('dim', text));
  }

  complain(error: unknown): void {
    this.say(this.paint('red', printable(messageOf(error))));
  }

  /** `meant` is what the model is sent, where that is more than was typed. */
  send(typed: string, meant = typed): Promise<void> {
    const wasWorking = this.working;
    if (this.task && this.last?.reason === 'approval' && meant === typed) return this.decide(this.task, typed);
    const text = [meant, ...this.asides.splice(0)].join('\n\n');
    if (wasWorking || this.last?.reason === 'approval')
      this.note(`Queued for the next model call: ${oneLine(typed, 60)}`);
    else {
      this.say(this.paint('bold', indented(typed, '> ')));
      this.echoed = text;
      this.working = true;
      this.ours = true;
    }
    if (!this.task) this.starting ??= new AbortController();
    const signal = this.starting?.signal;
    const images = this.images.splice(0);
    this.sending = this.sending
      .then(() => this.deliver(text, images, signal))
      .catch((error) => {
        this.working = wasWorking && this.task !== undefined;
        if (signal?.aborted) this.note('Interrupted.');
        else this.complain(error);
      });
    return this.sending;
  }

  /** Stops what the prompt itself is running, or else the task's current work. Background jobs go on. */
  async interrupt(): Promise<void> {
    for (const controller of this.foregroundWork) controller.abort();
    if (this.foregroundWork.size === 0) await this.cancel();
  }

  async cancel(): Promise<void> {
    this.starting?.abort();
    this.starting = undefined;
    if (!this.task) await this.sending;
    await this.task?.cancel('Interrupted at the prompt.', { keepJobs: true });
  }

  /** Resolves once all that was typed has reached the task's folder. */
  sent(): Promise<void> {
    return this.sending;
  }

  async takeUp(task: Task): Promise<void> {
    await task.configure(optionsFor(task, this.options.resumed));
    this.leave();
    const { stoppedBy, workspace } = task.status();
    this.working = stoppedBy === null;
    if (workspace !== this.options.fresh.workspace) this.note(`This task works in ${printable(workspace)}`);
    this.follow(task, undefined);
  }

  /** The task is left as it is, running or not. */
  leave(isForGood = false): void {
    const { task, working } = this;
    const stoppingJobs = this.stopAttending();
    this.stopAttending = () => [];
    this.following.abort();
    this.view.close();
    this.task = undefined;
    this.working = false;
    this.ours = false;
    this.last = undefined;
    this.starting = undefined;
    if (!isForGood) this.view = this.newView();
    for (const { key, command } of stoppingJobs) this.note(`Stopping ${key}: ${oneLine(command, 200)}`);
    if (task)
      this.note(`${working ? `Task ${task.id} is still running. ` : ''}To come back: dogged --resume ${task.id}`);
  }

  private async decide(task: Task, line: string): Promise<void> {
    const { approval } = this.last ?? {};
    // A pipe cannot be asked again, so an unclear answer there is a denial.
    const decision = decisionIn(line, approval) ?? (this.options.onAnswer && { approved: false, reason: line });
    if (!decision) return this.say(this.paint('yellow', choices(approval)));
    this.working = true;
    this.ours = true;
    this.last = undefined;
    if (approval && 'always' in decision) this.note(`From now on, this task may use: ${kindsInWords(approval)}`);
    await task.decide(decision).catch((error) => this.complain(error));
  }

  private newView(): View {
    const view = this.options.newView();
    view.consult?.(this.factsNow);
    return view;
  }

  private async deliver(text: string, images: string[], signal: AbortSignal | undefined): Promise<void> {
    if (this.task) {
      const paused = this.last?.reason === 'paused';
      await this.task.say(text, { images });
      if (paused) await this.task.resume();
      return;
    }
    const task = await this.dogged.start({ ...this.options.fresh, goal: text, images }, signal);
    // An --id applies only to the first task.
    this.options.fresh.id = undefined;
    this.starting = undefined;
    this.follow(task, 0);
  }

  private follow(task: Task, after: number | undefined): void {
    this.task = task;
    this.stopAttending = task.attend();
    this.following = new AbortController();
    const { signal } = this.following;
    this.note(heading(task));
    const show = async (): Promise<void> => {
      for await (const event of task.events({ after, forever: true, reasoning: true, signal }))
        if (!signal.aborted) this.show(event);
    };
    show().catch((error) => {
      this.complain(error);
      this.task = undefined;
      this.working = false;
      this.leave();
    });
  }

  private show(event: TaskEvent): void {
    const written =
      event.type === 'task' ? event.goal : event.type === 'message' || event.type === 'answer' ? event.text : undefined;
    const echoed = written !== undefined && written === this.echoed;
    if (echoed) this.echoed = undefined;
    // An answer is the only sign that the work goes on, so the view must still hear of it.
    if (!echoed) this.view.show(event);
    else if (event.type === 'answer') this.view.show({ ...event, type: 'resumed' });
    if (['resumed', 'answer', 'decision'].includes(event.type) || (event.type === 'state' && this.last)) {
      this.working = true;
      this.last = undefined;
    }
    if (event.type !== 'result') return;
    // The footer stays on the screen under a result, so it is refreshed at once.
    this.view.consult?.(this.factsNow);
    const lost = losses(event);
    this.working = false;
    this.ours = false;
    this.last = event;
    if (event.answer && !this.view.hasShown(event)) this.options.onAnswer?.(event.answer);
    this.say((lost ? this.paint('yellow', `${lost}\n`) : '') + this.closingText(event));
  }

  private closingText(result: TaskResult): string {
    const { stoppedBy, iterations, usage } = result;
    const { paint } = this;
    const evidence = [...evidenceLines(evidenceRows(result), paint), ...jobsStopped(result)]
      .map((line) => `${line}\n`)
      .join('');
    if (stoppedBy === 'model') return evidence + paint('dim', `${counted(iterations, 'turn')}, ${spending(usage)}\n`);
    if (stoppedBy === 'cancelled') return paint('dim', 'Interrupted. Type what to do instead, or /resume to go on.\n');
    const question = asking(this.options.onAnswer ? { ...result, approval: undefined } : result, paint);
    if (question) return question;
    return `${paint(STATE_COLOUR[stoppedBy], verdict(result))}\n${evidence}`;
  }
}
