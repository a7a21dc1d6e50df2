/** Splits a line into numbers, words, and stamps such as dates, whose digits measure nothing. */
import { type Quantity, quantityAt, unitAt } from '../../protocol/units.js';

interface Span {
  start: number;
  end: number;
}
export type NumberToken = Span & { kind: 'number'; quantity: Quantity };
export type Token = NumberToken | (Span & { kind: 'word' | 'stamp' });

const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?';
const WEEKDAY = '(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?';
const ZONE = /Z| ?[-+]\d\d:?\d\d| [A-Z]{1,3}[TC]\b/.source;
const CLOCK = String.raw`\d\d?:[0-5]\d(?::\d\d(?:[.,]\d+)?)?(?!:?\d)(?: ?[AaPp][Mm]\b)?(?:${ZONE})?`;
const STAMPS = [
  /[a-z]{2,10}:\/\/[^\s"',)]+/.source,
  String.raw`(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?/\d\d?/\d{4})(?:[T_ ]${CLOCK})?`,
  // A day and a month alone are too like a result, such as `Dec 12` for a decoder.
  String.raw`${WEEKDAY}(?:${MONTH} {1,2}\d\d?|\d\d?[ /-]${MONTH})(?:,?[ :]${CLOCK}|,?[ /-]\d{4}\b){1,2}`,
  // Versions and network addresses look alike.
  /(?:v?\d{1,9}(?:\.\d{1,9}){2,5}|v\d{1,9}(?:\.\d{1,9})?\b)(?:[-+]?[a-z][\w.]*|:\d+)?/.source,
  /0x[\da-fA-F]+|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/.source,
  /(?!\d{1,64}(?:e\d{1,3})?\b|[a-f]{1,64}\b)[\da-f]{7,64}\b/.source,
];
const STAMP = new RegExp(STAMPS.join('|'), 'y');
const CLOCK_TIME = new RegExp(CLOCK, 'y');
/** No clock shows `0:01.25` or `0:00:05`. Any other time is a duration only if the words before it say so. */
const DURATION =
  /\d{1,4}:\d\d\.\d|0:\d\d:\d\d|(?<=(?:elapsed|took|duration|wall|real|runtime)(?: time)?[ :="]{1,9})\d/iy;
export const NAN_SPELLINGS = /[-+−]?(?:(?:nan(?:\(\w{1,9}\))?|inf(?:inity)?)(?=(?:[mnuµ]?s)?(?!\w|[-./]\w))|∞)/.source;
const NOT_A_NUMBER = new RegExp(NAN_SPELLINGS, 'iy');
/** Some loggers write INF for their level. */
const LOG_LEVEL = /INF\]? +[A-Za-z]{3}/y;
const NO_VALUE = /(?:none|null|nil|undefined|n\/a)\b(?![-./]\w)/iy;
/** A name takes in its digits, as `p95`, `utf-8` and `out/2/a.txt` do. */
const NAME = /(?:[~.]{0,2}\/(?=[\w.])\.?\w|[A-Za-z_])(?:\w|[-.@/\\](?=\w)|\/\.)*|(?:(?![A-Za-z])\p{L})+/uy;
const NUMBERED_FILE = /\d[\w/-]{0,80}\.[a-z]{1,5}\b/y;

function endOf(pattern: RegExp, line: string, at: number): number | undefined {
  pattern.lastIndex = at;
  return pattern.test(line) ? pattern.lastIndex : undefined;
}

/** Reads a number, or `nan`, `inf` or `None` in its place. */
export function numberAt(line: string, start: number): NumberToken | undefined {
  const found = quantityAt(line, start);
  if (found) {
    const { end, ...quantity } = found;
    return { kind: 'number', start, end, quantity };
  }
  const spelled = endOf(NOT_A_NUMBER, line, start) ?? endOf(NO_VALUE, line, start);
  if (!spelled || endOf(LOG_LEVEL, line, start)) return undefined;
  return { kind: 'number', start, end: unitAt(line, spelled).end, quantity: { value: Number.NaN } };
}

/** Whether a token is a word such as `None`, which is far more often prose than a failed measurement. */
export const isNoValue = (line: string, { start }: Token): boolean => endOf(NO_VALUE, line, start) !== undefined;

function tokenAt(line: string, start: number): Token | undefined {
  const clockEnd = endOf(DURATION, line, start) ? undefined : endOf(CLOCK_TIME, line, start);
  const stampEnd = endOf(STAMP, line, start) ?? clockEnd;
  if (stampEnd) return { kind: 'stamp', start, end: stampEnd };
  const fileEnd = endOf(NUMBERED_FILE, line, start);
  if (fileEnd) return { kind: 'word', start, end: fileEnd };
  // After a word or a number, a hyphen is no sign and a slash begins no path.
  const isJoined = /\w[-+−./]/.test(line.slice(Math.max(0, start - 1), start + 1));
  // A row of dots may lead up to a number.
  if (isJoined || (line[start] === '.' && line[start - 1] === '.')) return undefined;
  const number = numberAt(line, start);
  if (number) return number;
  const end = endOf(NAME, line, start);
  return end ? { kind: 'word', start, end } : undefined;
}

export function tokensOf(line: string): Token[] {
  const tokens: Token[] = [];
  for (let at = 0; at < line.length; ) {
    const token = line[at] === ' ' ? undefined : tokenAt(line, at);
    if (token) tokens.push(token);
    at = token?.end ?? at + 1;
  }
  return withSharedUnits(line, tokens);
}

/** In `12.5 ± 0.3 ms`, the unit is that of both numbers. */
function withSharedUnits(line: string, tokens: Token[]): Token[] {
  return tokens.map((token, index) => {
    const next = tokens[index + 1];
    if (token.kind !== 'number' || token.quantity.unit || next?.kind !== 'number') return token;
    const { unit } = next.quantity;
    const isShared = unit && unit !== '%' && /^ ?(±|\+\/?-) *$/.test(line.slice(token.end, next.start));
    return isShared ? { ...token, quantity: { ...token.quantity, unit } } : token;
  });
}

export const numbersOf = (line: string): NumberToken[] => tokensOf(line).filter((token) => token.kind === 'number');
