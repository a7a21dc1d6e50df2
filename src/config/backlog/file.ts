/** Reads the list that a person gives. Import this module only when it is needed, since the parsers are slow to load. */
import { UsageError } from '../../protocol/errors.js';
import { counted } from '../../text/strings.js';
import { readTextStart, whole } from '../text-file.js';
import { MAX_TEXT } from '../values.js';
import { itemsOf, MAX_ITEMS, noteOn, type Reading, refuse } from './items.js';
import { readMarkdownList } from './markdown-list.js';
import { readYamlList } from './yaml-list.js';

export const MAX_FILE_BYTES = 2 * 1024 * 1024;
/** Parsing takes time for each line, so a file of very short ones is refused before that. */
const MAX_LINES = 50_000;

/** A name decides the format. Text with no telling name, such as a pipe's, is YAML if it has YAML's keys. */
function isYaml(text: string, name: string): boolean {
  if (/\.(md|markdown)$/i.test(name)) return false;
  return /\.(ya?ml|json)$/i.test(name) || /^items:|^- +(goal|id):|^\{\s*"/m.test(text);
}

/** `name` is what errors and notes call the text. */
export function parseBacklog(text: string, name: string): Reading {
  whole({ text, size: text.length }, name, MAX_FILE_BYTES);
  if (text.split('\n', MAX_LINES + 2).length > MAX_LINES + 1)
    refuse(`${name}:${MAX_LINES + 1}`, `the limit is ${counted(MAX_LINES, 'line')}, and ${counted(MAX_ITEMS, 'item')}`);
  const { goal, entries, notes } = isYaml(text, name)
    ? { ...readYamlList(text, name), notes: [] }
    : readMarkdownList(text, name);
  if (entries.length === 0)
    refuse(`${name}:1`, 'there are no items. Write a list, with each on a line that starts with "- "');
  if (goal && goal.length > MAX_TEXT)
    refuse(`${name}:1`, `the text around the items is longer than the limit of ${counted(MAX_TEXT, 'character')}`);
  const items = itemsOf(entries);
  if (items.length === 0) refuse(entries[0]?.place ?? name, 'there are no open items, since each is marked as done');
  const done = entries.filter(({ isDone }) => isDone);
  const leftOut = noteOn(name, done, 'this item is marked as done, and is left out.');
  return { goal, items, notes: [...leftOut, ...notes] };
}

export function readBacklogFile(path: string, name: string = path): Reading {
  const file = readTextStart(path, MAX_FILE_BYTES);
  if (!file) throw new UsageError(`There is no file ${path}.`);
  return parseBacklog(whole(file, name, MAX_FILE_BYTES), name);
}
