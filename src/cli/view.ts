/** Shows a task's events: live on a terminal, as plain lines when piped, or as JSON Lines. */

import type { TaskEvent, TaskResult, TaskStatus } from '../client.js';
import { reasoningOf } from '../protocol/reasoning.js';
import type { ViewFlags } from './flags.js';
import { type LineStyle, linesOf, reasoningLines } from './lines.js';
import { json, painter } from './output.js';

export interface View {
  show(event: TaskEvent): void;
  /** Shows a line that comes from the CLI, and not from the task. */
  say(line: string): void;
  /** Whether the person has already read this answer. */
  hasShown(result: TaskResult): boolean;
  close(): void;
  /** Gives the view a function to poll for the task's status, for what no event tells. */
  consult?(status: () => Promise<Facts> | Facts, everyMs?: number): void;
  /** Shows Markdown that comes from the CLI, if the view can render it. */
  render?(markdown: string): void;
}

/** Before there is a task, only its settings are known. */
export type Facts = Pick<TaskStatus, 'model' | 'approve'> & Partial<TaskStatus>;

export const outputLines = (verbose: boolean | undefined): number => (verbose ? 200 : 0);

export const plainStyle = (stream: NodeJS.WriteStream, lines: number): LineStyle => ({
  paint: painter(stream),
  outputLines: lines,
  cut: (text) => (text.length > 400 ? `${text.slice(0, 400).toWellFormed()}…` : text),
});

export class PlainView implements View {
  /** A reply with no call is held back here, since it may be the answer, which goes to stdout instead. */
  private maybeAnswer: string[] = [];
  private readonly style: LineStyle;

  constructor(private readonly options: ViewFlags) {
    this.style = plainStyle(process.stderr, outputLines(options.verbose));
  }

  show(event: TaskEvent): void {
    const lines =
      event.type === 'started' && this.style.outputLines > 0 ? [`… ${event.display}`] : linesOf(event, this.style);
    if (event.type === 'turn' && this.options.reasoning)
      for (const line of reasoningLines(reasoningOf(event.reply), this.style.paint)) this.say(line);
    const isSentBack = event.type === 'nudge' || (event.type === 'github' && event.event === 'fixing');
    if (isSentBack || event.type === 'message') lines.unshift(...this.maybeAnswer.splice(0));
    if (event.type === 'turn' && event.reply.calls.length === 0) this.maybeAnswer = lines;
    else for (const line of lines) this.say(line);
  }

  say(line: string): void {
    process.stderr.write(`${line}\n`);
  }

  hasShown(): boolean {
    return false;
  }

  close(): void {}
}

export class JsonView implements View {
  show(event: TaskEvent): void {
    // The streamed pieces are left out, since each reply comes whole in its `turn` event.
    if (event.type !== 'text' && event.type !== 'reasoning') process.stdout.write(`${json(event)}\n`);
  }

  say(line: string): void {
    process.stderr.write(`${line}\n`);
  }

  hasShown(): boolean {
    return true;
  }

  close(): void {}
}
