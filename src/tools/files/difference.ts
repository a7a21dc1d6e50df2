/** Shows what a file tool changes: as a diff for the person, and as the new lines for the model. */
import { structuredPatch } from 'diff';
import { type Hunk, hunksAsText, numberedLines } from '../../text/hunks.js';
import { counted } from '../../text/strings.js';
import { decode, numbered, sniff } from './text.js';

const MAX_BYTES = 2 * 2 ** 20;
/**
 * The time to find a diff grows with the square of the edits. Beyond this many, the file is shown as replaced whole.
 */
const MAX_EDIT_LENGTH = 600;
const FOR_THE_MODEL = { lines: 20, width: 200 };

function textOf(bytes: Buffer): string | undefined {
  const format = bytes.length <= MAX_BYTES ? sniff(bytes) : undefined;
  return format && decode(bytes.subarray(format.bom), format.encoding).replaceAll('\r\n', '\n');
}

/** Gives no hunks for a file that is binary or large. For a new file, `oldStart` is 0. */
function hunksOf(before: Buffer | undefined, after: Buffer, context: number): Hunk[] {
  const from = before ? textOf(before) : '';
  const to = textOf(after);
  if (from === undefined || to === undefined) return [];
  const marked = (mark: string, text: string): string[] =>
    text
      ? text
          .replace(/\n$/, '')
          .split('\n')
          .map((line) => mark + line)
      : [];
  const patch = before && structuredPatch('', '', from, to, '', '', { context, maxEditLength: MAX_EDIT_LENGTH });
  return patch?.hunks ?? [{ oldStart: before ? 1 : 0, newStart: 1, lines: marked('-', from).concat(marked('+', to)) }];
}

export const diffOf = (before: Buffer | undefined, after: Buffer, limit: number): string | undefined =>
  hunksAsText(hunksOf(before, after, 3), limit) || undefined;

/** Gives the changed lines, numbered as `read` numbers them, so that the model need not read the file again. */
export function changedLines(before: Buffer, after: Buffer): string {
  const { lines, width } = FOR_THE_MODEL;
  const now = hunksOf(before, after, 1)
    .flatMap(numberedLines)
    .filter(({ mark }) => mark === '+' || mark === ' ');
  const shown = now
    .slice(0, lines)
    .map(({ number, text }) => numbered(number, text.length > width ? `${text.slice(0, width)}…` : text));
  const rest = now.length > lines ? [`[and ${counted(now.length - lines, 'more line')}]`] : [];
  return now.length > 0 ? ['', 'It now reads:', ...shown, ...rest].join('\n') : '';
}
