/**
 * Merges what has changed in a parent's files into its sub-task's checkout, which then holds the merged tree.
 * The sub-task's work is measured from the parent's files afterwards.
 */
import { IS_CACHE } from '../../ecosystems/index.js';
import type { Checkout } from '../../protocol/checkout.js';
import { byName, type Difference, standsAt } from '../changes/edits.js';
import { countMarkers, mergeWithMarkers } from '../changes/merge.js';
import type { Move } from '../changes/move.js';
import { obstaclesTo } from '../changes/plan.js';
import { removeDrafts, restore } from '../changes/restore.js';
import { isBeside, isExternal, isFolder, textOf } from '../place.js';
import { isUncopied, type Version } from '../store/version.js';
import type { Edit, Line } from '../track/lines.js';
import type { ChangeLog } from '../track/log.js';
import type { Tracker } from '../track/tracker.js';
import { followIgnored } from './follow.js';
import { moveFor, workOf } from './merge.js';
import { areAlike } from './place.js';

/** `base` is the parent's version. */
type Step = Move & { base: Version };

export interface CatchUp {
  steps: Step[];
  /** Both changed these files in the same place. Those that are text get markers. */
  conflicts: string[];
}

const ownEdits = (log: ChangeLog, name: string): Edit[] => (log.edits.get(name) ?? []).filter(standsAt(Infinity));

/** Whether the model saw all that it replaced in a file, so that none of it counts as lost work. */
export const wasSeen = (log: ChangeLog, name: string): true | undefined =>
  ownEdits(log, name).every(({ seen }) => seen) || undefined;

/** Lists the parent's files that the checkout has in another version, or whose base has moved. */
async function behind(own: Tracker, parent: Tracker, work: Map<string, Difference>): Promise<string[]> {
  const names = [...parent.log.files.keys()].filter((name) => !isExternal(name) && !isBeside(name));
  // The parent's log has an ignored file once a file tool has changed it, and the checkout may have that file too.
  await own.look({ only: names.filter((name) => !own.log.files.has(name) && parent.log.versionOf(name)) });
  return names.filter((name) => {
    if (isFolder(name) && ownEdits(own.log, name).length > 0) return false;
    const change = work.get(name);
    const base = change ? change.from : own.log.versionOf(name);
    const theirs = parent.log.versionOf(name);
    const isTooLarge = [own.log.versionOf(name), theirs].some(isUncopied);
    return !isTooLarge && (isFolder(name) ? base !== theirs : !areAlike(base, theirs));
  });
}

/** `since` is when the checkout was made. Only ignored files are changed yet. */
export async function planCatchUp(own: Tracker, parent: Tracker, checkout: Checkout, since: number): Promise<CatchUp> {
  removeDrafts(own);
  await followIgnored(own, parent, checkout, since);
  await own.look({ authorOf: () => ({ by: 'person' }) });
  const work = new Map((await workOf(own)).map((change) => [change.name, change]));
  const names = await behind(own, parent, work);
  await own.objects.takeFrom(
    parent.objects,
    names.flatMap((name) => (isFolder(name) ? [] : parent.log.versionOf(name))),
  );
  const steps: Step[] = [];
  for (const name of names) {
    const base = parent.log.versionOf(name);
    const step = { name, base, from: own.log.versionOf(name), to: base, clashed: false };
    const change = work.get(name);
    const merged = change && (await moveFor({ ...parent, objects: own.objects }, change));
    if (!merged?.clashed || !change) steps.push(merged ? { ...step, to: merged.to } : step);
    else {
      const marked = await mergeWithMarkers(own.objects, change.from, change.to, base);
      // Two runs of a check leave different compiled files, and either will do.
      const isCache = !marked && !change.from && IS_CACHE.test(name);
      steps.push({ ...step, to: marked ?? change.to ?? base, clashed: !isCache });
    }
  }
  const obstacles = obstaclesTo(own.place, steps.sort(byName));
  return {
    steps: steps.filter((step) => !obstacles.has(step)),
    conflicts: steps.flatMap(({ name, clashed }) => (clashed ? textOf(name) : [])),
  };
}

/** After a crash, a file that was written and not logged is planned again in the same way. */
export async function catchUp(own: Tracker, { steps }: CatchUp): Promise<void> {
  const { log } = own;
  const bases = new Map(steps.map(({ name, base }) => [name, base]));
  await own.sync();
  await restore(own, steps, ({ name, to }) => {
    const base = bases.get(name) ?? null;
    const out = ownEdits(log, name).map(({ seq }) => seq);
    // The work is taken out of the log and put back on the new base, in one write.
    const lines: Line[] = [
      { type: 'change', name, to: base, by: out.length > 0 ? 'undo' : 'person', out },
      { type: 'change', name, to, by: 'task', seen: wasSeen(log, name) },
    ];
    log.add(lines);
  });
  await own.sync();
}

/** Lists the files in which the work leaves the markers of a conflict. */
export async function withMarkersLeft(own: Tracker): Promise<string[]> {
  const work = await workOf(own);
  const after = await countMarkers(
    own.objects,
    work.map(({ to }) => to),
  );
  const marked = work.filter(({ to }) => after.get(to));
  const before = await countMarkers(
    own.objects,
    marked.map(({ from }) => from),
  );
  return marked.flatMap(({ name, from, to }) => ((after.get(to) ?? 0) > (before.get(from) ?? 0) ? textOf(name) : []));
}
