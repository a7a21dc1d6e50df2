/** Finds a commit's subject in what a person or a model wrote. */
import { visible } from './markdown/inert.js';

export const MAX_SUBJECT = 72;
/** A subject that is cut at a clause keeps at least this many characters. */
const LEAST_CUT = 24;

/** A heading or a remark that has only these words could stand above any change. */
const EMPTY_WORDS = new Set(
  `a all an and answer are been change changed changes check checks commit complete completed description did done
  everything final finished fix fixed fixes good great has have here i implementation is it made my now of ok okay
  overview pass passed passes passing perfect pr pull re ready report request result results s subject success
  successfully summary sure task test tests thanks that the this title update updated ve was welcome what why work
  you`.split(/\s+/),
);
const CLAUSE = /[,;:](?= )|[，；：、]| (?=[(–—-] ?|(?:so|because|which|since|but|and|by|when|while|instead|without) )/g;
const DANGLING =
  /(?: (?:a|an|and|are|as|at|be|but|by|for|from|if|in|into|is|it|its|no|not|of|on|or|should|so|than|that|the|their|to|when|which|with))+$/i;
const SENTENCE_END = /(?<!\b(?:e\.g|i\.e|etc|vs))[.!?](?=\s+[^a-z\s]|$)|[。！？]/;

const saysNothing = (text: string): boolean =>
  (text.toLowerCase().match(/\p{L}+/gu) ?? []).every((word) => EMPTY_WORDS.has(word));

/** Takes a line's Markdown off, but for its backticks. */
const plain = (line: string): string =>
  line
    .slice(0, 1000)
    .replace(/^\s*(?:#+|>|[-*+]|\d+[.)])\s+(?:\[[ x]\] )?/, '')
    .replace(/!?\[([^[\]]*)\]\([^()]*\)/g, '$1')
    .replace(/\*\*([^*]+)\*\*/g, '$1')
    .replace(/\s+/g, ' ')
    .replace(/(?<!\.)[.:]$| #+$/, '')
    .trim();

const firstLineOf = (text: string): string => visible(text.trimStart().slice(0, 1000)).split('\n')[0] ?? '';
const firstSentenceOf = (line: string): string => line.split(SENTENCE_END)[0] || line;

/** Leaves out a bracket or a quotation that a cut has left open. */
function closed(text: string): string {
  const opened = ['`', '"'].flatMap((mark) => (text.split(mark).length % 2 === 0 ? text.lastIndexOf(mark) : []));
  const bracket = text.lastIndexOf('(') > text.lastIndexOf(')') ? [text.lastIndexOf('(')] : [];
  return text.slice(0, Math.min(text.length, ...opened, ...bracket)).trimEnd() || text;
}

/** Gives the first line if it fits. Otherwise it is cut after a sentence, a clause or at least a word. */
export function subjectOf(text: string, limit = MAX_SUBJECT): string {
  const line = plain(firstLineOf(text));
  const sentence = line.length <= limit ? line : firstSentenceOf(line);
  if (sentence.length <= limit && (sentence === line || !saysNothing(sentence))) return sentence;
  const head = line.slice(0, limit + 1);
  const clause = [...head.matchAll(CLAUSE)].findLast(({ index }) => index >= LEAST_CUT)?.index;
  const word = head.lastIndexOf(' ');
  const cut = head.slice(0, clause ?? (word > 0 ? word : limit)).replace(/[\ud800-\udbff]$/, '');
  return closed(cut)
    .replace(DANGLING, '')
    .replace(/[\s,;:.–—-]+$/, '');
}

/** Gives the text with its lines, cut after a word if it is longer than `limit`. */
export function startOf(text: string, limit: number): string {
  const whole = text.trim();
  return whole.length <= limit
    ? whole
    : `${whole
        .slice(0, limit - 2)
        .replace(/\s+\S{0,80}$/, '')
        .toWellFormed()} …`;
}

/** Gives a subject from the first sentence that says something, if the text's first line has one. */
export function gistOf(text: string): string | undefined {
  const line = firstLineOf(text.replace(/^\s*#.*\n/, ''));
  const sentences = line.startsWith('```') ? [] : plain(line).split(SENTENCE_END);
  const sentence = sentences.map((each) => each.trim()).find((each) => !saysNothing(each));
  const told = sentence?.replace(/^I(?:['’]ve| have)? (\w)/, (_all, first: string) => first.toUpperCase());
  return told && subjectOf(told);
}

export interface Titled {
  title?: string;
  /** The answer describes the whole change anew. */
  isRevised: boolean;
  /** This is the answer without its title. */
  text: string;
}

/** The prompt asks for the first of these. The others are what models write unasked, and count only at the start. */
const TITLES = [
  /^# +(.+)$/m,
  /^(?:#+ +|\*\*)?(?:(?:PR|pull request|commit) )?(?:title|subject)(?::\*\*|\*\*:|:) *(.+)(?=\n|$)/i,
  /^#{2,3} +(\S+(?: \S+){2,})(?=\n|$)/,
  /^\*\*(\S+(?: [^\s*]+){2,})\*\*(?=\n|$)/,
  /^(?=.{1,72}\n\n\S)(\p{L}\S*(?: \S+){2,}(?<![.:!?,]))\n/u,
];
const REVISED = /^revised ?: */i;
/** A model may make a remark before its title. */
const MOST_BEFORE_TITLE = 400;

export function titled(answer: string): Titled {
  const text = visible(answer).trim();
  for (const pattern of TITLES) {
    const found = pattern.exec(text);
    if (!found) continue;
    const { 0: line, 1: words = '', index } = found;
    const before = text.slice(0, index);
    const whole = plain(words).replace(/^(?:title|subject): */i, '');
    const title = whole.replace(REVISED, '');
    if (before.length > MOST_BEFORE_TITLE || /```|~~~/.test(before) || saysNothing(title)) continue;
    const subject = subjectOf(title);
    const parts = [subject !== title && title, text.slice(index + line.length).trim()];
    const remark = saysNothing(before) ? '' : before.trim();
    return { title: subject, isRevised: title !== whole, text: [remark, ...parts].filter(Boolean).join('\n\n') };
  }
  return { isRevised: false, text };
}
