/** Formats diffs for a person. */
import { hunksIn, numberedLines } from '../text/hunks.js';
import { counted, printable } from '../text/strings.js';
import type { Colour, Paint } from './output.js';

const COLOURS: Record<string, Colour> = { '+': 'green', '-': 'red' };

/** Formats one file's change with line numbers, cut off after `maxLines` lines. */
export function diffLines(
  diff: string,
  paint: Paint,
  maxLines = Infinity,
  cut = (text: string): string => text,
): string[] {
  const hunks = hunksIn(printable(diff).replaceAll('\t', '    ')).map(numberedLines);
  const width = `${hunks.at(-1)?.at(-1)?.number}`.length + 4;
  const rows = hunks.flatMap((lines, index) => [
    ...(index > 0 ? [paint('dim', '⋮'.padStart(width))] : []),
    ...lines.map(({ mark, number, text }) =>
      paint(
        COLOURS[mark] ?? 'dim',
        cut(`${`${mark === '\\' ? '' : number}`.padStart(width)} ${mark} ${text}`.trimEnd()),
      ),
    ),
  ]);
  return rows.length > maxLines
    ? [...rows.slice(0, maxLines), paint('dim', `    … ${counted(rows.length - maxLines, 'more line')}`)]
    : rows;
}

export function diffStat(diff: string): string {
  const count = (mark: string): number => diff.split(`\n${mark}`).length - 1;
  return `+${count('+')} −${count('-')}`;
}

/** Colours a patch as git writes it. */
export function patchLines(patch: Buffer, paint: Paint): string[] {
  const colourOf = (line: string): Colour | undefined =>
    line.startsWith('diff ') ? 'bold' : /^(\+\+\+|---) /.test(line) ? undefined : COLOURS[line.charAt(0)];
  return printable(patch.toString())
    .trimEnd()
    .split('\n')
    .map((line) => {
      const colour = colourOf(line);
      return colour ? paint(colour, line) : line;
    });
}
