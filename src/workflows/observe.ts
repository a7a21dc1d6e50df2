import type { ReplySummary } from '../protocol/workflow.js';
import { activities } from './activities.js';
import { isRepeating, judge } from './guardrails.js';
import type { Run } from './run.js';

/** When the model stops, its answer is accepted or sent back. While it works, it is warned if it goes in circles. */
export async function observe(run: Run, reply: ReplySummary): Promise<void> {
  if (reply.calls.length > 0) {
    if (isRepeating(run.progress)) await nudge(run, 'repetition');
    return;
  }
  const { checks, userChecks } = run.opened;
  const passes = await runChecks(run, run.turn, checks.length);
  run.end(judge(run.progress, reply, passes.slice(0, userChecks), passes.slice(userChecks)));
  await nudge(run, 'not_done');
}

/** One after another, since checks often share a build folder or a port. */
export async function runChecks(run: Run, turn: number, count: number): Promise<boolean[]> {
  const passes: boolean[] = [];
  for (const [index, label] of run.opened.checks.slice(0, count).entries()) {
    const check = await run.perform(() => activities(label).check({ ...run.taskRef, turn, check: index + 1 }));
    passes.push(check?.passed ?? false);
  }
  return passes;
}

async function nudge(run: Run, cause: 'repetition' | 'not_done'): Promise<void> {
  await run.perform(() => activities(`nudge: ${cause}`).nudge({ ...run.turnRef, cause }));
}
