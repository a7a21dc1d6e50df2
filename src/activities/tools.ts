/** The tools that a task is offered. */
import type { Prompt } from '../protocol/prompt.js';
import type { TaskSettings } from '../protocol/task.js';
import { bash } from '../tools/bash.js';
import { edit } from '../tools/edit.js';
import { python } from '../tools/python.js';
import { read } from '../tools/read.js';
import { Toolbox } from '../tools/toolbox.js';
import { write } from '../tools/write.js';
import type { ActionTool } from './action-tool.js';
import { askUser } from './ask-user.js';
import type { OpenTask } from './open-task.js';
import { finishStep, plan } from './planning.js';

const ALL: ActionTool[] = [bash, python, read, write, edit, plan, finishStep, askUser];

const toolboxes = new WeakMap<TaskSettings, Toolbox<ActionTool>>();

function isOffered(name: string, { tools, ask }: TaskSettings): boolean {
  if (name === 'ask_user' && !ask) return false;
  // A plan whose steps cannot be finished is of no use, so these two go together.
  const names = name === 'plan' || name === 'finish_step' ? ['plan', 'finish_step'] : [name];
  return !tools || names.some((each) => tools.includes(each));
}

export function toolboxOf({ settings }: OpenTask): Toolbox<ActionTool> {
  const toolbox = toolboxes.get(settings) ?? new Toolbox(ALL.filter(({ name }) => isOffered(name, settings)));
  toolboxes.set(settings, toolbox);
  return toolbox;
}

/** With `refresh`, instructions and skills are read again. */
export function promptOf(task: OpenTask, refresh = false): Prompt {
  return task.prompt((name) => toolboxOf(task).has(name), refresh);
}
