/**
 * An `OpenTask` holds the parts of a task that the worker keeps in memory.
 * An activity passes on only those that are needed.
 */

import type { LocalModels } from '../agent/model-call.js';
import { Todo } from '../agent/todo.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { StoredTask } from '../journal/task.js';
import { History } from '../model/history.js';
import type { Ending, Landed } from '../protocol/task.js';
import type { Failed } from '../protocol/workflow.js';
import type { Extensions } from '../tools/library/extensions.js';
import type { Family } from '../tools/tool.js';
import { Toolkit } from '../tools/toolkit.js';
import type { Places } from './backlog/pool/places.js';
import { CacheKeeper } from './cache-keeper.js';
import { Effects } from './effects.js';

/** The worker provides these services to every task. */
export interface Host {
  extensions: Extensions;
  models: LocalModels;
  /** This is true if the cluster is not the home's own server. */
  isRemote: boolean;
  forgetOldRuns(id: string): void;
  /** Says whether the cluster has our search attributes. */
  isSearchable(): Promise<boolean>;
  /** Pushes the branch of a pool's task to its repository. Returns the reason if that fails. */
  push(settings: TaskSettings, landed: Landed): Promise<string | undefined>;
  /** Finds the workers for the items of a pool's backlog. */
  places: Places;
  /** Records in the log and the metrics that a task has started or, if `ending` is given, stopped. */
  report(id: string, ending?: Ending): void;
}

export interface OpenTask {
  task: StoredTask;
  tools: Toolkit;
  effects: Effects;
  todo: Todo;
  history: History;
  cache: CacheKeeper;
  host: Host;
  /** This is the latest turn's call that failed, and where the journal stood after it. */
  lastFailure?: { seq: number; value: Failed };
}

export function openTask(folder: TaskFolder, family: Family, host: Host): OpenTask {
  const task = new StoredTask(folder, (plan) => todo.show(plan));
  const todo: Todo = new Todo(task.settings, folder.path);
  const tools = new Toolkit(task, family, host.extensions);
  const effects = new Effects();
  return { task, tools, todo, host, effects, history: new History(), cache: new CacheKeeper(effects) };
}
