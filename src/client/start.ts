/**
 * This module starts a task. Everything is validated before anything is created, so a refusal leaves nothing behind.
 */
import type { Cluster } from '../config/cluster.js';
import type { Home } from '../config/paths.js';
import { isContest, isSubTask } from '../config/task-kind.js';
import { type StartOptions, type TaskOptions, usesGitHub } from '../config/task-options.js';
import { metricOf, type TaskSettings } from '../config/task-settings.js';
import { taskQueueOf } from '../engine/engine.js';
import type { TaskFolder } from '../journal/folder.js';
import { storeImage } from '../journal/images.js';
import { readTail } from '../journal/read.js';
import { idTaken, TaskStore } from '../journal/store.js';
import { readRecord } from '../os/files.js';
import { isWithin } from '../os/paths.js';
import { until } from '../os/process.js';
import { UsageError } from '../protocol/errors.js';
import { attach } from '../task/attach.js';
import { checkAttempts, withAttempts } from './attempts.js';
import { asBacklog, type Planned, whereListWillBe, withList } from './backlog.js';
import { type Create, inWorktree } from './in-worktree.js';
import type { Link } from './link.js';
import { withProjectConfig } from './project.js';
import { newId, newSettings } from './settings.js';

const OPENING_MS = 5000;

/** Reads whatever the options name as the work: a file of items, or issues. */
export async function plan(link: Link, given: StartOptions, signal?: AbortSignal): Promise<Planned> {
  if (!usesGitHub(given)) return withList(given, link.options.progress);
  return (await import('./issues.js')).withGitHub(link, given, signal);
}

export class NothingToDo extends UsageError {}

export async function start(link: Link, wanted: StartOptions, signal: AbortSignal | undefined): Promise<TaskFolder> {
  const { store, env, home } = link;
  const { options: asked, list, github, goal, nothingToDo } = await plan(link, wanted, signal);
  if (nothingToDo) throw new NothingToDo(nothingToDo);
  const own = await newSettings(asked, env, home, { github });
  const configured = await withProjectConfig(own, asked, home, link.options.progress);
  checkPlace(link, asked, configured);
  const forPull = github?.pr ? await (await import('./pull.js')).readyForPull(asked, configured, github, signal) : {};
  const options = { ...asked, ...forPull };
  const fresh = { ...configured, ...forPull, reviewsAlone: configured.reviewsAlone || options.review };
  const attached = attach(options.images);
  const settings = link.remembered(await link.equip(fresh, signal));
  const fill = (path: string): void => {
    for (const each of attached) storeImage(path, each);
    list?.write?.(path);
  };
  const create: Create = (given, open) => {
    const folder = store.create(
      {
        ...(list ? asBacklog(given, list) : given),
        // An issue's text is put in last, so that nothing is granted by it.
        goal: goal ?? given.goal,
        images: attached.length > 0 ? attached.map(({ image }) => image) : undefined,
      },
      { open, fill },
    );
    if (options.split) link.options.progress?.(whereListWillBe(folder.path));
    return folder;
  };
  await prepareToCreate(link, settings.id, options.id !== undefined);
  signal?.throwIfAborted();
  if (options.private !== undefined || !link.engine.records.isExposed())
    return opened(link, await place(link, options, settings, create));
  link.options.progress?.(
    "Other users of this machine can reach Temporal's port, so it gets no previews. To have them: --no-private",
  );
  const hidden = { private: true, id: options.id ?? newId('private') };
  return opened(link, await place(link, { ...options, ...hidden }, { ...settings, ...hidden }, create));
}

/** Says what a task runs before any work. Its caller's options do not tell, since the project's file may have added to them. */
export function commandsBeforeWork(home: Home, id: string): { runs: number; hasSetup: boolean } {
  const settings = new TaskStore(home).folder(id).settings();
  const checks = settings.precheck ? settings.checks.length : 0;
  return { runs: checks + (metricOf(settings) ? 1 : 0), hasSetup: settings.setup !== undefined };
}

/** Starts the engine, and refuses an id that is taken. */
export async function prepareToCreate(link: Link, id: string, isChosen: boolean): Promise<void> {
  if (new TaskStore(link.home.lasting ?? link.home).folder(id).exists()) throw idTaken(id);
  const cluster = await link.engine.up();
  if (isChosen && !link.engine.records.server()) await refuseIfTakenOn(cluster, link, id);
}

export async function opened(link: Link, folder: TaskFolder): Promise<TaskFolder> {
  // This waits for the workflow to start, so that the caller can find it in Temporal at once.
  // If the worker is slow or down, the wait ends anyway, and the task starts when the worker is back.
  await until(() => readTail(folder.journal).state.owner !== undefined || !link.engine.isUp(), OPENING_MS);
  return folder;
}

/** Other homes may share an external Temporal, so one of their workflows may already have this id. */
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

export function checkPlace(link: Link, options: TaskOptions, settings: TaskSettings): void {
  // A ratchet always has a checkout, which may need a copy of something large.
  const ofWorktree = metricOf(settings) ? (['setup', 'ref'] as const) : (['setup', 'copy', 'ref'] as const);
  const stray = ofWorktree.find((name) => options[name]?.length);
  if ((options.backlog || options.split) && !settings.policy.git)
    throw new UsageError(
      `${options.split ? '--split' : '--backlog'} needs a git repository, and ${settings.workspace} is not in one.`,
    );
  if (options.base && !options.pr) throw new UsageError('--base is for a pull request. Give --pr too.');
  if (options.attempts) checkAttempts(link, settings);
  else if (stray && !options.worktree) throw new UsageError(`--${stray} is for a new worktree. Give --worktree too.`);
}

async function place(link: Link, options: TaskOptions, settings: TaskSettings, create: Create): Promise<TaskFolder> {
  if (options.attempts) return withAttempts(link, options, settings, create);
  if (!options.worktree && !metricOf(settings)) {
    warnIfWorkspaceIsShared(link, settings);
    return create(settings);
  }
  const { folder, where, warnings } = await inWorktree(link, options, settings, create, !options.worktree);
  for (const line of [where, ...warnings]) link.options.progress?.(line);
  return folder;
}

function warnIfWorkspaceIsShared({ store, options }: Link, { workspace, policy }: TaskSettings): void {
  const shares = (id: string): boolean => {
    try {
      // The settings are not validated, since there may be a thousand open tasks to read.
      const other = readRecord<TaskSettings>(store.folder(id).file('settings.json'));
      if (!other || isSubTask(other) || isContest(other)) return false;
      return isWithin(other.workspace, workspace) || isWithin(workspace, other.workspace);
    } catch {
      return false;
    }
  };
  const other = policy.mode === 'read-only' ? undefined : store.openIds().find(shares);
  if (other)
    options.progress?.(`Warning: the open task ${other} uses this workspace too. To keep them apart, give --worktree.`);
}
