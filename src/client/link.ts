/** A `Link` holds what a home's tasks share: the engine, the folder of tasks, and the caller's environment. */
import { type Cluster, clusterFrom } from '../config/cluster.js';
import { endpointOf, type Need, ROLES, requireSupplied } from '../config/forgetting.js';
import { type Env, ephemeralHome, type Home, homePath, openHome } from '../config/paths.js';
import { holderOf } from '../config/task-kind.js';
import type { ResumeOptions } from '../config/task-options.js';
import { type TaskSettings, usesAgent } from '../config/task-settings.js';
import { Engine } from '../engine/engine.js';
import { TaskStore } from '../journal/store.js';
import { UsageError } from '../protocol/errors.js';
import type { Door } from '../task/door.js';
import type { Amendment } from '../task/order.js';
import type { SandboxSearch } from './sandbox.js';
import type { Given } from './supply.js';

export interface DoggedOptions extends Pick<SandboxSearch, 'allowUnconfined'> {
  /** The default is DOGGED_HOME. */
  home?: string;
  /** Settings are read from this environment, and tasks' commands inherit it. The default is `process.env`. */
  env?: Env;
  /** With this, the client gets an engine of its own, which ends with `close` or with this process. */
  ephemeral?: boolean;
  /** This is called with news of slow set-up, such as installing Temporal, and with warnings before a task starts. */
  progress?(line: string): void;
}

export class Link implements Door {
  readonly env: Env;
  readonly home: Home;
  readonly engine: Engine;
  readonly store: TaskStore;
  private readonly given = new Map<string, Given>();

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
      const renewed = await resumedSettings(await this.withOwnSecrets(before), options, this.env, this.home);
      return this.remembered(await this.equip(requireSupplied(renewed)));
    }
    // A pool's task keeps its worker's settings, whichever shell sends the order.
    if (Object.values(options).every((value) => value === undefined)) return this.supplied(before);
    throw new UsageError(`Task ${before.id} came from a pool. Change its limits from a home other than its worker's.`);
  }

  async supplied(before: TaskSettings, needs?: Need[]): Promise<TaskSettings> {
    return requireSupplied(await this.withOwnSecrets(before), needs);
  }

  /** Gives an ended task as many of its secrets as this caller has. */
  async withOwnSecrets(before: TaskSettings): Promise<TaskSettings> {
    if (!before.forgotten) return before;
    const { env, home } = this;
    const given = this.given.get(before.attemptOf ?? holderOf(before)) ?? {};
    const { supplied } = await import('./supply.js');
    return supplied(before, { env, home, given, warn: (line) => this.progress(`Warning: ${line}`) });
  }

  /** Keeps in memory the keys and the servers that a task was given as options, since it forgets them when it ends. */
  remembered(settings: TaskSettings): TaskSettings {
    const endpoints = ROLES.flatMap((role) => endpointOf(settings, role) ?? []);
    this.given.set(settings.attemptOf ?? settings.id, { endpoints, servers: settings.mcpGiven });
    return settings;
  }

  /**
   * Grants the whole amendment.
   * A pool's worker rebuilds a task's settings from its `bounds`, so new limits are copied there too, or they would be
   * lost.
   */
  async granted(before: TaskSettings, amendment: Amendment): ReturnType<Door['granted']> {
    const { checks, dropChecks, protect, ...limits } = amendment;
    const given = Object.entries(limits).filter(([, value]) => value !== undefined);
    const pool = before.pool && { ...before.pool, bounds: { ...before.pool.bounds, ...Object.fromEntries(given) } };
    return { settings: { ...before, pool }, amendment };
  }

  /** Returns the Temporal cluster that a pool's machines share. */
  sharedCluster(): Cluster {
    const cluster = clusterFrom(this.env);
    if (cluster) return cluster;
    throw new UsageError('A pool needs a Temporal that its machines share. Set TEMPORAL_ADDRESS.');
  }

  /** Finds or installs what the settings need: a sandbox, and an agent or a local model. */
  async equip(given: TaskSettings, signal?: AbortSignal): Promise<TaskSettings> {
    const { env, options } = this;
    const { confined } = await import('./sandbox.js');
    const withSandbox = await confined(given, this.home.lasting ?? this.home, { ...options, env });
    const settings = usesAgent(given)
      ? await (await import('./agents.js')).withAgents(withSandbox, env, (line) => this.progress(line))
      : withSandbox;
    const { endpoint } = settings;
    if (!endpoint.local) return settings;
    const { provided } = await import('../model/local/provide.js');
    const local = await provided(endpoint.local, { env, progress: options.progress, signal });
    return { ...settings, endpoint: { ...endpoint, local } };
  }
}
