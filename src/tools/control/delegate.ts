/** The `delegate` tool starts a sub-task, which runs as a child workflow under its parent's settings. */

import * as z from 'zod';
import { kindOf } from '../../config/task-kind.js';
import { SETTINGS_VERSION } from '../../config/task-settings.js';
import { markLayersChanged } from '../../exec/sandbox/checkout.js';
import type { TaskFolder } from '../../journal/folder.js';
import { messagesOf } from '../../journal/past.js';
import { readInbox, WITH_PARENT } from '../../journal/steering.js';
import type { StoredTask } from '../../journal/task.js';
import { fingerprint } from '../../os/hash.js';
import { backstopMs, waiting } from '../../protocol/halt.js';
import type { TaskState } from '../../protocol/journal.js';
import { summaryOf } from '../../protocol/markdown.js';
import type { Ending, TaskResult } from '../../protocol/task.js';
import { clip, latestWithin, someOf } from '../../text/strings.js';
import type { Tool, ToolContext, ToolResult } from '../tool.js';

const MAX_DEPTH = 2;
const REPORT_CHARS = 20_000;
const NAMED_FILES = 50;
/** A sub-task's first message is never compacted, so only this much of what the person has written goes into it. */
const MESSAGES_CHARS = 12_000;

type Part = { goal: string; check?: string };

/** The id is the same on every retry of the action, so a restart finds the sub-task again. */
function childId(parent: string, key: string): string {
  const stem = parent.length > 80 ? `${parent.slice(0, 70)}-${fingerprint(parent).toString(16)}` : parent;
  return `${stem}.${key.replaceAll('.', '-')}`;
}

const earlierMessages = (parent: StoredTask): string[] =>
  latestWithin([...(parent.settings.earlierMessages ?? []), ...messagesOf(parent)], MESSAGES_CHARS);

/**
 * Creates the sub-task, or returns false if another task has its id.
 * The family's lock ensures that the sub-task misses no message.
 * One that was posted earlier is journaled here, and goes into the sub-task's first message.
 * One that is posted later finds the sub-task in the journal, and goes to its inbox.
 */
function create(folder: TaskFolder, { goal, check }: Part, { task, family, key }: ToolContext): Promise<boolean> {
  return task.folder.exclusively(async () => {
    const { id: parent, ancestors, workspace } = task.settings;
    if (folder.exists()) {
      // A crash may have come after the folder was made, but before the `delegated` entry was journaled.
      const isOurs = folder.above().at(-1)?.id === parent && family.stateOf(folder.id).owner === undefined;
      if (!isOurs) return false;
      family.store.remove(folder);
    }
    await readInbox(task);
    const work = { id: folder.id, goal, workspace, checks: check?.trim() ? [check] : [], protect: {} };
    const place = { ancestors: [...ancestors, parent], earlierMessages: earlierMessages(task) };
    // The sub-task is not marked open, so that the parent's workflow starts it rather than the sweep.
    family.store.create({ version: SETTINGS_VERSION, ...work, ...place }, { open: false });
    await task.record({ type: 'delegated', key: `${key}.delegated`, action: key, task: folder.id });
    return true;
  });
}

const OUTCOMES: Partial<Record<Ending['stoppedBy'], [ToolResult['status'], string]>> = {
  success: ['success', 'is done, and its check passed'],
  model: ['success', 'says that it is done; nothing checked that'],
  cancelled: ['cancelled', 'was cancelled'],
};

function changesIn({ changedFiles, changedCount }: TaskResult): string | undefined {
  if (!changedFiles) return undefined;
  return changedFiles.length > 0
    ? `It changed: ${someOf(changedFiles, NAMED_FILES, changedCount)}`
    : 'It changed no file.';
}

/** The ending's message is left out, since anyone who can reach Temporal's port could have written it. */
function reportOf(result: TaskResult, { proof }: TaskState): ToolResult {
  const [status, news] = OUTCOMES[result.stoppedBy] ?? ['error', `stopped without finishing (${result.reason})`];
  const failures = result.checks.filter(({ passed }) => !passed).map(({ output }) => `Its check said:\n${output}`);
  const report = [
    `Sub-task ${result.id} ${news}.`,
    changesIn(result),
    proof?.gaveUp && `It gave up: ${proof.gaveUp}`,
    ...failures,
    result.answer && `Its answer:\n${result.answer}`,
  ];
  return { status, output: clip(report.filter(Boolean).join('\n'), REPORT_CHARS) };
}

export const delegate: Tool<Part> = {
  name: 'delegate',
  description:
    'Hand a self-contained part of the work to a sub-task with the same workspace and /tmp, and get its answer. It sees your goal for it and what the person wrote, not your work. Several in one reply run together.',
  schema: z.object({
    goal: z.string().trim().min(1).max(100_000),
    check: z.string().max(10_000).optional().describe('A shell command that exits 0 only once the goal is met'),
  }),
  kind: 'delegate',
  offered(settings) {
    const kind = kindOf(settings);
    return kind.is !== 'sub-task' || kind.depth < MAX_DEPTH;
  },
  subject: ({ goal }) => goal,
  script: ({ check }) => check?.trim() || undefined,
  async run(part, context) {
    const { task, family, key, startedAt, closing } = context;
    const id = childId(task.settings.id, key);
    const folder = family.store.folder(id);
    if (!task.journal.has(`${key}.delegated`)) {
      if (closing)
        return { status: 'cancelled', output: 'Cancelled: the task was stopped before this sub-task started.' };
      if (!(await create(folder, part, context)))
        return { status: 'error', output: `Not run: a task named ${id} is in the way. Delegate again.` };
    }
    if (!folder.exists())
      return { status: 'cancelled', output: `The person removed sub-task ${id}. Look at what it had done by then.` };
    if (closing && !family.stateOf(id).result) await family.close(id, WITH_PARENT);

    const state = family.stateOf(id);
    const { checkout } = task.settings.policy;
    if (state.result && checkout) markLayersChanged(checkout, state.createdAt);
    if (state.result) return { ...reportOf(state.result, state), spent: family.spentBy(id) };
    return waiting({
      why: `sub-task ${id}`,
      ms: backstopMs(startedAt),
      ...(!folder.isOpen() && { start: id, summary: summaryOf({ ...task.settings, goal: part.goal }) }),
    });
  },
};
