import type { Failed, ReplySummary } from '../protocol/workflow.js';
import { guardrails } from './guardrails.js';
import { runChecks } from './observe.js';
import { persist } from './persist.js';
import type { Run } from './run.js';

const MAX_OVERFLOWS = 3;

/** Takes the next turn, if the guardrails allow one. Returns undefined if the task ends instead. */
export async function think(run: Run): Promise<ReplySummary | undefined> {
  const alreadyPaidFor = run.turn < run.progress.turn;
  if (!alreadyPaidFor) run.end(guardrails(run.progress));
  run.turn++;
  // The checks must run once before the first action, to show how they fare with no work done.
  // The model call waits a little for them.
  const baseline = run.turn === 1 && run.opened.precheck && runChecks(run, 0, run.opened.userChecks);
  const reply = await persist(run, (own) => ask(run, own));
  await baseline;
  return run.ending ? undefined : reply;
}

/** Asks one model. The conversation is compacted whenever it is too long, by our measure or by the provider's. */
async function ask(run: Run, own: true | undefined): Promise<ReplySummary | Failed | undefined> {
  for (let overflows = 0; ; ) {
    // Each repeat has the same reference, by which the activity knows of a failure that came since.
    const ref = { ...run.turnRef, own };
    const thought = await run.perform(() => run.activities(`turn ${run.turn}`).think(ref), true);
    if (!thought || 'calls' in thought) return thought;
    if ('failure' in thought && (thought.failure.kind !== 'overflow' || overflows++ === MAX_OVERFLOWS)) return thought;
    const compaction = await run.perform(() => run.activities('compact').compact({ ...run.turnRef, own }));
    if (!compaction || 'failure' in compaction) return compaction;
  }
}
