/** Reads the number that `--metric-pattern` picks. */
import { isUnit, unitAt } from '../../protocol/units.js';
import { patternProblem } from '../../text/pattern.js';
import { type Found, lineBounds, shownLine } from './candidate.js';
import { benchmarkCells } from './pytest-benchmark.js';
import { type LastMatch, lastMatch } from './search.js';
import { NAN_SPELLINGS, numberAt, numbersOf } from './tokens.js';
import { withoutLongLines } from './tools.js';

const NOT_A_NUMBER = new RegExp(NAN_SPELLINGS, 'gi');
const NAMED_UNIT = /[([](?:\w{1,20} in )?([^\s()[\]]{1,20})[)\]]/g;

/**
 * Reads the number in a match's group. A group that catches only a part of a number gets all of it, so that
 * `([\d.]+)` does not read `9e-05` as 9. It is left as it is if the rest of the match spells out the other part.
 */
export function numberOf(text: string, { match, group: [start, end] }: LastMatch): Found | undefined {
  const caught = text.slice(start, end).trimStart();
  const from = end - caught.length;
  const [lineStart, lineEnd] = lineBounds(text, from);
  const line = text.slice(lineStart, lineEnd);
  const whole = numbersOf(line).find((token) => lineStart + token.end > from && lineStart + token.start < end);
  if (whole) {
    const at = lineStart + whole.start;
    const leftOut =
      text.slice(Math.max(at, match[0]), from) + text.slice(end, Math.min(lineStart + whole.end, match[1]));
    if (!/[\d,]/.test(leftOut)) return { quantity: whole.quantity, at };
  }
  const part = numberAt(caught, 0)?.quantity;
  return part && { quantity: { unit: unitAt(text, end).unit, ...part }, at: from };
}

const unitsNamedIn = (line: string): string[] =>
  [...line.matchAll(NAMED_UNIT)].map(([, unit = '']) => unit).filter(isUnit);

/** Finds the unit of a number that has none beside it: before it on its line, or in the header of its table. */
function unitFromHeader(text: string, at: number): string | undefined {
  const cell = benchmarkCells(withoutLongLines(text)).find((each) => each.at === at);
  if (cell) return cell.quantity.unit;
  const [own = '', ...above] = text.slice(0, at).split('\n').reverse();
  const inLine = unitsNamedIn(own.slice(numbersOf(own).at(-1)?.end)).at(-1);
  if (inLine) return inLine;
  // A header is the nearest line that has words and no numbers.
  const header = above.find((line) => line === '' || (/[A-Za-z]/.test(line) && numbersOf(line).length === 0));
  const units = new Set(unitsNamedIn(header ?? ''));
  return units.size === 1 ? [...units][0] : undefined;
}

function withoutNans(line: string, standIn: string): string {
  if (line.search(NOT_A_NUMBER) < 0) return line;
  const starts = new Set(numbersOf(line).map(({ start }) => start));
  return line.replace(NOT_A_NUMBER, (word, at: number) => (starts.has(at) ? standIn : word));
}

/**
 * A pattern for digits passes over `nan`, and would read an earlier line. So each `nan` is replaced with other digits
 * in the form that the pattern took, and the reading must stay as it was.
 */
function hidesNan(pattern: string, text: string, { group }: LastMatch): boolean {
  const caught = text.slice(...group);
  const digits = /-?[\d.](?:[\d.,]|e[-+]?(?=\d))*/i.exec(caught)?.[0] ?? '0';
  const standIn = digits.replace(/\d/g, (digit) => (digit === '1' ? '2' : '1'));
  const filled = text.replace(/[^\n]+/g, (line) => withoutNans(line, standIn));
  const again = filled === text ? undefined : lastMatch(pattern, filled);
  if (again === 'too_slow') return true;
  const leading = (written: string): number | undefined => numbersOf(written)[0]?.quantity.value;
  return again !== undefined && leading(filled.slice(...again.group)) !== leading(caught);
}

/** Gives the number, or a string that says why there is none. */
export function readByPattern(pattern: string, text: string): Found | string {
  const problem = patternProblem(pattern);
  if (problem) return `--metric-pattern ${problem}`;
  const last = lastMatch(pattern, text);
  if (last === 'too_slow') return '--metric-pattern took too long to search its output';
  if (!last) return 'it printed nothing that --metric-pattern matches';
  const found = numberOf(text, last);
  if (!found) return `--metric-pattern picks no number in "${shownLine(text, last.group[0])}"`;
  const { value, unit = unitFromHeader(text, found.at) } = found.quantity;
  if (Number.isFinite(value) && hidesNan(pattern, text, last))
    return 'the last line for --metric-pattern has nan or inf';
  return { quantity: { value, unit }, at: found.at };
}
