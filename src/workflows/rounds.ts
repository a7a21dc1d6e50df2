/**
 * In a task with rounds, a fresh context may take over where the loop would end.
 * With a metric, each round starts from the best state.
 */
import type { Ending } from '../protocol/task.js';
import { endsRound, ratchetEnding, stuck } from '../verdict/judge.js';
import { guardrails } from './guardrails.js';
import type { Run } from './run.js';

/** Ends the round, or else the task. */
export async function conclude(run: Run, ending: Ending): Promise<void> {
  const { rounds } = run.progress;
  if (!rounds || !endsRound(ending, rounds)) return run.end(ending);
  await run.perform(() =>
    run.activities(`end of round ${rounds.number}`).endRound({ ...run.taskRef, round: rounds.number }),
  );
}

/** Begins the next round if one is due. Afterwards a round is under way, unless the task has ended or has no rounds. */
export async function enterRound(run: Run): Promise<void> {
  const circling = run.turn === run.progress.turn ? stuck(run.progress.repeats) : undefined;
  if (circling && endsRound(circling, run.progress.rounds)) await conclude(run, circling);
  for (let { rounds } = run.progress; rounds?.isBetween && !run.ending; rounds = run.progress.rounds) {
    const round = rounds.number + 1;
    if (rounds.ratchet?.isMeasured === false) await run.perform(() => run.activities('baseline').baseline(run.taskRef));
    else {
      run.end(ratchetEnding(rounds) ?? guardrails(run.progress));
      await run.perform(() => run.activities(`round ${round}`).beginRound({ ...run.taskRef, round }));
    }
  }
}
