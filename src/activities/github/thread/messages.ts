/** Words a comment or a review as one message to the model. Only what people with write access wrote may be given to this. */
import type { Review, ReviewComment } from '../../../protocol/github.js';
import { clip, oneLine } from '../../../text/strings.js';
import type { Line } from './words.js';

const LONGEST_MESSAGE = 60_000;
const LONGEST_PARENT = 1500;
const LEFT_OUT = '> [A quotation is left out here.]';
const SUGGESTION = /^\s*(?:`{3,}|~{3,})suggestion\b/m;

/** A quotation may be of a stranger's comment, so only the lines that `isVouchedFor` stay. */
export function textOf(lines: Line[], isVouchedFor: (quote: string) => boolean): string {
  const shown = lines.map(({ text, isQuote }) => (!isQuote ? text : isVouchedFor(text) ? `> ${text}` : LEFT_OUT));
  return shown
    .filter((line, at) => line !== LEFT_OUT || shown[at - 1] !== LEFT_OUT)
    .join('\n')
    .trim();
}

/** `isEarly` says that a question waits, which the person had not seen when they wrote. */
export function commentMessage(author: string, where: string, text: string, isEarly: boolean): string {
  const when = isEarly ? ', before they could see your latest question' : '';
  return `${author} wrote on ${where}${when}:\n${clip(text, LONGEST_MESSAGE)}`;
}

export interface Remark {
  comment: Pick<ReviewComment, 'path' | 'line' | 'startLine' | 'side' | 'isOutdated' | 'commit'>;
  text: string;
  /** A reply has the earlier comments of its thread. One that may not be shown has no text. */
  earlier: { author: string; text?: string }[];
}

/** The diff's hunk is left out, since the model can read the file, and the hunk may hold anyone's words. */
export function whereOf({ path, line, startLine, side, isOutdated, commit }: Remark['comment']): string {
  const file = oneLine(path, 500);
  if (line === undefined) return isOutdated ? `${file}, on lines that have changed since` : `${file}, the whole file`;
  const lines = `${file}:${startLine !== undefined && startLine !== line ? `${startLine}-` : ''}${line}`;
  const old = side === 'LEFT' ? ', on the old side of the diff, as the file was before your change' : '';
  const outdated = isOutdated ? `, as of commit ${commit.slice(0, 12)}; those lines have changed since` : '';
  return `${lines}${old}${outdated}`;
}

function remarkText({ comment, text, earlier }: Remark): string {
  const before = earlier.flatMap(({ author, text }) =>
    text ? `Earlier, ${author} wrote there: ${clip(text, LONGEST_PARENT)}` : [],
  );
  const hidden =
    before.length < earlier.length &&
    'It is a reply in a thread with comments by people without write access, which are left out.';
  const suggests =
    SUGGESTION.test(text) && 'The suggestion block is the text that they propose in place of those lines.';
  return [`On ${whereOf(comment)}:`, text, suggests, hidden, ...before].filter(Boolean).join('\n');
}

const VERDICTS: Record<string, string> = { APPROVED: ', and approved it', CHANGES_REQUESTED: ', and asks for changes' };

export function reviewMessage(author: string, state: Review['state'], body: string, remarks: Remark[]): string {
  const head = `${author} reviewed the pull request${VERDICTS[state] ?? ''}${body ? `:\n${body}` : '.'}`;
  const parts = [head, ...remarks.map(remarkText)];
  // Each part is cut alone, so that a long review loses none of its places.
  const isLong = parts.join('').length > LONGEST_MESSAGE;
  return parts.map((part) => (isLong ? clip(part, Math.max(300, LONGEST_MESSAGE / parts.length)) : part)).join('\n\n');
}
