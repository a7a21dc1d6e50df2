/**
 * Carries out the verdict on a round. That is journaled before any file moves, and is safe to carry out twice.
 * So after a crash, the next round or `close` finishes the work.
 */
import { metricOf } from '../../config/task-settings.js';
import { pastOf } from '../../journal/past.js';
import { failpoint } from '../../os/failpoint.js';
import { BuiltTrees } from '../../tools/shell/built-trees.js';
import { alignWith, copyHistoryTo } from '../../workspace/checkout/align.js';
import { roundMessage } from '../../workspace/commit/message.js';
import { candidateOf } from '../freeze.js';
import { commitOwn } from '../land.js';
import type { OpenTask } from '../open-task.js';
import { copyToOrigin, mergeIntoOrigin } from './origin.js';

/** Gives the top of the files that are the task's alone. A ratchet that an earlier release began may have none. */
function ownFilesOf({ task: { settings } }: OpenTask): { path: string } | undefined {
  return settings.policy.checkout ?? (settings.pool && { path: settings.workspace });
}

/** Makes the workspace's ignored files and history those of a built tree. */
export async function alignWithBuilt(open: OpenTask, built: string | undefined, begunAt: number): Promise<void> {
  const snapshot = new BuiltTrees(open.task, open.effects.signal).get(built);
  const own = ownFilesOf(open);
  if (snapshot && own) await open.tools.snapshots.inspect((tracker) => alignWith(snapshot, tracker, own, begunAt));
}

async function keep(open: OpenTask, round: number, trees: BuiltTrees): Promise<void> {
  const { task, tools } = open;
  const { rounds, proven } = pastOf(task);
  const message = roundMessage(task.settings, proven, `Round ${round}: ${rounds.at(-1)?.why}`);
  const landed = await commitOwn(open, message, candidateOf(task)?.commitTree);
  const snapshot = trees.get(task.state.rounds?.best?.built);
  const own = ownFilesOf(open);
  if (landed && snapshot && own) await copyHistoryTo(snapshot, tools.snapshots.shared.place, own.path);
  await mergeIntoOrigin(open, round);
}

/** With no metric, the files stay as they are for the next round. */
export async function settleRound(open: OpenTask): Promise<void> {
  const { task, tools, effects } = open;
  const { outcome, isSettled, number = 0, start, best } = task.state.rounds ?? {};
  if (!outcome) return;
  await tools.stopProcesses();
  if (isSettled || !metricOf(task.settings)) return;
  const trees = new BuiltTrees(task, effects.signal);
  await trees.keepOnly(start?.built, best?.built);
  if (outcome === 'kept') await keep(open, number, trees);
  else {
    await copyToOrigin(open, number);
    await tools.snapshots.dropRound(number);
  }
  failpoint('round-half-settled');
  await alignWithBuilt(open, best?.built, outcome === 'kept' ? Infinity : (pastOf(task).rounds.at(-1)?.at ?? Infinity));
  await task.record({ type: 'settled' });
}
