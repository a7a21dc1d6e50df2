/** Overflows, known by their meaning: one sentence that speaks of the prompt, and of there being too much of it. */
import type { Usage } from '../protocol/conversation.js';

const PROMPT =
  /\b(?:context|prompt|inputs?|tokens?|conversation|messages?|history|sequence|payload|n ctx|model len(?:gth)?)\b|\brequest (?:body|entity|size|(?:is |was )?too)|上下文|输入|长度/;
const EXCESS =
  /exceed|\btoo (?:long|large|big|many|much)|overflow|oversize|(?:longer|larger|greater|bigger|more(?: \w+)?) than|\b(?:over|above|beyond|past) (?:the|its|this)\b.{0,40}(?:limit|max|window|length|size|capacity)|surpass|(?:not|n't) fit|\bis full|out of (?:context|room)|(?:limit|length|window) (?:was |has been )?reached|reached (?:the|its) (?:max|context)|max(?:imum)? (?:context|prompt|input|sequence) (?:length|size|window)|reduce (?:the|your) (?:length|size|prompt|input)|shorten|(?:tokens|length).{0,40}(?:must|should) (?:be|have) (?:<=|less|at most|\[)|(?:must have|at most|only|up to) (?:less than )?\d+ (?:\w+ )?tokens|max tokens must be at least 1, got -|超[过出长]|过长/;
/** "Context deadline exceeded" and its kin are about time. */
const OTHER_LIMIT = /deadline|time(?:d | )?out|time limit|took |retries|cancell?ed/;

const WINDOW = [
  /\bn ctx:? (\d{3,})/,
  /\d(?: tokens)? > (\d{3,})/,
  /(?:context (?:length|size|window)|limit|max(?:imum)?|allowed|at most|less than|up to|only|<=|\[1,)(?:(?!exceed|request|sent|got|code|:\s*\d+\s*\+)[^\d\n.]){0,45}(\d{3,})/,
  /(\d{3,})(?:[ -]tokens?)? (?:context|limit|window|max)/,
];
const INPUT = [
  /(\d+) (?:tokens )?(?:of text |in the |from the |in your )?(?:inputs?|messages|prompt)\b/,
  /(\d+) \+ \d+/,
];
const OUTPUT = [
  /(\d+) (?:tokens )?(?:in the |for the )?(?:output|completion|max (?:new )?tokens)\b/,
  /\d+ \+ (\d+)/,
  /tokens is too large: (\d+)/,
];

export interface Overflow {
  window: number | undefined;
  input: number | undefined;
  /** The tokens set aside for the reply. */
  output: number | undefined;
}

export function readOverflow(text: string): Overflow | undefined {
  const plain = plainWords(text);
  const overflows = (sentence: string) => PROMPT.test(sentence) && EXCESS.test(sentence) && !OTHER_LIMIT.test(sentence);
  if (!plain.split(/\n|\. /).some(overflows)) return undefined;
  const first = (patterns: RegExp[]) => patterns.map((pattern) => Number(pattern.exec(plain)?.[1])).find((n) => n > 0);
  // A limit in bytes or characters says little about the window.
  const window = /\btokens?\b|context|ctx|model len|input length/.test(plain) ? first(WINDOW) : undefined;
  return { window, input: first(INPUT), output: first(OUTPUT) };
}

function plainWords(text: string): string {
  return text
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .replace(/_/g, ' ')
    .replace(/[`"]|\B'|'\B/g, '')
    .replace(/(\d),(?=\d{3}\b)/g, '$1')
    .replace(/\b(\d+)k\b/g, '$1000');
}

/**
 * Whether the server read less than it was sent. Windows are powers of two, so a count that stops at one is taken as
 * proof; any other low count may be only a gateway's way of counting.
 */
export function truncation(usage: Usage | undefined, promptTokens: number): 'certain' | 'possible' | undefined {
  if (!usage || usage.cachedTokens > 0) return undefined;
  const read = usage.inputTokens;
  if (read < 1008 || read * 2 > promptTokens) return undefined;
  if (Math.abs(read - 2 ** Math.round(Math.log2(read))) <= 16) return 'certain';
  return read * 3 < promptTokens ? 'possible' : undefined;
}
