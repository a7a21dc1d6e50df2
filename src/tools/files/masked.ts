/**
 * Masked output is old output that the model no longer sees.
 * This makes the pointer that replaces it, and reads it back.
 */
import type { Journal } from '../../journal/journal.js';
import { ToolError } from '../../protocol/errors.js';
import type { EntryOf } from '../../protocol/journal.js';
import { counted } from '../../text/strings.js';
import type { ToolResult } from '../tool.js';

const MIN_MASKED_LENGTH = 300;
/** These tools' output is never masked, since it holds conclusions and the state of the plan. */
const NEVER_MASKED = ['plan', 'finish_step', 'delegate'];

/** Gives undefined for output that is never masked. */
export function pointerTo({
  key,
  name,
  subject,
  status,
  output,
  images,
  guidance,
}: EntryOf<'action'>): string | undefined {
  if ((output.length < MIN_MASKED_LENGTH && !images) || guidance || NEVER_MASKED.includes(name)) return undefined;
  // Output that was read back keeps its first pointer, so that reading it round and round is seen as repetition.
  const path = name === 'read' && keyOfPointer(subject) ? subject : `output:${key}`;
  return `[Old output${status === 'success' ? '' : ` (${status})`}. To see it, read the path ${path}]`;
}

/** Gives the key of the action that a pointer's path names, or undefined for any other path. */
export function keyOfPointer(path: string): string | undefined {
  return /^output:(\d+\.\d+)$/.exec(path)?.[1];
}

/** Gives some lines of an action's output. The lines of a file keep the numbers that `read` gave them. */
export function linesOfOutput(
  { name, output }: Pick<EntryOf<'action'>, 'name' | 'output'>,
  { offset = 0, limit = Infinity }: { offset?: number; limit?: number },
): string {
  const lines = output.split('\n');
  const first = Number((name === 'read' && /^ *(\d+)\t/.exec(output)?.[1]) || 1);
  const start = Math.max(0, offset - first);
  if (start >= lines.length)
    throw new ToolError(`That output ends at line ${first + lines.length - 1}. Use a smaller offset.`);
  const end = start + limit;
  const rest =
    end < lines.length ? [`[${counted(lines.length - end, 'more line')}. Continue with offset=${first + end}.]`] : [];
  return [...lines.slice(start, end), ...rest].join('\n');
}

export function readMasked(journal: Journal, key: string, range: { offset?: number; limit?: number }): ToolResult {
  const action = journal.get('action', key);
  if (!action) throw new ToolError(`output:${key} is not kept. Read the file or run the command again.`);
  return { status: 'success', output: linesOfOutput(action, range), images: action.images };
}
