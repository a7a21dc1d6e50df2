/** A terminal as lines that scroll away, above a footer that is redrawn in place, above a prompt if there is one. */
import { truncateToWidth, visibleWidth } from '@earendil-works/pi-tui';

/** Gives its rows for a width. */
export type Part = (width: number) => string[];

/** A terminal that knows these shows the redraw all at once. */
export const atOnce = (text: string): string => `\u001b[?2026h${text}\u001b[?2026l`;

export function cutTo(text: string, width: number): string {
  // A row may be a megabyte of minified code.
  const start = text.slice(0, width * 20);
  return visibleWidth(start) <= width ? start : truncateToWidth(start, width, '…');
}

export class Screen {
  private footer: Part | undefined;
  private prompt: Part | undefined;
  /** The cursor waits on a row of its own below these, since terminals disagree on how its own row wraps. */
  private drawn: string[] = [];

  constructor(private readonly stream: NodeJS.WriteStream) {}

  /** One less than the terminal's, where the cursor would wrap. */
  get width(): number {
    return Math.max(10, this.columns - 1);
  }

  get rows(): number {
    return this.stream.rows || 24;
  }

  private get columns(): number {
    return this.stream.columns || 80;
  }

  /** Cuts text to one row, less `reserve` columns. */
  cut(text: string, reserve = 0): string {
    return cutTo(text, Math.max(4, this.width - reserve));
  }

  set(name: 'footer' | 'prompt', part: Part | undefined, lines: string[] = []): void {
    this[name] = part;
    this.stream.off('resize', this.refresh);
    if (this.footer ?? this.prompt) this.stream.on('resize', this.refresh);
    this.draw(lines);
  }

  readonly refresh = (): void => this.draw([]);

  clear(): void {
    this.stream.write('\u001b[H\u001b[2J');
    this.forget();
  }

  /** Something else has written to the terminal, so the footer starts again below that. */
  forget(): void {
    this.drawn = [];
    this.refresh();
  }

  /** Writes `lines` for good, and the footer and the prompt anew. */
  draw(lines: string[]): void {
    const { width, columns, drawn } = this;
    const footer = (this.footer?.(width) ?? []).map((row) => cutTo(row, width));
    const rows = [...footer, ...(this.prompt?.(width) ?? [])].slice(-Math.max(1, this.rows - 3));
    if (lines.length === 0 && rows.join('\n') === drawn.join('\n')) return;
    // A terminal that has been made narrower has wrapped what we drew.
    const up = drawn.reduce((sum, row) => sum + Math.max(1, Math.ceil(visibleWidth(row) / columns)), 0);
    this.drawn = rows;
    const text = [...lines, ...rows].map((line) => `${line}\n`).join('');
    this.stream.write(atOnce(`${up > 0 ? `\u001b[${up}A` : ''}\r\u001b[J${text}`));
  }
}
