import type { CallSummary } from '../protocol/workflow.js';
import { activities } from './activities.js';
import type { Run } from './run.js';

const WIDEST_BATCH: Record<CallSummary['kind'], number> = { read: 16, change: 16, command: 16, delegate: 4, alone: 1 };

/** Runs a reply's calls in order, with neighbours of one kind together. */
export async function act(run: Run, calls: CallSummary[]): Promise<void> {
  for (const batch of batches(calls)) await Promise.all(batch.map((call) => actOn(run, call)));
}

async function actOn(run: Run, { call, label, checksStep }: CallSummary): Promise<void> {
  if (checksStep) await run.perform(() => activities(`check: step ${checksStep}`).check({ ...run.turnRef, call }));
  await run.perform((after = label) => activities(after).act({ ...run.turnRef, call }));
}

function batches(calls: CallSummary[]): CallSummary[][] {
  const all: CallSummary[][] = [];
  for (const call of calls) {
    const last = all.at(-1);
    if (last?.[0]?.kind === call.kind && last.length < WIDEST_BATCH[call.kind]) last.push(call);
    else all.push([call]);
  }
  return all;
}
