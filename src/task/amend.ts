/** Changing what a task is held to, after it has begun. */
import { SETTINGS } from '../config/settings.js';
import { namesGiven } from '../config/task-options.js';
import type { TaskFolder } from '../journal/folder.js';
import type { InboxMessage } from '../journal/inbox.js';
import { randomHex } from '../os/random.js';
import { bulleted } from '../protocol/report.js';
import { amended, checkNamed, protectionsIn, readAmendment } from './amended.js';
import { attemptsOf, contendersOf, hasEnded, refuseForSubTask, subTasksOf } from './family.js';
import type { Amendment, OrderOf } from './order.js';
import type { Delivery, Post } from './post.js';
import { rewrite } from './rewrite.js';
import { asRelayed } from './say.js';

export async function amend(folder: TaskFolder, order: OrderOf<'amend'>, via: Delivery): Promise<string> {
  const wished = readAmendment(order.options);
  const name = via.receipt ?? randomHex(4);
  const told = (): string | undefined => folder.settings().amendments?.find((each) => each.name === name)?.text;
  refuseForSubTask(
    folder,
    'amend',
    namesGiven(wished).filter((each) => SETTINGS[each].of !== 'new'),
  );
  // A number counts in the list that the person saw, and an attempt's may differ from it.
  const dropChecks = told() ? [] : wished.dropChecks?.map((each) => checkNamed(each, folder.settings()));
  return rewrite(folder, {
    holders: () => [...attemptsOf(folder), folder],
    async change(before) {
      const { settings, amendment } = await via.door.granted(before, { ...wished, dropChecks });
      return amended(settings, amendment, name);
    },
    announce() {
      // A task that has ended reads its settings when it goes on.
      if (!hasEnded(folder)) tell(folder, wished, told() !== undefined, via.post);
      return told() ?? '';
    },
  });
}

/** All that is held to the amendment hears of it, and work that was judged without it is taken up again. */
function tell(folder: TaskFolder, amendment: Amendment, isNewsToTheModel: boolean, post: Post): void {
  const { checks = [], protect = [], target, approve } = amendment;
  const asksForMore = checks.length > 0 || protect.length > 0 || target !== undefined;
  const changesApproval = approve && true;
  const reopens = asksForMore ? 'any' : isNewsToTheModel ? 'guardrail' : undefined;
  const protections = protectionsIn(amendment);
  // A sub-task has checks of its own, so all that it need hear of is the files that it must leave alone.
  const toSubTask: InboxMessage =
    protections.length > 0
      ? { type: 'message', text: asRelayed(bulleted(protections)), isRelayed: true }
      : { type: 'amend', changesApproval };
  for (const task of [...contendersOf(folder), folder]) {
    if (reopens || !hasEnded(task)) post(task, { type: 'amend', reopens, changesApproval });
    for (const subTask of subTasksOf(task)) post(subTask, toSubTask);
  }
}
