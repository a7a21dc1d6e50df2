/** Makes text short, and safe to print. */
import { stripVTControlCharacters } from 'node:util';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what is being removed
const CONTROLS = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: titles, links and device strings run up to a terminator
const CONTROL_STRINGS = /\u001b[\]P^_][^\u0007\u001b\n]*(?:\u0007|\u001b\\)/g;

/** Drops all that a terminal would obey, except tabs and line feeds. */
export function printable(text: string): string {
  return stripVTControlCharacters(text.replace(CONTROL_STRINGS, '')).replace(CONTROLS, '');
}

/** Gives what a terminal would show. Of a progress bar that redraws its line, only the last drawing is left. */
export function asShown(text: string): string {
  const lastDrawing = (line: string): string => line.split('\r').map(printable).findLast(Boolean) ?? '';
  return text.includes('\r') ? text.split('\n').map(lastDrawing).join('\n') : printable(text);
}

export function oneLine(text: string, limit: number): string {
  const line = printable(text.trimStart().slice(0, limit * 4))
    .replace(/\s+/g, ' ')
    .trim();
  return line.length > limit ? `${line.slice(0, limit - 1).toWellFormed()}…` : line;
}

/** Keeps the head and the tail, in about `limit` characters. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.max(1, Math.floor((limit - 40) / 2));
  return `${text.slice(0, half)}\n[… ${text.length - 2 * half} characters left out …]\n${text.slice(-half)}`.toWellFormed();
}

export const isClipped = (text: string): boolean => /\n\[… \d+ characters left out …\]\n/.test(text);

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  // toLocaleString would load the locale's data, which is a sixth of what `status` takes.
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${count === 1 ? noun : plural}`;
}

/** Describes an action in a few words. */
export function labelOf({ name, subject }: { name: string; subject: string }): string {
  return subject ? `${name}: ${subject}` : name;
}

export function imageLabel({ name, width, height }: { name: string; width: number; height: number }): string {
  return `[Image: ${name}, ${width}×${height}]`;
}

/** Quotes text as one word of a shell command. */
export function shellWord(word: string): string {
  return /^[\w./@+,=:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Removes clock times and durations, which differ between two runs that otherwise say the same. */
export function withoutTimes(text: string): string {
  return text.replace(/\d{1,2}:\d\d:\d\d(\.\d+)?|(?<!\d)\d+(\.\d+| ?(ms|s)\b)/g, '');
}

/** Lists the first few names, and says how many more there are. `total` is for a list that has been cut already. */
export function someOf(names: string[], limit: number, total = names.length): string {
  const more = total > limit ? [`and ${total - limit} more`] : [];
  return [...names.slice(0, limit).map((name) => oneLine(name, 200)), ...more].join(', ');
}

/** Gives as many of the latest texts as fit, oldest first. None may take more than a third of the space. */
export function latestWithin(texts: string[], characters: number): string[] {
  const kept: string[] = [];
  let left = characters;
  for (const text of texts.toReversed()) {
    const shown = clip(text, characters / 3);
    left -= shown.length;
    if (left < 0) break;
    kept.unshift(shown);
  }
  return kept;
}

/** In a goal that was made from an issue, its thread follows this. */
export const ISSUE_OPENING = 'This is GitHub issue #';

/** In a goal that was made from a failure of CI, its logs follow this. */
export const LOGS_OPENING = 'The end of each log is below.';

const QUOTED = new RegExp(`\\n\\n(?:${ISSUE_OPENING}|${LOGS_OPENING})`);

/** Gives the part of a goal that is not quoted from GitHub. For an issue, that is the person's words and the issue's title. */
export const withoutThread = (goal: string): string => goal.split(QUOTED, 1)[0] ?? goal;
