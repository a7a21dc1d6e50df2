/** This module creates the attempts of a contest, each in a worktree of its own. */

import { attemptIds } from '../config/task-kind.js';
import type { TaskOptions } from '../config/task-options.js';
import { isChecked, type TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { idTaken } from '../journal/store.js';
import { UsageError } from '../protocol/errors.js';
import { TASK_ID } from '../protocol/task.js';
import { discard } from '../workspace/checkout/worktree.js';
import { type Create, inWorktree } from './in-worktree.js';
import type { Link } from './link.js';

export function checkAttempts({ store }: Link, settings: TaskSettings): void {
  if (!isChecked(settings)) throw new UsageError('--attempts needs a --check or a metric, to tell which attempt wins.');
  if (!settings.policy.git)
    throw new UsageError(`--attempts needs a git repository, and ${settings.workspace} is not in one.`);
  for (const id of attemptIds(settings)) {
    if (!TASK_ID.test(id))
      throw new UsageError('That --id is too long to take the numbers of the attempts. Shorten it.');
    if (store.folder(id).exists()) throw idTaken(id);
  }
}

/**
 * Creates a contest with all its attempts, or nothing if any of them fails.
 * The attempts are not marked open, because the contest's workflow must be the one to start them.
 */
export async function withAttempts(
  link: Link,
  options: TaskOptions,
  settings: TaskSettings,
  create: Create,
): Promise<TaskFolder> {
  const made: TaskFolder[] = [];
  const warnings = new Set<string>();
  try {
    for (const id of attemptIds(settings)) {
      const attempt = await inWorktree(link, { ...options, attempts: undefined }, { ...settings, id }, (given) =>
        create({ ...given, attemptOf: settings.id }, false),
      );
      made.push(attempt.folder);
      for (const warning of attempt.warnings) warnings.add(warning);
    }
    const folder = create(settings);
    for (const line of warnings) link.options.progress?.(line);
    return folder;
  } catch (error) {
    for (const folder of made) {
      const { worktree, policy, env } = folder.settings();
      if (policy.checkout) await discard({ checkout: policy.checkout, worktree }, env);
      link.store.remove(folder);
    }
    throw error;
  }
}
