/** A sub-task stores only its own part of the work. All else is read from its parent, so it is never out of date. */
import * as z from 'zod';
import { Image } from '../protocol/conversation.js';
import { TaskId } from '../protocol/task.js';
import { inRole } from './role-settings.js';
import { SETTINGS_VERSION, type TaskSettings, WORK_FIELDS } from './task-settings.js';

export const SubTaskSettings = z.lazy(() =>
  z.object({
    ...WORK_FIELDS,
    version: z.literal(SETTINGS_VERSION),
    ancestors: z.array(TaskId).min(1),
    /** The person had written these to the tasks above when this one began. Later messages come to its inbox. */
    earlierMessages: z.array(z.string()).optional(),
    /** Only a backlog's own sub-tasks have these. */
    role: z.enum(['split', 'review']).optional(),
    reviewed: z.string().optional(),
    brief: z.string().optional(),
    images: z.array(Image).optional(),
  }),
);
export type SubTaskSettings = z.infer<typeof SubTaskSettings>;

export function underParent(own: SubTaskSettings, parent: TaskSettings): TaskSettings {
  const settings: TaskSettings = {
    ...parent,
    // The parent's own ending verifies the whole of the work, and its time limit stops its sub-tasks.
    ...{ protectGlobs: undefined, amendments: undefined, holdout: undefined, minimize: undefined, maximize: undefined },
    ...{ images: undefined, setup: undefined, manual: undefined, earlierMessages: undefined },
    notes: undefined,
    ...own,
    wholeTask: parent.wholeTask ?? { goal: parent.goal, protectGlobs: parent.protectGlobs },
    limits: { ...parent.limits, seconds: undefined },
    precheck: false,
    planning: 'offered',
    ask: false,
    warnings: [],
  };
  return own.role ? inRole(settings, parent) : settings;
}
