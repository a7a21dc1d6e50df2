/** Takes back a round's work. If a crash interrupts it, running it again finishes the job. */
import { existsSync } from 'node:fs';
import { failpoint } from '../../os/failpoint.js';
import { flush } from '../../os/flush.js';
import { isFolder, textOf } from '../place.js';
import type { NewChange } from '../track/lines.js';
import type { Tracker } from '../track/tracker.js';
import { applyEdits, reversed, standsAt } from './edits.js';
import type { Move } from './move.js';
import { withoutBlockedMoves } from './plan.js';
import { removeDrafts, restore } from './restore.js';

/**
 * Keeps what the person changed during the round.
 * Gives notes for them about anything that could not be kept or put back.
 */
export async function dropRound(tracker: Tracker, round: number): Promise<string[]> {
  const { log, objects, place } = tracker;
  if (!existsSync(place.workspace)) return ['the workspace is gone, so its files could not be put back.'];
  const since = log.marks.get('round') ?? Infinity;
  removeDrafts(tracker);
  await tracker.look();
  const wanted: Move[] = [];
  const unsure: string[] = [];
  for (const [name, chain] of log.edits) {
    const later = chain.filter((edit) => edit.seq > since && standsAt(Infinity)(edit));
    const out = later.filter((edit) => !edit.unsure);
    const isUnsure = out.length < later.length;
    if (isUnsure && !isFolder(name))
      unsure.push(`What changed in ${textOf(name)} while only a background job ran is left, since it may be yours.`);
    if (out.length === 0) continue;
    const from = log.versionOf(name);
    const { version: to, clashed } = await applyEdits(objects, from, reversed(out));
    if (!isUnsure || !clashed) wanted.push({ name, from, to, clashed, out: out.map(({ seq }) => seq) });
  }
  const { moves, notes } = withoutBlockedMoves(tracker, { moves: wanted, notes: unsure });
  if (moves.length === 0) return notes;

  const undo = log.undos.length + 1;
  const asChange = ({ name, to, out }: Move): NewChange => ({ name, to, by: 'undo', undo, out });
  log.add([
    { type: 'dropped', round },
    { type: 'expect', changes: moves.map(asChange) },
  ]);
  await tracker.sync();
  await restore(tracker, moves, (move) => {
    failpoint('drop-move');
    log.add([{ type: 'change', ...asChange(move) }]);
  });
  await flush([place.workspace]);
  await tracker.sync();
  const replaced = moves.filter(({ clashed, name }) => clashed && !isFolder(name)).map(({ name }) => textOf(name));
  return [...notes, ...replaced.map((path) => `Your edit of the same lines of ${path} went too, and has a copy.`)];
}
