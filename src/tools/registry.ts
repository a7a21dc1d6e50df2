/** These are the built-in tools. To add one, write its file and list it here. */

import type { TaskSettings } from '../config/task-settings.js';
import { UsageError } from '../protocol/errors.js';
import { askUser } from './control/ask-user.js';
import { delegate } from './control/delegate.js';
import { giveUp } from './control/give-up.js';
import { finishStep, plan } from './control/plan.js';
import { wait } from './control/wait.js';
import { writeItems } from './control/write-items.js';
import { edit } from './files/edit.js';
import { read } from './files/read.js';
import { write } from './files/write.js';
import type { Extensions } from './library/extensions.js';
import { bash } from './shell/bash.js';
import { python } from './shell/python.js';
import type { Tool } from './tool.js';

export const BUILT_IN: Tool[] = [
  bash,
  python,
  read,
  write,
  edit,
  plan,
  finishStep,
  wait,
  delegate,
  askUser,
  giveUp,
  writeItems,
];
export const BUILT_IN_NAMES = BUILT_IN.map(({ name }) => name);

export function isOffered({ name, goesWith, offered }: Tool, settings: TaskSettings): boolean {
  return (offered?.(settings) ?? true) && (settings.tools?.some((each) => each === name || each === goesWith) ?? true);
}

export function checkExtensions({ tools = [], observers = {} }: Extensions): void {
  const taken = new Set(BUILT_IN_NAMES);
  for (const { name, observer } of tools) {
    if (!/^[A-Za-z_][\w-]{0,63}$/.test(name))
      throw new UsageError(`The tool name "${name}" must be up to 64 letters, digits, "_" or "-".`);
    if (taken.has(name)) throw new UsageError(`There is already a tool named "${name}".`);
    if (observer && !observers[observer.use])
      throw new UsageError(`The tool "${name}" names the observer "${observer.use}", which is not registered.`);
    taken.add(name);
  }
}
