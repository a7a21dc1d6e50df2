/** A task on a terminal: what has happened scrolls away, above the reply in hand and the footer. */
import type { TaskEvent, TaskResult } from '../../client.js';
import type { ViewFlags } from '../flags.js';
import { type LineStyle, linesOf } from '../lines.js';
import { painter } from '../output.js';
import { type Facts, outputLines, type View } from '../view.js';
import { Footer, FRAME_MS } from './footer.js';
import { MarkdownStream } from './markdown.js';
import { ReplyInHand } from './reply.js';
import type { Screen } from './screen.js';

const CONSULT_MS = 250;
const DIFF_LINES = 40;
const COMMAND_LINES = 3;

export class LiveView implements View {
  private readonly style: LineStyle;
  private readonly footer: Footer;
  private readonly reply: ReplyInHand;
  private readonly ticker = setInterval(() => this.footer.working && this.screen.refresh(), FRAME_MS);
  private consulting: NodeJS.Timeout | undefined;
  private isClosed = false;
  private lastReply = '';
  /** One that the person has just been asked about need not be shown again. */
  private proposedDiff: string | undefined;

  /** `flags` may change while it is open. */
  constructor(
    private readonly screen: Screen,
    flags: ViewFlags,
    hint: string,
  ) {
    this.style = {
      paint: painter(process.stderr),
      outputLines: outputLines(flags.verbose),
      diffLines: flags.verbose ? Infinity : DIFF_LINES,
      commandLines: COMMAND_LINES,
      cut: (text, reserve) => screen.cut(text, reserve),
    };
    this.footer = new Footer(this.style, hint);
    this.reply = new ReplyInHand(this.style.paint, flags);
    screen.set('footer', (width) => [...this.reply.unfinished(width), ...this.footer.rows()]);
  }

  consult(status: () => Promise<Facts> | Facts, everyMs = CONSULT_MS): void {
    clearInterval(this.consulting);
    let isAsking = false;
    const ask = async (): Promise<void> => {
      if (isAsking) return;
      isAsking = true;
      try {
        this.footer.facts = await status();
        if (!this.isClosed) this.screen.refresh();
      } catch {
        // Whatever is wrong with the task, its events say so.
      }
      isAsking = false;
    };
    this.consulting = setInterval(ask, everyMs);
    void ask();
  }

  show(event: TaskEvent): void {
    this.footer.note(event);
    this.screen.draw(this.linesFor(event));
  }

  say(line: string): void {
    this.screen.draw([line]);
  }

  render(markdown: string): void {
    const stream = new MarkdownStream(this.style.paint);
    this.screen.draw([...stream.update(markdown, this.screen.width), ...stream.end(this.screen.width)]);
  }

  hasShown({ answer }: TaskResult): boolean {
    return answer === this.lastReply;
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    clearInterval(this.ticker);
    clearInterval(this.consulting);
    this.screen.set('footer', undefined, this.reply.abandon(this.screen.width));
  }

  private linesFor(event: TaskEvent): string[] {
    const { reply, style } = this;
    const { width } = this.screen;
    if (event.type === 'text' || event.type === 'reasoning') return reply.add(event, width);
    if (event.type === 'turn') {
      this.lastReply = event.reply.text;
      return reply.finish(event, width);
    }
    if (event.type === 'result') this.proposedDiff = event.approval?.diff;
    const isSeen = event.type === 'action' && event.diff && event.diff === this.proposedDiff;
    const lines = linesOf(event, style).slice(0, isSeen ? 1 : undefined);
    return event.type === 'waiting' || event.type === 'stopped' ? [...reply.abandon(width), ...lines] : lines;
  }
}
