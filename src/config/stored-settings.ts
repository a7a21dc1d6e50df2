/** This module reads a task's settings file, in any released version. */
import { DoggedError } from '../protocol/errors.js';
import { asFields } from '../text/json.js';
import { ItemSettings, underBacklog } from './item-settings.js';
import { inPlace, type Placed, SubTaskPlace } from './sub-task-place.js';
import { SubTaskSettings, underParent } from './sub-task-settings.js';
import { isSubTask } from './task-kind.js';
import { SETTINGS_VERSION, TaskSettings } from './task-settings.js';

export type StoredSettings = Placed | (SubTaskSettings & Pick<Placed, 'place'>) | ItemSettings;

/**
 * Version 1 stored a copy of the task's checks for the held-out run, which amendments did not update.
 * The copy is dropped.
 */
function fromVersion1(record: Partial<Omit<TaskSettings, 'version'>>): object {
  const { holdout, checks, amendments } = record;
  const isOrWasACheck = (command: string): boolean =>
    checks?.includes(command) === true ||
    amendments?.some(({ text }) => text.includes(`no longer counts: ${command}`)) === true;
  const isCopy = holdout?.folder !== undefined && holdout.checks?.every(isOrWasACheck);
  return { ...record, version: 2, holdout: isCopy ? { folder: holdout.folder } : holdout };
}

/** Returns undefined if the record is damaged. */
export function parseSettings(
  id: string,
  stored: unknown,
  settingsOf: (parent: string) => TaskSettings,
): TaskSettings | undefined {
  const fields = asFields(stored);
  if (Number(fields.version) > SETTINGS_VERSION)
    throw new DoggedError(`Task ${id} was written by a newer dogged. Upgrade dogged to open it.`);
  const record = fields.version === 1 ? fromVersion1(fields) : fields;
  if (fields.itemOf !== undefined) {
    const item = ItemSettings.safeParse(record, { jitless: true }).data;
    return item && underBacklog(item, settingsOf(item.itemOf));
  }
  const parent = Array.isArray(fields.ancestors) ? fields.ancestors.at(-1) : undefined;
  if (parent === undefined) return TaskSettings.safeParse(record, { jitless: true }).data;
  const own = SubTaskSettings.safeParse(record, { jitless: true }).data;
  const place = SubTaskPlace.optional().safeParse(fields.place, { jitless: true });
  return own && place.success ? inPlace(underParent(own, settingsOf(parent)), place.data) : undefined;
}

export function settingsAsText(settings: StoredSettings): string {
  const place = 'place' in settings ? settings.place : undefined;
  return JSON.stringify(isSubTask(settings) ? { ...SubTaskSettings.parse(settings), place } : settings);
}
