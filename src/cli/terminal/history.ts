/** Stores the messages that were typed at the prompt, as a line of JSON each. */
import fs from 'node:fs';
import { replaceFile, unlessMissing } from '../../os/files.js';
import { asFields, asString, parseJson } from '../../text/json.js';
import { printable } from '../../text/strings.js';

const MAX_ENTRIES = 500;
const MAX_ENTRY_LENGTH = 20_000;

/** Gives the messages oldest first, and trims the file if it has grown too long. */
export function readHistory(path: string): string[] {
  const lines = unlessMissing(() => fs.readFileSync(path, 'utf8'))?.split('\n') ?? [];
  const kept = lines.slice(-MAX_ENTRIES);
  if (lines.length > 2 * MAX_ENTRIES) replaceFile(path, kept.join('\n'));
  return kept.flatMap((line) => printable(asString(asFields(parseJson(line)).text)) || []);
}

export function appendToHistory(path: string, text: string): void {
  try {
    if (text.length <= MAX_ENTRY_LENGTH)
      fs.appendFileSync(path, `${JSON.stringify({ version: 1, text })}\n`, { mode: 0o600 });
  } catch {
    // A failure to save the history must not keep the message from being sent.
  }
}
