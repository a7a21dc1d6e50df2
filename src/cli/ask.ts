import { createInterface } from 'node:readline/promises';
import { printable } from '../text/strings.js';

export const canAsk = (): boolean => process.stdin.isTTY === true && process.stderr.isTTY === true;

/** Anything but yes is no, as is Ctrl-C. */
export async function yesOrNo(question: string): Promise<boolean> {
  const editor = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => editor.once('close', () => resolve('')));
  try {
    return /^y(es)?$/i.test(
      (await Promise.race([editor.question(`${printable(question)} [y/N] `).catch(() => ''), closed])).trim(),
    );
  } finally {
    editor.close();
  }
}
