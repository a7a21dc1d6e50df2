/** This module sets up held-out checks, which are useful only if the model cannot read them. */
import { realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { TaskOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import { listFolder, unlessMissing } from '../os/files.js';
import { isWithin } from '../os/paths.js';
import { UsageError } from '../protocol/errors.js';

export async function withHoldout(
  settings: TaskSettings,
  { holdout, holdoutCheck }: TaskOptions,
): Promise<TaskSettings> {
  if (holdout === undefined && !holdoutCheck) return settings;
  const checks = holdoutCheck ? [holdoutCheck] : undefined;
  if (!checks && settings.checks.length === 0)
    throw new UsageError('--holdout needs a command to run there. Give --holdout-check or --check.');
  if (holdout === undefined) return { ...settings, holdout: { checks } };

  const { policy, workspace, warnings } = settings;
  const refusal = (why: string): UsageError => new UsageError(`--holdout ${resolve(holdout)} ${why}`);
  const stats = unlessMissing(() => statSync(holdout));
  if (!stats?.isDirectory()) throw refusal(stats ? 'is not a folder.' : 'does not exist.');
  const folder = realpathSync(holdout);
  if (listFolder(folder).length === 0) throw refusal('is empty.');
  if ([workspace, policy.userHome].some((needed) => isWithin(folder, needed)))
    throw refusal('holds the workspace or your home, so it cannot be hidden. Give the tests a folder of their own.');
  if (policy.git && isWithin(policy.git.root, folder)) {
    const { execa } = await import('execa');
    const { stdout } = await execa('git', ['ls-files', '--', '.'], { cwd: folder, reject: false });
    if (stdout) throw refusal("is in the workspace's git repository, where the model could read it. Move it out.");
  }
  const exposed =
    policy.mode === 'off' ? ['With the sandbox off, nothing stops a command from reading the held-out tests.'] : [];
  return {
    ...settings,
    holdout: { folder, checks },
    policy: {
      ...policy,
      own: [...policy.own, folder],
      allowRead: policy.allowRead.filter((path) => !isWithin(folder, path)),
      allowWrite: policy.allowWrite.filter((path) => !isWithin(folder, path)),
    },
    warnings: [...warnings, ...exposed],
  };
}
