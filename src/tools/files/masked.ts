/** Old output that the model no longer sees: the pointer that stands for it, and reading it again. */
import type { Journal } from '../../journal/journal.js';
import { ToolError } from '../../protocol/errors.js';
import type { EntryOf } from '../../protocol/journal.js';
import type { ToolResult } from '../tool.js';

const SHORTEST = 300;
/** These give conclusions and the state of the plan, not raw material. */
const KEPT = ['plan', 'finish_step', 'delegate'];

/** Nothing for output that is never masked. */
export function pointerTo({ key, name, status, output, images, guidance }: EntryOf<'action'>): string | undefined {
  if ((output.length < SHORTEST && !images) || guidance || KEPT.includes(name)) return undefined;
  return `[Old output${status === 'success' ? '' : ` (${status})`}. To see it, read the path output:${key}]`;
}

/** Nothing unless `path` is a pointer's. */
export function keyOfPointer(path: string): string | undefined {
  return /^output:(\d+\.\d+)$/.exec(path)?.[1];
}

export function readMasked(journal: Journal, key: string): ToolResult {
  const action = journal.get('action', key);
  if (!action) throw new ToolError(`output:${key} is not kept. Read the file or run the command again.`);
  return { status: 'success', output: action.output, images: action.images };
}
