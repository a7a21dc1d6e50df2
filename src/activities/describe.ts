/** Gathers what is needed to bring the description of a task's changes up to date at an ending. */
import { isSubTask } from '../config/task-kind.js';
import { metricOf } from '../config/task-settings.js';
import { type Answered, describedAfter, descriptionAt } from '../journal/description.js';
import { pastOf } from '../journal/past.js';
import { linesBackwards } from '../journal/read.js';
import type { StoredTask } from '../journal/task.js';
import { fingerprint } from '../os/hash.js';
import type { Description } from '../protocol/description.js';
import { asName } from '../workspace/place.js';
import type { ChangeLog } from '../workspace/track/log.js';
import type { OpenTask } from './open-task.js';

function descriptionSoFar({ folder, state, settings }: StoredTask): Description | undefined {
  if (state.resumption === 0) return undefined;
  for (const { entry } of linesBackwards(folder.journal))
    if (entry?.type === 'result') return descriptionAt(entry, settings.goal);
  return undefined;
}

function workIn(log: ChangeLog, changed: string[]): Answered['work'] {
  let lastEdit = 0;
  for (const chain of log.edits.values())
    lastEdit = Math.max(lastEdit, chain.findLast(({ by }) => by === 'task')?.seq ?? 0);
  const files = changed.map((path) => [fingerprint(path), fingerprint(log.versionOf(asName(path)) ?? path)]);
  return { lastEdit, files };
}

/** A ratchet is described by its rounds, and a sub-task's work by its parent. */
export function describe(
  { task, tools }: OpenTask,
  answered: Pick<Answered, 'answer' | 'isAccepted'>,
  changed: string[] | null,
): Description | undefined {
  const { settings, state } = task;
  if (isSubTask(settings) || metricOf(settings)) return undefined;
  const before = descriptionSoFar(task);
  return describedAfter(before, {
    ...answered,
    goal: task.mask.text(settings.goal),
    message: before && pastOf(task).said.at(-1)?.text,
    turn: state.turn,
    at: Date.now(),
    work: changed ? workIn(tools.snapshots.shared.log, changed) : undefined,
  });
}
