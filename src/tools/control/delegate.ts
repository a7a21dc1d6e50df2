/**
 * The `delegate` tool starts a sub-task, which runs as a child workflow under its parent's settings.
 * A lone one works in its parent's files. Those that run together have a checkout each, and their work is landed.
 */

import { existsSync } from 'node:fs';
import * as z from 'zod';
import { aimed } from '../../config/aimed.js';
import { type Placed, type SubTaskPlace, wordedFor } from '../../config/sub-task-place.js';
import { kindOf } from '../../config/task-kind.js';
import { SETTINGS_VERSION } from '../../config/task-settings.js';
import { markLayersChanged } from '../../exec/sandbox/checkout.js';
import type { TaskFolder } from '../../journal/folder.js';
import { messagesOf } from '../../journal/past.js';
import { readInbox, WITH_PARENT } from '../../journal/steering.js';
import type { StoredTask } from '../../journal/task.js';
import { failpoint } from '../../os/failpoint.js';
import { isDiskFull, removeTreeAsync } from '../../os/files.js';
import { fingerprint } from '../../os/hash.js';
import { messageOf, ToolError } from '../../protocol/errors.js';
import { backstopMs, type Halt, isHalt, waiting } from '../../protocol/halt.js';
import { keys } from '../../protocol/keys.js';
import { summaryOf } from '../../protocol/markdown.js';
import type { TaskState } from '../../protocol/state.js';
import type { Ending, TaskResult } from '../../protocol/task.js';
import { clip, latestWithin, someOf } from '../../text/strings.js';
import { checkOutForSubTask, holderFor, needsCheckouts } from '../../workspace/checkout/of-sub-task.js';
import type { Landing, Tool, ToolContext, ToolResult } from '../tool.js';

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

/** Calls that are neighbours in a reply run together. The calls of a block of code run in order. */
function hasSibling({ task, turn, key }: ToolContext): boolean {
  const calls = task.turn(turn)?.reply.calls ?? [];
  const index = calls.findIndex((_, each) => keys.action(turn, each + 1) === key);
  const isBesideOne = [calls[index - 1], calls[index + 1]].some((call) => call?.name === delegate.name);
  return index >= 0 && isBesideOne && !task.settings.serial;
}

/** A try that was cut short before the sub-task was journaled may have left a checkout, in which nothing has run. */
async function discardCheckout(id: string, { task, intent }: ToolContext): Promise<void> {
  if (intent) await removeTreeAsync(holderFor(task, id));
}

/** Returns false if the sub-task's id is taken. */
async function start(folder: TaskFolder, part: Part, context: ToolContext): Promise<boolean> {
  const { task, intent, intend } = context;
  if (!hasSibling(context) || !needsCheckouts(task)) return create(folder, part, undefined, context);
  if (existsSync(holderFor(task, folder.id))) return false;
  if (!intent) await intend('checkout');
  const place = await checkOutForSubTask(task, folder.id).catch((error) => {
    if (isDiskFull(error)) throw error;
    throw new ToolError(`Not run: its copy could not be made. ${messageOf(error)} Delegate one at a time.`);
  });
  failpoint('sub-task-checked-out');
  if (await create(folder, part, place, context)) return true;
  await removeTreeAsync(holderFor(task, folder.id));
  return false;
}

/**
 * Creates the sub-task, or returns false if another task has its id.
 * The family's lock ensures that the sub-task misses no message.
 * One that was posted earlier is journaled here, and goes into the sub-task's first message.
 * One that is posted later finds the sub-task in the journal, and goes to its inbox.
 */
function create(
  folder: TaskFolder,
  part: Part,
  place: SubTaskPlace | undefined,
  { task, family, key }: ToolContext,
): Promise<boolean> {
  const goal = wordedFor(part.goal, place);
  const check = part.check && aimed(part.check, task.settings.policy, place?.checkout);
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
    const inFamily = { ancestors: [...ancestors, parent], earlierMessages: earlierMessages(task) };
    // The sub-task is not marked open, so that the parent's workflow starts it rather than the sweep.
    family.store.create({ version: SETTINGS_VERSION, ...work, ...inFamily, place }, { open: false });
    await task.record({ type: 'delegated', key: `${key}.delegated`, action: key, task: folder.id });
    return true;
  });
}

const OUTCOMES: Partial<Record<Ending['stoppedBy'], [ToolResult['status'], string]>> = {
  success: ['success', 'is done, and its check passed'],
  model: ['success', 'says that it is done; nothing checked that'],
  cancelled: ['cancelled', 'was cancelled'],
};

const NOT_LANDED: [ToolResult['status'], string] = ['error', 'ended, but its work did not land'];

function changesIn({ changedFiles, changedCount }: TaskResult, isLanded: boolean): string | undefined {
  if (!changedFiles) return undefined;
  if (changedFiles.length === 0) return 'It changed no file.';
  const named = someOf(changedFiles, NAMED_FILES, changedCount);
  return isLanded ? `It changed: ${named}` : `Your files have none of its changes to: ${named}`;
}

/** The ending's message is left out, since anyone who can reach Temporal's port could have written it. */
function reportOf(result: TaskResult, { proof }: TaskState, { isLanded, notes }: Landing): ToolResult {
  const ending = OUTCOMES[result.stoppedBy] ?? ['error', `stopped without finishing (${result.reason})`];
  const [status, news] = ending[0] === 'success' && !isLanded ? NOT_LANDED : ending;
  const failures = result.checks.filter(({ passed }) => !passed).map(({ output }) => `Its check said:\n${output}`);
  const report = [
    `Sub-task ${result.id} ${news}.`,
    changesIn(result, isLanded),
    ...notes,
    proof?.gaveUp && `It gave up: ${proof.gaveUp}`,
    ...failures,
    result.answer && `Its answer:\n${result.answer}`,
  ];
  return { status, output: clip(report.filter(Boolean).join('\n'), REPORT_CHARS) };
}

const removed = (id: string): ToolResult => ({
  status: 'cancelled',
  output: `The person removed sub-task ${id}. Look at what it had done by then.`,
});

/** A sub-task with no checkout has worked in its parent's files. */
async function landingOf(folder: TaskFolder, context: ToolContext): Promise<Landing | Halt | undefined> {
  const { task, family, key, closing } = context;
  const { place }: Placed = folder.settings();
  if (place) return family.land(task.settings.id, key, closing);
  const { checkout } = task.settings.policy;
  if (checkout) markLayersChanged(checkout, family.stateOf(folder.id).createdAt);
  return { isLanded: true, notes: [] };
}

export const delegate: Tool<Part> = {
  name: 'delegate',
  description:
    'Hand a self-contained part of the work to a sub-task with your files and /tmp, and get its answer. It sees your goal for it and what the person wrote, not your work. Several in one reply run together, in copies that are merged back if their checks pass.',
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
      await discardCheckout(id, context);
      if (closing)
        return { status: 'cancelled', output: 'Cancelled: the task was stopped before this sub-task started.' };
      if (!(await start(folder, part, context)))
        return { status: 'error', output: `Not run: a task named ${id} is in the way. Delegate again.` };
    }
    if (!folder.exists()) return removed(id);
    if (closing && !family.stateOf(id).result) await family.close(id, WITH_PARENT);

    const landing = family.stateOf(id).result && (await landingOf(folder, context));
    if (landing && isHalt(landing)) return landing;
    if (!folder.exists()) return removed(id);
    const state = family.stateOf(id);
    if (landing && state.result) return { ...reportOf(state.result, state, landing), spent: family.spentBy(id) };
    return waiting({
      why: `sub-task ${id}`,
      ms: backstopMs(startedAt),
      ...(!folder.isOpen() &&
        !state.result && { start: id, summary: summaryOf({ ...task.settings, goal: part.goal }) }),
    });
  },
};
