/** GitHub acts on some plain words, even in a commit's message or a title. This module takes that power from them. */
import { printable } from '../strings.js';

/** These hide or reorder text. The joiners stay, since emoji and several scripts need them. */
const INVISIBLE = /[\u00ad\u061c\u180e\u200b\u200e\u200f\u2060-\u2064\ufeff\ufff9-\ufffb\u{e0000}-\u{e007f}]/gu;

const KEYWORD = 'close[sd]?|fix(?:e[sd])?|resolve[sd]?';
const GAP = String.raw`[\s:*_~\x60[(<>"'\\-]*`;
/** These are `#1`, `owner/name#1`, `GH-1` and an issue's URL. */
const REFERENCE = String.raw`[\w./-]{0,200}#\d|gh-\d|[\w.:/-]{1,300}/(?:issues|pull)/\d`;
const CLOSING = new RegExp(`(?:${KEYWORD})(?![a-z])(?=${GAP}(?:${REFERENCE}))`, 'gi');
/** The name after an opening fence is not shown. */
const LANGUAGE = String.raw`(?<=\x60{3})[a-z+#]+\n`;
const ACROSS_LINES = new RegExp(
  `(?<![a-z])(?:${KEYWORD})(?=[ :*_~\x60]*\n${GAP}(?:${LANGUAGE}${GAP})?(?:${REFERENCE}))`,
  'gi',
);

const MENTION = /(?<![a-z\d])@(?=[a-z\d])/gi;
const SKIPS_CI = /\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]/gi;

/** Leaves only what a reader sees, with `\n` for every line ending. */
export const visible = (text: string): string =>
  printable(text.toWellFormed().replace(/\r\n?|[\u2028\u2029]/g, '\n')).replace(INVISIBLE, '');

/**
 * "Fixes #1" closes the issue, and "Fixes issue #1" only links to it.
 * The pieces are read as one text, since a keyword and its reference may be in different styles.
 */
export function withoutClosing(pieces: string[]): string[] {
  const found = [...pieces.join('').matchAll(CLOSING)].reverse();
  let end = 0;
  return pieces.map((piece) => {
    const start = end;
    end += piece.length;
    let written = '';
    let from = 0;
    for (let match = found.at(-1); match && match.index + match[0].length <= end; match = found.at(-1)) {
      found.pop();
      const isPartOfWord = /[a-z]/i.test(piece[match.index - start - 1] ?? '');
      if (isPartOfWord) continue;
      const to = match.index + match[0].length - start;
      written += `${piece.slice(from, to)} issue`;
      from = to;
    }
    return written + piece.slice(from);
  });
}

/** Two texts that are each safe may close an issue together, if one ends with a keyword and the next starts with a reference. */
export const safelyJoined = (markdown: string): string => markdown.replace(ACROSS_LINES, '$& issue');

/**
 * Gives text for a commit's message or a title, which closes no issue, mentions nobody and skips no CI.
 * Neither has a way to escape a mention, so a space of no width follows the `@`.
 */
export function inert(text: string): string {
  return withoutClosing([visible(text)])
    .join('')
    .replace(MENTION, '@\u200b')
    .replace(SKIPS_CI, '($1)')
    .replace(/^skip-checks:/gim, 'skip checks:');
}
