/** The messages that were typed at the prompt, a line of JSON each. */
import fs from 'node:fs';
import { replaceFile, unlessMissing } from '../../os/files.js';
import { asFields, asString, parseJson } from '../../text/json.js';
import { printable } from '../../text/strings.js';

const KEPT = 500;
const LONGEST = 20_000;

/** Oldest first. */
export function readHistory(path: string): string[] {
  const lines = unlessMissing(() => fs.readFileSync(path, 'utf8'))?.split('\n') ?? [];
  const kept = lines.slice(-KEPT);
  if (lines.length > 2 * KEPT) replaceFile(path, kept.join('\n'));
  return kept.flatMap((line) => printable(asString(asFields(parseJson(line)).text)) || []);
}

export function remember(path: string, text: string): void {
  try {
    if (text.length <= LONGEST) fs.appendFileSync(path, `${JSON.stringify({ version: 1, text })}\n`, { mode: 0o600 });
  } catch {
    // The message matters, and its place in the history does not.
  }
}
