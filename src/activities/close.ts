/** Every ending passes through `close`, which stops the processes, answers the open calls and journals the result. */
import { markWritten, tellTheModel, warnThePerson } from '../agent/news.js';
import { isContest, isSubTask, parentOf } from '../config/task-kind.js';
import { branchOf, metricOf } from '../config/task-settings.js';
import { maskVisits, visitsFile } from '../config/visits.js';
import type { Stop } from '../journal/folder.js';
import { notify } from '../journal/notify.js';
import { clearSpentStop, endingIn, loadSettings, readInbox, unread } from '../journal/steering.js';
import { isToBePushed, isWatching } from '../journal/watch.js';
import { stopHosts } from '../model/agents/hosts.js';
import { type Done, STALE } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import type { Ending } from '../protocol/task.js';
import type { Closed } from '../protocol/workflow.js';
import { forgetIfEnded } from '../task/forget.js';
import { isAtALimit, limitReached } from '../task/limits.js';
import { someOf } from '../text/strings.js';
import { discardCopy } from '../tools/shell/copy.js';
import { isDone } from '../verdict/judge.js';
import { ticksAt } from '../verdict/steps.js';
import { commitMessage } from '../workspace/commit/message.js';
import { act } from './act.js';
import { attemptsEnding, finishAttempts } from './attempts.js';
import { confirmBacklogEnding, finishBacklog } from './backlog/finish.js';
import { closeCheckout } from './checkout.js';
import { CLOSING } from './effects.js';
import { confirmsEnding } from './ending.js';
import { candidateOf, holdToCandidate, jobsOf } from './freeze.js';
import { land } from './land.js';
import type { OpenTask } from './open-task.js';
import { closeOrigin } from './ratchet/origin.js';
import { preview, resultOf } from './result.js';
import { abandonRound } from './round.js';

/** `close` returns this when the task does not end after all. The workflow then opens it again. */
const GOES_ON: Done<Closed> = { value: { more: true } };

export function close(open: OpenTask, asked: Ending): Promise<Done<Closed>> {
  const { task, effects } = open;
  return effects.once(CLOSING, async () => {
    if (task.state.result) return closeCheckout(open).then(() => announce(open));
    const endsByItself = !task.folder.stop() && asked.stoppedBy !== 'cancelled' && asked.reason !== 'internal_error';
    if (!endsByItself) return end(open, asked).then(() => announce(open));
    if (task.settings.isBacklog)
      return (await confirmBacklogEnding(open, asked)) ? end(open, asked).then(() => announce(open)) : GOES_ON;
    if (!isContest(task.settings))
      return (await recheckEnding(asked, open)) ?? end(open, asked).then(() => announce(open));
    // The lock keeps an order from reopening an attempt between this look at their results and the choice of a winner.
    await task.folder.exclusively(async () => {
      await readInbox(task);
      if (attemptsEnding(open)?.reason === asked.reason) await end(open, asked);
    });
    return task.state.result ? announce(open) : GOES_ON;
  });
}

/**
 * Returns an outcome if the ending no longer holds, since the person may have given an order after the workflow chose
 * it.
 */
async function recheckEnding(asked: Ending, open: OpenTask): Promise<Done<Closed> | undefined> {
  const { task, tools } = open;
  const haveSettingsChanged = await loadSettings(task);
  if (asked.stoppedBy === 'guardrail') {
    const wasRaised = isAtALimit(asked) && !limitReached(tools.family.budgetOf(task));
    return haveSettingsChanged || wasRaised ? GOES_ON : undefined;
  }
  if (!isDone(asked)) return undefined;
  // A ratchet's answer was already judged when its round ended.
  if (!metricOf(task.settings)) {
    await tools.snapshots.flush();
    await tellTheModel(tools);
    await holdToCandidate(open);
    await readInbox(task);
    if (!task.state.answering) return GOES_ON;
  }
  return confirmsEnding(task, asked) ? undefined : STALE;
}

async function end(open: OpenTask, asked: Ending): Promise<void> {
  const { task, tools, host } = open;
  const { commands } = tools;
  const atFreeze = task.state.answering ? candidateOf(task) : undefined;
  const jobs = [...new Set([...(atFreeze?.jobs ?? []), ...jobsOf(open)])];
  const stop = task.folder.requestStop(asked, asked.stoppedBy !== 'cancelled' && commands.isAttended);
  const ending = endingIn(stop);
  if (task.settings.isBacklog) await finishBacklog(open, ending);
  else await (isContest(task.settings) ? finishAttempts(open, ending) : finish(open, stop, jobs));
  host.report(task.settings.id, { stoppedBy: ending.stoppedBy, reason: ending.reason });
}

/**
 * Tells the parent or the person that the task has its result. It then forgets its secrets, and is marked closed,
 * unless it watches GitHub. It is safe to call twice.
 */
export async function announce({ task, tools: { family } }: OpenTask): Promise<Done<Closed>> {
  const { folder, state, settings, journal } = task;
  const { result } = state;
  const parent = parentOf(settings);
  const isNew = journal.entries.findLast(({ type }) => type !== 'github')?.type === 'result';
  // The person hears of work for a pull request once CI has judged it.
  const isOnItsWay = result && state.watch?.stage === 'due' && isToBePushed(result);
  if (parent) family.wake(parent);
  else if (result && isNew && !isOnItsWay) await notify(task, result);
  const isWatched = isWatching(task.state) || undefined;
  // A pause that came behind a follow-up holds that follow-up, and one that came behind the result holds the watching.
  if (unread(task).length === 0 && (isNew || !isWatched)) folder.setPaused(false);
  clearSpentStop(task);
  task.forgetFoundSecrets();
  await folder.exclusively(() => {
    if (isWatched) return;
    forgetIfEnded(folder, folder);
    family.store.listing.noteEnded(folder);
    folder.markClosed();
  });
  return { value: { result: result && preview(result), more: unread(task).length > 0, isWatched } };
}

/** A task with a branch of its own has been told by its commit. A failure here must not keep a task from ending. */
async function noteSecretsAdded({ task, tools }: OpenTask): Promise<void> {
  if (isSubTask(task.settings)) return;
  const names = await tools.snapshots.secrets.noteHolders().catch(() => []);
  if (names.length > 0 && !branchOf(task.settings))
    task.warn(`The task put a secret in ${someOf(names, 10)}. dogged commit leaves such files out, but git does not.`);
}

async function finish(open: OpenTask, { at, keepsJobs, ...ending }: Stop, jobs: string[]): Promise<void> {
  const { task, tools, effects, todo } = open;
  const stopOrKeep = async (): Promise<boolean> => {
    const isKept = keepsJobs === true && (await tools.commands.keep());
    if (!isKept) await tools.commands.stopAll();
    return isKept;
  };
  const dirtyMarkers = tools.commands.orphanedDirtyMarkers();
  await Promise.all([effects.abort(), stopOrKeep()]);
  const { turn, unanswered } = task.state;
  const calls = unanswered > 0 ? (task.turn(turn)?.reply.calls ?? []) : [];
  await Promise.all(calls.map((_, index) => act(open, turn, index + 1, true)));
  // The processes are stopped again, since reading a command's record may have started a supervisor.
  const [isKept] = await Promise.all([
    stopOrKeep(),
    tools.mcp.close(),
    discardCopy(task.folder.path),
    stopHosts(task.folder.path),
  ]);

  await abandonRound(open, ending);

  // Messages that were sent before a cancel are added to the conversation, but do not restart the task.
  if (ending.stoppedBy === 'cancelled')
    await readInbox(
      task,
      unread(task).filter((message) => message.at <= at),
    );
  const ticks = ticksAt(ending, task);
  const ticked = task.state.plan.map((step, index) => {
    const tick = ticks.find((each) => each.step === index + 1);
    return tick ? { ...step, tick: tick.by } : step;
  });
  // todo.md is written before the result, since whoever sees the result may read the file at once.
  await todo.show(ticked);
  for (const { step, goal } of ticks) if (!goal) await tools.snapshots.mark(step);
  await Promise.all([tools.snapshots.flush(), tools.snapshots.mark('end')]);
  tools.commands.clearDirtyMarkers(dirtyMarkers);
  const changes = (await closeOrigin(open)) ?? (await tools.snapshots.outcome());
  markWritten(tools, changes.changedFiles ?? []);
  const result = await resultOf(open, ending, changes.changedFiles);
  // A ratchet has committed each round that it kept, and its latest candidate may be one that it dropped.
  const isProved = ending.stoppedBy === 'success' && !metricOf(task.settings);
  const commit = await land(
    open,
    commitMessage(task.settings, result),
    isProved ? candidateOf(task)?.commitTree : undefined,
  );
  await noteSecretsAdded(open);
  maskVisits(visitsFile(task.folder.path), task.mask);
  await closeCheckout(open);
  warnThePerson(tools);
  const stoppedJobs = isKept || jobs.length === 0 ? undefined : jobs;
  await task.record(...ticks, { type: 'result', ...result, ...changes, commit, stoppedJobs });
  tools.commands.forget((key) => !(isKept && keys.isJob(key)));
}
