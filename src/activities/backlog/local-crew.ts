/** This crew's items work in the backlog's own home, each in a checkout beside the backlog's. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { ItemSettings } from '../../config/item-settings.js';
import { SETTINGS_VERSION, type TaskSettings } from '../../config/task-settings.js';
import { storedSecretsOf } from '../../journal/secrets.js';
import { workedMs } from '../../journal/state.js';
import { hasOrders, restingResult } from '../../journal/status.js';
import { WITH_PARENT } from '../../journal/steering.js';
import { idTaken } from '../../journal/store.js';
import { failpoint } from '../../os/failpoint.js';
import { hashFile } from '../../os/hash.js';
import { holderOf } from '../../protocol/checkout.js';
import { tipOf } from '../../workspace/checkout/branch.js';
import { personsGit } from '../../workspace/checkout/git.js';
import { dropBranch } from '../../workspace/checkout/merge.js';
import { recordOf } from '../../workspace/checkout/record.js';
import { removeCheckout } from '../../workspace/checkout/remove.js';
import { addWorktree, branchFor, discard, inPersonsFolder, type OwnPlace } from '../../workspace/checkout/worktree.js';
import { placeOf } from '../../workspace/place.js';
import type { OpenTask } from '../open-task.js';
import type { Crew } from './crew.js';

/** Whatever is in the way at the first try is somebody else's, and is refused. At a later try it is our own. */
async function checkOut({ task }: OpenTask, id: string, tip: string, key: string): Promise<OwnPlace> {
  const { worktree, env } = task.settings;
  const { repository = '', path: ours = '' } = worktree ?? {};
  const checkouts = dirname(holderOf({ path: ours }));
  const place = { repository, path: join(checkouts, id, id), branch: branchFor(id) };
  if (task.journal.has(key)) await discard({ checkout: place, worktree: place }, env);
  else if (!fs.existsSync(holderOf(place)) && !(await tipOf(personsGit(repository, env), place.branch)))
    await task.record({ type: 'intent', key, intent: 'checkout' });
  return addWorktree({ ...inPersonsFolder(task.settings), id }, checkouts, tip);
}

/** The person's own commits may have changed a protected file since the backlog began. */
async function protectedAsTheyAre({ protect }: TaskSettings, workspace: string): Promise<Record<string, string>> {
  const changed: Record<string, string> = {};
  for (const [path, before] of Object.entries(protect)) {
    const hash = await hashFile(join(workspace, path));
    if (hash !== before) changed[path] = hash ?? '';
  }
  return changed;
}

export function localCrew(open: OpenTask): Crew {
  const { task } = open;
  const { family } = open.tools;
  const { store } = family;
  return {
    async make(work, tip, key) {
      const folder = store.folder(work.id);
      if (folder.above()[0]?.id === task.settings.id) return;
      if (folder.exists()) throw idTaken(work.id);
      const { checkout, workspace } = await checkOut(open, work.id, tip, key);
      failpoint('item-checked-out');
      const own: ItemSettings = {
        ...work,
        version: SETTINGS_VERSION,
        ancestors: [],
        itemOf: task.settings.id,
        workspace,
        checkout,
        branch: branchFor(work.id),
        protect: await protectedAsTheyAre(task.settings, workspace),
        amended: task.settings.amendments?.length ?? 0,
      };
      const fill = (path: string): void =>
        task.settings.images && fs.cpSync(task.folder.file('images'), join(path, 'images'), { recursive: true });
      // The item is not marked open, so that the backlog's workflow starts it rather than the sweep.
      store.create(own, { open: false, fill });
    },

    look(id) {
      const folder = store.folder(id);
      if (!folder.exists()) return { is: 'removed' };
      const orders = hasOrders(folder);
      const state = family.stateOf(id);
      const result = restingResult(folder, state, orders);
      if (!result) return { is: folder.isOpen() || state.result ? 'working' : 'unstarted' };
      const facts = {
        resumption: state.resumption,
        usage: family.spentBy(id).usage,
        turns: state.turn,
        lacksReview: result.evidence?.review?.verdict === 'none',
        workedSeconds: Math.round(workedMs(state, state.at) / 1000),
      };
      return { is: state.result ? 'ended' : 'held', result, facts };
    },

    // An item's ending has put its commit there already.
    fetch: async ({ commit }) => commit?.id,

    send(id, { text, isReturn }) {
      const folder = store.folder(id);
      folder.markOpen();
      folder.inbox.post(text ? { type: 'message', text, isReturn } : { type: 'resume' });
      folder.ring();
    },

    stop: (id) => family.close(id, WITH_PARENT),

    async retire(id) {
      const [folder] = task.folder.others([id]);
      const settings = folder?.settings();
      const { checkout } = settings?.policy ?? {};
      if (!folder || !settings?.worktree || !checkout || !fs.existsSync(checkout.path)) return;
      const { published } = recordOf(checkout);
      const removal = { force: false, user: undefined, deliveredAt: family.stateOf(id).at };
      const kept = await removeCheckout(settings, placeOf(settings, folder.path), removal, storedSecretsOf(folder));
      if (fs.existsSync(checkout.path)) return task.warn(`${id} has landed. ${kept}`);
      await dropBranch(personsGit(settings.worktree.repository, settings.env), settings.worktree.branch, published);
    },
  };
}
