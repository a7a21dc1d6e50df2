/** Every ending passes through here: stop the processes, answer the open calls, journal the result. */

import { markWritten, tellTheModel, warnThePerson } from '../agent/news.js';
import { notify } from '../journal/notify.js';
import { stepsOpen } from '../journal/state.js';
import { clearSpentStop, loadSettings, readInbox, unread } from '../journal/steering.js';
import type { StoredTask } from '../journal/task.js';
import { type Done, STALE } from '../protocol/halt.js';
import type { Draft } from '../protocol/journal.js';
import type { Ending } from '../protocol/task.js';
import type { Closed } from '../protocol/workflow.js';
import { discardCopy } from '../tools/shell/copy.js';
import { goalChecks, goalVerdicts } from '../verdict/checks.js';
import { type Finding, isDone, judge } from '../verdict/judge.js';
import { standingOf } from '../verdict/standing.js';
import { act } from './act.js';
import { CLOSING } from './effects.js';
import type { OpenTask } from './open-task.js';
import { preview, resultOf } from './result.js';

/** The workflow's word is not enough, since anyone who reaches Temporal's port could play the workflow. */
function journalBearsOut(task: StoredTask, { stoppedBy }: Ending): boolean {
  const { state } = task;
  const verdicts = goalVerdicts(task, state.turn);
  const findings = goalChecks(task.settings).map(
    ({ of }, index): Finding => ({ of: of === 'protect' ? of : 'goal', passed: verdicts[index]?.passed ?? false }),
  );
  findings.push({ of: 'plan', stepsOpen: stepsOpen(state) }, { of: 'proof', ...standingOf(task) });
  return judge(findings, state.sentBack)?.stoppedBy === stoppedBy;
}

export function close(open: OpenTask, asked: Ending): Promise<Done<Closed>> {
  const [{ task }, { family }] = [open, open.tools];
  return open.effects.once(CLOSING, async () => {
    const { folder } = task;
    if (!task.state.result) {
      // The limit that was reached may just have been raised.
      if (asked.stoppedBy === 'guardrail' && !folder.stop() && (await loadSettings(task)))
        return { value: { more: true } };
      if (isDone(asked) && !folder.stop()) {
        await open.tools.snapshots.flush();
        await tellTheModel(open.tools);
        await readInbox(task);
        if (!task.state.answering) return { value: { more: true } };
        if (!journalBearsOut(task, asked)) return STALE;
      }
      await finish(open, folder.requestStop(asked));
    }
    const { result } = task.state;
    const parent = task.settings.ancestors.at(-1);
    if (parent) family.wake(parent);
    else if (result && task.journal.entries.at(-1)?.type === 'result') await notify(task, result);
    folder.setPaused(false);
    clearSpentStop(task);
    family.store.listing.noteEnded(folder);
    folder.markClosed();
    return { value: { result: result && preview(result), more: unread(task).length > 0 } };
  });
}

async function finish(open: OpenTask, { at, ...ending }: Ending & { at: number }): Promise<void> {
  const { task, tools, effects, todo, host } = open;
  const cutOff = tools.commands.cutOff();
  await Promise.all([effects.abort(), tools.commands.stopAll()]);
  const { turn, unanswered } = task.state;
  const calls = unanswered > 0 ? (task.turn(turn)?.reply.calls ?? []) : [];
  await Promise.all(calls.map((_, index) => act(open, turn, index + 1, true)));
  // Reading a command's record may have started a supervisor.
  await Promise.all([tools.commands.stopAll(), tools.mcp.close(), discardCopy(task.folder.path)]);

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
  tools.commands.lowerFlags(cutOff);
  const changes = await tools.snapshots.outcome();
  markWritten(tools, changes.changedFiles ?? []);
  warnThePerson(tools);
  await task.record(...tick, { type: 'result', ...(await resultOf(open, ending, changes.changedFiles)), ...changes });
  tools.commands.forget(() => true);
  host.report(task.settings.id, { stoppedBy: ending.stoppedBy, reason: ending.reason });
}
