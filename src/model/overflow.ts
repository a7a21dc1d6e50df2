/** Recognises an overflow by its meaning: one sentence speaks of the prompt, and of there being too much of it. */
import type { Usage } from '../protocol/conversation.js';

const PROMPT =
  /\b(?:context|prompt|inputs?|tokens?|conversation|messages?|history|sequence|payload|n ctx|model len(?:gth)?)\b|\brequest (?:body|entity|size|(?:is |was )?too)/;
const EXCESS =
  /exceed|\btoo (?:long|large|big|many|much)|overflow|oversize|(?:longer|larger|greater|bigger|more(?: \w+)?) than|\b(?:over|above|beyond|past) (?:the|its|this)\b.{0,40}(?:limit|max|window|length|size|capacity)|surpass|(?:not|n't) fit|\bis full|out of (?:context|room)|(?:limit|length|window) (?:was |has been )?reached|reached (?:the|its) (?:max|context)|max(?:imum)? (?:context|prompt|input|sequence) (?:length|size|window)|reduce (?:the|your) (?:length|size|prompt|input)|shorten|(?:tokens|length).{0,40}(?:must|should) (?:be|have) (?:<=|less|at most|\[)|(?:must have|at most|only|up to) (?:less than )?\d+ (?:\w+ )?tokens|max tokens must be at least 1, got -|not enough (?:context|room)|(?:context|window) (?:is |was )?exhausted|\d >=? (?:n ctx:? )?\d{3}/;
/** Each row has one language's words for the prompt and for excess. A sentence must match both. */
const LANGUAGES: [prompt: RegExp, excess: RegExp][] = [
  [PROMPT, EXCESS],
  [/kontext|eingabe|token/, /überschr|übersteig|zu (?:lang|groß|viele)/],
  [/contexte|entrée|jetons|requête|token/, /dépass|trop (?:long|grand|de jetons|de tokens)/],
  [
    /contexto|contesto|entrada|token/,
    /exced|supera\b|ultrapass|(?:demasiad[oa]s?|muito|troppo) (?:larg|l[ou]ng|token)/,
  ],
  [/контекст|токен|промпт/, /превыш|слишком/],
  [/上下文|输入|輸入|长度|長度|token/, /超[过過出长長限]|[过過太][长長]/],
  [/コンテキスト|トークン|入力/, /超え|超過|長すぎ/],
  [/컨텍스트|토큰|입력/, /초과|너무 [길깁]/],
];
/**
 * These words mark a limit on something other than the prompt, such as time. "Input should be" is a validator's phrase,
 * in which "input" means a field's value.
 */
const OTHER_LIMIT =
  /deadline|time(?:d | )?out|time limit|took |retries|cancell?ed|quota|output limit|(?<!\w )input should be|more than one|too many (?:images|tools|functions)/;
const PROMPT_COUNT = /(\d+) (?:input |prompt )?tokens|(?:input|prompt) tokens: (\d+)/g;
/** A number below this in an error is more likely a status code than a window. */
const SMALLEST_WINDOW = 600;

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
  /** This many tokens were reserved for the reply. */
  output: number | undefined;
}

export function readOverflow(text: string): Overflow | undefined {
  const plain = normalise(text);
  const first = (patterns: RegExp[], least = 1) =>
    patterns.map((pattern) => Number(pattern.exec(plain)?.[1])).find((n) => n >= least);
  // A limit in bytes or characters says little about the window.
  const inTokens = /\btokens?\b|[ck]ontext|ctx|model len|input length/.test(plain);
  const window = inTokens ? first(WINDOW, SMALLEST_WINDOW) : undefined;
  if (!plain.split(/\n|\. /).some(describesOverflow) && !countsOverflow(plain, window)) return undefined;
  return { window, input: first(INPUT), output: first(OUTPUT) };
}

function describesOverflow(sentence: string): boolean {
  return LANGUAGES.some((halves) => halves.every((half) => half.test(sentence))) && !OTHER_LIMIT.test(sentence);
}

/** An error needs no word for excess if it states a limit beside a larger count of tokens. */
function countsOverflow(plain: string, window: number | undefined): boolean {
  if (window === undefined || OTHER_LIMIT.test(plain)) return false;
  return [...plain.matchAll(PROMPT_COUNT)].some(([, before, after]) => Number(before ?? after) > window);
}

function normalise(text: string): string {
  return text
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .replace(/_/g, ' ')
    .replace(/[`"]|\B'|'\B/g, '')
    .replace(/(\d)[,.\u00a0\u202f](?=\d{3}\b)/g, '$1')
    .replace(/\b(\d+)k\b/g, '$1000');
}

/**
 * Says whether the server read less of the prompt than it was sent. Windows are powers of two, so a count that stops at
 * one is taken as proof. Any other low count may be only a gateway's way of counting.
 */
export function truncation(usage: Usage, promptTokens: number): 'certain' | 'possible' | undefined {
  if (usage.cachedTokens > 0 || usage.cacheWriteTokens) return undefined;
  const read = usage.inputTokens;
  if (read < 1008 || read * 2 > promptTokens) return undefined;
  const nearestPowerOfTwo = 2 ** Math.round(Math.log2(read));
  if (Math.abs(read - nearestPowerOfTwo) <= 16) return 'certain';
  return read * 3 < promptTokens ? 'possible' : undefined;
}
