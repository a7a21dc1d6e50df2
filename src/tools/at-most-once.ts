import type { ToolContext, ToolResult } from './tool.js';

const INTERRUPTED: ToolResult = {
  status: 'unknown',
  output: 'Outcome unknown: this call was interrupted, and was not made again. See what it did before you repeat it.',
};

/**
 * For an effect that happens in the worker or beyond it, where no supervisor keeps its result.
 * `effect` calls `begin` just before the point of no return. After that, only a `repeatable` one is tried again.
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
