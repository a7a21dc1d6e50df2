/** Renders Markdown as rows of a terminal. The text is made printable first, and a link always shows where it leads. */
import { Markdown, type MarkdownTheme, setCapabilities, wrapTextWithAnsi } from '@earendil-works/pi-tui';
import { Lexer } from 'marked';
import { printable } from '../../text/strings.js';
import type { Colour, Paint } from '../output.js';

/** The time to parse a block can grow with the square of its length, so a longer block is shown as plain text. */
const MAX_BLOCK_LENGTH = 12_000;
/** Until the last block is longer than this, it may still turn out to continue the one before it. */
const MIN_NEW_BLOCK = 8;

setCapabilities({ images: null, trueColor: false, hyperlinks: false });

const COLOURS = {
  heading: 'bold',
  link: 'cyan',
  linkUrl: 'dim',
  code: 'cyan',
  codeBlock: 'cyan',
  codeBlockBorder: 'dim',
  quote: 'italic',
  quoteBorder: 'dim',
  hr: 'dim',
  listBullet: 'dim',
  bold: 'bold',
  italic: 'italic',
  strikethrough: 'struck',
  underline: 'underline',
} as const satisfies { [Part in keyof MarkdownTheme]: Colour };

/** Gives undefined if the text is too long, or nested deeply enough to overflow the parser's stack. */
function tryParse<Value>(text: string, parse: () => Value): Value | undefined {
  try {
    return text.length > MAX_BLOCK_LENGTH ? undefined : parse();
  } catch {
    return undefined;
  }
}

function rendered(text: string, width: number, paint: Paint): string[] {
  const theme = Object.entries(COLOURS).map(([part, colour]) => [part, (piece: string) => paint(colour, piece)]);
  const rows = tryParse(text, () => new Markdown(text, 0, 0, Object.fromEntries(theme)).render(width));
  return rows?.map((row) => row.trimEnd()) ?? text.split('\n');
}

/** Renders a text as it streams. Each block is emitted once, when it can no longer change. */
export class MarkdownStream {
  private text = '';
  private emitted = 0;
  /** The last rendering is cached, since the footer is drawn ten times a second whether or not more text has come. */
  private drawn = { rest: '', width: 0, rows: [] as string[] };

  constructor(private readonly paint: Paint) {}

  get isEmpty(): boolean {
    return this.text === '';
  }

  /** Takes all the text so far, and gives the rows of the blocks that it has completed. */
  update(raw: string, width: number): string[] {
    const text = printable(raw).replaceAll('\t', '    ').trimStart();
    if (!text.startsWith(this.text.slice(0, this.emitted).trimEnd())) this.emitted = 0;
    this.text = text;
    const rows: string[][] = [];
    for (let length = this.completeLength(); length > 0; length = this.completeLength())
      rows.push(this.take(length, width));
    return rows.flat();
  }

  /** Renders the unfinished block as it stands. */
  unfinished(width: number): string[] {
    const rest = this.text.slice(this.emitted);
    if (rest === this.drawn.rest && width === this.drawn.width) return this.drawn.rows;
    const rows =
      rest.length > MAX_BLOCK_LENGTH ? wrapTextWithAnsi(rest.slice(-width * 20), width) : this.rowsOf(rest, width);
    this.drawn = { rest, width, rows };
    return rows;
  }

  end(width: number): string[] {
    const rows = this.take(this.text.length - this.emitted, width);
    this.text = '';
    this.emitted = 0;
    return rows;
  }

  /** Gives the length of the complete blocks that have not been emitted yet. */
  private completeLength(): number {
    const rest = this.text.slice(this.emitted, this.emitted + MAX_BLOCK_LENGTH);
    const isFull = rest.length === MAX_BLOCK_LENGTH;
    const blocks =
      tryParse(rest, () => new Lexer().blockTokens(rest, []))?.filter(({ type }) => type !== 'space') ?? [];
    const last = blocks.at(-1)?.raw.trimEnd() ?? '';
    const start = blocks.length > 1 && (last.length > MIN_NEW_BLOCK || isFull) ? rest.lastIndexOf(last) : 0;
    if (start > 0 || !isFull) return Math.max(0, start);
    // A block that is too long to parse is emitted as plain text, up to the next blank line.
    return Math.max(0, this.text.indexOf('\n\n', this.emitted + MAX_BLOCK_LENGTH) - this.emitted);
  }

  private take(length: number, width: number): string[] {
    const rows = this.rowsOf(this.text.slice(this.emitted, this.emitted + length), width);
    this.emitted += length;
    return rows;
  }

  private rowsOf(part: string, width: number): string[] {
    const text = part.replace(/^\n+/, '').trimEnd();
    return text ? [...(this.emitted > 0 ? [''] : []), ...rendered(text, width, this.paint)] : [];
  }
}
