/**
 * When a recovery brings back commits of the branch that is checked out, their files must come back too. Otherwise
 * they would show as uncommitted changes that revert those commits.
 */
import { gitInWorkspace } from '../git.js';
import { blobIdsIn, headOf } from '../repository.js';
import { isPointer } from '../store/version.js';
import type { Tracker } from '../track/tracker.js';
import { idIn } from './destroyed.js';
import type { Move } from './move.js';

/** Only a file that the task left as it was before those commits is restored, so the task's own work stays. */
export async function planRewoundFiles({ place, log }: Tracker, moves: Move[]): Promise<Move[]> {
  const ofRefs = moves.filter(({ from, to }) => isPointer(from) && to && to !== from);
  if (ofRefs.length === 0) return [];
  const head = await headOf(place).catch(() => undefined);
  const said = await gitInWorkspace(place, ['symbolic-ref', 'HEAD']).catch(() => undefined);
  const ending = `/${said?.toString('latin1').trim()}`;
  const lost = idIn(ofRefs.find(({ name, from }) => name.endsWith(ending) && idIn(from) === head)?.to ?? null);
  if (!head || !lost) return [];
  // If git has pruned the lost commits, the branch is taken to have been reset to where it is.
  const base = await gitInWorkspace(place, ['merge-base', head, lost]).then(
    (output) => `${output}`.trim(),
    () => head,
  );
  const atBase = await blobIdsIn(place, base);
  if (atBase.size === 0) return [];
  return [...log.edits].flatMap(([name, chain]) => {
    const last = chain.findLast(({ by }) => by !== 'undo');
    const from = log.versionOf(name);
    const isRewound =
      last?.by === 'task' && !last.seen && last.to === from && idIn(from) === (atBase.get(name) ?? null);
    return isRewound && last.from ? [{ name, from, to: last.from, clashed: false }] : [];
  });
}
