/** Every ending passes through here: stop the processes, answer the open calls, journal the result. */

import { markWritten, tellTheModel, warnThePerson } from '../agent/news.js';
import { metricOf } from '../config/task-settings.js';
import type { Stop } from '../journal/folder.js';
import { notify } from '../journal/notify.js';
import { clearSpentStop, endingIn, loadSettings, readInbox, unread } from '../journal/steering.js';
import { type Done, STALE } from '../protocol/halt.js';
import type { Draft } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import type { Ending } from '../protocol/task.js';
import type { Closed } from '../protocol/workflow.js';
import { discardCopy } from '../tools/shell/copy.js';
import { isDone } from '../verdict/judge.js';
import { commitMessage } from '../workspace/commit/message.js';
import { act } from './act.js';
import { finishAttempts } from './attempts.js';
import { CLOSING } from './effects.js';
import { confirmsEnding } from './ending.js';
import { land } from './land.js';
import type { OpenTask } from './open-task.js';
import { preview, resultOf } from './result.js';
import { abandonRound } from './round.js';

export function close(open: OpenTask, asked: Ending): Promise<Done<Closed>> {
  const { task } = open;
  const { family } = open.tools;
  return open.effects.once(CLOSING, async () => {
    const { folder } = task;
    if (!task.state.result) {
      // The limit that was reached may just have been raised.
      if (asked.stoppedBy === 'guardrail' && !folder.stop() && (await loadSettings(task)))
        return { value: { more: true } };
      const { attempts } = task.settings;
      if (isDone(asked) && !folder.stop()) {
        // A ratchet's answer was weighed as its round ended, and an attempt's as that did.
        if (!attempts && !metricOf(task.settings)) {
          await open.tools.snapshots.flush();
          await tellTheModel(open.tools);
          await readInbox(task);
          if (!task.state.answering) return { value: { more: true } };
        }
        if (!confirmsEnding(open, asked)) return STALE;
      }
      const { commands } = open.tools;
      const jobs = commands.jobs().map(({ key, label }) => `${key}: ${label}`);
      const stop = folder.requestStop(asked, asked.stoppedBy !== 'cancelled' && commands.isAttended);
      const ending = endingIn(stop);
      await (attempts ? finishAttempts(open, ending) : finish(open, stop, jobs));
      open.host.report(task.settings.id, { stoppedBy: ending.stoppedBy, reason: ending.reason });
    }
    const { result } = task.state;
    const parent = task.settings.ancestors.at(-1) ?? task.settings.attemptOf;
    if (parent) family.wake(parent);
    else if (result && task.journal.entries.at(-1)?.type === 'result') await notify(task, result);
    folder.setPaused(false);
    clearSpentStop(task);
    family.store.listing.noteEnded(folder);
    folder.markClosed();
    return { value: { result: result && preview(result), more: unread(task).length > 0 } };
  });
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
  // Reading a command's record may have started a supervisor.
  const [isKept] = await Promise.all([stopOrKeep(), tools.mcp.close(), discardCopy(task.folder.path)]);

  await abandonRound(open, ending);

  // What was sent before a cancel stays in the conversation, but does not start the task again.
  if (ending.stoppedBy === 'cancelled')
    await readInbox(
      task,
      unread(task).filter((message) => message.at <= at),
    );
  const by = ending.stoppedBy !== 'success' ? 'none' : task.settings.ancestors.length > 0 ? 'model' : 'user';
  const tick: Draft[] = isDone(ending) && !task.state.planned ? [{ type: 'tick', step: 1, by, goal: true }] : [];
  // Whoever sees the result may read todo.md at once.
  await todo.show(task.state.plan.map((step) => (tick.length > 0 ? { ...step, tick: by } : step)));
  await Promise.all([tools.snapshots.flush(), tools.snapshots.mark('end')]);
  tools.commands.clearDirtyMarkers(dirtyMarkers);
  const changes = await tools.snapshots.outcome();
  markWritten(tools, changes.changedFiles ?? []);
  const result = await resultOf(open, ending, changes.changedFiles);
  const commit = await land(open, commitMessage(task.settings, result));
  warnThePerson(tools);
  const stoppedJobs = isKept || jobs.length === 0 ? undefined : jobs;
  await task.record(...tick, { type: 'result', ...result, ...changes, commit, stoppedJobs });
  tools.commands.forget((key) => !(isKept && keys.isJob(key)));
}
