/** What a home's tasks share: its engine, its folder of tasks, and the way to Temporal. */
import { type Env, type Home, homePath, openHome } from '../config/paths.js';
import { confined, type SandboxSearch } from '../engine/bubblewrap.js';
import { Engine, taskQueueOf } from '../engine/engine.js';
import type { Workflows } from '../engine/workflows.js';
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

  confine(settings: TaskSettings): Promise<TaskSettings> {
    return confined(settings, this.home, { ...this.options, env: this.env });
  }

  /** If Temporal misses the signal, the worker's sweep finds the order in the task's folder. */
  tell(order: (workflows: Workflows) => Promise<void>): Promise<void> {
    return this.withTemporal((workflows) => order(workflows).catch(() => {}));
  }

  async withTemporal<Value>(work: (workflows: Workflows) => Promise<Value>): Promise<Value> {
    // The keeper is started first, so that the engine boots while Temporal's client loads.
    await this.engine.begin();
    const [cluster, { Workflows }] = await Promise.all([this.engine.up(), import('../engine/workflows.js')]);
    const workflows = new Workflows(cluster, taskQueueOf(this.home));
    try {
      return await work(workflows);
    } finally {
      await workflows.close();
    }
  }
}
