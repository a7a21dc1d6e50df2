/**
 * Masked output is old output that the model no longer sees.
 * This makes the pointer that replaces it, and reads it back.
 */
import type { Journal } from '../../journal/journal.js';
import { ToolError } from '../../protocol/errors.js';
import type { EntryOf } from '../../protocol/journal.js';
import type { ToolResult } from '../tool.js';

const MIN_MASKED_LENGTH = 300;
/** These tools' output is never masked, since it holds conclusions and the state of the plan. */
const NEVER_MASKED = ['plan', 'finish_step', 'delegate'];

/** Gives undefined for output that is never masked. */
export function pointerTo({ key, name, status, output, images, guidance }: EntryOf<'action'>): string | undefined {
  if ((output.length < MIN_MASKED_LENGTH && !images) || guidance || NEVER_MASKED.includes(name)) return undefined;
  return `[Old output${status === 'success' ? '' : ` (${status})`}. To see it, read the path output:${key}]`;
}

/** Gives the key of the action that a pointer's path names, or undefined for any other path. */
export function keyOfPointer(path: string): string | undefined {
  return /^output:(\d+\.\d+)$/.exec(path)?.[1];
}

export function readMasked(journal: Journal, key: string): ToolResult {
  const action = journal.get('action', key);
  if (!action) throw new ToolError(`output:${key} is not kept. Read the file or run the command again.`);
  return { status: 'success', output: action.output, images: action.images };
}
