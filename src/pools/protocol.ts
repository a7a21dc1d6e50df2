/**
 * These are the messages between a remote client and a pool's worker.
 * They come through Temporal, so the worker validates them.
 */

import * as z from 'zod';
import { UsageError } from '../protocol/errors.js';
import { Decision, type Ending, TaskId } from '../protocol/task.js';
import { oneLine } from '../text/strings.js';

export const POOL_VERSION = 2;

export function checkName(what: 'pool' | 'schedule', name: string): string {
  if (/^[A-Za-z0-9][\w-]{0,59}$/.test(name)) return name;
  throw new UsageError(`"${oneLine(name, 80)}" is no name for a ${what}. Use up to 60 letters, digits, "_" and "-".`);
}

export const poolQueue = (pool: string): string => `dogged-pool-${pool}`;

/** Each workflow of a pool's task has this memo, so that the task can be listed while no worker answers for it. */
export interface PoolMemo {
  pool: string;
  repo: string;
  goal: string;
  /** The task queue of the home that claimed it. */
  owner?: string;
}

/** A remote client can ask these questions. They leave no history in Temporal. */
export const RemoteQuestion = z.discriminatedUnion('about', [
  z.object({ about: z.enum(['worker', 'list']) }),
  z.object({ about: z.enum(['status', 'log', 'trace']), id: TaskId }),
  z.object({ about: z.literal('history'), id: TaskId, limit: z.int().positive() }),
  z.object({
    about: z.literal('diff'),
    id: TaskId,
    step: z.int().optional(),
    all: z.boolean().optional(),
    // These become git's arguments, so only known ones are allowed.
    format: z.array(z.enum(['--stat', '--patch', '--binary'])).optional(),
  }),
  z.object({
    about: z.literal('events'),
    id: TaskId,
    /** With `end`, all past events are skipped. */
    after: z.union([z.number(), z.literal('end')]).optional(),
    /** `begun` says that the client has had the `state` event. `resting` says that its latest event was a `result`. */
    begun: z.boolean(),
    resting: z.boolean(),
  }),
]);
export type RemoteQuestion = z.infer<typeof RemoteQuestion>;

export interface WorkerFacts {
  pool: string;
  host: string;
  busy: number;
  limit: number;
}

/** A remote client can give these orders. None names a file, since that would be read on the worker's machine. */
export const RemoteOrder = z.discriminatedUnion('type', [
  z.object({ type: z.literal('say'), text: z.string() }),
  z.object({ type: z.literal('decide'), ...Decision.shape }),
  z.object({ type: z.literal('cancel'), reason: z.string().optional() }),
  z.object({ type: z.literal('pause') }),
  z.object({ type: z.literal('resume'), options: z.record(z.string(), z.unknown()) }),
  z.object({ type: z.literal('amend'), options: z.record(z.string(), z.unknown()) }),
  z.object({ type: z.literal('remove'), force: z.boolean() }),
  /** A backlog's owner has removed it, or one of its items, and tells a worker that had a part of that. */
  z.object({ type: z.literal('discard'), run: z.string() }),
]);
export type RemoteOrder = z.infer<typeof RemoteOrder>;

/** A task that is sent to a pool. Unlike a home's own, it has to cross Temporal whole. */
export interface PoolRequest {
  version: number;
  pool: string;
  options: object;
}

export type Obeyed = { value: string | boolean | null } | { error: string; usage: boolean };

export interface IntakeActivities {
  /** Returns the queue of a home that can take a task. */
  offer(): Promise<string>;
  /** Returns an ending if the task is refused. */
  accept(id: TaskId, request: PoolRequest): Promise<Ending | undefined>;
  obey(id: TaskId, order: RemoteOrder, receipt: string): Promise<Obeyed>;
  /** Returns a few words on what came of the firing. */
  fire(schedule: string, id: TaskId): Promise<string>;
}
