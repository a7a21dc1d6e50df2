/** An amendment changes a task's checks, protected files, limits or mode of approval after it has begun. */
import { SETTINGS } from '../config/settings.js';
import { namesGiven } from '../config/task-options.js';
import type { TaskFolder } from '../journal/folder.js';
import type { InboxMessage } from '../journal/inbox.js';
import { randomHex } from '../os/random.js';
import { bulleted } from '../protocol/report.js';
import { amended, checkNamed, protectionsIn, readAmendment } from './amended.js';
import { attemptsOf, contendersOf, hasEnded, openBelow, refuseForSubTask, subTasksOf } from './family.js';
import { adding, readyToAdd, refuseForItem } from './items.js';
import type { Amendment, OrderOf } from './order.js';
import type { Delivery, Post } from './post.js';
import { rewrite } from './rewrite.js';
import { asRelayed } from './say.js';

export async function amend(folder: TaskFolder, order: OrderOf<'amend'>, via: Delivery): Promise<string> {
  const { add = [], ...requested } = readAmendment(order.options);
  const addItems = await adding(folder, add, via);
  refuseForItem(folder);
  const name = via.receipt ?? randomHex(4);
  const amendmentText = (): string | undefined =>
    folder.settings().amendments?.find((each) => each.name === name)?.text;
  refuseForSubTask(
    folder,
    'amend',
    namesGiven(requested).filter((each) => SETTINGS[each].of !== 'new'),
  );
  // Numbers are resolved against the list of checks that the person saw, since an attempt's list may differ.
  const dropChecks = amendmentText() ? [] : requested.dropChecks?.map((each) => checkNamed(each, folder.settings()));
  const added: string[] = [];
  return rewrite(folder, {
    holders: () => [...attemptsOf(folder), folder],
    async change(before) {
      const { settings, amendment } = await via.door.granted(await readyToAdd(before, add, via), {
        ...requested,
        dropChecks,
      });
      return amended(settings, amendment, name);
    },
    // A list that cannot take the items must leave the settings as they were.
    check: () => void added.push(...addItems()),
    announce() {
      // A task that has ended is not notified, since it reads its settings when it goes on.
      if (!hasEnded(folder)) notifyFamily(folder, requested, amendmentText() !== undefined, via.post);
      else if (requested.approve)
        for (const child of openBelow(folder)) via.post(child, { type: 'amend', changesApproval: true });
      return [amendmentText() ?? [], added].flat().join('\n');
    },
  });
}

/** Notifies every task that the amendment binds. A task that finishes without having seen it is reopened. */
function notifyFamily(folder: TaskFolder, amendment: Amendment, isNewsToTheModel: boolean, post: Post): void {
  const { checks = [], protect = [], target, approve } = amendment;
  const asksForMore = checks.length > 0 || protect.length > 0 || target !== undefined;
  const changesApproval = approve && true;
  const reopens = asksForMore ? 'any' : isNewsToTheModel ? 'guardrail' : undefined;
  const protections = protectionsIn(amendment);
  // A sub-task has checks of its own, so its model is told only of the newly protected files. An item reads it all.
  const toSubTask: InboxMessage =
    protections.length > 0 && folder.kind().is !== 'backlog'
      ? { type: 'message', text: asRelayed(bulleted(protections)), isRelayed: true }
      : { type: 'amend', changesApproval };
  for (const task of [...contendersOf(folder), folder]) {
    if (reopens || !hasEnded(task)) post(task, { type: 'amend', reopens, changesApproval });
    for (const subTask of subTasksOf(task)) post(subTask, toSubTask);
  }
}
