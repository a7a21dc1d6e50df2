/** The `pull` order asks a task for a pull request: at once if its work is proved, or else when it is. */
import { withKeysWithheld } from '../config/forgetting.js';
import type { TaskFolder } from '../journal/folder.js';
import { settingsHoldersOf } from './family.js';
import type { OrderOf } from './order.js';
import type { Delivery } from './post.js';
import { rewrite } from './rewrite.js';

/** The task gets back its key too, since a fix calls the model. */
export function pull(folder: TaskFolder, { github, options }: OrderOf<'pull'>, via: Delivery): Promise<undefined> {
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  return rewrite(folder, {
    holders: () => settingsHoldersOf(folder),
    async change(before) {
      const { token, route } = github;
      const settings = { ...before, ...given, github: { ...github, ...before.github, token, route, pr: true } };
      return withKeysWithheld(before.forgotten ? await via.door.supplied(settings) : settings);
    },
    announce: () => void via.post(folder, { type: 'github', event: 'asked' }),
  });
}
