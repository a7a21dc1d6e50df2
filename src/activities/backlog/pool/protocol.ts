/**
 * These are the messages between a backlog's owner and a guest, which is a worker that has some of its items.
 * Each is a question (pools/queries.ts), may be asked twice, and is validated by whoever reads it.
 */
import * as z from 'zod';
import { ItemSettings } from '../../../config/item-settings.js';
import { WORK_FIELDS } from '../../../config/task-settings.js';
import { InboxMessage } from '../../../journal/inbox.js';
import { Usage } from '../../../protocol/conversation.js';
import { Limits, TaskId } from '../../../protocol/task.js';

/** A hash becomes an argument of git's. */
export const Commit = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/);
const Queue = z.string().regex(/^dogged-[\w-]+$/);

/** This is all of an item's settings but for its place, which only its worker may choose. */
export const SentWork = z.lazy(() => ItemSettings.unwrap().omit({ workspace: true, checkout: true, branch: true }));
export type SentWork = z.infer<typeof SentWork>;

/** This is what the person has asked of the whole backlog, as it is now. The guest's own policy still bounds it. */
export const Terms = z.object({
  ...z.object(WORK_FIELDS).pick({ checks: true, protect: true, protectGlobs: true, amendments: true }).shape,
  bounds: z.record(z.string(), z.unknown()),
  limits: Limits,
  allowed: z.array(z.string()).optional(),
  hosts: z.array(z.string()),
});
export type Terms = z.infer<typeof Terms>;

/** These orders wait in the stand-in of an item or of one of its sub-tasks. */
export const Orders = z.object({
  id: TaskId,
  /** A message's name becomes a file's. */
  messages: z.array(z.object({ name: z.string().regex(/^\d+-[\w-]+$/), message: InboxMessage })),
  cancel: z.object({ at: z.number(), message: z.string().optional() }).optional(),
  isPaused: z.boolean(),
  /** The owner has this many bytes of the journal, and the last of them have this digest. */
  copied: z.object({ size: z.int().nonnegative(), digest: z.string() }),
});
export type Orders = z.infer<typeof Orders>;

export const Visit = z.object({
  about: z.literal('visit'),
  id: TaskId,
  owner: Queue,
  /** This tells the backlog from an earlier one that had its id. */
  run: z.string(),
  request: z.object({ version: z.number(), pool: z.string(), options: z.record(z.string(), z.unknown()) }),
  terms: Terms,
  start: Commit,
  tip: Commit,
  isPaused: z.boolean(),
  /** The backlog has used this much, apart from `items`. */
  usage: Usage,
  items: z.array(z.object({ work: SentWork, start: Commit, isNew: z.boolean(), isRetired: z.boolean() })),
  orders: z.array(Orders),
});
export type Visit = z.infer<typeof Visit>;

export const TaskNews = z.object({
  id: TaskId,
  /** A sub-task has the tasks above it. */
  ancestors: z.array(TaskId),
  goal: z.string(),
  /** These messages have been read. */
  read: z.array(z.string()),
  isOpen: z.boolean(),
  /** `lines` are in base64, and follow the first `from` bytes of the journal. */
  from: z.int().nonnegative(),
  lines: z.string(),
  /** An item that has ended left its work in this commit. */
  commit: Commit.optional(),
});
export type TaskNews = z.infer<typeof TaskNews>;

export const Visited = z.object({
  tasks: z.array(TaskNews),
  refusals: z.array(z.object({ id: TaskId, message: z.string() })),
});
export type Visited = z.infer<typeof Visited>;

export const Question = z.discriminatedUnion('about', [
  /** Asks a worker to keep a slot for an item. */
  z.object({ about: z.literal('room'), id: TaskId }),
  /** Asks for a pack of what `want` needs, from the backlog's clone. */
  z.object({ about: z.literal('commits'), id: TaskId, want: Commit, have: z.array(Commit).max(10) }),
  Visit,
]);
export type Question = z.infer<typeof Question>;

/** Gives undefined if the worker does not answer. */
export type Ask = (worker: string, question: Question | { about: 'worker' }) => Promise<{ value: unknown } | undefined>;
