import type { CallSummary } from '../protocol/workflow.js';

const WIDEST_BATCH: Record<CallSummary['kind'], number> = { read: 16, change: 16, command: 16, delegate: 4, alone: 1 };

/** Groups consecutive calls of one kind, which run together. */
export function batches(calls: CallSummary[]): CallSummary[][] {
  const all: CallSummary[][] = [];
  for (const call of calls) {
    const last = all.at(-1);
    if (last?.[0]?.kind === call.kind && last.length < WIDEST_BATCH[call.kind]) last.push(call);
    else all.push([call]);
  }
  return all;
}
