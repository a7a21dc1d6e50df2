/** Writes the text of a task's pull request, from the task's folder alone. */
import { withoutLocalPaths } from '../config/local-paths.js';
import { eventOf, type TaskEvent } from '../journal/events.js';
import type { TaskFolder } from '../journal/folder.js';
import { linesFrom, readTail } from '../journal/read.js';
import { maskOf } from '../journal/secrets.js';
import { statusOf, type TaskStatus } from '../journal/status.js';
import { winnerOf } from '../task/family.js';
import { reportForOthers } from './local-report.js';
import { asPullRequest, type PullRequestText } from './report/pull-request.js';

function* eventsOf({ journal }: TaskFolder): Generator<TaskEvent> {
  for (const { entry } of linesFrom(journal, 0)) {
    const event = eventOf(entry, []);
    if (event) yield event;
  }
}

/** While work waits to be pushed, or for CI, the status tells of that. The text tells of the work. */
function statusAtEnding(folder: TaskFolder): TaskStatus {
  const status = statusOf(folder, true);
  const { result } = readTail(folder.journal).state;
  return result
    ? { ...status, state: result.stoppedBy, reason: result.reason, message: result.message, result }
    : status;
}

/** Gives what masks the task's secrets and the person's paths. It must see a text before anything escapes it. */
export function forOthers(folder: TaskFolder, project?: string): (text: string) => string {
  const working = winnerOf(folder) ?? folder;
  const mask = maskOf(working);
  const withoutPaths = withoutLocalPaths(working.settings(), project);
  return (text) => withoutPaths(mask.text(text));
}

/** `folder` is the task at the top of its family. */
export async function pullRequestText(folder: TaskFolder): Promise<PullRequestText> {
  const working = winnerOf(folder) ?? folder;
  const report = await reportForOthers(working, process.env, {
    status: () => statusAtEnding(folder),
    log: () => eventsOf(working),
    // GitHub shows the files itself.
    diff: async () => ({ files: [], patch: Buffer.alloc(0) }),
  });
  return asPullRequest(report, folder.settings().github?.issues ?? []);
}
