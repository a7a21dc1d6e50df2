/**
 * A `PoolTask` is a handle on a pool's task from another machine.
 * It has those methods of `Task` that can work through Temporal.
 */

import { setTimeout as sleep } from 'node:timers/promises';
import { type Report, reportOf } from '../client/report.js';
import type { SayOptions } from '../client/task.js';
import { type Cluster, pageOf } from '../config/cluster.js';
import { checkedMessage, type ResumeOptions } from '../config/task-options.js';
import { described, resultIn, type TaskEvent } from '../journal/events.js';
import type { FollowOptions } from '../journal/follow.js';
import type { ActionRecord } from '../journal/history.js';
import type { TaskStatus } from '../journal/status.js';
import type { TurnTrace } from '../journal/trace.js';
import { DoggedError, messageOf, UsageError } from '../protocol/errors.js';
import type { Decision, TaskResult } from '../protocol/task.js';
import { readAmendment } from '../task/amended.js';
import type { Amendment } from '../task/order.js';
import type { Diff, DiffOptions } from '../workspace/changes/index.js';
import { NO_IMAGES, readBounds } from './options.js';
import type { RemoteOrder, RemoteQuestion } from './protocol.js';
import { ask } from './queries.js';
import type { Pools, Sighting } from './workflows.js';

const LOOK_AGAIN_MS = 700;

interface Client {
  cluster: Cluster;
  pools: Pools;
  progress?(line: string): void;
  statusFromTemporal(seen: Sighting): Promise<TaskStatus>;
}

export class PoolTask {
  /** Get one from `Dogged.send` or `Dogged.find`. */
  constructor(
    readonly id: string,
    private readonly client: Client,
    /** The owner is remembered, since a worker may keep a task for longer than Temporal does. */
    private owner?: string,
  ) {}

  get uiUrl(): string | undefined {
    return pageOf(this.client.cluster, this.id);
  }

  async status(): Promise<TaskStatus> {
    const seen = await this.locate();
    const answer = await this.ask<TaskStatus>(seen, { about: 'status', id: this.id });
    return answer?.value ?? this.client.statusFromTemporal(seen);
  }

  /**
   * This is like `Task.events`, but a reply comes whole, with no `text` events.
   * It survives outages of the worker and the server.
   */
  async *events({ after, forever, signal }: FollowOptions = {}): AsyncGenerator<TaskEvent> {
    let cursor: number | 'end' | undefined = after === Infinity ? 'end' : after;
    let begun = false;
    let resting = false;
    let notice: string | undefined;
    let seen: Sighting | undefined;
    while (!signal?.aborted) {
      const question: RemoteQuestion = { about: 'events', id: this.id, after: cursor, begun, resting };
      const answer: { value: { events: TaskEvent[]; seq: number } } | undefined =
        // An error is ignored here, since it is diagnosed and reported below.
        seen && (await this.ask<never>(seen, question, signal).catch(() => undefined));
      let events: TaskEvent[] = answer?.value.events ?? [];
      if (answer) {
        cursor = answer.value.seq;
        begun = true;
      } else if (!signal?.aborted) {
        const asked = seen?.accepted;
        try {
          seen = await this.locate();
          if (seen.accepted && !asked) continue;
          const { result, message = '' } = await this.client.statusFromTemporal(seen);
          if (!result) events = [described({ type: 'notice', message }, [])];
          else if (!resting) events = [{ type: 'result', ...result }];
        } catch (error) {
          if (!seen || error instanceof UsageError) throw error;
          events = [described({ type: 'notice', message: messageOf(error) }, [])];
        }
      }
      for (const event of events) {
        if (event.type !== 'notice' || event.message !== notice) yield event;
        notice = event.type === 'notice' ? event.message : undefined;
        resting = event.type === 'result' || (resting && event.type === 'notice');
        if (resting && !forever) return;
      }
      if (!answer) await sleep(LOOK_AGAIN_MS, undefined, { signal }).catch(() => {});
    }
  }

  wait(signal?: AbortSignal): Promise<TaskResult> {
    return resultIn(this.events({ signal, after: Infinity }), signal);
  }

  async say(text: string, { images = [] }: SayOptions = {}): Promise<void> {
    if (images.length > 0) throw new UsageError(NO_IMAGES);
    await this.order({ type: 'say', text: checkedMessage(text) });
  }

  async cancel(reason?: string): Promise<boolean> {
    return (await this.order({ type: 'cancel', reason: reason?.slice(0, 1000) })) !== false;
  }

  async pause(): Promise<boolean> {
    return (await this.order({ type: 'pause' })) !== false;
  }

  /** It takes only limits and a stricter policy. The key and the environment are the worker's. */
  async resume(options: ResumeOptions = {}): Promise<boolean> {
    return (await this.order({ type: 'resume', options: readBounds(options) })) !== false;
  }

  /** The worker's own limits still hold. Returns an empty string if the order has yet to reach the worker. */
  async amend(amendment: Amendment): Promise<string> {
    return String((await this.order({ type: 'amend', options: readAmendment(amendment) })) ?? '');
  }

  async decide(decision: Decision): Promise<string> {
    return String((await this.order({ type: 'decide', ...decision })) ?? '');
  }

  async remove({ force = false } = {}): Promise<void> {
    await this.order({ type: 'remove', force });
  }

  async diff({ step, all, format }: DiffOptions = {}): Promise<Diff> {
    const question = { about: 'diff', id: this.id, step, all, format } as RemoteQuestion;
    const answer = await this.read<Omit<Diff, 'patch'> & { patch: string }>(question, { files: [], patch: '' });
    return { ...answer, patch: Buffer.from(answer.patch, 'base64') };
  }

  report(): Promise<Report> {
    return reportOf(this);
  }

  log(): Promise<TaskEvent[]> {
    return this.read({ about: 'log', id: this.id }, []);
  }

  trace(): Promise<TurnTrace[]> {
    return this.read({ about: 'trace', id: this.id }, []);
  }

  history(limit = 20): Promise<ActionRecord[]> {
    return this.read({ about: 'history', id: this.id, limit }, []);
  }

  private async locate(): Promise<Sighting> {
    const seen = await this.client.pools.find(this.id);
    if (seen?.accepted) this.owner = seen.owner;
    if (seen) return seen;
    const { id, owner } = this;
    if (!owner) throw new UsageError(`There is no task "${id}". See: dogged list`);
    return { id, run: '', accepted: true, owner, status: 'UNKNOWN', memo: {}, startedAt: new Date(0) };
  }

  private async ask<Value>(
    { accepted, owner }: Sighting,
    question: RemoteQuestion,
    signal?: AbortSignal,
  ): Promise<{ value: Value } | undefined> {
    return accepted && owner ? ask<Value>(this.client.pools.temporal, owner, question, signal) : undefined;
  }

  private async read<Value>(question: RemoteQuestion, beforeAccepted: Value): Promise<Value> {
    const seen = await this.locate();
    if (!seen.accepted) return beforeAccepted;
    const answer = await this.ask<Value>(seen, question);
    if (!answer) throw this.ownerDown();
    return answer.value;
  }

  private ownerDown(): DoggedError {
    return new DoggedError(
      `The worker that owns ${this.id} is down, or runs an older dogged. Start it, or upgrade it.`,
    );
  }

  /** Returns the owner's answer, or undefined if the order has yet to reach it. */
  private async order(order: RemoteOrder): Promise<string | boolean | null | undefined> {
    const { pools, progress } = this.client;
    const seen = await this.locate();
    if (!seen.accepted || !seen.owner) {
      if (seen.closedAt && ['cancel', 'pause'].includes(order.type)) return false;
      if (seen.closedAt)
        throw new UsageError(`Task ${this.id} ended before a worker had it. Send it again, with another id.`);
      if (['decide', 'remove', 'amend'].includes(order.type))
        throw new UsageError(`No worker has task ${this.id} yet. See: dogged status ${this.id}`);
      return (await pools.beforeAccepted(seen, order)) ? undefined : this.order(order);
    }
    const up = (await this.ask(seen, { about: 'worker' })) !== undefined;
    // These orders are not queued, since nobody could know what they would approve or delete by the time they arrive.
    if (!up && ['decide', 'remove'].includes(order.type)) throw this.ownerDown();
    const obeyed = await pools.order(this.id, seen.owner, order, up);
    if (!obeyed)
      progress?.(`The worker that owns ${this.id} does not answer. Temporal keeps the order until it is back.`);
    return obeyed?.value;
  }
}
