/**
 * What `edit` does to a file's bytes.
 *
 * The file is held as a string of code units (bytes, or UTF-16 units) and is never decoded as a whole,
 * so whatever lies outside a match comes out as it went in.
 */
import { isUtf8 } from 'node:buffer';
import { findSpans, linesOf, nearest, type Overlooked, type Span } from './match.js';
import { decode, encode, numbered, type TextFormat, unitOf } from './text.js';

const MAX_MATCHES = 100_000;
const LISTED_MATCHES = 10;
const MAX_NEAREST_BYTES = 2 * 2 ** 20;

export interface Replacement {
  from: string;
  to: string;
  all: boolean;
  /** The largest result that may be built. */
  maxBytes: number;
}

export type Outcome = { bytes: Buffer; account: string } | { problem: string };

export function replace(bytes: Buffer, { encoding, bom }: TextFormat, request: Replacement): Outcome {
  if (request.from === '') return { problem: 'old_string is empty. Give the text to replace, or use write.' };
  if (request.from === request.to) return { problem: 'old_string and new_string are the same.' };
  const isUtf8File = encoding === 'utf-8';
  const toUnits = (part: Buffer) => (isUtf8File ? part.toString('latin1') : decode(part, encoding));
  const body = bytes.subarray(bom);
  const text = toUnits(body);
  const from = toUnits(encode(request.from, encoding));
  const to = toUnits(encode(request.to, encoding));

  const { spans, overlook } = search(text, from, request.all);
  if (spans.length === 0) {
    const readable = body.length > MAX_NEAREST_BYTES ? '' : decode(body, encoding);
    // If the edit seems to have been made already, the model is told.
    // It would otherwise read the file and try again for ever.
    const isMade = /\w/.test(request.to) && !request.from.includes(request.to) && readable.includes(request.to);
    const made = isMade ? 'The file holds new_string, so this edit may have been made already. ' : '';
    return { problem: `old_string was not found (0 matches). ${made}${adviceOnMiss(readable, request.from)}` };
  }
  if (spans.length > MAX_MATCHES) return { problem: `old_string has over ${MAX_MATCHES} matches. Use sed.` };
  const matches = describe(text, spans);
  if (spans.length > 1 && !request.all) {
    return { problem: `old_string has ${matches}. Add nearby lines to single one out, or set replace_all.` };
  }
  // The size is estimated before the result is built, since many matches of a long replacement could fill the memory.
  if (spans.length * to.length * unitOf(encoding) > request.maxBytes) {
    return { problem: "the result would be over edit's size limit. Use sed." };
  }

  const edited = splice(text, spans, overlook === 'nothing' ? () => to : lineEndingFitter(text, from, to));
  if (edited === text) return { problem: 'the file already reads that way.' };
  const after = Buffer.concat([
    bytes.subarray(0, bom),
    isUtf8File ? Buffer.from(edited, 'latin1') : encode(edited, encoding),
    body.subarray(text.length * unitOf(encoding)),
  ]);
  const loose = overlook === 'trailingBlanks' ? ', ignoring spaces at the ends of lines' : '';
  const mixed = isUtf8File && to !== request.to && !isUtf8(body);
  const warning = mixed ? ' The new text is UTF-8, but other bytes in the file are not: check its encoding.' : '';
  return { bytes: after, account: `replaced ${matches}${loose}.${warning}` };
}

/** Tries the comparisons from strict to loose, and stops at the first that finds anything. */
function search(text: string, from: string, all: boolean): { spans: Span[]; overlook?: Overlooked } {
  // `read` shows no line endings, so they count only when the model spells one out.
  const order: Overlooked[] = from.includes('\r') ? ['nothing', 'endings'] : ['endings'];
  if (!all && /[^ \t\r\n]/.test(from)) order.push('trailingBlanks');
  for (const overlook of order) {
    const spans = findSpans(text, from, { overlook, overlaps: !all, limit: MAX_MATCHES + 1 });
    if (spans.length > 0) return { spans, overlook };
  }
  return { spans: [] };
}

function splice(text: string, spans: Span[], replacementFor: (span: Span) => string): string {
  const parts = spans.map((span, index) => text.slice(spans[index - 1]?.end ?? 0, span.start) + replacementFor(span));
  return parts.join('') + text.slice(spans.at(-1)?.end);
}

/**
 * Gives a function that fits the new text's line endings to each match, in order. A line that the edit only repeats
 * keeps its bytes. Any other takes the ending of the line that it replaces or is added next to.
 */
function lineEndingFitter(text: string, from: string, to: string): (span: Span) => string {
  const oldLines = from.split('\n');
  const newLines = to.split('\n');
  let sharedTail = 0;
  while (sharedTail < newLines.length && oldLines.at(-1 - sharedTail) === newLines.at(-1 - sharedTail)) sharedTail++;
  const lastNewline = text.lastIndexOf('\n');
  let newline = -1;

  return ({ start, end }) => {
    if (newline < end && newline < lastNewline) newline = end > lastNewline ? lastNewline : text.indexOf('\n', end);
    const found = text.slice(start, end).split('\n');
    const fitted = newLines.map((line, index) => {
      const last = index === newLines.length - 1;
      const inTail = last || index >= newLines.length - sharedTail;
      const oldIndex = inTail ? index + oldLines.length - newLines.length : Math.min(index, oldLines.length - 2);
      if (line === oldLines[oldIndex]) return found[oldIndex];
      const crlf = found[oldIndex]?.endsWith('\r') ?? text[newline - 1] === '\r';
      return !last && crlf && !line.endsWith('\r') ? `${line}\r` : line;
    });
    return fitted.join('\n');
  };
}

function describe(text: string, spans: Span[]): string {
  const lines = linesOf(text, spans.slice(0, LISTED_MATCHES));
  const more = spans.length > LISTED_MATCHES ? ' and on' : '';
  const count = spans.length === 1 ? '1 match' : `${spans.length} matches`;
  return `${count}, at ${lines.length === 1 ? 'line' : 'lines'} ${lines.join(', ')}${more}`;
}

function adviceOnMiss(text: string, from: string): string {
  if (from.includes('\uFFFD'))
    return '\uFFFD stands for bytes that are not UTF-8: match text beside it, not across it.';
  const wanted = from.replace(/\n$/, '').split('\n');
  if (wanted.every((line) => /^ *\d+\t/.test(line))) return 'Leave out the line numbers that read adds.';
  const lines = text.replace(/\r?\n$/, '').split(/\r?\n/);
  const start = nearest(lines, wanted);
  if (start === undefined) return 'Read the file, and copy the text exactly.';
  const excerpt = lines
    .slice(start, start + Math.min(wanted.length, 20))
    .map((line, index) => numbered(start + index + 1, line.length > 500 ? `${line.slice(0, 500)}…` : line));
  return `Copy the text exactly, with its spaces and tabs. The nearest is:\n${excerpt.join('\n')}`;
}
