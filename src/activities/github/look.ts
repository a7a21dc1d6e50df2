/**
 * One look at GitHub. It takes the task's proved work a step towards a green pull request, tends the thread, and says
 * when to look again. A look that finds nothing journals nothing.
 */
import { parentOf } from '../../config/task-kind.js';
import { notify } from '../../journal/notify.js';
import { endingOf } from '../../journal/steering.js';
import type { StoredTask } from '../../journal/task.js';
import { asDelivered, isToBePushed, isUnsettled } from '../../journal/watch.js';
import { messageOf } from '../../protocol/errors.js';
import { GitHubError, type Pull } from '../../protocol/github.js';
import type { Done } from '../../protocol/halt.js';
import type { Ending } from '../../protocol/task.js';
import type { Door } from '../../task/door.js';
import { isMachineFault } from '../faults.js';
import type { OpenTask } from '../open-task.js';
import { deliver } from './deliver.js';
import { followCi, hasMoved } from './follow-ci.js';
import { handOver } from './mend.js';
import { untilNextLook } from './pace.js';
import type { Thread } from './thread/index.js';
import { movedInWords, record, type Watcher, watchOf } from './watcher.js';

type Looked = Done<{ nextMs?: number }>;

/** Only a task that uses GitHub loads this, with its parser of Markdown. */
const threads = (): Promise<typeof import('./thread/index.js')> => import('./thread/index.js');

const underWay = new WeakMap<StoredTask, { done: Promise<unknown>; stop: AbortController }>();

/** Those below the top of a family have its settings, but leave GitHub to it. */
export async function beginWatch(task: StoredTask): Promise<void> {
  const { github } = task.settings;
  if (github && !task.state.watch && !task.state.result && !parentOf(task.settings))
    await record(task, { event: github.pr ? 'asked' : 'begun' });
}

/** A look waits for the one before it, whose answer may be out of date. Once the watching has ended, that one is cut short. */
export async function look(open: OpenTask, door: Door, leaves = false): Promise<Looked> {
  const { task } = open;
  if (leaves && !watchOf(task).end) await record(task, { event: 'left' });
  const before = underWay.get(task);
  if (watchOf(task).end) before?.stop.abort();
  const stop = new AbortController();
  const done = Promise.allSettled([before?.done]).then(() => lookOnce(open, door, stop.signal));
  underWay.set(task, { done, stop });
  return done;
}

async function lookOnce(open: OpenTask, door: Door, signal: AbortSignal): Promise<Looked> {
  const { task } = open;
  const settings = task.folder.settings();
  const { result } = task.state;
  const isWanted = (): boolean => (task.state.result ? watchOf(task).isOn === true : !watchOf(task).end);
  if (!settings.github || !isWanted()) return { value: {} };
  const { GitHub } = await import('../../github/index.js');
  const isAtRest = (): boolean => !!result && task.state.result === result && task.folder.inbox.isEmpty();
  const watcher = { task, settings, signal, isAtRest, api: new GitHub(settings.github, { signal }) };
  let retryAt: number | undefined;
  try {
    await tend(open, watcher, door);
    if (watchOf(task).trouble) await record(task, { event: 'untroubled', message: 'GitHub answers again.' });
  } catch (error) {
    if (isMachineFault(error)) throw error;
    if (!signal.aborted) await noteTrouble(task, error);
    retryAt = error instanceof GitHubError ? error.retryAt : undefined;
  }
  return { value: { nextMs: isWanted() ? untilNextLook(watchOf(task).at, Date.now(), retryAt) : undefined } };
}

async function tend(open: OpenTask, watcher: Watcher, door: Door): Promise<void> {
  const { task, api, isAtRest } = watcher;
  const known = watchOf(task);
  let pull = known.pull && !known.end ? await api.pull(known.pull.number) : undefined;
  if (pull?.state === 'open' && !task.folder.pausedAt()) await stopFixIfMoved(open, watcher, pull);
  if (pull?.state !== 'closed' && pull?.state !== 'merged') pull = (await advance(watcher, pull)) ?? pull;
  if (pull && pull.state !== 'open') await endWith(open, pull.state);

  const { stage, head, end } = watchOf(task);
  const thread: Thread = { task, door, api, pull: pull ?? known.pull, isDelivering: stage === 'due', pushed: head };
  if (!end) await tell(watcher, thread);
  const awaitsReply = !end && (await (await threads()).tendThread(thread));
  const hasMore = !end && (pull || awaitsReply || isUnsettled(watchOf(task)));
  if (!hasMore && isAtRest()) await finish(watcher, thread);
}

/** Takes the one step that the result needs next. Gives the pull request, if that has been opened or edited. */
async function advance(watcher: Watcher, pull: Pull | undefined): Promise<Pull | undefined> {
  const { task, isAtRest } = watcher;
  const { stage, end, wantsPull } = watchOf(task);
  const { result } = task.state;
  if (!result || !wantsPull || !isToBePushed(result) || end || !isAtRest() || task.folder.pausedAt()) return undefined;
  if (stage === 'due') return deliver(watcher, result, pull);
  if (stage === 'fixing') await handOver(task);
  else if (pull) await followCi(watcher, pull);
  return undefined;
}

/** The `stop` file comes first, so that the ending holds after a crash. */
async function interrupt({ task, tools }: OpenTask, ending: Ending): Promise<void> {
  if (endingOf(task)) return;
  task.folder.requestStop(ending);
  await tools.family.close(task.settings.id, ending);
}

async function stopFixIfMoved(open: OpenTask, watcher: Watcher, pull: Pull): Promise<void> {
  const { task } = open;
  const isFixing = (): boolean => !task.state.result && watchOf(task).stage === 'fixing' && !watchOf(task).hasMoved;
  if (!isFixing() || !(await hasMoved(watcher, pull)) || !isFixing()) return;
  await interrupt(open, { stoppedBy: 'guardrail', reason: 'branch_moved', message: movedInWords(watcher) });
}

async function endWith(open: OpenTask, end: 'merged' | 'closed'): Promise<void> {
  const message = `The pull request was ${end}.`;
  await interrupt(open, { stoppedBy: 'cancelled', reason: end, message: `${message} The work in hand was stopped.` });
  await record(open.task, { event: end, message });
}

/** Notifies the person of the result as it stands now. Like any notice, it is journaled first, and so is never sent twice. */
async function notifyOfResult(task: StoredTask): Promise<void> {
  const { result, watch } = task.state;
  const delivered = result && isToBePushed(result) && asDelivered(result, watch);
  if (delivered) await notify(task, delivered);
}

/** Says once that CI is green, or why dogged has stopped trying. */
async function tell({ task }: Watcher, thread: Thread): Promise<void> {
  const { isUntold, stop, since } = watchOf(task);
  if (!isUntold) return;
  if (stop) await (await threads()).postOnce(thread, `stopped-${since}`, stop.message);
  await record(task, { event: 'told' });
  await notifyOfResult(task);
}

async function finish({ task, isAtRest }: Watcher, thread: Thread): Promise<void> {
  const watch = watchOf(task);
  await (await threads()).closeThread(thread).catch(() => {});
  // The person may have asked for more while the thread was being closed.
  const { since, end } = watchOf(task);
  if (!isAtRest() || since !== watch.since || end !== watch.end) return;
  await record(task, { event: 'over' });
  if (isUnsettled(watch) || watch.isUntold) await notifyOfResult(task);
}

/** An outage or a limit passes by itself. Either kind of trouble is journaled once, however long it lasts. */
async function noteTrouble(task: StoredTask, error: unknown): Promise<void> {
  const needsPerson = error instanceof GitHubError && ['token', 'forbidden', 'missing'].includes(error.kind);
  const reason = needsPerson ? 'auth' : undefined;
  const { trouble } = watchOf(task);
  if (trouble && (trouble.reason || !reason)) return;
  const advice = needsPerson
    ? `With a token that works, run: dogged resume ${task.settings.id}`
    : 'dogged keeps trying.';
  const message = `${messageOf(error)}\nNothing is lost. ${advice}`;
  await record(task, { event: 'trouble', reason, message });
  if (reason) await notify(task, { stoppedBy: 'needs_input', reason, message });
}
