/** Markdown as rows of a terminal. It is made printable first, and a link always shows where it leads. */
import { Markdown, type MarkdownTheme, setCapabilities, wrapTextWithAnsi } from '@earendil-works/pi-tui';
import { Lexer } from 'marked';
import { printable } from '../../text/strings.js';
import type { Colour, Paint } from '../output.js';

/** Parsing can take time by the square of a block's length, so a longer one is shown as it is. */
const LONGEST_BLOCK = 12_000;
/** A block that is shorter may yet turn out to continue the one before it. */
const SETTLED = 8;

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

/** Nesting can be deep enough to overflow the parser's stack. */
function parsed<Value>(text: string, parse: () => Value): Value | undefined {
  try {
    return text.length > LONGEST_BLOCK ? undefined : parse();
  } catch {
    return undefined;
  }
}

function rendered(text: string, width: number, paint: Paint): string[] {
  const theme = Object.entries(COLOURS).map(([part, colour]) => [part, (piece: string) => paint(colour, piece)]);
  const rows = parsed(text, () => new Markdown(text, 0, 0, Object.fromEntries(theme)).render(width));
  return rows?.map((row) => row.trimEnd()) ?? text.split('\n');
}

/** A text that grows. Each block is given once, when it can no longer change. */
export class MarkdownStream {
  private text = '';
  private given = 0;
  /** The footer is drawn ten times a second, whether or not more has come. */
  private drawn = { rest: '', width: 0, rows: [] as string[] };

  constructor(private readonly paint: Paint) {}

  get isEmpty(): boolean {
    return this.text === '';
  }

  /** Takes all the text so far. */
  update(raw: string, width: number): string[] {
    const text = printable(raw).replaceAll('\t', '    ').trimStart();
    if (!text.startsWith(this.text.slice(0, this.given).trimEnd())) this.given = 0;
    this.text = text;
    const rows: string[][] = [];
    for (let length = this.settled(); length > 0; length = this.settled()) rows.push(this.take(length, width));
    return rows.flat();
  }

  /** The block in hand, as it stands. */
  unfinished(width: number): string[] {
    const rest = this.text.slice(this.given);
    if (rest === this.drawn.rest && width === this.drawn.width) return this.drawn.rows;
    const rows =
      rest.length > LONGEST_BLOCK ? wrapTextWithAnsi(rest.slice(-width * 20), width) : this.rowsOf(rest, width);
    this.drawn = { rest, width, rows };
    return rows;
  }

  end(width: number): string[] {
    const rows = this.take(this.text.length - this.given, width);
    this.text = '';
    this.given = 0;
    return rows;
  }

  /** How much of what has not been given is whole blocks. */
  private settled(): number {
    const rest = this.text.slice(this.given, this.given + LONGEST_BLOCK);
    const isFull = rest.length === LONGEST_BLOCK;
    const blocks = parsed(rest, () => new Lexer().blockTokens(rest, []))?.filter(({ type }) => type !== 'space') ?? [];
    const last = blocks.at(-1)?.raw.trimEnd() ?? '';
    const start = blocks.length > 1 && (last.length > SETTLED || isFull) ? rest.lastIndexOf(last) : 0;
    if (start > 0 || !isFull) return Math.max(0, start);
    // One long block is given whole, and so as it is, at the next blank line.
    return Math.max(0, this.text.indexOf('\n\n', this.given + LONGEST_BLOCK) - this.given);
  }

  private take(length: number, width: number): string[] {
    const rows = this.rowsOf(this.text.slice(this.given, this.given + length), width);
    this.given += length;
    return rows;
  }

  private rowsOf(part: string, width: number): string[] {
    const text = part.replace(/^\n+/, '').trimEnd();
    return text ? [...(this.given > 0 ? [''] : []), ...rendered(text, width, this.paint)] : [];
  }
}
