/** Writes patterns that pick one number of a line, whatever the line's other numbers are. */
import { literally } from './candidate.js';
import type { NumberToken, Token } from './tokens.js';
import { wordPattern } from './words.js';

/** A pattern spells out at most this many tokens before its number. */
const MAX_TOKENS = 24;
const CLAUSE_BREAK = /[,;|(]/;

/** Padding, rules and progress bars grow and shrink, so only their kind is matched. */
function gapPattern(gap: string): string {
  if (gap.replace(/\s/g, '').length > 4 || /(\S)\1\1/.test(gap)) return '\\W+';
  const space = gap.includes('\t') ? '\\s' : ' ';
  return /^\s+$/.test(gap) ? `${space}+` : literally(gap).replace(/(?<=[:=|])\s*|\s+/g, `${space}*`);
}

function tokenPattern(line: string, token: Token, previous: Token | undefined): string {
  const text = line.slice(token.start, token.end);
  if (token.kind === 'word') return wordPattern(text, /^[\d,]+ $/.test(line.slice(previous?.start, token.start)));
  if (token.kind === 'stamp') return '.+?';
  // In a list such as `1,2,3`, a number that could take in its separator would make the search crawl.
  const separator = /^[^\w\s](?=\S)/.exec(line.slice(token.end, token.end + 2))?.[0];
  const rest = separator ? `[^${literally(separator)}\\s]+` : '\\S+';
  return text.includes(' ') ? `\\S+ ${rest}` : rest;
}

/** Matches the line from the token at `from` up to the one at `to`. From the first token, it is anchored. */
function leadUpTo(line: string, tokens: Token[], from: number, to: number): string {
  const pieces = tokens.slice(from, to).map((token, index) => {
    const gap = line.slice(token.end, tokens[from + index + 1]?.start);
    return tokenPattern(line, token, tokens[from + index - 1]) + gapPattern(gap);
  });
  const start = tokens[from]?.start ?? 0;
  if (from > 0) {
    const startsWord = from < to && /\w/.test(line.charAt(start));
    const boundary = /\s/.test(line.charAt(start - 1)) ? '(?<!\\S)' : '(?<![\\w.])';
    return `${startsWord ? '\\b' : boundary}${pieces.join('')}`;
  }
  const indent = line.slice(0, start);
  const isPadded = tokens[0]?.kind === 'number' || indent !== '';
  const margin = indent.trim() ? gapPattern(indent) : isPadded ? `${indent.includes('\t') ? '\\s' : ' '}*` : '';
  return `^${margin}${pieces.join('')}`;
}

/** Gives the index of the first of the words that lead up to a number within its clause. */
function clauseStart(line: string, tokens: Token[], index: number): number {
  let from = index;
  for (; from > 0 && index - from < MAX_TOKENS; from--) {
    const previous = tokens[from - 1];
    if (previous?.kind !== 'word' || CLAUSE_BREAK.test(line.slice(previous.end, tokens[from]?.start))) break;
  }
  return from;
}

/** Matches the word that follows a number, as in `12 errors`. It is '' if there is none. */
function nounAfter(line: string, [number, noun]: Token[]): string {
  const gap = line.slice(number?.end, noun?.start);
  if (!number || noun?.kind !== 'word' || gap.trim() !== '' || gap === '') return '';
  const unit = line.slice(number.start, number.end).includes(' ') ? ' \\S+' : '';
  const word = line.slice(noun.start, noun.end);
  // A word boundary would let `a.js` match `a.js.map` too.
  const boundary = /^\w+$/.test(word) ? '\\b' : '(?![\\w./-])';
  return `${unit}${gapPattern(gap)}${wordPattern(word, true)}${boundary}`;
}

export function patternsFor(line: string, tokens: Token[], number: NumberToken): string[] {
  const index = tokens.indexOf(number);
  const standsFree = /^[^\w\s]{0,2}(\s|$)/.test(line.slice(number.end, number.end + 3));
  const group = standsFree ? '(\\S+)' : '([-+.\\de]+)';
  const from = clauseStart(line, tokens, index);
  const noun = nounAfter(line, tokens.slice(index, index + 2));
  // In `loss 0.5 acc 0.9`, the word after a number belongs to the next one.
  const isNextKey = from < index && tokens[index + 2]?.kind === 'number';
  const clause = `${leadUpTo(line, tokens, from, index)}${group}${isNextKey ? '' : noun}`;
  const whole = `${leadUpTo(line, tokens, Math.max(0, index - MAX_TOKENS), index)}${group}`;
  const next = tokens.slice(index + 1, index + MAX_TOKENS).find(({ kind }) => kind === 'word');
  const ending = next ? `(?=.*${tokenPattern(line, next, number)})` : '(?=[^A-Za-z\\n]*$)';
  const hasWords = from < index || noun !== '';
  return [...(hasWords ? [clause] : []), `${whole}${noun}`, `${whole}${tokens.length === 1 ? '.{0,14}$' : ending}`];
}
