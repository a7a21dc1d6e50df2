/** Checks that the files that `--protect` names are unchanged, and that none has been added. */

import { join } from 'node:path';
import { filesMatching } from '../config/protected.js';
import { metricOf } from '../config/task-settings.js';
import { ecosystemOf, IS_CACHE, isRunnerFile } from '../ecosystems/index.js';
import type { StoredTask } from '../journal/task.js';
import { lstatOrNothing } from '../os/files.js';
import { hashFile } from '../os/hash.js';
import { covers } from '../os/stretches.js';
import { isAsInNewBase } from '../workspace/changes/edits.js';
import { asName } from '../workspace/place.js';
import type { TaskSnapshots } from '../workspace/task-snapshots.js';
import { ranSince } from '../workspace/track/authorship.js';
import { checkTimes } from './check-times.js';
import type { TryResult } from './observer.js';

export async function checkProtected(task: StoredTask, snapshots: TaskSnapshots): Promise<TryResult> {
  const { protect, workspace } = task.settings;
  let changed: string[] = [];
  for (const [path, hash] of Object.entries(protect))
    if ((await hashFile(join(workspace, path))) !== hash) changed.push(path);
  if (changed.length > 0)
    changed = await snapshots.inspect(async ({ log }) => changed.filter((path) => !isAsInNewBase(log, asName(path))));
  if (changed.length > 0 && metricOf(task.settings)) {
    // A file that was protected in the middle of a round was hashed with that round's changes.
    // If the round has since been dropped, the file differs from its hash through no fault of this round.
    const inRound = await snapshots.changedInRound();
    changed = changed.filter((path) => inRound.includes(path) || !snapshots.shared.log.edits.has(asName(path)));
  }
  const added = await addedByTask(task, snapshots);
  const message = [
    ...(changed.length > 0 ? ['These were changed or removed. Put them back as they were:', ...changed] : []),
    ...(added.length > 0 ? ['These were added among the protected files. Remove them:', ...added] : []),
  ].join('\n');
  return { verdict: message ? 'fail' : 'pass', message };
}

/**
 * Lists the files that the task added among the protected ones.
 * It leaves out the person's own, which the model must not be told to remove, and what the checks write as they run.
 */
async function addedByTask(task: StoredTask, snapshots: TaskSnapshots): Promise<string[]> {
  const { protect, protectGlobs = [], workspace } = task.settings;
  const matching = await Promise.all(protectGlobs.map((pattern) => filesMatching(workspace, pattern)));
  const added = [...new Set(matching.flat())].filter((path) => !Object.hasOwn(protect, path) && !IS_CACHE.test(path));
  if (added.length === 0) return [];
  return snapshots.inspect(async ({ log, place }) => {
    const ran = ranSince(place, task.state.createdAt);
    const checkRuns = checkTimes(task);
    return added.filter((path) => {
      const ctime = lstatOrNothing(join(workspace, path))?.ctimeMs ?? 0;
      const author = log.edits.get(asName(path))?.[0]?.by;
      const isOutput = !ecosystemOf(path) && !isRunnerFile(path) && covers(checkRuns, ctime);
      return (author ? author === 'task' : covers(ran, ctime)) && !isOutput && !isAsInNewBase(log, asName(path));
    });
  });
}
