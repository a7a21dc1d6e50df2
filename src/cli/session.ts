/** A conversation: the task that a person at the prompt is talking to, and what is shown of it. */

import type { Dogged, ResumeOptions, Task, TaskEvent, TaskOptions, TaskResult } from '../client.js';
import { messageOf } from '../protocol/errors.js';
import { counted, oneLine, printable } from '../text/strings.js';
import { decisionIn } from './ask.js';
import { evidenceLines, evidenceRows } from './evidence.js';
import { asking, heading, indented, losses, STATE_COLOUR, spending, verdict } from './format.js';
import { painter } from './output.js';
import type { View } from './view.js';

export interface SessionOptions {
  /** For new tasks, and for old ones that are taken up. */
  fresh: Omit<TaskOptions, 'goal'> & { workspace: string };
  resumed: ResumeOptions;
  newView(): View;
  onAnswer?(answer: string): void;
}

export class Session {
  task: Task | undefined;
  working = false;
  /** The work in hand was asked for here, rather than in another terminal. */
  ours = false;
  last: TaskResult | undefined;
  /** Paths of images that go with the next message. */
  images: string[] = [];
  readonly paint = painter(process.stderr);
  private view: View;
  private following = new AbortController();
  private starting: AbortController | undefined;
  /** Messages go one after another, so that none overtakes the one that starts the task. */
  private sending: Promise<void> = Promise.resolve();
  /** A message that was shown as it was typed, and need not be shown again when it is read. */
  private echoed: string | undefined;

  constructor(
    readonly dogged: Dogged,
    readonly options: SessionOptions,
  ) {
    this.view = options.newView();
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

  send(text: string): Promise<void> {
    const wasWorking = this.working;
    if (this.task && this.last?.reason === 'approval') return this.decide(this.task, text);
    if (wasWorking) this.note(`Queued for the next model call: ${oneLine(text, 60)}`);
    else {
      this.say(this.paint('bold', indented(text, '> ')));
      [this.echoed, this.working, this.ours] = [text, true, true];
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

  /** Stops the work in hand, if there is any. */
  async interrupt(): Promise<void> {
    this.starting?.abort();
    this.starting = undefined;
    if (!this.task) await this.sending;
    await this.task?.cancel('Interrupted at the prompt.');
  }

  /** Until all that was typed has reached the task's folder. */
  sent(): Promise<void> {
    return this.sending;
  }

  async takeUp(task: Task): Promise<void> {
    await task.configure(this.options.resumed);
    this.leave();
    const { stoppedBy, workspace } = task.status();
    this.working = stoppedBy === null;
    if (workspace !== this.options.fresh.workspace) this.note(`This task works in ${printable(workspace)}`);
    this.follow(task, undefined);
  }

  /** The task is left as it is, running or not. */
  leave(): void {
    const { task, working } = this;
    this.following.abort();
    this.view.close();
    this.view = this.options.newView();
    [this.task, this.working, this.ours, this.last, this.starting] = [undefined, false, false, undefined, undefined];
    if (task)
      this.note(`${working ? `Task ${task.id} is still running. ` : ''}To come back: dogged --resume ${task.id}`);
  }

  private async decide(task: Task, line: string): Promise<void> {
    [this.working, this.ours, this.last] = [true, true, undefined];
    await task.decide(decisionIn(line)).catch((error) => this.complain(error));
  }

  private async deliver(text: string, images: string[], signal: AbortSignal | undefined): Promise<void> {
    if (this.task) {
      const paused = this.last?.reason === 'paused';
      await this.task.say(text, { images });
      if (paused) await this.task.resume();
      return;
    }
    const task = await this.dogged.start({ ...this.options.fresh, goal: text, images }, signal);
    // A name fits only one task.
    this.options.fresh.id = undefined;
    this.starting = undefined;
    this.follow(task, 0);
  }

  private follow(task: Task, after: number | undefined): void {
    this.task = task;
    this.following = new AbortController();
    const { signal } = this.following;
    this.note(heading(task));
    const show = async (): Promise<void> => {
      for await (const event of task.events({ after, forever: true, signal })) if (!signal.aborted) this.show(event);
    };
    show().catch((error) => {
      this.complain(error);
      [this.task, this.working] = [undefined, false];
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
    if (['resumed', 'answer', 'decision'].includes(event.type)) [this.working, this.last] = [true, undefined];
    if (event.type !== 'result') return;
    const lost = losses(event);
    [this.working, this.ours, this.last] = [false, false, event];
    if (event.answer && !this.view.hasShown(event)) this.options.onAnswer?.(event.answer);
    this.say((lost ? this.paint('yellow', `${lost}\n`) : '') + this.parting(event));
  }

  private parting(result: TaskResult): string {
    const { stoppedBy, iterations, usage } = result;
    const { paint } = this;
    const evidence = evidenceLines(evidenceRows(result), paint)
      .map((line) => `${line}\n`)
      .join('');
    if (stoppedBy === 'model') return evidence + paint('dim', `${counted(iterations, 'turn')}, ${spending(usage)}\n`);
    if (stoppedBy === 'cancelled') return paint('dim', 'Interrupted. Type what to do instead, or /resume to go on.\n');
    const question = asking(result);
    if (question) return paint('yellow', question);
    return `${paint(STATE_COLOUR[stoppedBy], verdict(result))}\n${evidence}`;
  }
}
