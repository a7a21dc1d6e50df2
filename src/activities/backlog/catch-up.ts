/** An item that goes on after an ending first takes in what has landed since, so that it never works on a stale base. */
import { isDeepStrictEqual } from 'node:util';
import { ItemSettings } from '../../config/item-settings.js';
import { readItems } from '../../journal/backlog.js';
import type { TaskFolder } from '../../journal/folder.js';
import { unread } from '../../journal/steering.js';
import { readRecord } from '../../os/files.js';
import type { Mask } from '../../text/mask.js';
import { someOf } from '../../text/strings.js';
import type { OnBranch } from '../../workspace/checkout/branch.js';
import { catchUp } from '../../workspace/checkout/merge.js';
import type { OpenTask } from '../open-task.js';
import { bindingChecks, checksOf, listIn } from './list.js';

/** Gives the item its checks as the list has them now, and those of the branch that it has broken. */
export function renewChecks(folder: TaskFolder, mask: Mask): void {
  const [backlog] = folder.above();
  const kind = folder.kind();
  // The stand-in of another worker's backlog has no list, and its owner renews the checks.
  const list = backlog && listIn(backlog);
  if (!list || 'fault' in list || kind.is !== 'item') return;
  const { item: id } = kind;
  const own = ItemSettings.parse(readRecord(folder.file('settings.json')));
  const items = readItems(backlog);
  const settings = backlog.settings();
  const broken = items.all.get(id)?.checks ?? [];
  const joined = bindingChecks(settings, list, items).filter((check) => broken.includes(mask.text(check)));
  const excused = settings.checks.filter((check) => items.atTip.get(mask.text(check))?.passed === false);
  const renewed = { ...own, checks: [...(checksOf(list, id) ?? own.checks), ...joined], excused };
  if (!isDeepStrictEqual(renewed, own)) folder.saveSettings(renewed);
}

export async function catchUpItem(open: OpenTask, own: OnBranch): Promise<void> {
  const { task, tools } = open;
  const kind = task.folder.kind();
  const [backlog] = task.folder.above();
  // A message to the whole backlog does not make an item that has ended go on.
  const goesOn = unread(task).some((each) => (each.type === 'message' || each.type === 'resume') && !each.isRelayed);
  if (kind.is !== 'item' || !backlog || !goesOn) return;
  await backlog.exclusively(() => renewChecks(task.folder, task.mask));
  const { tip } = tools.family.stateOf(backlog.id);
  if (!tip) return;
  // The merge counts as a command of the item's, so its changes are measured against the new base.
  await tools.snapshots.start();
  await tools.snapshots.inspect(async () => {});
  const conflicts = await tools.snapshots.aroundCall(() => catchUp(own, tip));
  if (!conflicts) return;
  const toResolve =
    conflicts.length > 0 ? ` These conflict, so resolve them and leave no marker: ${someOf(conflicts, 20)}` : '';
  await task.record({
    type: 'note',
    text: `Other items have landed, and their work is now merged into your files.${toResolve}`,
  });
}
