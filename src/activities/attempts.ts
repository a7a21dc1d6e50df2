/**
 * A contest is a task with `--attempts`. Each attempt is a task of its own.
 * The contest only waits for them, and takes the result of the best.
 */

import { attemptIds } from '../config/task-kind.js';
import { senseOf } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { endingIn, endingOf, readInbox, settle, WITH_PARENT } from '../journal/steering.js';
import { flagCount } from '../protocol/flags.js';
import { backstopMs, type Done, ended, waiting } from '../protocol/halt.js';
import type { Draft } from '../protocol/journal.js';
import { figure } from '../protocol/rounds.js';
import type { Ending, Landed, TaskResult } from '../protocol/task.js';
import { withTotal } from '../protocol/usage.js';
import { counted, shellWord } from '../text/strings.js';
import { bestAttempt, isVerified } from '../verdict/attempts.js';
import { moveBranch } from '../workspace/checkout/branch.js';
import { personsGit } from '../workspace/checkout/git.js';
import type { OpenTask } from './open-task.js';

const NONE_LEFT: Ending = { stoppedBy: 'cancelled', reason: 'cancelled', message: 'Its attempts have been removed.' };

const remainingAttempts = ({ task }: OpenTask): TaskFolder[] =>
  task.folder.others(attemptIds(task.settings).filter((id) => !task.state.losers?.includes(id)));

/** An attempt with a message in its inbox is about to go on, so its result does not count yet. */
const resultOf = ({ tools }: OpenTask, folder: TaskFolder): TaskResult | undefined =>
  folder.inbox.isEmpty() ? tools.family.stateOf(folder.id).result : undefined;

const best = (open: OpenTask): TaskResult | undefined =>
  bestAttempt(
    remainingAttempts(open).flatMap((folder) => resultOf(open, folder) ?? []),
    senseOf(open.task.settings),
  );

export const unstartedAttempts = (open: OpenTask): string[] =>
  remainingAttempts(open).flatMap((folder) => (folder.isOpen() || resultOf(open, folder) ? [] : folder.id));

/** Returns how the contest ends, or undefined while any attempt is still working. */
export function attemptsEnding(open: OpenTask): Ending | undefined {
  return remainingAttempts(open).every((folder) => resultOf(open, folder))
    ? endingIn(best(open) ?? NONE_LEFT)
    : undefined;
}

/** Journals each attempt's start and each of its endings, once. */
export async function journalAttempts(open: OpenTask): Promise<void> {
  const { task, tools } = open;
  const news = remainingAttempts(open).flatMap((folder): Draft[] => {
    const { id } = folder;
    const result = resultOf(open, folder);
    const begun: Draft[] = task.state.subTasks.includes(id) ? [] : [{ type: 'attempt', task: id }];
    const { resumption, usage } = tools.family.stateOf(id);
    const key = `${id}.${resumption}`;
    if (!result || task.journal.has(key)) return begun;
    const { reason, metric, flags } = result;
    const facts = [
      reason.replaceAll('_', ' '),
      metric && `at ${figure(metric.best)}`,
      flags.length > 0 && counted(flagCount(flags), 'flag'),
    ];
    return [...begun, { type: 'attempt', key, task: id, ending: facts.filter(Boolean).join(', '), usage }];
  });
  if (news.length > 0) await task.record(...news);
}

/** This activity never returns a value. It tells the workflow either to wait or how the contest ends. */
export function awaitAttempts(open: OpenTask): Promise<Done<null>> {
  const { task, effects } = open;
  return effects.once('attempts', async () => {
    const stop = endingOf(task);
    if (stop) return stop;
    await readInbox(task);
    await journalAttempts(open);
    const ending = attemptsEnding(open);
    const [start] = unstartedAttempts(open);
    return ending
      ? ended(ending)
      : settle(task, waiting({ why: 'the attempts', ms: backstopMs(task.state.at), start }));
  });
}

/** Points the contest's own branch at the winner's commit, unless the person has moved that branch or is using it. */
async function moveContestBranch({ task }: OpenTask, { commit }: TaskResult): Promise<Landed | undefined> {
  const branch = `dogged/${task.settings.id}`;
  const { workspace, env } = task.settings;
  if (!commit) return undefined;
  try {
    const earlier = task.journal.last('result')?.commit?.id;
    const isMoved = await moveBranch(personsGit(workspace, env), branch, commit.id, [earlier]);
    return isMoved ? { id: commit.id, branch, command: `git merge ${shellWord(branch)}` } : commit;
  } catch {
    // The winner's own branch serves as well.
    return commit;
  }
}

export async function finishAttempts(open: OpenTask, ending: Ending): Promise<void> {
  const { task, tools, effects } = open;
  await effects.abort();
  const atWork = remainingAttempts(open).filter((folder) => !resultOf(open, folder));
  await Promise.all(atWork.map(({ id }) => tools.family.close(id, WITH_PARENT)));
  await journalAttempts(open);
  const closest = best(open);
  const all = task.folder.others(attemptIds(task.settings)).map(({ id }) => tools.family.stateOf(id));
  const winner = closest && isVerified(closest) ? closest : undefined;
  const { id } = task.settings;
  const why = ending.stoppedBy === 'cancelled' ? ending.message : closest?.message?.replaceAll(closest.id, id);
  if (winner && !winner.commit && winner.changedFiles?.length)
    task.warn(`The work of ${winner.id} is not committed. To try again, and see why: dogged commit ${winner.id}`);
  await task.record({
    type: 'result',
    ...(winner ?? { answer: '', checks: closest?.checks ?? [], changedFiles: [], flags: [] }),
    ...ending,
    id,
    message: winner || ending.stoppedBy === 'cancelled' ? why : `No attempt was verified. Of ${closest?.id}: ${why}`,
    winner: winner?.id,
    commit: winner && (await moveContestBranch(open, winner)),
    iterations: all.reduce((sum, { turn }) => sum + turn, 0),
    usage: withTotal(tools.family.spentBy(id).usage),
  });
}
