/**
 * The thread of a task's issue or pull request is its remote control. What the task needs from a person is posted there,
 * and what people with write access write there becomes orders. A task has one look at a time, so nothing here overlaps.
 */
import { messageOf } from '../../../protocol/errors.js';
import { unless } from '../../../protocol/github.js';
import { hasLanded } from '../../../protocol/tally.js';
import { hasEnded, openBelow, stateOf } from '../../../task/family.js';
import { safeMarkdown } from '../../../text/markdown/index.js';
import { isDone } from '../../../verdict/judge.js';
import { listen } from './listen.js';
import { needsOf } from './needs.js';
import { obey } from './obey.js';
import { OpenThread, type Thread } from './open-thread.js';
import { flush } from './outbox.js';
import { answerPost, deliveryOf } from './posts.js';
import { Quotes } from './quotes.js';
import { keepInStep, settle } from './requests.js';
import { Writers } from './writers.js';

export type { Thread };

/** An answer waits for its commit to be pushed, so that whoever reads it finds the change. A stop is posted as a request. */
function answerIfDue(thread: OpenThread, { isDelivering, pushed }: Thread): void {
  const { task, state, pull } = thread;
  const owed = Object.entries(state.owed);
  const isAtRest = owed.length > 0 && hasEnded(task.folder) && openBelow(task.folder).length === 0;
  const { result, seq, watch } = task.state;
  // The task may have ended since the look began.
  if (!isAtRest || !result || result.stoppedBy === 'cancelled' || isDelivering || watch?.stage === 'due') return;
  for (const [id, place] of owed) {
    const item = thread.itemAt(id);
    if (item ? !hasLanded(item) : !isDone(result) && result.reason !== 'items_left') continue;
    const [own] = task.folder.others([id]).map((folder) => stateOf(folder).result);
    if (own)
      thread.queuePost(
        `answer ${id} ${seq}`,
        place,
        answerPost(own, deliveryOf(result, pull, pushed), thread.hideFor(id)),
      );
    delete state.owed[id];
    if (state.ended) state.ended.isLatest = false;
  }
}

/** A task that has stopped, and has no pull request, waits for a reply only while an issue that it asked on is open. */
async function awaitsReply({ task, state, github, pull }: OpenThread): Promise<boolean> {
  if (pull || !hasEnded(task.folder)) return true;
  for (const number of new Set(state.requests.flatMap(({ place, posted }) => (posted ? place : []))))
    if ((await github.issue(number).catch(unless('missing')))?.state === 'open') return true;
  return false;
}

/** Returns whether a reply may still make the task go on. */
export async function tendThread(given: Thread): Promise<boolean> {
  const thread = new OpenThread(given);
  const pull = given.pull && 'updatedAt' in given.pull ? given.pull : undefined;
  await flush(thread);
  keepInStep(thread, needsOf(thread.task));
  answerIfDue(thread, given);
  await flush(thread);
  const writers = new Writers(thread.task, thread.github);
  const quotes = new Quotes(thread, pull, writers);
  await listen(thread, pull, writers, {
    take: (heard) => obey(thread, heard, quotes),
    carryOut: () => flush(thread),
  }).catch((error) => {
    // A token that may only read cannot learn who may write. Nobody is obeyed, and the comments wait for a better one.
    unless('forbidden')(error);
    thread.task.warn(`The thread cannot be followed. ${messageOf(error)}`);
  });
  return awaitsReply(thread);
}

/** Posts on the pull request, or else on the issue. The Markdown need not be safe. */
export async function postOnce(given: Thread, key: string, markdown: string): Promise<void> {
  const thread = new OpenThread(given);
  const number = thread.placeOf();
  if (number) thread.queuePost(key, { number }, safeMarkdown(thread.hideFor()(markdown)));
  await flush(thread);
}

/** Once the watching ends, nothing in the thread may look as if it still waits. */
export async function closeThread(given: Thread): Promise<void> {
  const thread = new OpenThread(given);
  await flush(thread);
  answerIfDue(thread, given);
  settle(thread, thread.state.requests, true);
  thread.state.owed = {};
  await flush(thread);
}
