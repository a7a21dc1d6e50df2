/** Freezes an answer's work as the candidate tree, which the rest of the proof is of. */
import { branchOf } from '../config/task-settings.js';
import type { StoredTask } from '../journal/task.js';
import { isDiskFull } from '../os/files.js';
import type { EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { bulleted } from '../protocol/report.js';
import { someOf } from '../text/strings.js';
import { filesOfOwnState } from '../verdict/own-state.js';
import { changedSince, treeOf } from '../verdict/tree.js';
import { wholeTree } from '../workspace/checkout/commit.js';
import { textOf } from '../workspace/place.js';
import type { OpenTask } from './open-task.js';

const NAMED_FILES = 5;

export const candidateOf = ({ journal, state }: StoredTask): EntryOf<'candidate'> | undefined =>
  journal.get('candidate', keys.stage(state.turn, 'freeze'));

export const jobsOf = ({ tools }: OpenTask): string[] =>
  tools.commands.jobs().map(({ key, label }) => `${key}: ${label}`);

/** A job could answer for the code, or change it. Only a person who is at the prompt keeps theirs. */
async function stopJobs(open: OpenTask, turn: number): Promise<string[]> {
  const { task, tools } = open;
  const key = keys.intent(keys.stage(turn, 'freeze'));
  const isQuiet = await tools.snapshots.flush();
  // The jobs are journaled before they are stopped, so that a crash in between does not lose their names.
  if (!isQuiet && !task.journal.has(key)) await task.record({ type: 'intent', key, intent: jobsOf(open) });
  if (!isQuiet && !tools.commands.isAttended) await tools.stopProcesses();
  return (task.journal.get('intent', key)?.intent as string[] | undefined) ?? [];
}

/**
 * A worktree of an earlier release has no record of the person's ignored files, so it is checked as the folder that it is.
 * So is a checkout that cannot be committed, and its ending says why.
 */
async function treeToCommit({ task, tools }: OpenTask): Promise<string | undefined> {
  const { settings, state } = task;
  const isOfCommit =
    tools.snapshots.shared.place.worktree !== undefined || (!!branchOf(settings) && !settings.worktree);
  if (!isOfCommit) return undefined;
  const secrets = await tools.snapshots.secrets.all();
  const whole = await tools.snapshots
    .inspect((tracker) => wholeTree(tracker, { settings, state, secrets }))
    .catch((error) => (isDiskFull(error) ? Promise.reject(error) : undefined));
  if (whole?.withSecrets.length) {
    const text = `A file that newly holds a secret is not committed, so your work is checked without your changes to: ${someOf(whole.withSecrets, NAMED_FILES)}`;
    task.note({ type: 'note', text });
  }
  return whole?.tree;
}

export async function freeze(open: OpenTask, turn: number): Promise<string> {
  const { task, tools } = open;
  const jobs = await stopJobs(open, turn);
  const ranAlone = task.journal.get('checking', keys.checking(keys.goalCheck(turn, 1)))?.flushed === true;
  const commitTree = await treeToCommit(open);
  const isAsDelivered = ranAlone && !commitTree && (await filesOfOwnState(task)).length === 0;
  const tree = await tools.snapshots.inspect(async (tracker) => treeOf(task, tracker));
  if (jobs.length > 0 && !tools.commands.isAttended)
    task.note({ type: 'note', text: `Your answer stopped these background jobs:\n${bulleted(jobs)}` });
  await task.record({
    type: 'candidate',
    key: keys.stage(turn, 'freeze'),
    turn,
    tree,
    commitTree,
    jobs,
    isAsDelivered,
  });
  return `tree ${tree}`;
}

/**
 * Looks for files that changed after the freeze. If a job that was kept changed one, the answer is void.
 * The person's own edits void nothing, since a task could then never end while they work.
 */
export async function holdToCandidate({ task, tools }: OpenTask): Promise<void> {
  const candidate = candidateOf(task);
  if (!candidate || candidate.commitTree) return;
  const changed = await tools.snapshots.inspect(async (tracker) => changedSince(task, tracker, candidate.at));
  if (changed.length === 0) return;
  const named = someOf(
    changed.map(({ name }) => textOf(name)),
    NAMED_FILES,
  );
  if (!changed.some(({ isTasks }) => isTasks))
    return task.warn(`The proof does not cover your own later changes to ${named}.`);
  await tools.stopProcesses();
  const message = `These changed after the checks had passed, so the background jobs were stopped: ${named}`;
  await task.record({ type: 'warning', message, toModel: true });
}
