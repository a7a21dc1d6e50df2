/** A change to one file as the hunks of a unified diff, with no header. A line that starts with `\` is a remark. */
import { counted } from './strings.js';

export interface Hunk {
  oldStart: number;
  newStart: number;
  /** Each begins with a space, `+`, `-` or `\`. */
  lines: string[];
}

/** In about `limit` characters. */
export function hunksAsText(hunks: Hunk[], limit: number): string {
  const all = hunks.flatMap(({ oldStart, newStart, lines }) => [`@@ -${oldStart} +${newStart} @@`, ...lines]);
  let room = limit;
  const over = all.findIndex((line) => {
    room -= line.length + 1;
    return room < 0;
  });
  if (over < 0) return all.join('\n');
  const part = `${all[over]?.slice(0, 200).toWellFormed()}…`;
  return [
    ...all.slice(0, over),
    part,
    `\\ Too long to show whole: ${counted(all.length - over - 1, 'more line')}`,
  ].join('\n');
}

export function hunksIn(text: string): Hunk[] {
  const hunks: Hunk[] = [];
  for (const line of text.split('\n')) {
    const [, from, to] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
    if (from) hunks.push({ oldStart: Number(from), newStart: Number(to), lines: [] });
    else hunks.at(-1)?.lines.push(line);
  }
  return hunks;
}

/** Each line with its number in the new file, or in the old one if it was removed. */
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
