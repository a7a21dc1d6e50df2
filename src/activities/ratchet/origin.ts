/** A ratchet with no branch keeps the person's own folder in step with its checkout. For other tasks these do nothing. */
import { isSubTask } from '../../config/task-kind.js';
import { isDiskFull } from '../../os/files.js';
import type { Checkout } from '../../protocol/checkout.js';
import { messageOf } from '../../protocol/errors.js';
import { someOf } from '../../text/strings.js';
import { ofTask } from '../../workspace/changes/edits.js';
import { followOrigin } from '../../workspace/origin/follow.js';
import { keepCopyOfRound, mergeRound, objectionsToMerge } from '../../workspace/origin/merge.js';
import { bringOutput, outputOf } from '../../workspace/origin/output.js';
import { originOf, withOrigin } from '../../workspace/origin/place.js';
import { type Listed, listed } from '../../workspace/outcome.js';
import { textOf } from '../../workspace/place.js';
import type { Tracker } from '../../workspace/track/tracker.js';
import { installsForChanges } from '../delivery.js';
import type { OpenTask } from '../open-task.js';

const NAMED_FILES = 5;

async function withBothLogs<Value>(
  { task: { settings, folder }, tools }: OpenTask,
  work: (own: Tracker, origin: Tracker, checkout: Checkout) => Promise<Value>,
): Promise<Value | undefined> {
  const place = isSubTask(settings) ? undefined : originOf(settings, folder.path);
  const { checkout } = settings.policy;
  if (!place || !checkout) return undefined;
  return tools.snapshots.inspect((own) => withOrigin(place, (origin) => work(own, origin, checkout)));
}

export const followPerson = (open: OpenTask): Promise<void> =>
  withBothLogs(open, (own, origin, checkout) => followOrigin(own, origin, checkout, open.task.state.createdAt));

export async function whyNotMergeable(open: OpenTask): Promise<string | undefined> {
  const objections = await withBothLogs(open, objectionsToMerge);
  return objections?.length ? `it cannot be merged into the workspace: ${someOf(objections, NAMED_FILES)}` : undefined;
}

export async function mergeIntoOrigin(open: OpenTask, round: number): Promise<void> {
  const left = await withBothLogs(open, (own, origin) => mergeRound(own, origin));
  if (left?.length) open.task.warn(`Round ${round} is merged only in part: ${someOf(left, NAMED_FILES)}.`);
}

export const copyToOrigin = (open: OpenTask, round: number): Promise<void> =>
  withBothLogs(open, (own, origin) => keepCopyOfRound(own, origin, round));

/** Brings the kept rounds' output, and lists what the task has changed in the person's folder. */
export async function closeOrigin(open: OpenTask): Promise<Listed | undefined> {
  const { task } = open;
  const { rounds, createdAt } = task.state;
  const close = async (own: Tracker, origin: Tracker, checkout: Checkout): Promise<Listed> => {
    const output = rounds?.kept && rounds.isSettled ? await outputOf(own, origin, checkout, createdAt) : undefined;
    if (output) await bringOutput(own, output);
    if (output?.heldBack.length)
      task.warn(
        `The kept rounds changed ${someOf(output.heldBack.map(textOf), NAMED_FILES)} too. Yours are left as they were, and the task's are in ${output.roots.source}`,
      );
    origin.log.add([{ type: 'mark', of: 'end' }]);
    await origin.sync();
    return listed(origin.log, await ofTask(origin.log, origin.objects));
  };
  try {
    const changes = await withBothLogs(open, close);
    const installs = changes?.changedFiles ? await installsForChanges(open, changes.changedFiles) : [];
    if (installs.length > 0) task.warn(`The dependencies have changed. To install them: ${installs.join('; ')}`);
    return changes;
  } catch (error) {
    if (isDiskFull(error)) throw error;
    task.warn(`It is not known what has reached your folder: ${messageOf(error)}`);
    return { changedFiles: null };
  }
}
