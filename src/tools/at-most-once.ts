import type { ToolContext, ToolResult } from './tool.js';

const INTERRUPTED: ToolResult = {
  status: 'unknown',
  output: 'Outcome unknown: this call was interrupted, and was not made again. See what it did before you repeat it.',
};

/**
 * Runs an effect whose result no supervisor keeps, because it happens in the worker or on a server.
 * `effect` calls `begin` just before the point of no return. After that, only a `repeatable` effect is tried again.
 */
export async function atMostOnce<Result>(
  context: ToolContext,
  repeatable: boolean,
  effect: (begin: () => Promise<void>) => Promise<Result>,
): Promise<Result | ToolResult> {
  if (context.intent !== undefined && !repeatable) return INTERRUPTED;
  if (context.closing)
    return { status: 'cancelled', output: 'Cancelled: the task was stopped before this call answered.' };
  return effect(async () => {
    if (!repeatable) await context.intend(true);
  });
}
