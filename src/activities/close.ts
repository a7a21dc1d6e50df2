/** Every ending passes through here: stop the processes, answer the open calls, journal the result. */

import { notify } from '../journal/notify.js';
import { clearSpentStop, readLetters, unread } from '../journal/steering.js';
import { type Done, PREVIEW, STALE } from '../protocol/halt.js';
import type { Draft } from '../protocol/journal.js';
import type { Ending, TaskResult } from '../protocol/task.js';
import { withTotal } from '../protocol/usage.js';
import type { Closed } from '../protocol/workflow.js';
import { clip } from '../text/strings.js';
import { changedFiles, snapshot } from '../workspace/task-snapshots.js';
import { act } from './act.js';
import { goalVerdicts } from './check.js';
import { CLOSING, type OpenTask } from './open-task.js';
import { stepsOpen } from './progress.js';

const isDone = ({ stoppedBy }: Ending): boolean => stoppedBy === 'success' || stoppedBy === 'model';

/** The workflow's word is not enough, since anyone who reaches Temporal's port could play the workflow. */
function journalBearsOut(task: OpenTask, { stoppedBy }: Ending): boolean {
  return (
    task.state.answering &&
    stepsOpen(task) === 0 &&
    goalVerdicts(task, task.state.turn).every((verdict) => verdict?.passed) &&
    task.settings.checks.length > 0 === (stoppedBy === 'success')
  );
}

export function close(task: OpenTask, asked: Ending): Promise<Done<Closed>> {
  return task.once(CLOSING, async () => {
    const { folder } = task;
    if (!task.state.result) {
      if (isDone(asked) && !folder.stop()) {
        await readLetters(task);
        if (!task.state.answering) return { value: { more: true } };
        if (!journalBearsOut(task, asked)) return STALE;
      }
      await finish(task, folder.requestStop(asked));
    }
    const { result } = task.state;
    const parent = task.settings.ancestors.at(-1);
    if (parent) task.host.wake(parent);
    else if (result && task.journal.entries.at(-1)?.type === 'result') await notify(task, result);
    folder.setPaused(false);
    clearSpentStop(task);
    task.host.tasks.store.listing.noteEnded(folder);
    folder.markClosed();
    return { value: { result: result && preview(result), more: unread(task).length > 0 } };
  });
}

async function finish(task: OpenTask, { at, ...ending }: Ending & { at: number }): Promise<void> {
  await Promise.all([task.abortEffects(), task.commands.stopAll()]);
  const { turn, unanswered } = task.state;
  const calls = unanswered > 0 ? (task.turn(turn)?.reply.calls ?? []) : [];
  await Promise.all(calls.map((_, index) => act(task, turn, index + 1, true)));
  // Reading a command's record may have started a supervisor.
  await Promise.all([task.commands.stopAll(), task.mcp.close()]);

  // What was sent before a cancel stays in the conversation, but does not start the task again.
  if (ending.stoppedBy === 'cancelled')
    await readLetters(
      task,
      unread(task).filter((letter) => letter.at <= at),
    );
  const by = ending.stoppedBy !== 'success' ? 'none' : task.settings.ancestors.length > 0 ? 'model' : 'user';
  const tick: Draft[] = isDone(ending) && !task.state.planned ? [{ type: 'tick', step: 1, by, goal: true }] : [];
  await task.todo.show(task.state.plan);
  const end = await snapshot(task, 'end');
  await task.record(...end, ...tick, {
    type: 'result',
    ...resultOf(task, ending),
    changedFiles: await changedFiles(task, end[0]?.tree),
  });
  task.commands.forget(() => true);
  task.host.report(task.settings.id, { stoppedBy: ending.stoppedBy, reason: ending.reason });
}

function resultOf(task: OpenTask, ending: Ending): Omit<TaskResult, 'changedFiles'> {
  const { turn, usage, messageTurn } = task.state;
  const reply = turn > messageTurn || isDone(ending) ? task.turn(turn)?.reply : undefined;
  const lastChecked = task.journal.entries.findLast((entry) => entry.type === 'check' && entry.of === 'goal');
  const verdicts = lastChecked?.type === 'check' ? goalVerdicts(task, lastChecked.turn) : [];
  return {
    id: task.settings.id,
    ...ending,
    answer: reply?.calls.length === 0 ? reply.text : '',
    iterations: turn,
    checks: verdicts.flatMap((check) =>
      check?.of === 'goal'
        ? [{ command: check.command, passed: check.passed, exitCode: check.exitCode, output: check.output }]
        : [],
    ),
    usage: withTotal(usage),
  };
}

function preview(result: TaskResult): TaskResult {
  const checks = result.checks.map((check) => ({
    ...check,
    command: clip(check.command, PREVIEW),
    output: clip(check.output, PREVIEW),
  }));
  return {
    ...result,
    answer: clip(result.answer, 2000),
    checks,
    changedFiles: result.changedFiles?.slice(0, 20) ?? null,
  };
}
