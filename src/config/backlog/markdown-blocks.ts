/** Parses Markdown into a flat run of headings, list entries and other text, each with its line. */
import { getDefaults, Lexer, type MarkedToken, type Token } from 'marked';
import { printable } from '../../text/strings.js';
import { refuse } from './items.js';

export type Block = { line: number; text: string } & (
  | { is: 'heading'; depth: number }
  /** `text` is what follows the bullet, and `raw` is the entry as it was typed. */
  | { is: 'entry'; raw: string; indent: number }
  | { is: 'prose' | 'code'; indent: number }
  | { is: 'rule' }
);

/** Text in which a list was hidden is parsed again, at most this many times. */
const MAX_DEPTH = 20;
const BULLET = /^[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]+(?=\S)/;
const FENCE = /^[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(`{3,}(?!.*`)|~{3,}(?!.*~))/;

/** Each is a way to start an entry that people type or paste, and that Markdown would read as part of the line above. */
const LOOSE_BULLETS: [RegExp, string][] = [
  [/^([ \t]*)[•◦▪▫‣●○■·–—−][ \t]+/, '$1- '],
  [/^([ \t]*)(?:[-*+][ \t]*)?[☐□⬜]\ufe0f?[ \t]*/, '$1- [ ] '],
  [/^([ \t]*)(?:[-*+][ \t]*)?[☑☒✅✓✔]\ufe0f?[ \t]*/, '$1- [x] '],
  [/^([ \t]*)[-*+]?(?=\[[ xX]?\][ \t])/, '$1- '],
  [/^(-|\d{1,3}[.)])(?=[\p{L}[`])/u, '$1 '],
];

/** Takes out what pasting leaves in a line, such as colours, odd spaces and typeset bullets. */
function asPlain(line: string): string {
  const spaced = printable(line)
    .replace(/[\u00a0\u3000]/g, ' ')
    .replaceAll('\u200b', '')
    .trimEnd();
  return LOOSE_BULLETS.reduce((text, [typed, plain]) => text.replace(typed, plain), spaced);
}

/** Drops comments and mends bullets, outside code. Every line keeps its number. */
function tidy(source: string, name: string): string[] {
  let open: { mark: string; line: number } | undefined;
  const lines = source.split('\n').map((typed, index) => {
    if (open && open.mark !== '<!--') {
      if (typed.replace(/^[ \t>]*/, '').startsWith(open.mark) && /^[ \t>]*(`+|~+)\s*$/.test(typed)) open = undefined;
      return typed;
    }
    const fence = open ? undefined : FENCE.exec(typed)?.[1];
    if (fence) {
      open = { mark: fence, line: index + 1 };
      return typed;
    }
    const before = open;
    open = undefined;
    const visible = `${before ? '<!--' : ''}${typed}`.replace(/`[^`]*`|<!--.*?(-->|$)/g, (found, end) => {
      if (end === '') open = before ?? { mark: '<!--', line: index + 1 };
      return end === undefined ? found : '';
    });
    return asPlain(visible);
  });
  if (open) refuse(`${name}:${open.line}`, `this ${open.mark} is never closed, so it would hide the rest of the file`);
  return lines;
}

/** Reads only the outline of the text. What is nested in an entry or a quote is kept as it was typed. */
class Outliner extends Lexer {
  private isInside = false;

  override blockTokens(source: string, tokens: Token[] = []): Token[] & { links: Lexer['tokens']['links'] } {
    if (this.isInside) return Object.assign(tokens, { links: {} });
    this.isInside = true;
    return Object.assign(super.blockTokens(source, tokens), { links: this.tokens.links });
  }
}

const indentOf = (text: string): number => (/^[ \t]*/.exec(text)?.[0] ?? '').replaceAll('\t', '    ').length;

/** Takes the first line's indent off every line. */
function dedent(lines: string[]): string[] {
  const indent = /^[ \t]*/.exec(lines.find((line) => line.trim()) ?? '')?.[0] ?? '';
  return lines.map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line));
}

function blocksIn(lines: string[], firstLine: number, depth: number): Block[] {
  const lexer = new Outliner(getDefaults());
  // A link's definition would leave no token, so it is read as the text that it is.
  Object.assign(lexer.options.tokenizer ?? {}, { def: () => undefined });
  let next = 0;
  /** Finds where a token starts. Adding up the tokens' lengths would drift, since the lexer trims some. */
  function locate(raw: string): { line: number; indent: number } {
    const rawLines = raw.trim().split('\n');
    let at = next;
    while (at < lines.length - 1 && lines[at]?.trim() === '') at++;
    next = at + rawLines.length;
    return { line: firstLine + at, indent: indentOf(lines[at] ?? '') };
  }
  return (lexer.blockTokens(lines.join('\n')) as MarkedToken[]).flatMap((token): Block | Block[] => {
    if (token.type === 'space') return [];
    if (token.type === 'list')
      return token.items.map(({ raw, text, task, checked }) => {
        const box = task ? `[${checked ? 'x' : ' '}] ` : '';
        return { is: 'entry', ...locate(raw), raw: raw.trimEnd(), text: (box + text).trim() };
      });
    const { line, indent } = locate(token.raw);
    if (token.type === 'hr') return { is: 'rule', line, text: '' };
    const own = lines.slice(line - firstLine, next);
    // Markdown sees no list that is indented too far, that follows a tag, or that starts under a line at "2.".
    const hidden = FENCE.test(token.raw) || depth >= MAX_DEPTH ? -1 : own.findIndex((each) => BULLET.test(each));
    if (hidden >= 0)
      return [
        ...blocksIn(own.slice(0, hidden), line, depth + 1),
        ...blocksIn(dedent(own.slice(hidden)), line + hidden, depth + 1),
      ];
    if (token.type === 'heading') return { is: 'heading', line, depth: token.depth, text: token.text };
    return { is: token.type === 'code' ? 'code' : 'prose', line, indent, text: own.join('\n').trimEnd() };
  });
}

export function blocksOf(source: string, name: string, firstLine = 1): Block[] {
  return blocksIn(dedent(tidy(source, name)), firstLine, 0);
}
