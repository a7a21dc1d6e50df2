/**
 * Gives a new workspace the files of a task as they were at some point.
 * The source task's changes become the new task's own.
 */
import { isExternal, isFolder, type Place, textOf } from '../place.js';
import { uncommitted } from '../repository.js';
import { isUncopied, type Version } from '../store/version.js';
import type { Line } from '../track/lines.js';
import { Tracker } from '../track/tracker.js';
import { byName, ofTask } from './edits.js';
import { onDisk, restore } from './restore.js';

/**
 * `place` must hold the commit that the source began at, or a copy of its workspace. The caller must flush it.
 * `seq` is a line number in the source's log. Gives the paths that are missing because no copy was kept of them.
 */
export async function copyFilesToFork(source: Tracker, seq: number, place: Place): Promise<string[]> {
  const { log, objects } = source;
  const dirty = log.start?.uncommitted ?? (await uncommitted(source.place, 'all'));
  if (!log.start) await source.look({ only: dirty });
  const versionOf = (name: string): Version => {
    const chain = log.edits.get(name);
    const last = chain?.findLast((edit) => edit.seq <= seq);
    return last ? last.to : chain?.[0] ? chain[0].from : log.versionOf(name);
  };
  const names = [...new Set([...dirty, ...log.edits.keys()])].filter((name) => !isExternal(name) && !isFolder(name));
  const moves = names
    .map((name) => ({ name, from: onDisk(place, name), to: versionOf(name), clashed: false }))
    .sort(byName);
  await restore(
    { place, objects },
    moves.filter(({ to }) => !isUncopied(to)),
    () => {},
    { syncs: false },
  );

  const fork = new Tracker(place);
  const changes = (await ofTask(log, objects, seq)).filter(
    ({ name, from, to }) => !isExternal(name) && !isUncopied(from) && !isUncopied(to),
  );
  await fork.objects.takeFrom(
    objects,
    changes.flatMap(({ from, to }) => [from, to]),
  );
  fork.log.add(
    changes.flatMap(({ name, from, to }): Line[] => [
      { type: 'hold', name, version: from },
      { type: 'change', name, to, by: 'task', seen: true },
    ]),
  );
  await fork.sync();
  return moves.filter(({ from, to }) => isUncopied(to) && !from).map(({ name }) => textOf(name));
}
