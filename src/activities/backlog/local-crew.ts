/** This crew's items work in the backlog's own home, each in a checkout beside the backlog's. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { ItemSettings } from '../../config/item-settings.js';
import { SETTINGS_VERSION, type TaskSettings } from '../../config/task-settings.js';
import type { TaskFolder } from '../../journal/folder.js';
import { readTail } from '../../journal/read.js';
import { storedSecretsOf } from '../../journal/secrets.js';
import { workedMs } from '../../journal/state.js';
import { hasOrders, restingResult } from '../../journal/status.js';
import { WITH_PARENT } from '../../journal/steering.js';
import { idTaken, type TaskStore } from '../../journal/store.js';
import { failpoint } from '../../os/failpoint.js';
import { hashFile } from '../../os/hash.js';
import { holderOf } from '../../protocol/checkout.js';
import { tipOf } from '../../workspace/checkout/branch.js';
import { personsGit } from '../../workspace/checkout/git.js';
import { dropBranch } from '../../workspace/checkout/merge.js';
import { recordOf } from '../../workspace/checkout/record.js';
import { removeCheckout } from '../../workspace/checkout/remove.js';
import { addWorktree, branchFor, discard, inPersonsFolder } from '../../workspace/checkout/worktree.js';
import { placeOf } from '../../workspace/place.js';
import type { OpenTask } from '../open-task.js';
import type { Crew, Work } from './crew.js';

const checkoutsOf = ({ worktree }: TaskSettings): string => dirname(holderOf({ path: worktree?.path ?? '' }));

export function placeOfItem(backlog: TaskSettings, id: string): NonNullable<TaskSettings['worktree']> {
  const { repository = '' } = backlog.worktree ?? {};
  return { repository, path: join(checkoutsOf(backlog), id, id), branch: branchFor(id) };
}

/** Clears away what an earlier try at making the item left. */
export function discardItem(backlog: TaskSettings, id: string): Promise<void> {
  const place = placeOfItem(backlog, id);
  return discard({ checkout: place, worktree: place }, backlog.env);
}

/** Whatever is in the way at the first try is somebody else's, and is refused. At a later try it is our own. */
async function makeWay({ task }: OpenTask, id: string, key: string): Promise<void> {
  const place = placeOfItem(task.settings, id);
  const git = personsGit(place.repository, task.settings.env);
  if (task.journal.has(key)) await discardItem(task.settings, id);
  else if (!fs.existsSync(holderOf(place)) && !(await tipOf(git, place.branch)))
    await task.record({ type: 'intent', key, intent: 'checkout' });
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

/** The item is not marked open, so that the backlog's workflow starts it rather than the sweep. */
export async function createItem(
  store: TaskStore,
  backlog: TaskFolder,
  work: Work & Pick<ItemSettings, 'amended'>,
  tip: string,
): Promise<void> {
  const settings = backlog.settings();
  const { id } = work;
  const { checkout, workspace } = await addWorktree({ ...inPersonsFolder(settings), id }, checkoutsOf(settings), tip);
  failpoint('item-checked-out');
  const own: ItemSettings = {
    ...work,
    version: SETTINGS_VERSION,
    ancestors: [],
    itemOf: backlog.id,
    workspace,
    checkout,
    branch: branchFor(id),
    protect: await protectedAsTheyAre(settings, workspace),
  };
  const fill = (path: string): void =>
    settings.images && fs.cpSync(backlog.file('images'), join(path, 'images'), { recursive: true });
  store.create(own, { open: false, fill });
}

export async function retireItem(folder: TaskFolder, warn: (message: string) => void): Promise<void> {
  const settings = folder.exists() ? folder.settings() : undefined;
  const { checkout } = settings?.policy ?? {};
  if (!settings?.worktree || !checkout || !fs.existsSync(checkout.path)) return;
  const { published } = recordOf(checkout);
  const removal = { force: false, user: undefined, deliveredAt: readTail(folder.journal).state.at };
  const kept = await removeCheckout(settings, placeOf(settings, folder.path), removal, storedSecretsOf(folder));
  if (fs.existsSync(checkout.path)) return warn(`${folder.id} has landed. ${kept}`);
  await dropBranch(personsGit(settings.worktree.repository, settings.env), settings.worktree.branch, published);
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
      await makeWay(open, work.id, key);
      const amended = task.settings.amendments?.length ?? 0;
      await createItem(store, task.folder, { ...work, amended }, tip);
    },

    hasRoom: async () => true,

    launch: () => true,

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

    retire: (id) => retireItem(store.folder(id), (message) => task.warn(message)),
  };
}
