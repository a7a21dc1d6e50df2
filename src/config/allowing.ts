import { printable, shellWord } from '../text/strings.js';
import { holderOf, type Kinded } from './task-kind.js';
import type { TaskSettings } from './task-settings.js';

/** Returns the sentence that ends a denial. It ends in the command, with no full stop that could be pasted with it. */
export function howToAllow(task: Kinded & Pick<TaskSettings, 'pool'>, flags: string[]): string {
  const words = flags.map((flag) => shellWord(printable(flag))).join(' ');
  return task.pool
    ? `The pool's owner can allow it by starting the worker with ${words}`
    : `The person can allow it with: dogged resume ${holderOf(task)} ${words}`;
}
