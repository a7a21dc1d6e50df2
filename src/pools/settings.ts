/** A pool's task gets the worker's current settings, within the bounds that its sender asked for. */
import { existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { insideCheckout } from '../client/in-worktree.js';
import type { Link } from '../client/link.js';
import { withProjectConfig } from '../client/project.js';
import { fittedToCheckout, fromShell, newSettings } from '../client/settings.js';
import { withGivenLimits } from '../config/limits.js';
import { type Home, worktreeFolder } from '../config/paths.js';
import { leadsOutside } from '../config/protected.js';
import { ownerOf } from '../config/task-kind.js';
import { namesGiven, type ResumeOptions, refuseWithoutMetric, storedValue } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { Engine } from '../engine/engine.js';
import type { TaskFolder } from '../journal/folder.js';
import type { TaskStore } from '../journal/store.js';
import { removeTreeAsync } from '../os/files.js';
import { holderOf } from '../protocol/checkout.js';
import { UsageError } from '../protocol/errors.js';
import type { Policy } from '../protocol/sandbox.js';
import { apply } from '../task/apply.js';
import type { Door } from '../task/door.js';
import type { Amendment } from '../task/order.js';
import { addWorktree } from '../workspace/checkout/worktree.js';
import { clone } from './clone.js';
import { followMove, withPathChanged } from './move.js';
import { readBounds, readSent, split, tightened } from './options.js';
import type { PoolRequest } from './protocol.js';

export const NO_PUSH = "The pool's worker does not allow --push. Its owner can start it with --allow-push.";

export async function checkProtected(workspace: string, patterns: string[] = []): Promise<void> {
  for (const pattern of patterns)
    if (await leadsOutside(workspace, pattern))
      throw new UsageError('--protect may name only files of the repository.');
}

/** The worker's grants are its current ones. The sender's hosts stay, and so does an open network that a task began with. */
function renewedReach({ reach }: Policy, before: Policy): Policy['reach'] {
  if (before.network && !before.reach) return undefined;
  return reach && { ...reach, learned: before.reach?.learned ?? [] };
}

/** Removes the clone and the checkout of a task that was never stored. */
export async function abandon({ workspace, worktree }: TaskSettings): Promise<void> {
  for (const path of worktree ? [holderOf(worktree), worktree.repository] : [workspace]) await removeTreeAsync(path);
}

/** The door through which a remote client's orders and questions reach a task. */
export class PoolSettings implements Door {
  readonly home: Home;
  readonly store: TaskStore;
  readonly engine: Engine;

  constructor(
    private readonly link: Link,
    private readonly own: ResumeOptions,
    private readonly mayPush: boolean,
  ) {
    this.home = link.home;
    this.store = link.store;
    this.engine = link.engine;
  }

  progress(line: string): void {
    this.link.progress(line);
  }

  /**
   * Returns the settings that any task would get here. Throws if none could run, as when there is no key or no sandbox.
   */
  async sample(): Promise<TaskSettings> {
    const { env, home } = this.link;
    return this.link.equip(await newSettings({ ...this.own, goal: 'none', workspace: home.clones }, env, home));
  }

  /** Clones the task's repository, and returns its settings. */
  async prepare(id: string, run: string, request: PoolRequest, signal: AbortSignal): Promise<TaskSettings> {
    const { env, home } = this.link;
    const sent = readSent(request.options);
    const { repo, ref, push } = sent;
    const isBacklog = sent.backlog !== undefined;
    if (isBacklog && (sent.minimize ?? sent.maximize)) throw new UsageError('A backlog takes no metric.');
    if (push && !this.mayPush) throw new UsageError(NO_PUSH);
    refuseWithoutMetric(sent, sent);
    const { work, bounds } = split(sent);
    const workspace = join(home.clones, id);
    const { policy } = await this.sample();
    const warnings = await clone(
      { repo, ref, branch: push && !isBacklog ? `dogged/${id}` : undefined, hidden: [...policy.own, ...policy.secret] },
      workspace,
      env,
      signal,
    );
    try {
      await checkProtected(workspace, work.protect);
      const given = await newSettings({ ...this.own, ...work, id, workspace }, env, home);
      const settings = await withProjectConfig(given, work, home, (lines) => warnings.push(lines));
      const bound = (own: TaskSettings): TaskSettings => ({
        ...tightened({ ...own, warnings: [...own.warnings, ...warnings] }, bounds),
        pool: { name: request.pool, repo, ref, push, run, bounds },
      });
      const inClone = await this.link.equip(bound(settings));
      if (!isBacklog) return inClone;
      const checkouts = worktreeFolder(env, home);
      // This home has no task of that id, so whatever is in the way was left by an earlier try.
      await removeTreeAsync(join(checkouts, id));
      const made = await addWorktree(inClone, checkouts);
      return { ...(await insideCheckout(this.link, { ...this.own, ...work }, inClone, made, bound)), isBacklog };
    } catch (error) {
      rmSync(workspace, { recursive: true, force: true });
      throw error;
    }
  }

  /** Gives a task the worker's settings as they are now, so that a new key, policy or host reaches it. */
  async refresh(folder: TaskFolder): Promise<void> {
    if (!folder.settings().pool) return;
    // The files are changed before the owner's settings, since those say whether the move has been dealt with.
    if (this.hasMoved(folder)) {
      const owner = this.ownerOf(folder);
      const family = this.store.ids().map((id) => this.store.folder(id));
      const subTasks = family.filter((each) => each.above()[0]?.id === owner.id);
      await followMove(owner, subTasks, dirname(owner.settings().workspace), this.home.clones);
    }
    await apply(this, folder, { type: 'configure', options: {} });
  }

  /** Says whether the home, and the clone with it, has moved to another path. A backlog's checkouts are not in the home. */
  hasMoved(folder: TaskFolder): boolean {
    const settings = this.ownerOf(folder).settings();
    return settings.pool !== undefined && !settings.worktree && settings.workspace !== this.cloneOf(settings);
  }

  async renewed(stored: TaskSettings, options: ResumeOptions): Promise<TaskSettings> {
    const { env, home } = this.link;
    const wishes = readBounds(options);
    refuseWithoutMetric(wishes, stored);
    const { checkout } = stored.policy;
    const workspace = stored.worktree ? stored.workspace : this.cloneOf(stored);
    const before: TaskSettings = JSON.parse(withPathChanged(JSON.stringify(stored), stored.workspace, workspace));
    const { pool } = before;
    if (!pool || !existsSync(workspace)) return before;
    const bounds = readBounds({ ...pool.bounds, ...wishes });
    const own = await fromShell(this.own, { env, home, workspace, checkout });
    // A task that has no limit on its cost is not given the default one in the middle of its work.
    const staysUnlimited = own.costFrom === 'default' && !before.costFrom && !before.limits.cost;
    const limited = staysUnlimited ? withGivenLimits(own, { maxCost: 'none' }) : {};
    const fresh = tightened({ ...before, ...own, ...limited, forgotten: undefined }, bounds);
    // The repository's location is kept from the start, before any command could have changed it.
    const policy = { ...fresh.policy, git: before.policy.git, reach: renewedReach(fresh.policy, before.policy) };
    return this.link.equip(
      await fittedToCheckout({ ...fresh, policy: { ...policy, checkout }, pool: { ...pool, bounds } }),
    );
  }

  supplied(before: TaskSettings): Promise<TaskSettings> {
    return this.renewed(before, {});
  }

  /** Grants an amendment's limits as far as the worker allows. The returned amendment has the limits that then hold. */
  async granted(before: TaskSettings, wished: Amendment): ReturnType<Door['granted']> {
    const { checks, dropChecks, protect, ...wishes } = wished;
    await checkProtected(before.workspace, protect);
    const settings = await this.renewed(before, wishes);
    const held = namesGiven(wishes).map((name) => [name, storedValue(name, settings) ?? 'none']);
    return { settings, amendment: { checks, dropChecks, protect, ...Object.fromEntries(held) } };
  }

  /** A sub-task may work in a checkout, so only its owner's settings say where the clone is. */
  private ownerOf(folder: TaskFolder): TaskFolder {
    return this.store.folder(ownerOf(folder.settings()));
  }

  private cloneOf(settings: TaskSettings): string {
    return join(this.home.clones, ownerOf(settings));
  }
}
