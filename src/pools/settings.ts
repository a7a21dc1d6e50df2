/** The settings of a pool's task: the worker's own, as they are now, within the bounds that the sender asked for. */

import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Amendment, readAmendment } from '../client/amend.js';
import type { Link } from '../client/link.js';
import { fromShell, newSettings, refuseWithoutMetric } from '../client/settings.js';
import { filesMatching } from '../config/protected.js';
import { type ResumeOptions, valuesOf } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { replaceFile } from '../os/files.js';
import { isWithin, realOrFuture } from '../os/paths.js';
import { UsageError } from '../protocol/errors.js';
import { clone } from './clone.js';
import { type Bounds, readBounds, readSent, split, tightened } from './options.js';
import type { PoolRequest } from './protocol.js';

/** The files of a task's folder that name its workspace. The settings go last, since they say whether it is done. */
const NAMING_THE_WORKSPACE = ['prompt.json', 'git-guard.json', 'settings.json'];

export const NO_PUSH = "The pool's worker does not allow --push. Its owner can start it with --allow-push.";

async function checkProtected(workspace: string, patterns: string[] = []): Promise<void> {
  const isOutside = (path: string): boolean =>
    path.startsWith('/') || !isWithin(workspace, realOrFuture(join(workspace, path)));
  for (const pattern of patterns)
    if (pattern.includes('..') || isOutside(pattern) || (await filesMatching(workspace, pattern)).some(isOutside))
      throw new UsageError('--protect may name only files of the repository.');
}

export class PoolSettings {
  constructor(
    private readonly link: Link,
    private readonly own: ResumeOptions,
    private readonly mayPush: boolean,
  ) {}

  /** What any task would get here. Throws if none could run: with no key, say, or no sandbox. */
  async sample(): Promise<TaskSettings> {
    const { env, home } = this.link;
    return this.link.equip(await newSettings({ ...this.own, goal: 'none', workspace: home.clones }, env, home));
  }

  /** Clones the task's repository, and gives its settings. */
  async prepare(id: string, run: string, request: PoolRequest, signal: AbortSignal): Promise<TaskSettings> {
    const { env, home } = this.link;
    const sent = readSent(request.options);
    const { repo, ref, push } = sent;
    if (push && !this.mayPush) throw new UsageError(NO_PUSH);
    refuseWithoutMetric(sent, sent);
    const { work, bounds } = split(sent);
    const workspace = join(home.clones, id);
    const { policy } = await this.sample();
    const warnings = await clone(
      { repo, ref, branch: push ? `dogged/${id}` : undefined, hidden: [...policy.own, ...policy.secret] },
      workspace,
      env,
      signal,
    );
    try {
      await checkProtected(workspace, work.protect);
      const settings = await newSettings({ ...this.own, ...work, id, workspace }, env, home);
      return await this.link.equip({
        ...tightened({ ...settings, warnings: [...settings.warnings, ...warnings] }, bounds),
        pool: { name: request.pool, repo, ref, push, run, bounds },
      });
    } catch (error) {
      rmSync(workspace, { recursive: true, force: true });
      throw error;
    }
  }

  /** So that a new key, a new policy and a new host all reach the tasks that are open. */
  async refresh(folder: TaskFolder, more: Bounds = {}): Promise<void> {
    const { env, home } = this.link;
    this.followMove(folder);
    const before = folder.settings();
    const { pool, workspace, ancestors } = before;
    if (!pool || !existsSync(workspace)) return;
    const bounds = readBounds({ ...pool.bounds, ...more });
    const fresh = tightened({ ...before, ...(await fromShell(this.own, { env, home, workspace })) }, bounds);
    const asSubTask = ancestors.length > 0 && {
      ask: false,
      warnings: [],
      limits: { ...fresh.limits, seconds: undefined },
    };
    // Where the repository is was settled before any command could have changed that.
    const policy = { ...fresh.policy, git: before.policy.git };
    folder.saveSettings(await this.link.equip({ ...fresh, ...asSubTask, policy, pool: { ...pool, bounds } }));
  }

  /** Applies the limits of an amendment as far as the worker allows, and gives it with the limits that now hold. */
  async bound(folder: TaskFolder, given: unknown): Promise<Amendment> {
    const { checks, dropChecks, protect, ...wished } = readAmendment(given);
    await checkProtected(folder.settings().workspace, protect);
    await this.refresh(folder, readBounds(wished));
    const held = valuesOf({}, {}, {}, folder.settings());
    const limits = Object.keys(wished).map((name) => [name, held[name as keyof typeof wished]]);
    return { checks, dropChecks, protect, ...Object.fromEntries(limits) };
  }

  /** A clone moves with its home, which may now be at another path. Says whether it had. */
  followMove(folder: TaskFolder): boolean {
    const { pool, workspace, ancestors } = folder.settings();
    const now = join(this.link.home.clones, ancestors[0] ?? folder.id);
    if (!pool || workspace === now) return false;
    const [from = '', to = ''] = [workspace, now].map((path) => JSON.stringify(path).slice(1, -1));
    for (const path of NAMING_THE_WORKSPACE.map((name) => folder.file(name)).filter(existsSync))
      replaceFile(
        path,
        readFileSync(path, 'utf8').replaceAll(from, () => to),
      );
    return true;
  }
}
