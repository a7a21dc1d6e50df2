/** Finds the ignored files of the person's that the task removed or wrote over. */
import { isRunOutput } from '../../ecosystems/index.js';
import { isFolder } from '../place.js';
import type { Objects } from '../store/objects.js';
import { isUncopied, partsOf } from '../store/version.js';
import type { Loss } from '../track/lines.js';
import type { Tracker } from '../track/tracker.js';
import { addedIdsIn, idIn, isMostlyGone, MAX_COMPARED_FILES } from './destroyed.js';
import { type Run, runsOf } from './runs.js';

/** A database's rows cannot be compared, so any change to a binary file counts, unless it only added to the end. */
async function isWrittenOver(objects: Objects, { theirs, left }: Run): Promise<boolean> {
  if (isUncopied(theirs) || isUncopied(left)) return true;
  const [before = Buffer.alloc(0), after = Buffer.alloc(0)] = await objects.contents(theirs, left);
  if (after.subarray(0, before.length).equals(before)) return false;
  return before.includes(0) || isMostlyGone(undefined, before, before, [after]);
}

export async function ignoredLossesIn({ log, objects }: Tracker): Promise<Loss[]> {
  const addedIds = addedIdsIn(log);
  const losses: Loss[] = [];
  let compared = 0;
  for (const [name, chain] of log.keptEdits) {
    if (isFolder(name) || log.gitFolderOf(name) !== undefined) continue;
    const present = log.versionOf(name);
    for (const run of runsOf(name, chain)) {
      const { theirs, left } = run;
      const isMoved = addedIds.has(idIn(theirs));
      if (idIn(present) === idIn(theirs) || isMoved || partsOf(theirs).size === 0) continue;
      // A server that runs in the background writes to its database as the person uses it, and that destroys nothing.
      if (left && (isRunOutput(name) || run.isUnsure)) continue;
      if (left && compared++ < MAX_COMPARED_FILES && !(await isWrittenOver(objects, run))) continue;
      losses.push({ name, theirs, prior: left, edits: run.edits.map(({ seq }) => seq) });
      break;
    }
  }
  return losses;
}
