/** What a home's tasks share: its engine, its folder of tasks, and the caller's environment. */

import { type Cluster, clusterFrom } from '../config/cluster.js';
import { type Env, ephemeralHome, type Home, homePath, openHome } from '../config/paths.js';
import type { ResumeOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import { Engine } from '../engine/engine.js';
import { TaskStore } from '../journal/store.js';
import { UsageError } from '../protocol/errors.js';
import type { Door } from '../task/door.js';
import type { Amendment } from '../task/order.js';
import type { SandboxSearch } from './sandbox.js';

export interface DoggedOptions extends Pick<SandboxSearch, 'allowUnconfined'> {
  /** The default is DOGGED_HOME. */
  home?: string;
  /** Where settings come from, and what tasks' commands get. The default is `process.env`. */
  env?: Env;
  /** Use an engine of its own, which ends with `close` or with this process. */
  ephemeral?: boolean;
  /** Told of slow set-up, such as installing Temporal, and of what a person should know before a task starts. */
  progress?(line: string): void;
}

export class Link implements Door {
  readonly env: Env;
  readonly home: Home;
  readonly engine: Engine;
  readonly store: TaskStore;

  constructor(readonly options: DoggedOptions) {
    this.env = options.env ?? process.env;
    const home = openHome(options.home ?? homePath(this.env));
    this.home = options.ephemeral ? ephemeralHome(home) : home;
    this.engine = new Engine(this.home, this.env, options.progress);
    this.store = new TaskStore(this.home);
  }

  progress(line: string): void {
    this.options.progress?.(line);
  }

  async renewed(before: TaskSettings, options: ResumeOptions): Promise<TaskSettings> {
    if (!before.pool) {
      const { resumedSettings } = await import('./settings.js');
      return this.equip(await resumedSettings(before, options, this.env, this.home));
    }
    // A pool's task has its worker's settings, whichever shell speaks to it.
    if (Object.values(options).every((value) => value === undefined)) return before;
    throw new UsageError(`Task ${before.id} came from a pool. Change its limits from a home other than its worker's.`);
  }

  /** A pool's worker makes its tasks' settings anew from their `bounds`, so an amendment that was not there would be lost. */
  async granted(before: TaskSettings, amendment: Amendment): ReturnType<Door['granted']> {
    const { checks, dropChecks, protect, ...limits } = amendment;
    const given = Object.entries(limits).filter(([, value]) => value !== undefined);
    const pool = before.pool && { ...before.pool, bounds: { ...before.pool.bounds, ...Object.fromEntries(given) } };
    return { settings: { ...before, pool }, amendment };
  }

  /** The Temporal that pools meet on. */
  sharedCluster(): Cluster {
    const cluster = clusterFrom(this.env);
    if (cluster) return cluster;
    throw new UsageError('A pool needs a Temporal that its machines share. Set TEMPORAL_ADDRESS.');
  }

  /** Finds, or installs, what the settings call for: a sandbox, and a local model. */
  async equip(given: TaskSettings, signal?: AbortSignal): Promise<TaskSettings> {
    const { env, options } = this;
    const { confined } = await import('./sandbox.js');
    const settings = await confined(given, this.home.lasting ?? this.home, { ...options, env });
    const { endpoint } = settings;
    if (!endpoint.local) return settings;
    const { provided } = await import('../model/local/provide.js');
    const local = await provided(endpoint.local, { env, progress: options.progress, signal });
    return { ...settings, endpoint: { ...endpoint, local } };
  }
}
