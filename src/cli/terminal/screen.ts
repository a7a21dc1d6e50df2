/** Divides a terminal into lines that scroll away, a footer that is redrawn in place, and a prompt if there is one. */
import { truncateToWidth, visibleWidth } from '@earendil-works/pi-tui';

/** A part of the screen, which gives its rows for a width. */
export type Part = (width: number) => string[];

/** Wraps text in the codes for synchronized output, so that a terminal which knows them redraws without flicker. */
export const synchronized = (text: string): string => `\u001b[?2026h${text}\u001b[?2026l`;

export function cutTo(text: string, width: number): string {
  // Only the start is measured, since a row may be a megabyte of minified code.
  const start = text.slice(0, width * 20);
  return visibleWidth(start) <= width ? start : truncateToWidth(start, width, '…');
}

export class Screen {
  private footer: Part | undefined;
  private prompt: Part | undefined;
  /**
   * The rows that are on the screen.
   * The cursor waits on an empty row below them, since terminals disagree on how the cursor's row wraps.
   */
  private drawn: string[] = [];

  constructor(private readonly stream: NodeJS.WriteStream) {}

  /** This is one less than the terminal's width, since the cursor would wrap in the last column. */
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

  /** Call this when something else has written to the terminal, so that the footer starts again below that. */
  forget(): void {
    this.drawn = [];
    this.refresh();
  }

  /** Writes `lines` permanently, and redraws the footer and the prompt below them. */
  draw(lines: string[]): void {
    const { width, columns, drawn } = this;
    const footer = (this.footer?.(width) ?? []).map((row) => cutTo(row, width));
    const rows = [...footer, ...(this.prompt?.(width) ?? [])].slice(-Math.max(1, this.rows - 3));
    if (lines.length === 0 && rows.join('\n') === drawn.join('\n')) return;
    // If the terminal has been made narrower, it has wrapped our rows, so there are more to move up over.
    const up = drawn.reduce((sum, row) => sum + Math.max(1, Math.ceil(visibleWidth(row) / columns)), 0);
    this.drawn = rows;
    const text = [...lines, ...rows].map((line) => `${line}\n`).join('');
    this.stream.write(synchronized(`${up > 0 ? `\u001b[${up}A` : ''}\r\u001b[J${text}`));
  }
}
