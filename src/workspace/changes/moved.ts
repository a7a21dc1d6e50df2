/**
 * Finds the files that look new, but that the task only moved from somewhere that an undo does not restore, such as a
 * folder of packages or one outside the workspace. Removing one would destroy it.
 */
import { birthOf } from '../keep/birth.js';
import { isFolder } from '../place.js';
import { cachedListing } from '../store/listing.js';
import type { Tracker } from '../track/tracker.js';
import { statsOf } from '../track/walk.js';
import { idIn } from './destroyed.js';
import type { Move } from './move.js';

/** `moves` are those that will be made, and `blocked` those that cannot be. */
export function onlyMoved({ place, log }: Tracker, moves: Move[], blocked: Move[]): Set<Move> {
  const { keeping } = log;
  const written = moves.filter(({ name, to }) => to && !isFolder(name));
  const restoredIds = new Set(written.map(({ to }) => idIn(to)));
  const strandedIds = new Set(blocked.map(({ to }) => idIn(to)));
  const suspects = new Map<Move, number>();
  for (const move of moves) {
    const { name, from, to, out = [] } = move;
    if (to || !from || isFolder(name) || out.length === 0 || restoredIds.has(idIn(from))) continue;
    const stats = statsOf(place, name);
    // What a fork or an earlier release logged before `keeping` began is older than that, and still the task's.
    const isOlder =
      stats && keeping && out.every((seq) => seq > keeping.seq) && (birthOf(stats) ?? stats.mtimeMs) < keeping.from;
    if (stats && (isOlder || strandedIds.has(idIn(from)))) suspects.set(move, stats.ino);
  }
  if (suspects.size === 0) return new Set();

  // A file that was moved and then edited comes back under its old name, which the first snapshot has by its inode.
  const removed = new Set(moves.flatMap(({ name, to }) => (to ? [] : name)));
  const writtenNames = new Set(written.map(({ name }) => name));
  const safeInodes = new Set<number>();
  for (const path of [log.listingPath, log.keptListingPath])
    for (const [name, { stamp = '' }] of cachedListing(path).listing) {
      const isUntouched = !log.edits.has(name) && !log.keptEdits.has(name);
      if (!removed.has(name) && (isUntouched || writtenNames.has(name))) safeInodes.add(Number.parseInt(stamp, 10));
    }
  return new Set([...suspects].flatMap(([move, ino]) => (safeInodes.has(ino) ? [] : move)));
}
