/** A pool's crew. An item that gets a slot on this worker is a local one, and any other has a stand-in here. */
import { SETTINGS_VERSION } from '../../../config/task-settings.js';
import { isStandIn, saveStandIn, standInOf } from '../../../journal/stand-in.js';
import { workedMs } from '../../../journal/state.js';
import { WITH_PARENT } from '../../../journal/steering.js';
import { until } from '../../../os/process.js';
import { DoggedError } from '../../../protocol/errors.js';
import type { TaskResult } from '../../../protocol/task.js';
import { withTotal } from '../../../protocol/usage.js';
import { orNothing } from '../../../workspace/checkout/git.js';
import type { OpenTask } from '../../open-task.js';
import type { Crew, Seen } from '../crew.js';
import { localCrew, placeOfItem } from '../local-crew.js';
import { branchOfBacklog } from '../tip.js';
import { cloneOf, isWhole } from './commits.js';
import type { Places } from './places.js';
import { Commit } from './protocol.js';

/** A worker that has not stopped an item in this time is taken to be down. It gets the order when it is back. */
const STOPPING_MS = 20_000;

/** The owner runs every check on the merged tree, whatever another worker says that it has run. */
const unverified = (result: TaskResult): TaskResult => ({ ...result, checks: [] });

function poolCrew(open: OpenTask, places: Places): Crew {
  const { here } = places;
  const { task } = open;
  const { family } = open.tools;
  const { store } = family;
  const local = localCrew(open);
  const isAway = (id: string): boolean => isStandIn(store.folder(id));

  function placeFor(id: string): Promise<string | undefined> {
    const folder = store.folder(id);
    const { worker = here, refusal } = standInOf(folder) ?? {};
    return places.find(id, folder.exists() && !refusal ? worker : undefined);
  }

  function look(id: string): Seen {
    const folder = store.folder(id);
    const standIn = standInOf(folder);
    if (!standIn) return local.look(id);
    if (standIn.refusal) return { is: 'removed', refusal: standIn.refusal };
    const seen = local.look(id);
    if ('result' in seen) return { ...seen, result: unverified(seen.result) };
    const stop = folder.stop();
    const isUnheard =
      stop && Date.now() - stop.at > STOPPING_MS && folder.inbox.read().every(({ at }) => at <= stop.at);
    if (!isUnheard) return seen;
    const state = family.stateOf(id);
    const { usage } = family.spentBy(id);
    const nothing = { answer: '', checks: [], flags: [], changedFiles: null };
    return {
      is: 'ended',
      result: { id, ...WITH_PARENT, ...nothing, iterations: state.turn, usage: withTotal(usage) },
      facts: {
        resumption: state.resumption,
        usage,
        turns: state.turn,
        workedSeconds: Math.round(workedMs(state, state.at) / 1000),
      },
    };
  }

  return {
    look,

    async hasRoom(id) {
      return (await placeFor(id)) !== undefined;
    },

    async make(work, tip, key) {
      const folder = store.folder(work.id);
      if (standInOf(folder)?.refusal) store.remove(folder);
      const worker = folder.exists() ? here : await placeFor(work.id);
      if (!worker) throw new DoggedError('No worker of the pool had room for it.');
      if (worker === here) return local.make(work, tip, key);
      const { id, amendments = [] } = task.settings;
      // Nothing is ever made at this path, so nothing is removed there with the stand-in.
      const { path, branch } = placeOfItem(task.settings, work.id);
      const checkout = { ...branchOfBacklog(task).checkout, path };
      const own = { ancestors: [], itemOf: id, protect: {}, amended: amendments.length };
      store.create(
        { ...work, ...own, version: SETTINGS_VERSION, workspace: path, checkout, branch },
        { open: false, fill: (path) => saveStandIn({ path }, { worker, start: tip }) },
      );
    },

    launch(id) {
      places.forget(id);
      if (isAway(id)) store.folder(id).ring();
      return !isAway(id);
    },

    async fetch(result) {
      if (!isAway(result.id)) return local.fetch(result);
      const git = cloneOf(task.settings);
      const commit = Commit.safeParse(result.commit?.id).data;
      const isRelated = async (work: string): Promise<boolean> =>
        (await orNothing(git(['merge-base', work, task.state.tip ?? 'HEAD']))) !== undefined;
      return commit && (await isWhole(git, commit)) && (await isRelated(commit)) ? commit : undefined;
    },

    send(id, word) {
      places.forget(id);
      local.send(id, word);
    },

    async stop(id) {
      if (!isAway(id)) return local.stop(id);
      store.folder(id).requestCancel(WITH_PARENT.message);
      store.folder(id).ring();
      await until(() => ['ended', 'removed'].includes(look(id).is), STOPPING_MS + 1000, 100);
    },

    async retire(id) {
      const folder = store.folder(id);
      const standIn = standInOf(folder);
      if (!standIn) return local.retire(id);
      if (standIn.isRetired) return;
      // It is marked open first, so that a crash cannot leave it retired here and never there.
      folder.markOpen();
      saveStandIn(folder, { isRetired: true });
    },
  };
}

export const crewOf = (open: OpenTask): Crew =>
  open.task.settings.pool ? poolCrew(open, open.host.places) : localCrew(open);
