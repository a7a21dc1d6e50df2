/** Writes output for people and for scripts. Progress goes to stderr, and results go to stdout. */
import { once } from 'node:events';
import { printable } from '../text/strings.js';

export const EXIT = {
  success: 0,
  model: 0,
  error: 1,
  usage: 2,
  guardrail: 3,
  needs_input: 4,
  timeout: 124,
  cancelled: 130,
} as const;

export const isTerminal = (stream: NodeJS.WriteStream): boolean => stream.isTTY === true && process.env.TERM !== 'dumb';

const CODES = {
  bold: 1,
  dim: 2,
  italic: 3,
  underline: 4,
  inverse: 7,
  struck: 9,
  red: 31,
  green: 32,
  yellow: 33,
  cyan: 36,
} as const;
export type Colour = keyof typeof CODES;
export type Paint = (colour: Colour, text: string) => string;

export function painter(stream: NodeJS.WriteStream): Paint {
  const on = isTerminal(stream) && !process.env.NO_COLOR;
  return (colour, text) => (on && text ? `\u001b[${CODES[colour]}m${text}\u001b[0m` : text);
}

/** Writes a line to stderr. */
export function tell(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

/**
 * Writes a line, which must be printable, to stdout.
 * It waits for a slow reader, so that output does not pile up in memory.
 */
export async function print(text: string): Promise<void> {
  if (!process.stdout.write(`${text}\n`)) await once(process.stdout, 'drain');
}

/** Escapes the control characters that JSON leaves as they are, since a terminal would obey them. */
function escaped(text: string): string {
  return text.replace(
    /[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export const json = (value: unknown, indent?: number): string => escaped(JSON.stringify(value, null, indent));

const PIECE_CHARS = 64 * 1024;

/** Prints one JSON array, with an item on each line. It is written in pieces, so that it may be of any length. */
export async function printJsonArray(items: Iterable<unknown>): Promise<void> {
  let piece: string | undefined;
  for (const item of items) {
    if (piece === undefined) piece = '[\n';
    else if (piece.length < PIECE_CHARS) piece += ',\n';
    else {
      await print(`${piece},`);
      piece = '';
    }
    piece += escaped(JSON.stringify(item));
  }
  await print(piece === undefined ? '[]' : `${piece}\n]`);
}
