import { inodeOf } from '../agent/news.js';
import { isContest } from '../config/task-kind.js';
import { personsFolderOf } from '../config/task-settings.js';
import { clearSpentStop, endingIn, loadSettings, readInbox, unread } from '../journal/steering.js';
import { until } from '../os/process.js';
import type { Done } from '../protocol/halt.js';
import type { Opened } from '../protocol/workflow.js';
import { oneLine } from '../text/strings.js';
import { goalChecks } from '../verdict/checks.js';
import { journalAttempts, unstartedAttempts } from './attempts.js';
import { syncList } from './backlog/list.js';
import { reopenCheckout } from './checkout.js';
import { beginWatch } from './github/look.js';
import type { OpenTask } from './open-task.js';

const STOPPING_MS = 30_000;

/** Makes `run` the task's owner. A task that has stopped goes on if its inbox says so. */
export async function open(opened: OpenTask, run: string): Promise<Done<Opened>> {
  const { task, tools, effects, todo, host } = opened;
  await effects.whenClosed();
  // An attempt that is followed up just after a cancel must not go on until its contest has stopped.
  if (task.state.result) await until(() => !task.folder.isCancelledAbove(), STOPPING_MS, 50);
  const hasAttempts = isContest(task.settings);
  // The attempts are in the contest's journal before any of them starts, so that each counts what the others spend.
  if (hasAttempts && !task.state.result) await journalAttempts(opened);
  const { isBacklog } = task.settings;
  // Any other task gives its warnings with its first prompt.
  if (isBacklog && !task.state.result) for (const warning of task.settings.warnings) task.warn(warning);
  // Whoever sees that a backlog has begun finds its items.
  if (isBacklog && task.state.owner === undefined) await syncList(task);
  if (task.state.owner === undefined) host.report(task.settings.id);
  else if (task.state.owner !== run) host.forgetOldRuns(task.settings.id);
  if (task.state.owner !== run) await task.record({ type: 'opened', run, inode: inodeOf(task.settings.workspace) });
  await loadSettings(task);
  await beginWatch(task);
  if (task.state.result) {
    clearSpentStop(task);
    await tools.snapshots.upgrade();
  }
  // Only a task that has ended or is on hold reads its inbox here.
  // A question reads its own answer, and a working task reads its inbox just before the next model call.
  const { result, hold } = task.state;
  const isOnHold = hold && hold.reason !== 'question';
  // This comes first, so that it is done again if a crash keeps the messages from being read.
  if (result && !isBacklog && unread(task).some(({ type }) => type !== 'github')) await reopenCheckout(opened);
  if (result || (isOnHold && !task.folder.stop())) await readInbox(task);
  if (!task.state.result) {
    task.folder.markOpen();
    await tools.commands.wake();
  }
  const workspace = personsFolderOf(task.settings);
  const { checks, precheck, pool, endpoint, setup } = task.settings;
  if (!hasAttempts && !isBacklog) await todo.show(task.state.plan);
  // Temporal limits a keyword to 255 characters, and the end of a path says the most.
  const search = { workspace: (pool?.repo ?? workspace).slice(-250), model: endpoint.model.slice(-250) };
  return {
    value: {
      midTurn: task.isMidTurn,
      checks: goalChecks(task.settings).map(({ command }) => `check: ${oneLine(command, 100)}`),
      userChecks: checks.length,
      amendments: task.state.amended?.count,
      precheck: precheck && task.state.turn === 0,
      setup: setup && !hasAttempts && !task.state.setUpAt ? true : undefined,
      attempts: hasAttempts ? unstartedAttempts(opened) : undefined,
      isBacklog,
      isOnGitHub: task.state.watch && true,
      compactRequested: task.state.compactRequested,
      search: (await host.isSearchable()) ? search : undefined,
      isRemote: host.isRemote || undefined,
      ended: task.state.result && endingIn(task.state.result),
    },
  };
}
