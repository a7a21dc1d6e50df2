/** A `Member` is a worker's side of a pool. It takes tasks while it is not full, and answers for them from then on. */
import { mkdirSync } from 'node:fs';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Link } from '../client/link.js';
import type { TaskKind } from '../config/task-kind.js';
import { parseOptions, ResumeOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import { taskQueueOf } from '../engine/engine.js';
import type { TaskFolder } from '../journal/folder.js';
import { runNotifyCommand } from '../journal/notify.js';
import { isStandIn } from '../journal/stand-in.js';
import { statusOf, type TaskStatus } from '../journal/status.js';
import { DoggedError, messageOf, UsageError } from '../protocol/errors.js';
import type { Ending, Landed } from '../protocol/task.js';
import { apply } from '../task/apply.js';
import type { Order } from '../task/order.js';
import type { Temporal } from '../temporal/connection.js';
import { asFields } from '../text/json.js';
import { answerRemotely } from './answers.js';
import { createBacklog } from './backlog.js';
import { discardFor, guestsOf, passToOwner, withOwnersRow } from './guests.js';
import type { Obeyed, PoolRequest } from './protocol.js';
import { checkName, POOL_VERSION, RemoteOrder, RemoteQuestion, type WorkerFacts } from './protocol.js';
import { push } from './push.js';
import { QueryServer } from './queries.js';
import { abandon, NO_PUSH, PoolSettings } from './settings.js';
import { Pools } from './workflows.js';

/** The model, the policy and the limits apply to each task that the worker takes. */
export interface Membership extends ResumeOptions {
  name: string;
  /** How many tasks may be at work at once. Those that wait for a person do not count. The default is 4. */
  maxTasks?: number;
  /** Let a task that was sent with `push` send its branch to its repository, with this worker's credentials. */
  allowPush?: boolean;
}

/** After the worker offers to take a task, it reserves a slot for this long. */
const OFFER_MS = 15_000;
const REOPEN_EVERY_MS = 30_000;
const BETWEEN_WORKERS: unknown[] = ['room', 'commits', 'visit'];

export class Member {
  readonly pool: string;
  private readonly limit: number;
  private readonly mayPush: boolean;
  readonly settings: PoolSettings;
  /** This maps each offered task to the time at which its reservation ends. */
  private readonly reservations = new Map<string, number>();
  private readonly accepting = new Map<string, Promise<Ending | undefined>>();
  /** This counts the clones and checkouts that are being made for other workers' items. */
  private preparing = 0;
  private pools: Pools | undefined;

  constructor(
    private readonly link: Link,
    { name, maxTasks = 4, allowPush = false, ...own }: Membership,
  ) {
    this.pool = checkName('pool', name);
    this.limit = maxTasks;
    this.settings = new PoolSettings(link, parseOptions(ResumeOptions, own), allowPush);
    this.mayPush = allowPush;
    mkdirSync(link.home.clones, { recursive: true });
  }

  async checkSettings(): Promise<void> {
    await this.settings.sample();
  }

  /** Gives the open tasks the worker's current settings. It must run before any of them goes on. */
  async refreshOpenTasks(warn: (message: string) => void): Promise<void> {
    const { store } = this.link;
    for (const id of store.openIds())
      await this.settings
        .refresh(store.folder(id))
        .catch((error) => warn(`Task ${id} keeps its settings: ${messageOf(error)}`));
  }

  /** `answerWorker` answers the questions that the workers of a backlog ask each other. */
  async serve(
    temporal: Temporal,
    identity: string,
    signal: AbortSignal,
    answerWorker: (question: unknown) => Promise<unknown>,
  ): Promise<void> {
    const queue = taskQueueOf(this.link.home);
    const pause = (ms: number): Promise<void> => sleep(ms, undefined, { signal }).catch(() => {});
    const queries = new QueryServer(temporal, queue, (question) =>
      BETWEEN_WORKERS.includes(asFields(question).about) ? answerWorker(question) : this.answer(question),
    );
    const keepOpen = async (): Promise<void> => {
      await queries.open(`A worker of the pool ${this.pool}`);
      await pause(REOPEN_EVERY_MS);
    };
    const take = (id: string): string | undefined => (this.reserve(id) ? queue : undefined);
    const pools = new Pools(temporal);
    this.pools = pools;
    const offer = (): Promise<void> => (this.busy() < this.limit ? pools.offer(this.pool, identity, take) : pause(250));
    await Promise.all([
      queries.serve(identity, signal),
      ...[keepOpen, offer].map((each) => temporal.keepPolling(each, signal)),
    ]);
  }

  /** Keeps a slot for a task that is about to come, unless the worker is full. */
  reserve(id: string): boolean {
    if (this.busy(id) >= this.limit) return false;
    this.reservations.set(id, Date.now() + OFFER_MS);
    return true;
  }

  release(id: string): void {
    this.reservations.delete(id);
  }

  /** No reservation runs out while the items that it is for wait for `work`. */
  keepingSlots<Value>(work: Promise<Value>): Promise<Value> {
    this.preparing++;
    return work.finally(() => {
      this.preparing--;
      for (const id of this.reservations.keys()) this.reservations.set(id, Date.now() + OFFER_MS);
    });
  }

  facts(): WorkerFacts {
    return { pool: this.pool, host: hostname(), busy: this.busy(), limit: this.limit };
  }

  /** Clones a task's repository, and gives its settings. */
  async prepare(id: string, run: string, request: PoolRequest, signal: AbortSignal): Promise<TaskSettings> {
    if (request.version > POOL_VERSION) throw new UsageError("The pool's worker runs an older dogged. Upgrade it.");
    if (request.pool !== this.pool) throw new UsageError(`This worker is not in the pool ${request.pool}.`);
    return this.settings.prepare(id, run, request, signal);
  }

  /** Returns an ending if the task cannot run here. Retries that overlap share one clone. */
  accept(
    id: string,
    request: PoolRequest,
    run: { id: string; isOpen(): Promise<boolean> },
    signal: AbortSignal,
  ): Promise<Ending | undefined> {
    const accept = async (): Promise<undefined> => {
      const { store } = this.link;
      const folder = store.folder(id);
      if (folder.exists() && folder.settings().pool?.run === run.id) return;
      if (folder.exists()) throw new UsageError(`The worker has another task named "${id}". Choose another --id.`);
      const settings = await this.prepare(id, run.id, request, signal);
      // The task may have been cancelled during the clone.
      if (!(await run.isOpen())) await abandon(settings);
      else if (settings.isBacklog) await createBacklog(store, settings, request);
      else store.create(settings);
    };
    const refuse = async (error: unknown): Promise<Ending> => {
      if (!(error instanceof UsageError)) throw error;
      const ending: Ending = { stoppedBy: 'error', reason: 'not_accepted', message: error.message };
      // The refusal is notified, since the task may be a schedule's, which nobody is watching.
      const { notify } = await this.settings.sample().catch(() => ({ notify: undefined }));
      if (notify)
        await runNotifyCommand(notify, { id, goal: String(asFields(request.options).goal), workspace: '' }, ending);
      return ending;
    };
    const running =
      this.accepting.get(id) ??
      accept()
        .catch(refuse)
        .finally(() => [this.accepting, this.reservations].map((map) => map.delete(id)));
    this.accepting.set(id, running);
    return running;
  }

  /** Returns the reason if the branch is not pushed. The worker may have lost its permission since it took the task. */
  async push({ workspace, worktree, pool }: TaskSettings, landed: Landed): Promise<string | undefined> {
    return this.mayPush && pool ? push(worktree?.repository ?? workspace, pool.repo, landed, this.link.env) : NO_PUSH;
  }

  /** `receipt` names the order's message, so that a retry is read once. */
  async obey(id: string, given: unknown, receipt: string): Promise<Obeyed> {
    try {
      // The options of an order are checked as it is carried out.
      const order = parseOptions(RemoteOrder, given);
      if (order.type === 'discard') return { value: await discardFor(this.settings, id, order.run) };
      const folder = this.folder(id);
      if (!/^\d+-[\w-]+$/.test(receipt)) throw new UsageError('The order has no receipt.');
      const passed = await passToOwner(this.pools, folder, order, receipt);
      if (passed) return passed;
      // A message may start a task that had ended, which must have the worker's settings as they are now.
      if (order.type === 'say' || this.settings.hasMoved(folder)) await this.settings.refresh(folder);
      const tellGuests = order.type === 'remove' ? guestsOf(this.pools, this.link.store, folder) : undefined;
      const value = await apply(this.settings, folder, order as Order, receipt);
      await tellGuests?.();
      return { value: value ?? null };
    } catch (error) {
      if (!(error instanceof DoggedError)) throw error;
      return { error: error.message, usage: error instanceof UsageError };
    }
  }

  private async answer(given: unknown): Promise<unknown> {
    const question = parseOptions(RemoteQuestion, given);
    if (!('id' in question)) {
      const worker = this.facts();
      return question.about === 'worker'
        ? worker
        : { worker, tasks: this.statuses(this.link.store.ids(), ({ is }) => is !== 'item') };
    }
    const folder = this.folder(question.id);
    if (this.settings.hasMoved(folder)) await this.settings.refresh(folder);
    const answer = await answerRemotely(this.settings, folder, question);
    return question.about === 'status' ? withOwnersRow(this.pools, folder, answer as TaskStatus) : answer;
  }

  /** Finds a pool's task. Tasks that a person started on this machine are hidden from the pool, as is another worker's backlog. */
  private folder(id: string): TaskFolder {
    const folder = this.link.store.folder(id);
    const isAnothers = isStandIn(folder) && folder.above().length === 0;
    if (folder.exists() && folder.settings().pool && !isAnothers) return folder;
    throw new UsageError(`There is no task "${id}". See: dogged list`);
  }

  private statuses(ids: string[], isWanted: (kind: TaskKind) => boolean): TaskStatus[] {
    return ids.flatMap((id) => {
      try {
        const folder = this.folder(id);
        const kind = folder.kind();
        return kind.is !== 'sub-task' && isWanted(kind) && !isStandIn(folder) ? [statusOf(folder, true)] : [];
      } catch {
        return [];
      }
    });
  }

  /** A backlog takes no slot, since it would wait in one that its own items need. */
  private busy(butFor?: string): number {
    for (const [id, until] of this.reservations)
      if (until < Date.now() && !this.preparing) this.reservations.delete(id);
    const open = this.statuses(this.link.store.openIds(), ({ is }) => is !== 'backlog');
    const working = open.flatMap(({ id, stoppedBy }) => (stoppedBy ? [] : id));
    const all = new Set([...working, ...this.reservations.keys(), ...this.accepting.keys()]);
    return [...all].filter((id) => id !== butFor).length;
  }
}
