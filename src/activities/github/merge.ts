/** Merges other people's commits into a task's files. A conflict is left there with its markers, for the model to resolve. */
import { itemsIn } from '../../journal/backlog.js';
import type { StoredTask } from '../../journal/task.js';
import type { Merge } from '../../protocol/rounds.js';
import { someOf } from '../../text/strings.js';
import { type OnBranch, sendCommits } from '../../workspace/checkout/branch.js';
import { catchUp, resetTo } from '../../workspace/checkout/merge.js';
import { dependenciesAfter } from '../backlog/dependencies.js';
import { publishTip } from '../backlog/land.js';
import { branchOfBacklog } from '../backlog/tip.js';
import type { OpenTask } from '../open-task.js';

const conflictsInWords = (conflicts: string[] = []): string =>
  conflicts.length > 0 ? `These conflict, so resolve them and leave no marker: ${someOf(conflicts, 20)}` : '';

const mergeInto = (own: OnBranch, { commit, name }: Merge): Promise<string[] | undefined> =>
  catchUp(own, commit, `Merge ${name} into ${own.branch}`);

/** The merge counts as a command of the task's, so its changes are measured against the new base. */
export async function mergeIntoTask({ task, tools }: OpenTask, own: OnBranch, merge: Merge): Promise<void> {
  await tools.snapshots.start();
  await tools.snapshots.inspect(async () => {});
  const text = conflictsInWords(await tools.snapshots.aroundCall(() => mergeInto(own, merge)));
  if (text) await task.record({ type: 'note', text });
}

/** An item lands as one commit with one parent, so the backlog's own branch takes the merge, and the item starts from that. */
export async function mergeIntoBacklog(task: StoredTask, merge: Merge): Promise<string> {
  const own = branchOfBacklog(task);
  const { tip } = itemsIn(task);
  if (!tip) return '';
  await resetTo(own, tip.commit);
  const conflicts = await mergeInto(own, merge);
  if (conflicts) {
    const commit = (await own.ours(['rev-parse', 'HEAD'])).trim();
    await sendCommits(own, [commit]);
    const dependencies = await dependenciesAfter(task.settings, own.ours, tip, commit);
    await task.record({ type: 'tip', commit, outcomes: [], dependencies });
  }
  await publishTip(task);
  return conflictsInWords(conflicts);
}
