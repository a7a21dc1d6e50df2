import { printable, shellWord } from '../text/strings.js';
import type { TaskSettings } from './task-settings.js';

/** The sentence that ends a denial. It ends in the command, with no full stop to be pasted along. */
export function howToAllow(
  { id, ancestors, pool }: Pick<TaskSettings, 'id' | 'ancestors' | 'pool'>,
  flags: string[],
): string {
  const words = flags.map((flag) => shellWord(printable(flag))).join(' ');
  return pool
    ? `The pool's owner can allow it by starting the worker with ${words}`
    : `The person can allow it with: dogged resume ${ancestors[0] ?? id} ${words}`;
}
