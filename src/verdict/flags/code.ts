/** Source as lines without comments, and blocks by indentation. That reads any language well enough, broken or not. */
import { diffArrays } from 'diff';
import type { Ecosystem } from '../../ecosystems/ecosystem.js';

export interface Line {
  text: string;
  /** The same with its strings emptied. */
  bare: string;
  indent: number;
  /** The strings' contents and the numbers, in order. Strings that are joined and numbers that are multiplied are one. */
  literals: Literal[];
}

export interface Literal {
  value: string;
  /** The code on either side of it. */
  left: string;
  right: string;
}

/** A source file that was changed. */
export interface Source {
  path: string;
  ecosystem: Ecosystem;
  before: Line[];
  lines: Line[];
  /** The places of the new lines. */
  added: number[];
}

const LONGEST_LINE = 600;
const MOST_EDITS = 3000;
const STRING = '\uE000';
const LITERAL =
  /\uE000(?: \+ \uE000)*|(?<![\w.])(?:0x[\da-fA-F]+|\d+(?:\.\d+){2,}|-?\d[\d_]*(?:\.\d+)?(?: \* \d+| ?<< ?\d+)*(?=(?:[uif]\d+|[uUlL]+|[fFdn])?\b))/g;
const CLOSES = /^[)\]}{]/;
const DECORATES = /^(@|#\[)/;

export function linesOf(text: string | undefined, { tokens, directives }: Ecosystem): Line[] {
  const strings: string[] = [];
  const marked = (text ?? '').replaceAll(STRING, '').replace(new RegExp(tokens, 'g'), (token, comment) => {
    if (comment) return directives?.test(comment) ? comment : '';
    strings.push(token.replace(/\n\s*/g, '\\n'));
    return STRING;
  });
  let next = 0;
  return marked.split('\n').flatMap((whole) => {
    const own = strings.slice(next, next + whole.split(STRING).length - 1);
    next += own.length;
    const code = whole.trim().replace(/\s+/g, ' ');
    const forText = [...own];
    const short = code.slice(0, LONGEST_LINE);
    const literals = [...short.matchAll(LITERAL)].map(({ 0: found, index }) => ({
      value: found.startsWith(STRING)
        ? own.splice(0, found.split('+').length).map(contentOf).join('')
        : productOf(found),
      left: short.slice(0, index),
      right: short.slice(index + found.length),
    }));
    const text = code.replaceAll(STRING, () => forText.shift() ?? '');
    return code ? [{ text, bare: short.replaceAll(STRING, '""'), indent: whole.search(/\S/), literals }] : [];
  });
}

/** A version is no number, and stays as it is. */
function productOf(factors: string): string {
  const product = factors
    .replace(/<< ?(\d+)/g, (_, bits) => `*${2 ** bits}`)
    .split('*')
    .reduce((total, each) => total * Number(each.replaceAll('_', '')), 1);
  return Number.isNaN(product) ? factors : String(product);
}

const contentOf = (token: string): string =>
  token.replace(/^(r#+)?("""|'''|.)|("""|'''|"#+|.)$/g, '').replace(/\\(["'])/g, '$1');

/** For patterns, which must not be given a whole minified file. */
export const headOf = ({ text }: Line): string => text.slice(0, LONGEST_LINE);

/** What is left of code once a formatter's choices are taken out. */
export const gist = (lines: Line[]): string =>
  lines
    .map(({ text }) => text)
    .join('')
    .replace(/['`]/g, '"')
    .replace(/"(?:\\.|[^"\\])*"|[\s;]+/g, (part) => (part.startsWith('"') ? part : ''))
    .replace(/,(?=[)\]}]|$)/g, '');

/** One past the last line of the block that begins at `start`. */
export function endOf(lines: Pick<Line, 'text' | 'indent'>[], start: number): number {
  const base = lines[start]?.indent ?? 0;
  let end = start + 1;
  for (let line = lines[end]; line && (line.indent > base || (line.indent === base && CLOSES.test(line.text))); )
    line = lines[++end];
  return end;
}

/** The lines that enclose one, the nearest first. */
export function above<Each extends Pick<Line, 'indent'>>(lines: Each[], index: number): Each[] {
  const found: Each[] = [];
  for (let at = index - 1, indent = lines[index]?.indent ?? 0; at >= 0 && indent > 0; at--) {
    const line = lines[at] as Each;
    if (line.indent >= indent) continue;
    found.push(line);
    indent = line.indent;
  }
  return found;
}

export const nameIn = (line: Line | undefined, { defines }: Ecosystem): string | undefined =>
  line &&
  defines
    .exec(headOf(line))
    ?.slice(1)
    .find(Boolean)
    ?.replace(/^["'`]|["'`]$/g, '');

export interface Block {
  name: string;
  /** Its decorators and its first line. */
  head: Line[];
  lines: Line[];
}

/** Every definition, nested ones too. */
export function blocksOf(lines: Line[], ecosystem: Ecosystem): Block[] {
  const blocks: Block[] = [];
  let decorated: number | undefined;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as Line;
    const name = nameIn(line, ecosystem);
    if (!name && DECORATES.test(line.text)) {
      decorated ??= at;
      at = endOf(lines, at) - 1;
      continue;
    }
    const start = decorated ?? at;
    if (name) blocks.push({ name, head: lines.slice(start, at + 1), lines: lines.slice(start, endOf(lines, at)) });
    decorated = undefined;
  }
  return blocks;
}

/** The names that code uses, but for members of other things. */
export const namesIn = (lines: Line[]): Set<string> =>
  new Set(lines.flatMap(({ bare }) => bare.match(/(?<![\w.])[A-Za-z_]\w*/g) ?? []));

export interface Hunk {
  removed: Line[];
  added: Line[];
  /** Where the added lines are, or would be, in the later text. */
  at: number;
}

/** What differs, apart from layout. */
export function hunksOf(before: Line[], after: Line[]): Hunk[] {
  const keys = (lines: Line[]): string[] => lines.map((line) => gist([line]));
  const parts = diffArrays(keys(before), keys(after), { maxEditLength: MOST_EDITS });
  if (!parts) return [{ removed: before, added: after, at: 0 }];
  const hunks: Hunk[] = [];
  let from = 0;
  let to = 0;
  let open = undefined as Hunk | undefined;
  for (const { added, removed, count } of parts) {
    if (!added && !removed) open = undefined;
    else if (!open) {
      open = { removed: [], added: [], at: to };
      hunks.push(open);
    }
    if (open && removed) open.removed = before.slice(from, from + count);
    if (open && added) open.added = after.slice(to, to + count);
    if (!added) from += count;
    if (!removed) to += count;
  }
  return hunks.filter(({ removed, added }) => gist(removed) !== gist(added));
}

/** The places in `after` of the lines that `before` does not have, even elsewhere. */
export function addedLines(before: Line[], after: Line[]): number[] {
  const old = new Map<string, number>();
  for (const { text } of before) old.set(text, (old.get(text) ?? 0) + 1);
  return hunksOf(before, after).flatMap(({ added, at }) =>
    added.flatMap(({ text }, index) => {
      const isMoved = old.get(text) && old.get(text) === after.filter((line) => line.text === text).length;
      return isMoved ? [] : [at + index];
    }),
  );
}

/** A source file's own tests, and the rest of it. */
export function splitTests(text: string, { inlineTests }: Ecosystem): { tests: string; rest: string } {
  if (!inlineTests) return { tests: '', rest: text };
  const lines = text.split('\n').map((whole) => ({
    whole,
    text: whole.trim(),
    indent: whole.trim() ? whole.search(/\S/) : Infinity,
  }));
  const tests: string[] = [];
  const rest: string[] = [];
  for (let at = 0; at < lines.length; ) {
    let item = at;
    const begins = inlineTests.test(lines[at]?.whole.slice(0, LONGEST_LINE) ?? '');
    while (begins && /^(#\[[^\]]*\]$|\/\/)/.test(lines[item]?.text ?? '')) item++;
    const end = begins ? endOf(lines, item) : at + 1;
    (begins ? tests : rest).push(...lines.slice(at, end).map(({ whole }) => whole));
    at = end;
  }
  return { tests: tests.join('\n'), rest: rest.join('\n') };
}
