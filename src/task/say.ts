/**
 * These orders post a message, and a host that one names may be reached from then on.
 * A task that has ended gets back the secrets that it needs to go on.
 * They take the family's lock, so that a sub-task which is being created cannot miss it.
 */
import { withNamedHosts } from '../config/reach.js';
import { checkedMessage } from '../config/task-options.js';
import type { TaskFolder } from '../journal/folder.js';
import { storeImage } from '../journal/images.js';
import { hostsIn } from '../text/hosts.js';
import { attach } from './attach.js';
import type { Door } from './door.js';
import { recipientsOf, settingsHoldersOf, subTasksOf, workingTaskOf } from './family.js';
import { refuseIfLanded } from './items.js';
import type { OrderOf } from './order.js';
import type { Delivery } from './post.js';
import { rewrite } from './rewrite.js';

/** Wraps what the person wrote to a task, for the sub-tasks below it. */
export const asRelayed = (text: string): string =>
  `The person wrote this to the whole task. Heed what bears on your part of it:\n${text}`;

function postWithSecrets(folder: TaskFolder, door: Door, hosts: string[], announce: () => void): Promise<void> {
  return rewrite(folder, {
    holders: () => settingsHoldersOf(folder),
    async change(before) {
      const settings = before.forgotten ? await door.supplied(before) : before;
      return hosts.length > 0 ? withNamedHosts(settings, hosts) : settings;
    },
    check: () => refuseIfLanded(folder),
    announce,
  });
}

export async function say(folder: TaskFolder, order: OrderOf<'say'>, { door, post }: Delivery): Promise<undefined> {
  const text = checkedMessage(order.text);
  const attached = attach(order.images);
  const imagesIn = ({ path }: TaskFolder) =>
    attached.length > 0 ? attached.map((each) => storeImage(path, each)) : undefined;
  const announce = (): void => {
    for (const task of [...recipientsOf(folder), folder]) {
      post(task, { type: 'message', text, images: imagesIn(task) });
      for (const subTask of subTasksOf(task))
        post(subTask, { type: 'message', text: asRelayed(text), images: imagesIn(subTask), isRelayed: true });
    }
  };
  await postWithSecrets(folder, door, order.isData ? [] : hostsIn(text), announce);
}

/** A contest has no conversation of its own, so the order goes to its attempts. */
export async function compact(
  folder: TaskFolder,
  _order: OrderOf<'compact'>,
  { door, post }: Delivery,
): Promise<undefined> {
  await postWithSecrets(folder, door, [], () => {
    for (const task of folder.kind().is === 'contest' ? recipientsOf(folder) : [workingTaskOf(folder)])
      post(task, { type: 'compact' });
  });
}
