/** Text that a person gives as a file, or through a pipe. */
import { createReadStream, statSync } from 'node:fs';
import { decodeText } from '../config/text-file.js';
import { MAX_TEXT } from '../config/values.js';
import { codeOf, messageOf, UsageError } from '../protocol/errors.js';

const MAX_BYTES = MAX_TEXT * 4;

/** `-` is standard input. */
export async function textFrom(path: string): Promise<string> {
  const name = path === '-' ? 'Standard input' : path;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    if (path !== '-' && statSync(path).isDirectory()) throw new UsageError(`${path} is a folder. Name a file.`);
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      size += (chunk as Buffer).length;
      if (size > MAX_BYTES) throw new UsageError(`${name} is longer than the limit of ${MAX_TEXT} characters.`);
      chunks.push(chunk as Buffer);
    }
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new UsageError(
      codeOf(error) === 'ENOENT' ? `There is no file ${path}.` : `Cannot read ${name}: ${messageOf(error)}`,
    );
  }
  const text = decodeText(Buffer.concat(chunks)).trim();
  if (text.includes('\0')) throw new UsageError(`${name} is not text.`);
  return text;
}

/** The words of a command line, or standard input if they are `-`, or missing while input is piped. */
export async function wordsOrInput(words: string[]): Promise<string> {
  const text = words.join(' ');
  return text === '-' || (words.length === 0 && !process.stdin.isTTY) ? textFrom('-') : text;
}
