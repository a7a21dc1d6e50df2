/** Starting a task. Whatever can be refused is refused before anything is made. */

import { join } from 'node:path';
import type { Cluster } from '../config/cluster.js';
import { worktreeFolder } from '../config/paths.js';
import type { TaskOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import { taskQueueOf } from '../engine/engine.js';
import type { TaskFolder } from '../journal/folder.js';
import { storeImage } from '../journal/images.js';
import { readTail } from '../journal/read.js';
import { idTaken, TaskStore } from '../journal/store.js';
import { readRecord } from '../os/files.js';
import { isWithin } from '../os/paths.js';
import { until } from '../os/process.js';
import { UsageError } from '../protocol/errors.js';
import { attach } from './attach.js';
import type { Link } from './link.js';
import { newSettings } from './settings.js';

const OPENING_MS = 5000;

type Create = (settings: TaskSettings) => TaskFolder;

export async function start(link: Link, options: TaskOptions, signal: AbortSignal | undefined): Promise<TaskFolder> {
  const { store, env, home } = link;
  const fresh = await newSettings(options, env, home);
  const attached = attach(options.images);
  const settings = await link.equip(fresh, signal);
  const create: Create = (given) =>
    store.create(
      { ...given, images: attached.length > 0 ? attached.map(({ image }) => image) : undefined },
      { fill: (path) => attached.map((each) => storeImage(path, each)) },
    );
  const { id } = settings;
  if (new TaskStore(home.lasting ?? home).folder(id).exists()) throw idTaken(id);
  const cluster = await link.engine.up();
  if (options.id && !link.engine.records.server()) await refuseIfTakenOn(cluster, link, id);
  signal?.throwIfAborted();
  if (!options.worktree) warnOfNeighbours(link, settings);
  const folder = options.worktree ? await inWorktree(link, options, settings, create) : create(settings);
  // So that a caller can turn to Temporal at once. If the worker is slow or away, the task starts when it is back.
  await until(() => readTail(folder.journal).state.owner !== undefined || !link.engine.isUp(), OPENING_MS);
  return folder;
}

/** Other homes may share a Temporal that is not our own. */
async function refuseIfTakenOn(cluster: Cluster, { home }: Link, id: string): Promise<void> {
  const [{ Temporal }, { Workflows }] = await Promise.all([
    import('../temporal/connection.js'),
    import('../temporal/workflows.js'),
  ]);
  const temporal = new Temporal(cluster);
  const other = await new Workflows(temporal, taskQueueOf(home), () => ({ goal: '' }))
    .describe(id)
    .catch(() => undefined)
    .finally(() => temporal.close());
  if (other?.status === 'RUNNING' && other.taskQueue !== taskQueueOf(home)) {
    throw new UsageError(`Temporal is running another workflow named "${id}". Choose another --id.`);
  }
}

async function inWorktree(
  link: Link,
  options: TaskOptions,
  original: TaskSettings,
  create: Create,
): Promise<TaskFolder> {
  const { env, home } = link;
  const { id } = original;
  const { addWorktree, discardWorktree } = await import('../workspace/worktree.js');
  const { worktree, workspace, warnings } = await addWorktree(original, join(worktreeFolder(env, home), id));
  try {
    const settings = await link.equip(await newSettings({ ...options, id, workspace }, env, home));
    const folder = create({ ...settings, worktree });
    for (const line of [`Working on the branch ${worktree.branch}, in ${workspace}`, ...warnings])
      link.options.progress?.(line);
    return folder;
  } catch (error) {
    await discardWorktree(worktree, original.env);
    throw error;
  }
}

function warnOfNeighbours({ store, options }: Link, { workspace, policy }: TaskSettings): void {
  const shares = (id: string): boolean => {
    try {
      // Unchecked, since there may be a thousand to read.
      const other = readRecord<TaskSettings>(store.folder(id).file('settings.json'));
      return (
        other?.ancestors.length === 0 && (isWithin(other.workspace, workspace) || isWithin(workspace, other.workspace))
      );
    } catch {
      return false;
    }
  };
  const other = policy.mode === 'read-only' ? undefined : store.openIds().find(shares);
  if (other)
    options.progress?.(`Warning: the open task ${other} uses this workspace too. To keep them apart, give --worktree.`);
}
