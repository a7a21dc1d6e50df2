/** What a home's tasks share: its engine, its folder of tasks, and the caller's environment. */

import { type Env, type Home, homePath, openHome } from '../config/paths.js';
import { confined, type SandboxSearch } from '../engine/bubblewrap.js';
import { Engine } from '../engine/engine.js';
import { provided } from '../engine/local-model.js';
import { TaskStore } from '../journal/store.js';
import type { TaskSettings } from '../protocol/task.js';

export interface DoggedOptions extends Pick<SandboxSearch, 'allowUnconfined'> {
  /** The default is DOGGED_HOME. */
  home?: string;
  /** Where settings come from, and what tasks' commands get. The default is `process.env`. */
  env?: Env;
  /** Told of slow set-up, such as installing Temporal, and of what a person should know before a task starts. */
  progress?(line: string): void;
}

export class Link {
  readonly env: Env;
  readonly home: Home;
  readonly engine: Engine;
  readonly store: TaskStore;

  constructor(readonly options: DoggedOptions) {
    this.env = options.env ?? process.env;
    this.home = openHome(options.home ?? homePath(this.env));
    this.engine = new Engine(this.home, this.env, options.progress);
    this.store = new TaskStore(this.home);
  }

  /** Finds, or installs, what the settings call for: a sandbox, and a local model. */
  async equip(given: TaskSettings, signal?: AbortSignal): Promise<TaskSettings> {
    const { env, options } = this;
    const settings = await confined(given, this.home, { ...options, env });
    const { endpoint } = settings;
    if (!endpoint.local) return settings;
    const local = await provided(endpoint.local, { env, progress: options.progress, signal });
    return { ...settings, endpoint: { ...endpoint, local } };
  }
}
