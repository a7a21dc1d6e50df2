/**
 * A task: plan, act and observe until it ends.
 * The workflow decides what happens next. The activities do it, and the journal remembers it.
 */
import type { TaskId, TaskResult } from '../protocol/task.js';
import { act } from './act.js';
import { attempts } from './attempts.js';
import { backlog } from './backlog.js';
import { close, open } from './lifecycle.js';
import { observe } from './observe.js';
import { enterRound } from './rounds.js';
import type { Run } from './run.js';
import { think } from './think.js';
import { watchWhileWorking } from './watch.js';

export async function task(id: TaskId): Promise<TaskResult> {
  const run = await open(id);
  await Promise.all([work(run), watchWhileWorking(run)]);
  return close(run);
}

async function work(run: Run): Promise<void> {
  await attempts(run);
  await backlog(run);
  while (!run.ending) {
    await enterRound(run);
    const reply = await think(run);
    if (!reply) break;
    await act(run, reply.calls);
    await observe(run, reply);
    await run.continueAsNewIfDue();
  }
}
