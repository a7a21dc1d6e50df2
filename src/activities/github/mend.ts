/**
 * Sends work back to the model for what GitHub says of it. A fix is a follow-up like any other, so it is held to the same
 * verdict. It is journaled first, and then handed over, which can be done twice.
 */
import { appendItems } from '../../config/backlog/stored.js';
import { itemsIn } from '../../journal/backlog.js';
import type { StoredTask } from '../../journal/task.js';
import { failpoint } from '../../os/failpoint.js';
import type { Mend } from '../../protocol/rounds.js';
import type { Reason } from '../../protocol/task.js';
import { recipientsOf } from '../../task/family.js';
import { createPoster } from '../../task/post.js';
import { counted } from '../../text/strings.js';
import { mergedRefsOf } from '../../workspace/checkout/branch.js';
import { personsGit } from '../../workspace/checkout/git.js';
import { repositoryRootOf } from '../../workspace/checkout/worktree.js';
import { mergeIntoBacklog } from './merge.js';
import { conclude, howToGoOn, stop, type Watcher, watchOf } from './watcher.js';

interface Fault extends Mend {
  reason: Reason;
  /** The person sees this line too. */
  headline: string;
  text: string;
}

export async function sendBack(watcher: Watcher, { reason, headline, text, merge }: Fault): Promise<void> {
  const { task, settings } = watcher;
  const { fixes } = watchOf(task);
  if (fixes >= settings.maxFixes) {
    const tried = `dogged has tried ${counted(fixes, 'fix', 'fixes')}, which is its limit (--max-fixes).`;
    return stop(watcher, reason, `${headline} ${tried} ${howToGoOn(watcher)}`);
  }
  const ref = `${mergedRefsOf(settings.id)}/${merge?.commit}`;
  if (merge) await personsGit(repositoryRootOf(settings), settings.env)(['update-ref', ref, merge.commit]);
  const message = `${headline} Fix ${fixes + 1} of at most ${settings.maxFixes}.`;
  await conclude(watcher, { event: 'fixing', reason, message, fix: { text: `${headline}\n\n${text}`, merge } });
  await handOver(task);
}

export async function handOver(task: StoredTask): Promise<void> {
  const { folder, journal, settings } = task;
  const entry = journal.entries.findLast((each) => each.type === 'github' && each.fix);
  const isOwed = (): boolean => watchOf(task).stage === 'fixing' && task.state.result !== undefined;
  if (entry?.type !== 'github' || !entry.fix || !isOwed()) return;
  failpoint('fix-decided');
  const { text, merge } = entry.fix;
  const { post } = createPoster(`${entry.at}-fix`);
  const note = merge && settings.isBacklog ? await mergeIntoBacklog(task, merge) : '';
  await folder.exclusively(() => {
    if (!isOwed()) return;
    if (settings.isBacklog) {
      appendItems(folder.path, [{ id: `fix-${entry.seq}`, goal: `${text}\n\n${note}` }], [...itemsIn(task).all.keys()]);
      post(folder, { type: 'items' });
    } else
      for (const each of [...recipientsOf(folder), folder])
        post(each, { type: 'message', text, isReturn: true, mend: { merge } });
  });
}
