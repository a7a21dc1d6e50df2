import type { CallSummary } from '../protocol/workflow.js';
import { batches } from './batches.js';
import type { Run } from './run.js';

/** Runs a reply's calls in order. Consecutive calls of one kind run together. */
export async function act(run: Run, calls: CallSummary[]): Promise<void> {
  for (const batch of batches(calls)) await Promise.all(batch.map((call) => actOn(run, call)));
}

async function actOn(run: Run, { call, label, checksStep }: CallSummary): Promise<void> {
  if (checksStep) await run.perform(() => run.activities(`check: step ${checksStep}`).check({ ...run.turnRef, call }));
  await run.perform((after = label) => run.activities(after).act({ ...run.turnRef, call }));
}
