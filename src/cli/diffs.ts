/** Diffs, for a person. */
import { hunksIn, numberedLines } from '../text/hunks.js';
import { counted, printable } from '../text/strings.js';
import type { Colour, Paint } from './output.js';

const COLOURS: Record<string, Colour> = { '+': 'green', '-': 'red' };

/** One file's change with line numbers, in at most `most` lines. */
export function diffLines(diff: string, paint: Paint, most = Infinity, cut = (text: string): string => text): string[] {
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
  return rows.length > most
    ? [...rows.slice(0, most), paint('dim', `    … ${counted(rows.length - most, 'more line')}`)]
    : rows;
}

export function diffStat(diff: string): string {
  const count = (mark: string): number => diff.split(`\n${mark}`).length - 1;
  return `+${count('+')} −${count('-')}`;
}

/** A patch as git writes it. */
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
