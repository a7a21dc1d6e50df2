import { inodeOf } from '../agent/news.js';
import { clearSpentStop, endingIn, loadSettings, readInbox } from '../journal/steering.js';
import type { Done } from '../protocol/halt.js';
import type { Opened } from '../protocol/workflow.js';
import { oneLine } from '../text/strings.js';
import { goalChecks } from '../verdict/checks.js';
import { unstartedAttempts } from './attempts.js';
import type { OpenTask } from './open-task.js';

/** Makes `run` the task's owner. A task that has stopped goes on if its inbox says so. */
export async function open(opened: OpenTask, run: string): Promise<Done<Opened>> {
  const { task, tools, effects, todo, host } = opened;
  await effects.whenClosed();
  if (task.state.owner === undefined) host.report(task.settings.id);
  else if (task.state.owner !== run) host.forgetOldRuns(task.settings.id);
  if (task.state.owner !== run) await task.record({ type: 'opened', run, inode: inodeOf(task.settings.workspace) });
  await loadSettings(task);
  if (task.state.result) {
    clearSpentStop(task);
    await tools.snapshots.upgrade();
  }
  // A question reads its own answer, and a task at work reads its inbox just before the next model call.
  const { result, hold } = task.state;
  if (result || (hold && hold.reason !== 'question' && !task.folder.stop())) await readInbox(task);
  if (!task.state.result) {
    task.folder.markOpen();
    await tools.commands.wake();
  }
  const { checks, precheck, workspace, pool, endpoint, setup, attempts } = task.settings;
  if (!attempts) await todo.show(task.state.plan);
  // A keyword may have 255 characters, and the end of a path says the most.
  const search = { workspace: (pool?.repo ?? workspace).slice(-250), model: endpoint.model.slice(-250) };
  return {
    value: {
      midTurn: task.isMidTurn,
      checks: goalChecks(task.settings).map(({ command }) => `check: ${oneLine(command, 100)}`),
      userChecks: checks.length,
      amendments: task.state.amended?.count,
      precheck: precheck && task.state.turn === 0,
      setup: setup && !attempts && !task.state.setUpAt ? true : undefined,
      attempts: attempts ? unstartedAttempts(opened) : undefined,
      compactRequested: task.state.compactRequested,
      search: (await host.isSearchable()) ? search : undefined,
      isRemote: host.isRemote || undefined,
      ended: task.state.result && endingIn(task.state.result),
    },
  };
}
