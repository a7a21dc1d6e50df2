import type { Failed, Progress } from '../protocol/workflow.js';
import { outOfFunds, withReserveReleased } from '../task/limits.js';
import { isRefusal, react } from './retry.js';
import type { Run } from './run.js';

const hasFailed = (tried: unknown): tried is Failed =>
  typeof tried === 'object' && tried !== null && 'failure' in tried;

const mayRequest = (progress: Progress): boolean =>
  !outOfFunds(progress.standing?.next === 'review' ? withReserveReleased(progress) : progress);

/**
 * Calls a model until it replies, for a turn or for a review. A task with a fallback tries both models before it waits.
 * `ask` is told when it must use the task's `own` model. Returns undefined if the task ends first.
 */
export async function persist<Reply>(
  run: Run,
  ask: (own: true | undefined) => Promise<Reply | Failed | undefined>,
): Promise<Reply | undefined> {
  for (let failed: { own?: Failed; fallback?: Failed } = {}; ; ) {
    const { wakes } = run;
    const tried = await ask(failed.fallback && true);
    if (!hasFailed(tried)) return tried;
    failed[tried.model ?? 'own'] = tried;
    // The other model must not go on with a conversation that the provider has stopped for review.
    const isHalted = tried.failure.kind === 'halted';
    // With nothing left to spend there is no point in waiting. The activity will make no request, and say what follows.
    if (!isHalted && (!failed.own || !mayRequest(run.progress))) continue;

    const reaction = isHalted || !failed.own ? react(tried) : react(failed.own, failed.fallback);
    const label = 'waitMs' in reaction ? 'back off' : 'restMs' in reaction ? 'fall back' : 'give up';
    const both = failed.fallback !== undefined;
    await run.perform(() =>
      run.activities(`${label}: ${tried.failure.kind}`).recover({ ...run.turnRef, reaction, both }),
    );
    if ('waitMs' in reaction) await run.wait({ why: 'the provider', ms: reaction.waitMs }, wakes);
    // A refusal is remembered, so that the model is not asked again each time that the fallback fails.
    if ('waitMs' in reaction && failed.own && isRefusal(failed.own)) failed = { own: failed.own };
    else if (!('restMs' in reaction)) failed = {};
  }
}
