/** Shows a task on a terminal. What has happened scrolls away, above the streaming reply and the footer. */
import type { TaskEvent, TaskResult } from '../../client.js';
import type { ViewFlags } from '../flags.js';
import { type LineStyle, linesOf } from '../lines.js';
import { painter } from '../output.js';
import { type Facts, outputLines, type View } from '../view.js';
import { Footer, FRAME_MS } from './footer.js';
import { MarkdownStream } from './markdown.js';
import { StreamingReply } from './reply.js';
import type { Screen } from './screen.js';

const POLL_MS = 250;
const DIFF_LINES = 40;
const COMMAND_LINES = 3;

export class LiveView implements View {
  private readonly style: LineStyle;
  private readonly footer: Footer;
  private readonly reply: StreamingReply;
  private readonly ticker = setInterval(() => this.footer.working && this.screen.refresh(), FRAME_MS);
  private polling: NodeJS.Timeout | undefined;
  private isClosed = false;
  private lastReply = '';
  /** The diff that the person was last asked to approve. It is not shown again when the action runs. */
  private proposedDiff: string | undefined;

  /** The command-line options in `options` may change while the view is open. */
  constructor(
    private readonly screen: Screen,
    options: ViewFlags,
    hint: string,
  ) {
    this.style = {
      paint: painter(process.stderr),
      outputLines: outputLines(options.verbose),
      diffLines: options.verbose ? Infinity : DIFF_LINES,
      commandLines: COMMAND_LINES,
      cut: (text, reserve) => screen.cut(text, reserve),
    };
    this.footer = new Footer(this.style, hint);
    this.reply = new StreamingReply(this.style.paint, options);
    screen.set('footer', (width) => [...this.reply.unfinished(width), ...this.footer.rows()]);
  }

  consult(status: () => Promise<Facts> | Facts, everyMs = POLL_MS): void {
    clearInterval(this.polling);
    let isAsking = false;
    const ask = async (): Promise<void> => {
      if (isAsking) return;
      isAsking = true;
      try {
        this.footer.facts = await status();
        if (!this.isClosed) this.screen.refresh();
      } catch {
        // The error is ignored, since the task's events say what is wrong with it.
      }
      isAsking = false;
    };
    this.polling = setInterval(ask, everyMs);
    void ask();
  }

  show(event: TaskEvent): void {
    this.footer.update(event);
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
    clearInterval(this.polling);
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
