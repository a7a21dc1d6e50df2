/** The `delegate` tool: a sub-task is a task of its own, run as a child workflow under its parent's settings. */

import * as z from 'zod';
import type { TaskSettings } from '../../config/task-settings.js';
import { fingerprint } from '../../os/hash.js';
import { backstopMs, waiting } from '../../protocol/halt.js';
import { summaryOf } from '../../protocol/markdown.js';
import type { Ending } from '../../protocol/task.js';
import { clip } from '../../text/strings.js';
import type { Tool, ToolResult } from '../tool.js';

const MAX_DEPTH = 2;
const REPORT = 20_000;
const WITH_PARENT: Ending = { stoppedBy: 'cancelled', reason: 'cancelled', message: 'Its parent task was stopped.' };

/** The same for every attempt, so a restart finds the sub-task again. */
function childId(parent: string, key: string): string {
  const stem = parent.length > 80 ? `${parent.slice(0, 70)}-${fingerprint(parent).toString(16)}` : parent;
  return `${stem}.${key.replaceAll('.', '-')}`;
}

function childSettings(settings: TaskSettings, id: string, goal: string, check: string | undefined): TaskSettings {
  return {
    ...settings,
    id,
    goal,
    images: undefined,
    ancestors: [...settings.ancestors, settings.id],
    checks: check?.trim() ? [check] : [],
    precheck: false,
    // The parent's own ending verifies these, and its time limit stops its sub-tasks.
    protect: {},
    protectGlobs: undefined,
    holdout: undefined,
    amendments: undefined,
    minimize: undefined,
    maximize: undefined,
    setup: undefined,
    limits: { ...settings.limits, seconds: undefined },
    planning: 'offered',
    ask: false,
    warnings: [],
  };
}

export const delegate: Tool<{ goal: string; check?: string }> = {
  name: 'delegate',
  description:
    'Hand a self-contained part of the work to a sub-task in the same workspace, and get its answer. It sees only the goal that you write. Several in one reply run together.',
  schema: z.object({
    goal: z.string().trim().min(1).max(100_000),
    check: z.string().max(10_000).optional().describe('A shell command that exits 0 only once the goal is met'),
  }),
  kind: 'delegate',
  offered: ({ ancestors }) => ancestors.length < MAX_DEPTH,
  subject: ({ goal }) => goal,
  script: ({ check }) => check?.trim() || undefined,
  async run({ goal, check }, { task, family, key, startedAt, closing }) {
    const id = childId(task.settings.id, key);
    const folder = family.store.folder(id);
    if (!task.journal.has(`${key}.delegated`)) {
      if (closing)
        return { status: 'cancelled', output: 'Cancelled: the task was stopped before this sub-task started.' };
      if (folder.exists())
        return { status: 'error', output: `Not run: a task named ${id} is in the way. Delegate again.` };
      await task.record({ type: 'delegated', key: `${key}.delegated`, action: key, task: id });
    }
    // Not marked open, so that it is the parent's workflow that starts it, rather than the sweep.
    if (!folder.exists()) family.store.create(childSettings(task.settings, id, goal, check), { open: false });
    if (closing && !family.stateOf(id).result) await family.close(id, WITH_PARENT);

    const { result, turn, usage, subTurns, proof } = family.stateOf(id);
    if (!result)
      return waiting({
        why: `sub-task ${id}`,
        ms: backstopMs(startedAt),
        ...(!folder.isOpen() && { start: id, summary: summaryOf({ ...task.settings, goal }) }),
      });
    const statuses: Partial<Record<Ending['stoppedBy'], [ToolResult['status'], string]>> = {
      success: ['success', 'is done, and its check passed'],
      model: ['success', 'says that it is done; nothing checked that'],
      cancelled: ['cancelled', 'was cancelled'],
    };
    const [status, news] = statuses[result.stoppedBy] ?? ['error', `stopped without finishing (${result.reason})`];
    const failed = result.checks.filter(({ passed }) => !passed).map(({ output }) => `Its check said:\n${output}`);
    // Not the ending's message, which anyone at Temporal's port could have written.
    const report = [
      `Sub-task ${id} ${news}.`,
      proof?.gaveUp && `It gave up: ${proof.gaveUp}`,
      ...failed,
      result.answer && `Its answer:\n${result.answer}`,
    ];
    return {
      status,
      output: clip(report.filter(Boolean).join('\n'), REPORT),
      spent: { turns: turn + subTurns, usage },
    };
  },
};
