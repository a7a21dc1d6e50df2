/** A terminal as lines that scroll away, above a footer that is redrawn in place, above a prompt if there is one. */
import { CURSOR_MARKER, truncateToWidth, visibleWidth } from '@earendil-works/pi-tui';

/** Gives its rows for a width. One of a prompt's may hold the cursor's marker. */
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
  /** As last drawn: the width of each row above the cursor, since a narrower terminal wraps them, and the cursor's column. */
  private drawn = { widths: [] as number[], column: 0, text: '' };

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
    this.drawn = { widths: [], column: 0, text: '' };
    this.refresh();
  }

  /** Writes `lines` for good, and the footer and the prompt anew. */
  draw(lines: string[]): void {
    const { width, columns, drawn } = this;
    const footer = (this.footer?.(width) ?? []).map((row) => cutTo(row, width));
    // With no prompt, the cursor waits on a row of its own.
    const rows = [...footer, ...(this.prompt?.(width) ?? [''])].slice(-Math.max(1, this.rows - 2));
    const marked = rows.findIndex((row) => row.includes(CURSOR_MARKER));
    const at = marked < 0 ? rows.length - 1 : marked;
    const column = visibleWidth(rows[at]?.split(CURSOR_MARKER)[0] ?? '');
    const text = rows.join('\n').replace(CURSOR_MARKER, '') + moved(rows.length - 1 - at, column);
    if (lines.length === 0 && text === drawn.text) return;
    const up = drawn.widths.reduce(
      (sum, each) => sum + Math.max(1, Math.ceil(each / columns)),
      Math.floor(drawn.column / columns),
    );
    this.drawn = { widths: rows.slice(0, at).map(visibleWidth), column, text };
    this.stream.write(atOnce(`${moved(up, 0)}\u001b[J${lines.map((line) => `${line}\n`).join('')}${text}`));
  }
}

const moved = (up: number, column: number): string =>
  `${up > 0 ? `\u001b[${up}A` : ''}\r${column > 0 ? `\u001b[${column}C` : ''}`;
