/** Makes the report of a task on this machine fit for others to read. */
import { withoutLocalPaths } from '../config/local-paths.js';
import type { Env } from '../config/paths.js';
import type { TaskFolder } from '../journal/folder.js';
import { maskOf } from '../journal/secrets.js';
import { openLog } from '../workspace/changes/open.js';
import { templateOf } from '../workspace/commit/template.js';
import { placeOf } from '../workspace/place.js';
import { type Report, type Reported, reportOf } from './report.js';

/** `folder` is the task that has the files: a contest's winner, or else the task itself. */
export async function reportForOthers(folder: TaskFolder, env: Env, task: Reported): Promise<Report> {
  const settings = folder.settings();
  // The goal, the checks and the plan are kept as they were written.
  const mask = maskOf(folder, settings, env);
  const head = async (): Promise<string | undefined> => (await openLog(folder, true)).tracker.log.start?.head;
  const [made, template] = await Promise.all([
    reportOf({ ...task, status: async () => mask.record(await task.status()) }),
    // A task whose repository is gone still has a report.
    templateOf(settings, placeOf(settings, folder.path), head).catch(() => undefined),
  ]);
  const { files, commit, ...words } = mask.record({ ...made, template });
  const withoutPaths = withoutLocalPaths(settings);
  const told: typeof words = JSON.parse(JSON.stringify(words), (_name, value) =>
    typeof value === 'string' ? withoutPaths(value) : value,
  );
  return { ...told, files, commit };
}
