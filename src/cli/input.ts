/** This module reads text that a person gives as a file, or through a pipe. */
import { createReadStream } from 'node:fs';
import { getStreamAsBuffer, MaxBufferError } from 'get-stream';
import { MAX_TEXT } from '../config/values.js';
import { codeOf, messageOf, UsageError } from '../protocol/errors.js';
import { decodeText } from '../text/decode.js';

/** `-` is standard input. */
export async function textFrom(path: string): Promise<string> {
  const name = path === '-' ? 'Standard input' : path;
  const stream = path === '-' ? process.stdin : createReadStream(path);
  const bytes = await getStreamAsBuffer(stream, { maxBuffer: MAX_TEXT * 4 }).catch((error) => {
    if (error instanceof MaxBufferError)
      throw new UsageError(`${name} is longer than the limit of ${MAX_TEXT} characters.`);
    if (codeOf(error) === 'EISDIR') throw new UsageError(`${path} is a folder. Name a file.`);
    if (codeOf(error) === 'ENOENT') throw new UsageError(`There is no file ${path}.`);
    throw new UsageError(`Cannot read ${name}: ${messageOf(error)}`);
  });
  const text = decodeText(bytes).trim();
  if (text.includes('\0')) throw new UsageError(`${name} is not text.`);
  return text;
}

/**
 * Joins the words of a command line.
 * It reads standard input instead if they are `-`, or if there are none and input is piped.
 */
export async function wordsOrInput(words: string[]): Promise<string> {
  const text = words.join(' ');
  return text === '-' || (words.length === 0 && !process.stdin.isTTY) ? textFrom('-') : text;
}
