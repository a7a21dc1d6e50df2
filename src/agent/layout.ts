/** Lists the top two levels of the workspace for the first message, briefly enough for any window. */
import { type Dirent, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { oneLine } from '../text/strings.js';

const MAX_CHARACTERS = 1500;
const PER_FOLDER = 12;
const OMITTED = new Set(['.git', '.dogged', '.DS_Store', '__pycache__']);
const NOT_EXPANDED = /^(\..*|node_modules|venv|target|dist|build|vendor)$/;

function entriesOf(folder: string, hidden: string[]): Dirent[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true }).filter(
      ({ name }) => !OMITTED.has(name) && !hidden.includes(join(folder, name)),
    );
    return entries.sort(
      (a, b) => Number(a.name.startsWith('.')) - Number(b.name.startsWith('.')) || (a.name < b.name ? -1 : 1),
    );
  } catch {
    return [];
  }
}

const nameOf = (entry: Dirent): string => oneLine(entry.name, 60) + (entry.isDirectory() ? '/' : '');

export function layout(workspace: string, hidden: string[] = []): string {
  const top = entriesOf(workspace, hidden);
  // The top-level names are fitted first, and the folders' contents get what is left.
  let charactersLeft = MAX_CHARACTERS;
  const fits = (text: string): boolean => {
    charactersLeft -= text.length + 1;
    return charactersLeft >= 0;
  };
  const shown = top.filter((entry) => fits(nameOf(entry)));
  const lines = shown.map((entry) => {
    const inner =
      charactersLeft > 0 && entry.isDirectory() && !NOT_EXPANDED.test(entry.name)
        ? entriesOf(join(workspace, entry.name), hidden)
        : [];
    const more = inner.length > PER_FOLDER ? [`and ${inner.length - PER_FOLDER} more`] : [];
    const contents = [...inner.slice(0, PER_FOLDER).map(nameOf), ...more].join(', ');
    return contents && fits(contents) ? `${nameOf(entry)} (${contents})` : nameOf(entry);
  });
  if (shown.length < top.length) lines.push(`and ${top.length - shown.length} more`);
  return lines.join('\n') || '(empty)';
}
