import type { Failed, ReplySummary } from '../protocol/workflow.js';
import { guardrails } from './guardrails.js';
import { runChecks } from './observe.js';
import { react } from './retry.js';
import type { Run } from './run.js';

const MAX_OVERFLOWS = 3;

/** Takes the next turn, if the guardrails allow one. Gives nothing if the task ends instead. */
export async function think(run: Run): Promise<ReplySummary | undefined> {
  const alreadyPaidFor = run.turn < run.progress.turn;
  if (!alreadyPaidFor) run.end(guardrails(run.progress));
  run.turn++;
  // How the checks fare with no work done must be known before the first action. The model waits a little for it.
  const baseline = run.turn === 1 && run.opened.precheck && runChecks(run, 0, run.opened.userChecks);
  const reply = await persist(run);
  await baseline;
  return run.ending ? undefined : reply;
}

/** Asks until there is a reply. A task with a fallback tries both models before it waits. */
async function persist(run: Run): Promise<ReplySummary | undefined> {
  for (let failed: { own?: Failed; fallback?: Failed } = {}; ; ) {
    const { wakes } = run;
    const tried = await ask(run, failed.fallback && true);
    if (!tried || 'calls' in tried) return tried;
    failed[tried.model ?? 'own'] = tried;
    if (!failed.own) continue;

    const reaction = react(failed.own, failed.fallback);
    const label = 'waitMs' in reaction ? 'back off' : 'restMs' in reaction ? 'fall back' : 'give up';
    const both = failed.fallback !== undefined;
    await run.perform(() =>
      run.activities(`${label}: ${tried.failure.kind}`).recover({ ...run.turnRef, reaction, both }),
    );
    if ('waitMs' in reaction) await run.wait({ why: 'the provider', ms: reaction.waitMs }, wakes);
    if (!('restMs' in reaction)) failed = {};
  }
}

/** Asks one model. The conversation is compacted whenever it is too long, by our measure or by the provider's. */
async function ask(run: Run, own: true | undefined): Promise<ReplySummary | Failed | undefined> {
  for (let overflows = 0; ; ) {
    const thought = await run.perform(() => run.activities(`turn ${run.turn}`).think({ ...run.turnRef, own }), true);
    if (!thought || 'calls' in thought) return thought;
    if ('failure' in thought && (thought.failure.kind !== 'overflow' || overflows++ === MAX_OVERFLOWS)) return thought;
    const compaction = await run.perform(() => run.activities('compact').compact({ ...run.turnRef, own }));
    if (!compaction || 'failure' in compaction) return compaction;
  }
}
