/** Separates what a metric printed from what dogged and the programs that launched it said around that. */
import { asShown } from '../../text/strings.js';

/** The lines on both sides of a gap in long output are cut, so their numbers may be too. */
const GAP = /(?<![^\n])[^\n]*\n\[… \d+ bytes left out[^\n]*…\]\n(?:[^\n]*\n(?=[^\n]))?/;
const CHATTER = [
  /^> (?:\S{1,200}@\S{0,80} \S.*|[\w:-]+(?=\n> ))(?:\n> .*)?/,
  /^(?:npm (?:warn|WARN|notice)\b|\(node:\d+\) |g?make(?:\[\d+\])?: |go: downloading ).*/,
  /^ {1,12}(?:Finished|Running|Downloaded|Updating|Locking|Blocking) (?:`|.*(?:target|crate|package|index)).*/,
];
const YARN = /^(?:yarn run v\d.*|\$ .*|Done in [\d.]+s\.)$/gm;
const LAUNCHERS = new RegExp(CHATTER.map(({ source }) => source).join('|'), 'gm');

/** Gives what the command itself printed, without the notes on how it ended. */
export function printedIn(output: string): string {
  const ending = output.lastIndexOf('\n[exit code');
  return asShown(ending < 0 ? output : output.slice(0, ending))
    .replace(GAP, '')
    .trimEnd();
}

/** Empties the lines of npm, yarn, make and cargo, and keeps every offset as it was. */
export function withoutChatter(text: string): string {
  const emptied = (lines: string): string => '\n'.repeat(lines.length);
  const rest = text.replace(LAUNCHERS, emptied);
  return /^yarn run v\d/m.test(text) ? rest.replace(YARN, emptied) : rest;
}
