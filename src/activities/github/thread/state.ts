/**
 * A task remembers its thread in one small file. Each effect is written there before it is made, together with the
 * reading that led to it, so a crash neither loses a reply nor acts on it twice.
 */
import * as z from 'zod';
import type { TaskFolder } from '../../../journal/folder.js';
import { readRecord, replaceFile } from '../../../os/files.js';
import { DoggedError } from '../../../protocol/errors.js';
import { Decision } from '../../../protocol/task.js';
import { asFields } from '../../../text/json.js';

const VERSION = 1;
const FILE = 'thread.json';

/** All that was written before `since` has been read, and so have these `ids`. The last of them was read at `readAt`. */
const Cursor = z.object({ since: z.number(), ids: z.array(z.string()), readAt: z.number() });
export type Cursor = z.infer<typeof Cursor>;

/** A place is an issue or a pull request. With `under`, it is the review thread that this comment began. */
const Place = z.object({ number: z.number(), under: z.number().optional() });
export type Place = z.infer<typeof Place>;

/** A request is something that the family needs from a person, and has put in the thread. */
const Request = z.object({
  /** The key changes if what is asked does. */
  key: z.string(),
  kind: z.enum(['approval', 'question', 'stop']),
  task: z.string(),
  /** This is the id of the action that waits for approval. */
  action: z.string().optional(),
  /** The action cannot be shown whole, so it cannot be approved here. */
  isCut: z.boolean().optional(),
  /** This Markdown is safe to post. */
  content: z.string(),
  code: z.string(),
  place: z.number(),
  posted: z.object({ id: z.number(), at: z.number(), by: z.string() }).optional(),
  /** Another approval had only just ended when this was posted. `by` had answered that one, if it was answered here. */
  follows: z.object({ by: z.string().optional() }).optional(),
  answeredBy: z.string().optional(),
});
export type Request = z.infer<typeof Request>;

const ThreadOrder = z.discriminatedUnion('type', [
  z.object({ type: z.literal('say'), text: z.string(), isData: z.literal(true) }),
  z.object({ type: z.literal('decide'), ...Decision.shape }),
  z.object({ type: z.literal('pause') }),
  z.object({ type: z.literal('resume'), options: z.object({}) }),
  z.object({ type: z.literal('cancel'), reason: z.string() }),
]);
export type ThreadOrder = z.infer<typeof ThreadOrder>;

const Effect = z.discriminatedUnion('type', [
  /** With `isTried`, the comment may be there already. `request` is the key of the request that it makes. */
  z.object({
    type: z.literal('post'),
    place: Place,
    body: z.string(),
    request: z.string().optional(),
    isTried: z.boolean().optional(),
  }),
  z.object({ type: z.literal('edit'), id: z.number(), body: z.string() }),
  z.object({ type: z.literal('react'), on: z.enum(['comment', 'reviewComment']), id: z.number() }),
  z.object({ type: z.literal('order'), task: z.string(), order: ThreadOrder, receipt: z.string(), place: Place }),
]);
export type Effect = z.infer<typeof Effect>;
export type EffectOf<Type extends Effect['type']> = Extract<Effect, { type: Type }>;

const ThreadState = z.object({
  cursors: z.record(z.string(), Cursor).default({}),
  requests: z.array(Request).default([]),
  outbox: z.array(Effect).default([]),
  /** These are the keys of the latest posts that were no requests. */
  keys: z.array(z.string()).default([]),
  /** This is the latest approval to have ended. With `isLatest`, nothing has been asked or answered since. */
  ended: z.object({ at: z.number(), by: z.string().optional(), isLatest: z.boolean() }).optional(),
  /** A person wrote to each of these tasks in this place, and is owed its answer. */
  owed: z.record(z.string(), Place).default({}),
});
export type ThreadState = z.infer<typeof ThreadState>;

export function readState(folder: TaskFolder): ThreadState {
  const path = folder.file(FILE);
  const stored = readRecord(path) ?? {};
  if (Number(asFields(stored).version) > VERSION)
    throw new DoggedError(`${path} was written by a newer dogged. Upgrade dogged.`);
  return ThreadState.parse(stored);
}

export function saveState(folder: TaskFolder, state: ThreadState): void {
  replaceFile(folder.file(FILE), JSON.stringify({ version: VERSION, ...state }));
}
