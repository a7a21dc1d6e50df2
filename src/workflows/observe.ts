import type { Stage } from '../protocol/evidence.js';
import type { ReplySummary } from '../protocol/workflow.js';
import { type Finding, isDone, judge } from '../verdict/judge.js';
import { isRepeating } from './guardrails.js';
import { persist } from './persist.js';
import { conclude } from './rounds.js';
import type { Run } from './run.js';

const LABELS: Record<Stage, string> = {
  ticks: 'check the steps',
  freeze: 'freeze the work',
  flags: 'look for flags',
  measure: 'measure',
  delivery: 'check as delivered',
  clean_room: 'clean room',
  old_source: 'test the old source',
  holdout: 'held-out check',
  review: 'review',
};

/** When the model stops, its answer is accepted or sent back. While it works, it is warned if it goes in circles. */
export async function observe(run: Run, reply: ReplySummary): Promise<void> {
  if (reply.calls.length > 0) {
    if (isRepeating(run.progress)) await nudge(run, 'repetition');
    return;
  }
  if (run.progress.amendments !== run.opened.amendments) await run.open();
  // A reply that is no answer does not say that any step is done.
  if (!reply.unfinished) await prove(run, 'ticks');
  const findings: Finding[] = [
    ...(await runChecks(run, run.turn, run.opened.checks.length)),
    { of: 'plan', stepsOpen: run.progress.stepsOpen },
    { of: 'answer', unfinished: reply.unfinished },
  ];
  if (isDone(judge(findings, run.progress.sentBack))) await prove(run);
  const ending = judge([...findings, { of: 'proof', ...run.progress.standing }], run.progress.sentBack);
  await (ending ? conclude(run, ending) : nudge(run, 'not_done'));
}

/** Runs whichever stage the journal says is next, until none is. With `only`, it stops at any other. */
async function prove(run: Run, only?: Stage): Promise<void> {
  for (let stage = run.progress.standing?.next; stage && !run.ending; stage = run.progress.standing?.next) {
    if (only && stage !== only) return;
    const { prove, review } = run.activities(LABELS[stage]);
    const ref = { ...run.turnRef, stage };
    if (stage === 'review') await persist(run, (own) => run.perform(() => review({ ...run.turnRef, own })));
    else await run.perform(() => prove(ref));
  }
}

/** Runs the checks one after another, since they often share a build folder or a port. */
export async function runChecks(run: Run, turn: number, count: number): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [index, label] of run.opened.checks.slice(0, count).entries()) {
    const check = await run.perform(() => run.activities(label).check({ ...run.taskRef, turn, check: index + 1 }));
    findings.push({ of: index < run.opened.userChecks ? 'goal' : 'protect', passed: check?.passed ?? false });
  }
  return findings;
}

async function nudge(run: Run, cause: 'repetition' | 'not_done'): Promise<void> {
  await run.perform(() => run.activities(`nudge: ${cause}`).nudge({ ...run.turnRef, cause }));
}
