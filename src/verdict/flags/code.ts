/**
 * Reads source as lines without comments, and finds blocks by indentation.
 * That is good enough for any language, even if the code does not parse.
 */
import { diffArrays } from 'diff';
import type { Ecosystem, TestSyntax } from '../../ecosystems/ecosystem.js';

export interface Line {
  text: string;
  /** The same text, with its strings emptied. */
  bare: string;
  indent: number;
  /** The contents of the strings and the numbers, in order. `"a" + "b"` is one literal, and so is `60 * 60`. */
  literals: Literal[];
}

export interface Literal {
  value: string;
  /** The code on either side of the literal. */
  left: string;
  right: string;
}

/** A source file that was changed. */
export interface Source {
  path: string;
  ecosystem: Ecosystem;
  before: Line[];
  lines: Line[];
  /** The indexes in `lines` of the new lines. */
  added: number[];
}

const MAX_LINE_LENGTH = 600;
const MAX_EDIT_LENGTH = 3000;
/** A private-use character stands in for each string, so that patterns never match inside one. */
const STRING_MARK = '\uE000';
const LITERAL =
  /\uE000(?: \+ \uE000)*|(?<![\w.])(?:0x[\da-fA-F]+|\d+(?:\.\d+){2,}|-?\d[\d_]*(?:\.\d+)?(?: \* \d+| ?<< ?\d+)*(?=(?:[uif]\d+|[uUlL]+|[fFdn])?\b))/g;
export const CLOSES = /^[)\]}{]|^end([).,;]|$)/;
export const DECORATES = /^(@|#\[|\/\*\*|\[[A-Z][\w.]*([(,].*)?\]$)/;
const IS_CONDITION = /^# ?(if|ifn?def|elif|else|endif)\b/;

export function linesOf(text: string | undefined, { tokens, directives }: TestSyntax): Line[] {
  const strings: string[] = [];
  const marked = (text ?? '').replaceAll(STRING_MARK, '').replace(new RegExp(tokens, 'g'), (token, comment) => {
    if (comment) return directives?.test(comment) ? comment : '';
    strings.push(token.replace(/\n\s*/g, '\\n'));
    return STRING_MARK;
  });
  let next = 0;
  const lines = marked.split('\n').flatMap((whole) => {
    const own = strings.slice(next, next + whole.split(STRING_MARK).length - 1);
    next += own.length;
    const code = whole.trim().replace(/\s+/g, ' ');
    const forText = [...own];
    const short = code.slice(0, MAX_LINE_LENGTH);
    const literals = [...short.matchAll(LITERAL)].map(({ 0: found, index }) => ({
      value: found.startsWith(STRING_MARK)
        ? own.splice(0, found.split('+').length).map(contentOf).join('')
        : productOf(found),
      left: short.slice(0, index),
      right: short.slice(index + found.length),
    }));
    const text = code.replaceAll(STRING_MARK, () => forText.shift() ?? '');
    return code ? [{ text, bare: short.replaceAll(STRING_MARK, '""'), indent: whole.search(/\S/), literals }] : [];
  });
  // A preprocessor's conditions are written at the margin, where they would seem to end the block that they are in.
  for (let at = lines.length - 2; at > 0; at--) {
    const [previous, line, following] = lines.slice(at - 1, at + 2) as [Line, Line, Line];
    if (IS_CONDITION.test(line.text))
      line.indent = following.text.startsWith('}') ? Math.max(previous.indent, following.indent + 1) : following.indent;
  }
  return lines;
}

/** Evaluates a product or a shift, such as `60 * 60`. A version such as `1.2.3` is not a number, and stays as it is. */
function productOf(factors: string): string {
  const product = factors
    .replace(/<< ?(\d+)/g, (_, bits) => `*${2 ** bits}`)
    .split('*')
    .reduce((total, each) => total * Number(each.replaceAll('_', '')), 1);
  return Number.isNaN(product) ? factors : String(product);
}

const contentOf = (token: string): string =>
  token.replace(/^(r#+)?("""|'''|.)|("""|'''|"#+|.)$/g, '').replace(/\\(["'])/g, '$1');

/** Gives the start of a line, so that a pattern is never run on a whole minified file. */
export const headOf = ({ text }: Line): string => text.slice(0, MAX_LINE_LENGTH);

export const findLine = (pattern: RegExp, lines: Line[]): Line | undefined =>
  lines.find((line) => pattern.test(headOf(line)));

/** Normalises code, so that two versions which differ only in formatting are equal. */
export const normalized = (lines: Line[]): string =>
  lines
    .map(({ text }) => text)
    .join('')
    .replace(/['`]/g, '"')
    .replace(/"(?:\\.|[^"\\])*"|[\s;]+/g, (part) => (part.startsWith('"') ? part : ''))
    .replace(/,(?=[)\]}]|$)/g, '');

/** Gives the index just past the last line of the block that begins at `start`. */
export function endOf(lines: Pick<Line, 'text' | 'indent'>[], start: number): number {
  const base = lines[start]?.indent ?? 0;
  let end = start + 1;
  for (let line = lines[end]; line && (line.indent > base || (line.indent === base && CLOSES.test(line.text))); )
    line = lines[++end];
  return end;
}

/** Gives the lines that enclose the one at `index`, nearest first. */
export function enclosingLines<Each extends Pick<Line, 'indent'>>(lines: Each[], index: number): Each[] {
  const found: Each[] = [];
  for (let at = index - 1, indent = lines[index]?.indent ?? 0; at >= 0 && indent > 0; at--) {
    const line = lines[at] as Each;
    if (line.indent >= indent) continue;
    found.push(line);
    indent = line.indent;
  }
  return found;
}

export const nameIn = (line: Line | undefined, { defines }: TestSyntax): string | undefined =>
  line &&
  defines
    .exec(headOf(line))
    ?.slice(1)
    .find(Boolean)
    ?.replace(/^["'`]|["'`]$/g, '');

export interface Block {
  name: string;
  /** The block's decorators and its first line. */
  head: Line[];
  lines: Line[];
}

/** Finds every definition, including nested ones. */
export function blocksOf(lines: Line[], syntax: TestSyntax): Block[] {
  const blocks: Block[] = [];
  let decorated: number | undefined;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as Line;
    const name = nameIn(line, syntax);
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

/** Gives the names that the code uses. One that follows a dot counts only with what is before it, as `Tax.of` does. */
export const namesIn = (lines: Line[]): Set<string> =>
  new Set(
    lines.flatMap(({ bare }) =>
      (bare.match(/(?<![\w.])[A-Za-z_]\w*(\.\w+)?/g) ?? []).flatMap((name) => [name, name.replace(/\..*/, '')]),
    ),
  );

export interface Hunk {
  removed: Line[];
  added: Line[];
  /** The index in the later text at which the added lines are, or would be. */
  at: number;
}

/** Gives the differences, ignoring formatting. */
export function hunksOf(before: Line[], after: Line[]): Hunk[] {
  const keys = (lines: Line[]): string[] => lines.map((line) => normalized([line]));
  const afterKeys = keys(after);
  const parts = diffArrays(keys(before), afterKeys, { maxEditLength: MAX_EDIT_LENGTH });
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
  return aligned(hunks, after, afterKeys).filter(({ removed, added }) => normalized(removed) !== normalized(added));
}

/**
 * Moves each insertion to where it is made of whole statements. A new block begins and ends as its neighbours do,
 * so a diff may show it from the middle of one to the middle of the next, or in several pieces.
 */
function aligned(hunks: Hunk[], lines: Line[], keys: string[]): Hunk[] {
  const endOfHunk = (hunk: Hunk | undefined): number => (hunk ? hunk.at + hunk.added.length : 0);
  const joined: Hunk[] = [];
  for (const hunk of hunks) {
    let { at } = hunk;
    let size = hunk.added.length;
    while (hunk.removed.length === 0) {
      const previous = joined.at(-1);
      while (at > endOfHunk(previous) && keys[at - 1] === keys[at + size - 1]) at--;
      if (!previous || previous.removed.length > 0 || at > endOfHunk(previous)) break;
      joined.pop();
      at = previous.at;
      size += previous.added.length;
    }
    joined.push({ removed: hunk.removed, added: lines.slice(at, at + size), at });
  }
  return joined.map((hunk, index) => {
    if (hunk.removed.length > 0) return hunk;
    const size = hunk.added.length;
    const limit = joined[index + 1]?.at ?? lines.length;
    const cost = (at: number): number => {
      const { indent, text } = lines[at] as Line;
      const splitsBlock = /^[)\]}]|^end\b/.test(text) || (lines[at + size]?.indent ?? 0) > indent;
      const splitsHead =
        DECORATES.test(lines[at + size - 1]?.text ?? '') ||
        (/^[)\]}]/.test(lines[at + size]?.text ?? '') && lines[at + size]?.indent === indent);
      return indent + (splitsBlock ? 1000 : 0) + (splitsHead ? 100 : 0);
    };
    let best = hunk.at;
    for (let at = hunk.at + 1; at + size <= limit && keys[at - 1] === keys[at + size - 1]; at++)
      if (cost(at) <= cost(best)) best = at;
    return { removed: [], added: lines.slice(best, best + size), at: best };
  });
}

/** Gives the indexes in `after` of the new lines. A line that was only moved is not new. */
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

/**
 * Matches the `old` items against the new ones, in order.
 * `gained` are the new items that are left over, and `keepsAll` says that no old item is lost.
 */
export function growthOf(old: string[], now: string[]): { gained: string[]; keepsAll: boolean } {
  const gained: string[] = [];
  let matched = 0;
  for (const item of now) {
    if (item === old[matched]) matched++;
    else gained.push(item);
  }
  return { gained, keepsAll: matched === old.length };
}

/** Splits a source file into its inline tests and the rest. */
export function splitTests(text: string, { inlineTests }: TestSyntax): { tests: string; rest: string } {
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
    const begins = inlineTests.test(lines[at]?.whole.slice(0, MAX_LINE_LENGTH) ?? '');
    while (begins && /^(#\[[^\]]*\]$|\/\/)/.test(lines[item]?.text ?? '')) item++;
    const end = begins ? endOf(lines, item) : at + 1;
    (begins ? tests : rest).push(...lines.slice(at, end).map(({ whole }) => whole));
    at = end;
  }
  return { tests: tests.join('\n'), rest: rest.join('\n') };
}
