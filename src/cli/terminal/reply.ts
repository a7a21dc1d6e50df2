/** Shows a reply as it streams: first its reasoning, if that is wanted, and then its text. */
import { wrapTextWithAnsi } from '@earendil-works/pi-tui';
import type { TaskEvent } from '../../client.js';
import { reasoningOf, THINKING } from '../../protocol/reasoning.js';
import { printable } from '../../text/strings.js';
import type { ViewFlags } from '../flags.js';
import { reasoningLines } from '../lines.js';
import type { Paint } from '../output.js';
import { MarkdownStream } from './markdown.js';

const REASONING_ROWS = 6;

type Event<Type> = Extract<TaskEvent, { type: Type }>;

export class StreamingReply {
  private readonly markdown: MarkdownStream;
  private streamed = { text: '', reasoning: '' };
  private hasShownReasoning = false;

  constructor(
    private readonly paint: Paint,
    private readonly options: ViewFlags,
  ) {
    this.markdown = new MarkdownStream(paint);
  }

  /** `add`, `finish` and `abandon` give the rows that can no longer change. */
  add({ type, text, restart }: Event<'text' | 'reasoning'>, width: number): string[] {
    const before = restart && this.streamed[type] ? this.abandon(width) : [];
    this.streamed[type] += text;
    const answer = this.streamed.text.replace(THINKING, '');
    return /\S/.test(answer)
      ? [...before, ...this.reasoningOnce(this.reasoning, width), ...this.markdown.update(answer, width)]
      : before;
  }

  finish({ reply }: Event<'turn'>, width: number): string[] {
    const reasoning = this.reasoningOnce(reasoningOf(reply) || this.reasoning, width);
    return [...reasoning, ...this.markdown.update(reply.text, width), ...this.end(width)];
  }

  abandon(width: number): string[] {
    const note = this.markdown.isEmpty ? [] : [this.paint('dim', '(that reply was interrupted)')];
    return [...this.end(width), ...note];
  }

  unfinished(width: number): string[] {
    if (!this.markdown.isEmpty || !this.options.reasoning) return this.markdown.unfinished(width);
    return this.reasoningRows(this.reasoning.slice(-width * REASONING_ROWS), width).slice(-REASONING_ROWS);
  }

  private get reasoning(): string {
    return this.streamed.reasoning || (THINKING.exec(this.streamed.text)?.[2] ?? '');
  }

  private reasoningOnce(reasoning: string, width: number): string[] {
    if (this.hasShownReasoning || !this.options.reasoning || !reasoning) return [];
    this.hasShownReasoning = true;
    return this.reasoningRows(reasoning, width);
  }

  private reasoningRows(text: string, width: number): string[] {
    return reasoningLines(wrapTextWithAnsi(printable(text), width - 2).join('\n'), this.paint);
  }

  private end(width: number): string[] {
    this.streamed = { text: '', reasoning: '' };
    this.hasShownReasoning = false;
    return this.markdown.end(width);
  }
}
