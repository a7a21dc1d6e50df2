/** A terminal as lines that scroll away, above a footer that is redrawn in place, above a prompt if there is one. */
import type { Interface } from 'node:readline';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';

export class Screen {
  private footer: string[] = [];
  /** The width of each row of the footer as it was drawn, since a narrower terminal wraps them. */
  private drawn: number[] = [];
  private draft: string[] = [];
  private prompt: Interface | undefined;

  constructor(private readonly stream: NodeJS.WriteStream) {}

  get columns(): number {
    return this.stream.columns || 80;
  }

  get rows(): number {
    return this.stream.rows || 24;
  }

  wrap(text: string): string[] {
    return wrapAnsi(text, this.columns - 1, { hard: true, trim: false }).split('\n');
  }

  /** Cuts plain text to one row, less `reserve` columns. */
  cut(text: string, reserve = 0): string {
    const room = Math.max(4, this.columns - 1 - reserve);
    if (stringWidth(text) <= room) return text;
    return `${wrapAnsi(text.slice(0, room * 4), room - 1, { hard: true, wordWrap: false, trim: false }).split('\n')[0]}…`;
  }

  /** Writes `lines` for good, and replaces the footer. */
  draw(lines: string[], footer: string[] = this.footer): void {
    if (lines.length === 0 && footer.join('\n') === this.footer.join('\n')) return;
    this.footer = footer;
    this.redraw(lines, this.promptRow());
  }

  /** Keeps a line editor below the footer, until it is called with nothing. */
  setPrompt(prompt: Interface | undefined): void {
    const below = this.promptRow();
    [this.prompt, this.draft] = [prompt, []];
    this.redraw([], below);
  }

  /** After Enter, the editor has left `text` on the screen and moved below it. This takes it away again.
   * `draft` is the earlier lines of a message that is still being written. */
  retract(text: string, draft: string[] = []): void {
    this.draft = draft;
    this.redraw([], Math.floor(stringWidth(text) / this.columns) + 1);
  }

  private promptRow(): number {
    return this.prompt?.getCursorPos().rows ?? 0;
  }

  private redraw(lines: string[], rowsBelowFooter: number): void {
    const up = this.drawn.reduce((sum, width) => sum + Math.max(1, Math.ceil(width / this.columns)), rowsBelowFooter);
    const footer = [...this.footer, ...this.draft].slice(-Math.max(1, this.rows - 3));
    this.drawn = footer.map((row) => stringWidth(row));
    // The editor starts its redraw by going up as many rows as it last took.
    const text = [...lines, ...footer].map((line) => `${line}\n`).join('') + '\n'.repeat(this.promptRow());
    this.stream.cork();
    this.stream.write(`${up > 0 ? `\u001b[${up}A` : ''}\r\u001b[J${text}`);
    this.prompt?.prompt(true);
    this.stream.uncork();
  }
}
