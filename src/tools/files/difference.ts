/** What a file tool changes: as a diff for the person, and as the new lines for the model. */
import { structuredPatch } from 'diff';
import { type Hunk, hunksAsText, numberedLines } from '../../text/hunks.js';
import { counted } from '../../text/strings.js';
import { decode, numbered, sniff } from './text.js';

const LARGEST_BYTES = 2 * 2 ** 20;
/** Finding the shortest diff takes time by the square of this. Beyond it, the file is shown as replaced whole. */
const MOST_EDITS = 600;
const FOR_THE_MODEL = { lines: 20, width: 200 };

function textOf(bytes: Buffer): string | undefined {
  const format = bytes.length <= LARGEST_BYTES ? sniff(bytes) : undefined;
  return format && decode(bytes.subarray(format.bom), format.encoding).replaceAll('\r\n', '\n');
}

/** None for a file that is binary or large. The old lines of a new file start at 0. */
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
  const patch = before && structuredPatch('', '', from, to, '', '', { context, maxEditLength: MOST_EDITS });
  return patch?.hunks ?? [{ oldStart: before ? 1 : 0, newStart: 1, lines: marked('-', from).concat(marked('+', to)) }];
}

export const diffOf = (before: Buffer | undefined, after: Buffer, limit: number): string | undefined =>
  hunksAsText(hunksOf(before, after, 3), limit) || undefined;

/** Numbered as `read` does, so that the model need not read the file again to see how the edit fell. */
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
