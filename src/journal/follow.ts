/** This module follows a task by reading its folder. Any number of readers may do so without affecting the task. */
import { type FSWatcher, watch } from 'node:fs';
import { until } from '../os/process.js';
import { DoggedError } from '../protocol/errors.js';
import { described, eventOf, type TaskEvent } from './events.js';
import type { TaskFolder } from './folder.js';
import { LiveReader } from './live.js';
import { linesFrom, readTail } from './read.js';
import { fold } from './state.js';
import { hasOrders, restingResult } from './status.js';

const POLL_MS = 200;
/** A worker that has died in the middle of closing a task is waited for this long. */
const CLOSING_MS = 2000;
/**
 * A busy task writes far more often than anyone can read, so the delay between reads grows for as long as entries keep
 * coming.
 */
const SETTLE_MS = { least: 15, most: 150 };

export interface FollowOptions {
  /** The entries after this one are replayed first. By default, the last few are. */
  after?: number;
  /** With this, following goes on when the task stops, with a `result` each time it does. */
  forever?: boolean;
  /** With this, the model's reasoning is streamed too. */
  reasoning?: boolean;
  signal?: AbortSignal;
}

class Changes {
  private watcher: FSWatcher | undefined;
  private changed = false;
  private settleMs = SETTLE_MS.least;
  private wake: (() => void) | undefined;

  constructor(
    path: string,
    private readonly signal: AbortSignal | undefined,
  ) {
    signal?.addEventListener('abort', this.onChange);
    try {
      this.watcher = watch(path, this.onChange).on('error', () => {});
    } catch {
      // The system has no watches left. Polling still works, a little more slowly.
    }
  }

  private readonly onChange = (): void => {
    this.changed = true;
    this.wake?.();
  };

  async next(isBusy: boolean): Promise<void> {
    this.settleMs = isBusy ? Math.min(this.settleMs * 1.3, SETTLE_MS.most) : SETTLE_MS.least;
    await new Promise((resolve) => setTimeout(resolve, this.settleMs));
    if (!this.changed) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, POLL_MS);
        this.wake = () => resolve(clearTimeout(timer));
      });
    }
    this.changed = false;
  }

  close(): void {
    this.signal?.removeEventListener('abort', this.onChange);
    this.watcher?.close();
  }
}

/** A task that is open again, for a follow-up, has a message waiting or no result. One that watches GitHub stays open. */
function isPastClosing(folder: TaskFolder): boolean {
  if (!folder.isOpen() || !folder.inbox.isEmpty()) return true;
  const { result, watch } = readTail(folder.journal).state;
  return !result || (watch?.isOn === true && watch.pull !== undefined && !watch.end);
}

/** `tend` is called while the task has work to do, and may return a notice about the engine. */
export async function* follow(
  folder: TaskFolder,
  { after, forever, reasoning, signal }: FollowOptions,
  tend: () => Promise<string | undefined>,
): AsyncGenerator<TaskEvent> {
  const tail = readTail(folder.journal, () => after ?? Infinity);
  let { state, end } = tail;
  const past =
    after === undefined ? tail.lines.slice(-20) : tail.lines.filter(({ entry }) => (entry?.seq ?? 0) > after);
  yield* past.flatMap(({ entry }) => eventOf(entry, state.plan) ?? []);
  const standing = (): TaskEvent =>
    described({ type: 'state', turn: state.turn, plan: state.plan, usage: state.usage }, state.plan);
  yield standing();

  const changes = new Changes(folder.path, signal);
  const readers = [
    ...(reasoning ? [['reasoning', new LiveReader(folder.liveReasoning)] as const] : []),
    ['text', new LiveReader(folder.live)] as const,
  ];
  let notice: string | undefined;
  let resting = false;
  let asked: string | undefined;
  try {
    while (!signal?.aborted) {
      if (!folder.exists()) throw new DoggedError(`Task ${folder.id} has been removed.`);
      const orders = hasOrders(folder);
      const before = end;
      for (const line of linesFrom(folder.journal, end)) {
        end = line.end;
        if (line.entry) state = fold(state, line.entry);
        resting &&= !['resumed', 'answer', 'decision', 'result'].includes(line.entry?.type ?? '');
        const event = eventOf(line.entry, state.plan);
        if (event) yield event;
      }
      const result = restingResult(folder, state, orders);
      // A sub-task's approval comes and goes with no entry in this journal.
      if (resting && asked && !state.hold && result?.approval?.id !== asked) {
        resting = false;
        yield standing();
      }
      asked = result?.approval?.id;
      // Whoever acts on the result finds the task closed, and its secrets forgotten.
      if (result && !resting && state.result) await until(() => isPastClosing(folder), CLOSING_MS, 2);
      if (result && !resting) yield { type: 'result', ...result };
      if (result && !forever) return;
      const isBackOnGitHub = state.watch?.isOn && state.result && !orders.messages;
      resting = result !== undefined || (resting && !isBackOnGitHub && (state.result ?? state.hold) !== undefined);

      for (const [type, reader] of result ? [] : readers) {
        const news = reader.news(state.turn + 1);
        if (news) yield { type, ...news };
      }
      const message = result ? undefined : ((await tend()) ?? folder.trouble());
      if (message && message !== notice) yield described({ type: 'notice', message }, state.plan);
      notice = message;
      await changes.next(end > before);
    }
  } finally {
    changes.close();
  }
}
