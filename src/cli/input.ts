/** This module reads text that a person gives as a file, or through a pipe. */
import { createReadStream, fstatSync } from 'node:fs';
import { PassThrough, type Readable } from 'node:stream';
import { getStreamAsBuffer, MaxBufferError } from 'get-stream';
import { MAX_TEXT } from '../config/values.js';
import { isInPipeline, isUnreadFile, scriptOf, sharers } from '../os/stdin.js';
import { codeOf, messageOf, UsageError } from '../protocol/errors.js';
import { decodeText } from '../text/decode.js';
import { counted, printable } from '../text/strings.js';
import { tell } from './output.js';

/** A pipe that a parent left open never ends, so one that is silent for this long is given up on. */
const QUIET_S = 3;
/** With these a script reads its own input, or runs code that cannot be seen from here. */
const MAY_READ = ['read', 'readarray', 'mapfile', 'select', 'source', '.'];
const TO_WAIT = 'To have all of it read, give - as the last argument.';

async function textIn(stream: Readable, name: string): Promise<string> {
  const tooLong = new UsageError(`${name} is longer than the limit of ${MAX_TEXT} characters.`);
  const bytes = await getStreamAsBuffer(stream, { maxBuffer: MAX_TEXT * 4 }).catch((error) => {
    if (error instanceof MaxBufferError) throw tooLong;
    if (codeOf(error) === 'EISDIR') throw new UsageError(`${name} is a folder. Name a file.`);
    if (codeOf(error) === 'ENOENT') throw new UsageError(`There is no file ${name}.`);
    throw new UsageError(`Cannot read ${name}: ${messageOf(error)}`);
  });
  const text = decodeText(bytes).trim();
  if (text.includes('\0')) throw new UsageError(`${name} is not text.`);
  if (text.length > MAX_TEXT) throw tooLong;
  return text;
}

let isStdinTaken = false;

/** `-` is standard input. */
export function textFrom(path: string): Promise<string> {
  if (path !== '-' && path !== '/dev/stdin') return textIn(createReadStream(path), path);
  isStdinTaken = true;
  return textIn(process.stdin, 'Standard input');
}

/** A shell that handed us its own input may be in the middle of it, as in a `while read` loop or `curl | sh`. */
async function mayBeReading(pid: number): Promise<boolean> {
  const script = scriptOf(pid);
  if (!script) return script === undefined;
  const { simpleCommands } = await import('../text/shell.js');
  return simpleCommands(script).some(({ words }) => MAY_READ.includes(words[0] ?? ''));
}

/** Reads standard input to its end, or until it falls silent with no command of a pipeline behind it. */
async function textUntilQuiet(isInherited: boolean): Promise<string> {
  const { stdin } = process;
  const received = new PassThrough();
  let hasBegun = false;
  let isWaiting = false;
  const quiet = setTimeout(() => {
    if ((hasBegun || !isInherited) && isInPipeline()) {
      if (!isWaiting) tell('Waiting for the piped text to end.');
      isWaiting = true;
      return;
    }
    tell(`Standard input is open, but has been silent for ${QUIET_S} s, so the rest is left unread. ${TO_WAIT}`);
    stdin.unpipe(received).destroy();
    received.end();
  }, QUIET_S * 1000);
  stdin.pipe(received);
  stdin.on('error', () => received.end());
  stdin.on('data', () => {
    hasBegun = true;
    quiet.refresh();
  });
  return textIn(received, 'The piped text').finally(() => clearTimeout(quiet));
}

/** Gives the text that was piped in for this command, and leaves alone any input that is meant for another. */
async function pipedText(): Promise<string> {
  const stats = fstatSync(0);
  const canHoldText = stats.isFIFO() || stats.isSocket() || (stats.isFile() && stats.size > 0);
  if (!canHoldText || isStdinTaken) return '';
  const others = isUnreadFile() ? [] : sharers();
  if (!(await Promise.all(others.map(mayBeReading))).includes(true)) return textUntilQuiet(others.length > 0);
  tell(`Standard input is left unread, since the shell that runs dogged may be reading it. ${TO_WAIT}`);
  return '';
}

/** Adds any piped text to what the person wrote. With `isAskedFor`, all of standard input is read, whoever's it is. */
async function withPipedText(written: string, isAskedFor: boolean): Promise<string> {
  const piped = printable(await (isAskedFor ? textFrom('-') : pipedText()));
  if (!piped) return written;
  tell(`Added ${counted(piped.split('\n').length, 'line')} from standard input.`);
  // The tags tell the model whose words these are not, and no host that is named between them is granted.
  return `${written}\n\n<stdin>\n${piped}\n</stdin>`;
}

/**
 * Joins the words of a command line, and adds any piped text.
 * Standard input is the whole text if the words are `-`, or if there are none.
 */
export async function wordsOrInput(words: string[]): Promise<string> {
  const isAskedFor = words.at(-1) === '-';
  const written = (isAskedFor ? words.slice(0, -1) : words).join(' ');
  if (written.trim()) return withPipedText(written, isAskedFor);
  return isAskedFor || (words.length === 0 && !process.stdin.isTTY) ? textFrom('-') : written;
}
