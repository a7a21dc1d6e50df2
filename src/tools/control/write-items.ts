/** The `write_items` tool is how the model splits a goal. It writes a backlog's list, and waits while the person reads it. */

import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { type Backlog, backlogPath, itemsOf, MAX_ITEMS } from '../../config/backlog/items.js';
import { asksApproval, setApproved } from '../../config/backlog/model-checks.js';
import type { TaskSettings } from '../../config/task-settings.js';
import { hold } from '../../journal/steering.js';
import type { StoredTask } from '../../journal/task.js';
import { failpoint } from '../../os/failpoint.js';
import { unlessMissing } from '../../os/files.js';
import { ToolError, UsageError } from '../../protocol/errors.js';
import type { Halt } from '../../protocol/halt.js';
import type { EntryOf } from '../../protocol/journal.js';
import { clip, counted } from '../../text/strings.js';
import { decisionOn, shownForApproval } from '../approval.js';
import { denial } from '../shell/deny-list.js';
import { defineTool, type ToolContext, type ToolResult } from '../tool.js';

const EDITS_CHARS = 30_000;

const Written = z.object({
  id: z.string().trim().min(1).describe('A short name, of letters, digits and "-"'),
  goal: z.string().describe('A title on the first line, then all that its agent needs to know'),
  check: z
    .string()
    .trim()
    .max(10_000)
    .optional()
    .describe('A shell command that fails now, exits 0 once the item is done, and still does after all later items'),
  after: z.array(z.string()).optional().describe('The ids of the items whose work this one needs'),
});
type Written = z.infer<typeof Written>;

/** A check that is the person's own applies to every item already, under their rules. */
function listOf(written: Written[], { goal, checks, commands }: TaskSettings): Backlog {
  const entries = written.map(({ check, ...item }, index) => {
    const place = `items.${index}`;
    const refusal = check && denial(check, commands);
    if (refusal) throw new UsageError(`${place}.check: ${refusal}`);
    return { ...item, place, modelChecks: check && !checks.includes(check) ? [check] : [] };
  });
  return { goal, items: itemsOf(entries) };
}

/** Says whether the latest list that the model wrote was accepted. */
export function hasWrittenList({ journal }: StoredTask): boolean {
  const last = journal.entries.findLast((entry) => entry.type === 'action' && entry.name === writeItems.name);
  return last?.type === 'action' && last.status === 'success';
}

function awaitPerson({ task, key }: ToolContext, path: string, items: string, count: number): Promise<Halt> {
  const why = 'no work starts until you agree to the list';
  const text = shownForApproval(
    `The list in ${path}, with any edits that you make there first. The model wrote:\n${items}`,
  );
  const subject = `${counted(count, 'item')}, in ${path}`;
  return hold(task, {
    reason: 'approval',
    message: `This needs approval, because ${why}.\n${text}`,
    action: key,
    approval: { id: `${task.settings.id}/${key}`, name: writeItems.name, subject, why, text, kinds: [] },
  });
}

function sentBack(decision: EntryOf<'decision'> | undefined, edited: string | undefined): ToolResult {
  const refused = decision?.text ? `refused the list, and said: ${decision.text}` : 'refused the list.';
  const output = [
    `The person ${decision ? refused : 'has written about the list.'}`,
    edited && `They have edited it, so keep their changes. It now reads:\n${clip(edited, EDITS_CHARS)}`,
    'Write the whole list again, as they want it.',
  ];
  return { status: 'error', output: output.filter(Boolean).join('\n') };
}

/** The list must read back as it was written, or the backlog would wait for the person to mend it. */
async function checked(written: Written[], settings: TaskSettings): Promise<Backlog> {
  const { backlogText, parseStored } = await import('../../config/backlog/stored.js');
  try {
    const list = listOf(written, settings);
    parseStored(backlogText(list), 'The list');
    return list;
  } catch (error) {
    throw error instanceof UsageError ? new ToolError(`Nothing was written. ${error.message}`) : error;
  }
}

export const writeItems = defineTool({
  kind: 'alone',
  name: 'write_items',
  description:
    'Write the whole list of items, in the order in which they should be done. It replaces any earlier list.',
  schema: z.object({ items: z.array(Written).min(1).max(MAX_ITEMS) }),
  harmless: true,
  offered: ({ role }) => role === 'split',
  subject: ({ items }) => counted(items.length, 'item'),
  async run({ items }, context): Promise<ToolResult | Halt> {
    const { task, key, family, intent, intend, closing } = context;
    const [backlog] = task.folder.above();
    if (!backlog || !Object.values(family.stateOf(backlog.id).children).includes(task.settings.id))
      throw new ToolError('Nothing was written. The list is final, and only the person can change it now.');
    const { backlogText, itemsText, writeBacklog } = await import('../../config/backlog/stored.js');
    const path = backlogPath(backlog.path);
    const list = await checked(items, backlog.settings());
    // This runs again after each wait, and must not then write over the person's edits.
    if (!intent && !closing) {
      setApproved(backlog.path, false);
      await backlog.exclusively(() => writeBacklog(backlog.path, list));
      failpoint('list-written');
      await intend(true);
    }
    if (closing && !intent) return { status: 'cancelled', output: 'Cancelled: the task was stopped first.' };

    const decision = decisionOn(task, key);
    if (decision?.approved) setApproved(backlog.path, true);
    if (decision ? decision.approved : !asksApproval(task.settings))
      return { status: 'success', output: 'The list is accepted. Now answer, in a sentence or two.' };
    const hasWritten = task.state.messageTurn === task.state.turn;
    if (!decision && !hasWritten) return awaitPerson(context, path, itemsText(list.items), items.length);
    const now = unlessMissing(() => readFileSync(path, 'utf8'));
    return sentBack(decision, now === backlogText(list) ? undefined : now);
  },
});
