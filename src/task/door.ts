/**
 * A `Door` holds what a caller needs to give a task an order or to ask about it.
 * A person's shell has one, and so has a pool's worker.
 */
import type { Home } from '../config/paths.js';
import type { ResumeOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { Engine } from '../engine/engine.js';
import type { TaskStore } from '../journal/store.js';
import type { Amendment } from './order.js';

export interface Door {
  home: Home;
  store: TaskStore;
  engine: Engine;
  /** Shows the person a line that is not an error. */
  progress(line: string): void;
  /** Returns the settings that a task goes on with: this caller's key and environment, and `options`. */
  renewed(before: TaskSettings, options: ResumeOptions): Promise<TaskSettings>;
  /** Returns the settings of an ended task with this caller's secrets in them, or throws to ask for those that it lacks. */
  supplied(before: TaskSettings): Promise<TaskSettings>;
  /** Returns as much of an amendment as this caller may make, and the settings to apply it to. */
  granted(before: TaskSettings, requested: Amendment): Promise<{ settings: TaskSettings; amendment: Amendment }>;
}
