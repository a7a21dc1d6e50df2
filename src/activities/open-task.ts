/** The parts of a task that the worker holds in memory. An activity hands on only those that are needed. */

import type { LocalModels } from '../agent/model-call.js';
import { Todo } from '../agent/todo.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { StoredTask } from '../journal/task.js';
import { History } from '../model/history.js';
import type { Ending, Landed } from '../protocol/task.js';
import type { Extensions } from '../tools/library/extensions.js';
import type { Family } from '../tools/tool.js';
import { Toolkit } from '../tools/toolkit.js';
import { Effects } from './effects.js';

/** What the worker gives every task. */
export interface Host {
  extensions: Extensions;
  models: LocalModels;
  /** The cluster is not the home's own server. */
  isRemote: boolean;
  forgetOldRuns(id: string): void;
  /** Whether the cluster has our search attributes. */
  isSearchable(): Promise<boolean>;
  /** Sends the branch of a pool's task to its repository. Gives why not, if it does not. */
  push(settings: TaskSettings, landed: Landed): Promise<string | undefined>;
  /** For the log and the metrics: a task has started, or with an ending, stopped. */
  report(id: string, ending?: Ending): void;
}

export interface OpenTask {
  task: StoredTask;
  tools: Toolkit;
  effects: Effects;
  todo: Todo;
  history: History;
  host: Host;
}

export function openTask(folder: TaskFolder, family: Family, host: Host): OpenTask {
  const task = new StoredTask(folder, (plan) => todo.show(plan));
  const todo: Todo = new Todo(task.settings, folder.path);
  const tools = new Toolkit(task, family, host.extensions);
  return { task, tools, todo, host, effects: new Effects(), history: new History() };
}
