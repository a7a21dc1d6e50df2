/** Lands one proved item, or sends it back. The verdict is journaled before the branch moves, which can be done twice. */
import { itemsIn } from '../../journal/backlog.js';
import type { ItemRecord } from '../../journal/items.js';
import { endingOf } from '../../journal/steering.js';
import type { StoredTask } from '../../journal/task.js';
import { failpoint } from '../../os/failpoint.js';
import { isDiskFull } from '../../os/files.js';
import { messageOf } from '../../protocol/errors.js';
import { type Done, isHalt } from '../../protocol/halt.js';
import type { Landed } from '../../protocol/task.js';
import { shellWord } from '../../text/strings.js';
import { publish, sendCommits, spareBranch } from '../../workspace/checkout/branch.js';
import { dropBranch, resetTo } from '../../workspace/checkout/merge.js';
import { recordOf } from '../../workspace/checkout/record.js';
import { commitMessage, fitToPush } from '../../workspace/commit/message.js';
import { Repository } from '../../workspace/commit/repository.js';
import { placeOf } from '../../workspace/place.js';
import type { OpenTask } from '../open-task.js';
import type { Crew } from './crew.js';
import { gate, type Objection, type Offer, type Passed } from './gate.js';
import { checksOf, listIn } from './list.js';
import { journalNews, type News } from './news.js';
import { crewOf } from './pool/crew.js';
import { AT_THE_BRANCH, branchOfBacklog, learnTip } from './tip.js';

const MOST_RETURNS = 3;
const NOTED_FILES = 5;

/** Moves the person's branch to the tip, and gives the branch that has it. That is a spare one if they are using ours. */
export async function publishTip(task: StoredTask): Promise<Landed | undefined> {
  const own = branchOfBacklog(task);
  const { tip } = task.state;
  const { start } = recordOf(own.checkout);
  if (!tip || tip === start) return undefined;
  const branch = await publish(own, tip);
  for (const { commit } of itemsIn(task)
    .landed.filter(({ commit }) => commit && commit !== tip)
    .slice(-1))
    if (commit) await dropBranch(own.theirs, spareBranch(own.branch, commit), commit);
  if (branch !== own.branch)
    task.warn(`You have moved or checked out the branch ${own.branch}, so new work lands on ${own.branch}-COMMIT.`);
  return { id: tip, branch, command: `git merge ${shellWord(branch)}` };
}

/** Carries out a verdict that is in the journal, unless that has been done. */
export async function finishLanding(task: StoredTask): Promise<void> {
  const { tip, all } = itemsIn(task);
  const row = tip?.item ? all.get(tip.item) : undefined;
  if (!tip || !row || row.state === 'landed') return;
  await publishTip(task);
  const { proof, flags, usage } = row;
  await journalNews(task, row, { event: 'landed', proof, flags, usage, ...tip.landing });
}

/** The item has landed whatever comes of this. */
export async function retire(task: StoredTask, crew: Crew, { task: own = '' }: ItemRecord): Promise<void> {
  await crew.retire(own).catch((error) => {
    if (isDiskFull(error)) throw error;
    task.warn(`The checkout of ${own} could not be removed: ${messageOf(error)}`);
  });
}

function sentBack(row: ItemRecord, { message, detail, checks = [] }: Objection): News {
  const text = `Your work could not land. ${message}\nYour files now have all that has landed, merged with your work.\n${detail}`;
  const news = { message, text, usage: row.usage, checks: [...new Set([...(row.checks ?? []), ...checks])] };
  return { ...news, reason: 'not_landed', event: row.returns < MOST_RETURNS ? 'returned' : 'failed' };
}

/** The commit is sent at once, so that the next item can start from it even before the branch has moved. */
async function commitOf(
  task: StoredTask,
  tip: string,
  { tree }: Passed,
  goal: string,
  { result }: Offer,
): Promise<string> {
  const { settings, folder, mask } = task;
  const message = fitToPush(
    commitMessage({ id: result.id, goal }, result, () => true),
    settings,
    mask,
  );
  const commit = await new Repository(placeOf(settings, folder.path)).commit(tree, tip, message);
  await sendCommits(branchOfBacklog(task), [commit]);
  return commit;
}

async function judge(open: OpenTask, crew: Crew, id: string): Promise<Done<string>> {
  const { task } = open;
  const list = listIn(task.folder);
  if ('fault' in list) return { value: '' };
  const halt = await learnTip(open, list);
  if (halt) return halt;
  const { all, tip } = itemsIn(task);
  const row = all.get(id);
  const seen = row?.task && row.isProved ? crew.look(row.task) : undefined;
  if (!row || !tip || seen?.is !== 'ended' || seen.facts.resumption !== row.resumption) return { value: '' };

  const { result } = seen;
  const work = await crew.fetch(result);
  const offer = { item: id, work: work ?? tip.commit, checks: checksOf(list, id) ?? [], result };
  const verdict =
    !work && result.changedFiles?.length
      ? { message: 'None of its changes could be committed.', detail: 'Only files that git does not ignore can land.' }
      : await gate(open, list, tip, offer);
  if (isHalt(verdict)) return verdict;
  const goal = list.items.find((item) => item.id === id)?.goal ?? row.goal;
  const hasChanges = 'tree' in verdict && verdict.files.length > 0;
  const commit = hasChanges ? await commitOf(task, tip.commit, verdict, goal, offer) : undefined;
  failpoint('item-judged');

  return task.folder.exclusively(async () => {
    // The person may have followed the item up meanwhile. Its new work is then judged in its turn.
    const now = crew.look(result.id);
    const isUnchanged = now.is === 'ended' && now.facts.resumption === row.resumption;
    const stop = endingOf(task);
    if (stop || !isUnchanged || !itemsIn(task).all.get(id)?.isProved) return stop ?? { value: '' };
    if (!('tree' in verdict)) {
      await journalNews(task, row, sentBack(row, verdict));
      return { value: verdict.message };
    }
    const { outcomes, dependencies, files } = verdict;
    const landing = { commit, checks: offer.checks, files: files.slice(0, NOTED_FILES) };
    await task.record({ type: 'tip', commit: commit ?? tip.commit, item: id, landing, outcomes, dependencies });
    return { value: commit ?? 'It changed nothing.' };
  });
}

export function landItem(open: OpenTask, id: string): Promise<Done<string>> {
  const { task, tools, effects } = open;
  const crew = crewOf(open);
  return effects.once(AT_THE_BRANCH, async () => {
    await finishLanding(task);
    const done = endingOf(task) ?? (await judge(open, crew, id));
    await finishLanding(task);
    // The next item can start while this one is cleared away.
    tools.family.wake(task.settings.id);
    const row = itemsIn(task).all.get(id);
    await Promise.all([
      task.state.tip && resetTo(branchOfBacklog(task), task.state.tip),
      row?.state === 'landed' && retire(task, crew, row),
    ]);
    return done;
  });
}
