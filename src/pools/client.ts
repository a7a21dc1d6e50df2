/** This is a client for the pools of a shared Temporal. It needs nothing but the address. */

import { newId } from '../client/settings.js';
import type { Cluster } from '../config/cluster.js';
import { parseOptions, TaskOptions } from '../config/task-options.js';
import type { TaskStatus } from '../journal/status.js';
import { matchOf } from '../journal/store.js';
import { summaryOf } from '../protocol/markdown.js';
import { NO_USAGE, withTotal } from '../protocol/usage.js';
import { Temporal } from '../temporal/connection.js';
import { counted, oneLine } from '../text/strings.js';
import { withListRead } from './backlog.js';
import { type PoolTaskOptions, readSent } from './options.js';
import { checkName, POOL_VERSION, type PoolMemo, type PoolRequest, type WorkerFacts } from './protocol.js';
import { ask, hasQueryServer, ownersOn } from './queries.js';
import { PoolTask } from './task.js';
import { Pools, type Sighting } from './workflows.js';

/** Packs a task to be sent to a pool, once or by a schedule. */
export async function packed(
  given: PoolTaskOptions,
  tell?: (line: string) => void,
): Promise<{ request: PoolRequest; memo: PoolMemo; summary: string }> {
  const { pool, id, ...options } = await withListRead(given, tell);
  const sent = readSent(options);
  return {
    request: { version: POOL_VERSION, pool: checkName('pool', pool), options: sent },
    memo: { pool, repo: sent.repo, goal: oneLine(sent.goal, 300) },
    summary: summaryOf(sent),
  };
}

export class PoolClient {
  readonly pools: Pools;

  constructor(
    readonly cluster: Cluster,
    readonly progress?: (line: string) => void,
  ) {
    this.pools = new Pools(new Temporal(cluster));
  }

  async send(options: PoolTaskOptions): Promise<PoolTask> {
    const { request, memo, summary } = await packed(options, this.progress);
    const { goal } = readSent(request.options);
    const { id = newId(goal) } = parseOptions(TaskOptions, { goal, id: options.id });
    await this.pools.send(id, request, memo, summary);
    return new PoolTask(id, this);
  }

  async find(prefix: string): Promise<PoolTask> {
    const seen = await this.pools.find(prefix);
    // A task of a home that has joined no pool cannot be reached from here.
    if (seen && (!seen.accepted || (seen.owner && (await hasQueryServer(this.pools.temporal, seen.owner)))))
      return new PoolTask(prefix, this);
    const { answered, unanswered } = await this.gather();
    const owners = new Map([...unanswered, ...answered].map(({ id, owner }) => [id, owner]));
    const id = matchOf(prefix, [...owners.keys()]);
    return new PoolTask(id, this, owners.get(id));
  }

  async list(): Promise<TaskStatus[]> {
    const { answered, unanswered, workers } = await this.gather();
    const latest = async (first: Sighting): Promise<Sighting> =>
      (first.accepted && (await this.pools.find(first.id))) || first;
    const rest = await Promise.all(
      unanswered.map(async (first) => this.statusFromTemporal({ ...(await latest(first)), memo: first.memo }, workers)),
    );
    return [...answered.map(({ status }) => status), ...rest];
  }

  /** Builds the status of a task that no worker answers for. */
  async statusFromTemporal(seen: Sighting, workers?: WorkerFacts[]): Promise<TaskStatus> {
    const { id, memo, startedAt, closedAt } = seen;
    const usage = withTotal(NO_USAGE);
    const closed = closedAt && seen.status !== 'CONTINUED_AS_NEW';
    const ending = closed ? await this.pools.ending(seen) : undefined;
    const result = ending
      ? { answer: '', iterations: 0, checks: [], changedFiles: null, flags: [], usage, ...ending, id }
      : undefined;
    const [state, why] = result ? [result.stoppedBy, result.message] : await this.explainWait(seen, workers);
    const down = result && seen.accepted ? 'Its worker is down, so this is only what Temporal has.' : undefined;
    return {
      id,
      kind: 'plain',
      state,
      flags: result?.flags ?? [],
      stoppedBy: result?.stoppedBy ?? null,
      reason: result?.reason ?? null,
      message: [why, down].filter(Boolean).join(' ') || undefined,
      goal: memo.goal ?? '',
      workspace: '',
      pool: { name: memo.pool ?? '', repo: memo.repo ?? '' },
      sandbox: null,
      model: '',
      turn: result?.iterations ?? 0,
      plan: [],
      doing: [],
      usage: result?.usage ?? usage,
      context: { tokens: 0, window: 0 },
      workedSeconds: 0,
      createdAt: startedAt.toISOString(),
      updatedAt: (closedAt ?? startedAt).toISOString(),
      parent: null,
      subTasks: [],
      seq: 0,
      result,
    };
  }

  private async explainWait(
    { owner, accepted, memo }: Sighting,
    known?: WorkerFacts[],
  ): Promise<[TaskStatus['state'], string]> {
    if (owner && !accepted && (await this.workerAt(owner)))
      return ['queued', 'A worker has claimed it, and is cloning the repository.'];
    if (owner)
      return [
        'interrupted',
        `The worker that owns it is down (home ${owner.replace('dogged-', '')}). It goes on when that worker is back. If the worker runs an older dogged, upgrade it.`,
      ];
    const workers = (known ?? (await this.workers())).filter(({ pool }) => pool === memo.pool);
    if (workers.length === 0)
      return [
        'queued',
        `No worker is in the pool ${memo.pool}. Upgrade it if it runs an older dogged, or start one with: dogged worker --pool ${memo.pool}`,
      ];
    const full = workers.every(({ busy, limit }) => busy >= limit);
    return [
      'queued',
      full
        ? `Waiting for a worker: the pool ${memo.pool} has ${counted(workers.length, 'worker')}, all busy.`
        : 'A worker is about to claim it.',
    ];
  }

  private async workerAt(owner: string): Promise<WorkerFacts | undefined> {
    return (await ask<WorkerFacts>(this.pools.temporal, owner, { about: 'worker' }))?.value;
  }

  private async workers(): Promise<WorkerFacts[]> {
    const all = await Promise.all((await ownersOn(this.pools.temporal)).map((owner) => this.workerAt(owner)));
    return all.filter((facts) => facts !== undefined);
  }

  /** Collects each worker's own tasks, and then those that only Temporal knows of. */
  private async gather(): Promise<{
    answered: { id: string; owner: string; status: TaskStatus }[];
    unanswered: Sighting[];
    workers: WorkerFacts[];
  }> {
    const { temporal } = this.pools;
    const [owners, sent] = await Promise.all([ownersOn(temporal), this.pools.sent()]);
    const replies = await Promise.all(
      owners.map(async (owner) => {
        const reply = await ask<{ worker: WorkerFacts; tasks: TaskStatus[] }>(temporal, owner, { about: 'list' });
        return reply ? [{ owner, ...reply.value }] : [];
      }),
    );
    const up = replies.flat();
    const answered = up.flatMap(({ owner, tasks }) => tasks.map((status) => ({ id: status.id, owner, status })));
    const ids = new Set(answered.map(({ id }) => id));
    // If a task's worker is up, accepted it and does not list it, the task has been removed.
    const unanswered = sent.filter(
      ({ id, accepted, owner }) => !ids.has(id) && !(accepted && up.some((each) => each.owner === owner)),
    );
    return { answered, unanswered, workers: up.map(({ worker }) => worker) };
  }
}
