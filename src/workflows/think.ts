import type { ReplySummary } from '../protocol/workflow.js';
import { activities } from './activities.js';
import { guardrails } from './guardrails.js';
import { runChecks } from './observe.js';
import type { Run } from './run.js';

/** Takes the next turn, if the guardrails allow one. The first turn plans. Gives nothing if the task ends instead. */
export async function think(run: Run): Promise<ReplySummary | undefined> {
  const alreadyPaidFor = run.turn < run.progress.turn;
  if (!alreadyPaidFor) run.end(guardrails(run.progress));
  run.turn++;
  // While the model plans, see whether the checks pass with no work done. It must be known before the first action.
  const baseline = run.turn === 1 && run.opened.precheck && runChecks(run, 0, run.opened.userChecks);
  const reply = await run.perform(() => activities(`turn ${run.turn}`).think(run.turnRef), true);
  await baseline;
  return run.ending ? undefined : reply;
}
