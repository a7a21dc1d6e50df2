/** A change to one file as the hunks of a unified diff, with no header. A line that starts with `\` is a remark. */
import { counted } from './strings.js';

export interface Hunk {
  oldStart: number;
  newStart: number;
  /** Each line begins with a space, `+`, `-` or `\`. */
  lines: string[];
}

/** Formats the hunks, and cuts them off at about `limit` characters. */
export function hunksAsText(hunks: Hunk[], limit: number): string {
  const all = hunks.flatMap(({ oldStart, newStart, lines }) => [`@@ -${oldStart} +${newStart} @@`, ...lines]);
  let charactersLeft = limit;
  const firstOverLimit = all.findIndex((line) => {
    charactersLeft -= line.length + 1;
    return charactersLeft < 0;
  });
  if (firstOverLimit < 0) return all.join('\n');
  const part = `${all[firstOverLimit]?.slice(0, 200).toWellFormed()}…`;
  return [
    ...all.slice(0, firstOverLimit),
    part,
    `\\ Too long to show whole: ${counted(all.length - firstOverLimit - 1, 'more line')}`,
  ].join('\n');
}

export const isCutShort = (hunks: string): boolean => hunks.includes('\n\\ Too long to show whole');

export function hunksIn(text: string): Hunk[] {
  const hunks: Hunk[] = [];
  for (const line of text.split('\n')) {
    const [, from, to] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
    if (from) hunks.push({ oldStart: Number(from), newStart: Number(to), lines: [] });
    else hunks.at(-1)?.lines.push(line);
  }
  return hunks;
}

/** Gives each line with its number in the new file, or in the old one if it was removed. */
export function numberedLines({ oldStart, newStart, lines }: Hunk): { mark: string; number: number; text: string }[] {
  let before = oldStart;
  let after = newStart;
  return lines.map((line) => {
    const mark = line.charAt(0);
    const number = mark === '-' ? before : after;
    if (mark === '-' || mark === ' ') before++;
    if (mark === '+' || mark === ' ') after++;
    return { mark, number, text: line.slice(1) };
  });
}
