/** Finds the numbers in output of no known format, and labels each with the shape of its line. */
import type { Candidate } from './candidate.js';
import { patternsFor } from './line-pattern.js';
import { isNoValue, type NumberToken, type Token, tokensOf } from './tokens.js';
import { labelWord } from './words.js';

/** This is the label of a number that has a line to itself. */
export const BARE = '#';
/** A label holds this many tokens on each side of its number. */
const REACH = 10;
const MAX_LABEL = 200;
const CONTEXT = 40;

const COUNTERS = [
  'epoch|step|iter|iteration|batch|fold|episode|generation|seed',
  'run|round|trial|attempt|try|sample|rep|repeat|warm-?up|stage|phase',
  'worker|thread|shard|job|pid|port|line',
];
/** A whole number with no unit is a counter or an address if one of these comes before it. */
const BEFORE_COUNTER = [
  new RegExp(String.raw`(?<![a-z/]|per )(?:${COUNTERS.join('|')})["']?[ \t]*[:=]?[ \t]*[[(]? *$`, 'i'),
  /(?:#|\b(?:localhost|node):|\w\.[a-z]{1,4}[:(])$/,
];
const BEFORE_VERSION = /\bversion["']?[ :="]*$|\b(?:python|node|java|ruby|perl|php|gcc|clang|cuda) $/i;
/** These join a counter to its total, or a line to its column. */
const JOINS_COUNTERS = /^(?: ?\/ ?| of |[:,])$/;

/** Says which numbers of a line are asides. */
function asidesOf(line: string, numbers: NumberToken[]): Set<Token> {
  const asides = new Set<Token>();
  let counter: Token | undefined;
  for (const token of numbers) {
    const before = line.slice(Math.max(0, token.start - CONTEXT), token.start);
    const after = line.slice(token.end, token.end + CONTEXT);
    const isWhole = /^\d[\d,]*$/.test(line.slice(token.start, token.end));
    const isProgress = /\[ *$/.test(before) && /^ ?\/ *\d+\]/.test(after);
    const continues = counter !== undefined && JOINS_COUNTERS.test(line.slice(counter.end, token.start));
    const isOrdinal = /^(?:st|nd|rd|th)\b/.test(after);
    const isCounter =
      isWhole && (isProgress || continues || isOrdinal || BEFORE_COUNTER.some((pattern) => pattern.test(before)));
    counter = isCounter ? token : undefined;
    const isSpread = /(?:±|\+\/?-) *$/.test(before);
    const isVersion = BEFORE_VERSION.test(before) && !token.quantity.unit;
    if (isCounter || isSpread || isVersion || isNoValue(line, token)) asides.add(token);
  }
  return asides;
}

function candidatesOfLine(line: string, offset: number): Candidate[] {
  const tokens = tokensOf(line);
  const numbers = tokens.filter((token) => token.kind === 'number');
  const asides = asidesOf(line, numbers);
  const shaping = tokens.filter(({ kind }) => kind !== 'stamp');
  const shape = shaping.map(({ kind, start, end }) => (kind === 'word' ? labelWord(line.slice(start, end)) : 'N'));
  const trimmedLength = line.trim().length;
  return shaping.flatMap((token, index) => {
    if (token.kind !== 'number') return [];
    const before = shape.slice(Math.max(0, index - REACH), index).join(' ');
    const after = shape.slice(index + 1, index + 1 + REACH).join(' ');
    const isBare = token.end - token.start === trimmedLength;
    return {
      quantity: token.quantity,
      at: offset + token.start,
      label: isBare ? BARE : `${before.slice(-MAX_LABEL / 2)} (#) ${after.slice(0, MAX_LABEL / 2)}`.trim(),
      isAside: asides.has(token),
      patterns: () => patternsFor(line, tokens, token),
    };
  });
}

export function labelledNumbers(text: string): Candidate[] {
  return [...text.matchAll(/[^\n]+/g)].flatMap((line) => candidatesOfLine(line[0], line.index));
}
