/** A backlog goes to a pool with its list, and its owner keeps what was sent, to pass it on to the workers of its items. */
import { join } from 'node:path';
import { asBacklog, withList } from '../client/backlog.js';
import type { StartOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import type { TaskStore } from '../journal/store.js';
import { readRecord, replaceFile } from '../os/files.js';
import { DoggedError, UsageError } from '../protocol/errors.js';
import { asFields } from '../text/json.js';
import { recordOf } from '../workspace/checkout/record.js';
import type { PoolRequest } from './protocol.js';

/** Temporal takes 2 MB in one message, and the goal and the checks travel with the list. */
const MOST_BYTES = 1_000_000;
const NAME = 'sent.json';

interface Sent {
  request: PoolRequest & { options: Record<string, unknown> };
  /** The backlog started from this commit. */
  start: string;
}

/** Puts the list itself in place of its file's name. */
export async function withListRead<Options extends { backlog?: string; goal?: string }>(
  options: Options,
  tell?: (line: string) => void,
): Promise<Options & { goal: string }> {
  const { options: named, list } = await withList(options as StartOptions, tell);
  if (!list || options.backlog === undefined) return { ...options, goal: named.goal };
  const backlog = (await import('../config/backlog/stored.js')).backlogText(list);
  if (Buffer.byteLength(JSON.stringify(backlog)) > MOST_BYTES)
    throw new UsageError("A pool's backlog travels through Temporal, so its list may have 1 MB. Send it in parts.");
  return { ...options, goal: named.goal, backlog };
}

/** The list came through Temporal, so it is read like a person's file. */
export async function createBacklog(store: TaskStore, settings: TaskSettings, request: PoolRequest): Promise<void> {
  const [{ parseBacklog }, { writeBacklog }] = await Promise.all([
    import('../config/backlog/file.js'),
    import('../config/backlog/stored.js'),
  ]);
  const { backlog, ...options } = asFields(request.options);
  const list = parseBacklog(String(backlog), 'backlog.yaml');
  const { checkout } = settings.policy;
  const sent: Sent = { request: { ...request, options }, start: checkout ? recordOf(checkout).start : '' };
  store.create(asBacklog(settings, list), {
    fill(path) {
      writeBacklog(path, list);
      replaceFile(join(path, NAME), JSON.stringify({ version: 1, ...sent }));
    },
  });
}

export function requestOf(backlog: TaskFolder): Sent {
  const sent = readRecord<Sent>(backlog.file(NAME));
  if (!sent) throw new DoggedError(`${backlog.file(NAME)} is missing or damaged.`);
  return sent;
}
