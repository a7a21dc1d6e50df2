import type { CallSummary } from '../protocol/workflow.js';
import { activities } from './activities.js';
import type { Run } from './run.js';

const WIDEST_BATCH = 16;

/** Runs a reply's calls in order, with neighbours of one kind together. */
export async function act(run: Run, calls: CallSummary[]): Promise<void> {
  for (const batch of batches(calls)) await Promise.all(batch.map((call) => actOn(run, call)));
}

async function actOn(run: Run, { call, label, checksStep }: CallSummary): Promise<void> {
  if (checksStep) await run.perform(() => activities(`check: step ${checksStep}`).check({ ...run.turnRef, call }));
  await run.perform(() => activities(label).act({ ...run.turnRef, call }));
}

export function batches(calls: CallSummary[]): CallSummary[][] {
  const all: CallSummary[][] = [];
  for (const call of calls) {
    const last = all.at(-1);
    if (call.kind !== 'control' && last?.[0]?.kind === call.kind && last.length < WIDEST_BATCH) last.push(call);
    else all.push([call]);
  }
  return all;
}
