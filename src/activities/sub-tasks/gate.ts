/** Decides whether a sub-task's work may land: its parent's changes are merged into its checkout, and that is checked. */
import { join } from 'node:path';
import { ownerOf } from '../../config/task-kind.js';
import { endingOf } from '../../journal/steering.js';
import { failpoint } from '../../os/failpoint.js';
import type { Checkout } from '../../protocol/checkout.js';
import { type Halt, STALE } from '../../protocol/halt.js';
import { clip, someOf } from '../../text/strings.js';
import { checkingIn, copyOf } from '../../tools/shell/copy.js';
import { checkAll } from '../../verdict/merged.js';
import { withSpool } from '../../verdict/old-source/run.js';
import { isEditedByHand } from '../../workspace/changes/edits.js';
import { catchUp, planCatchUp, withMarkersLeft } from '../../workspace/origin/catch-up.js';
import { objectionsToMerge } from '../../workspace/origin/merge.js';
import type { Tracker } from '../../workspace/track/tracker.js';
import { type Objection, objectionTo } from '../backlog/gate.js';
import { installsForChanges } from '../delivery.js';
import type { OpenTask } from '../open-task.js';

const NAMED_FILES = 20;
const OUTPUT_CHARS = 4000;
const RESOLVE =
  'Their work is now merged into your files, with markers, except in a file that is binary or that one side deleted. Resolve each conflict so that both your work and theirs hold, and leave no marker.';

export interface Pair {
  parent: OpenTask;
  child: OpenTask;
  checkout: Checkout;
}

/** The siblings that have landed bring these checks, and the commands that install the dependencies which they changed. */
export interface Binding {
  checks: string[];
  installs: string[];
}

/** A sub-task that may land needs `installs` for the dependencies that it changed. */
export type Verdict = Objection | { installs: string[] };

export function withBothLogs<Value>(
  { parent, child }: Pair,
  work: (own: Tracker, theirs: Tracker) => Promise<Value>,
): Promise<Value> {
  return child.tools.snapshots.inspect((own) => parent.tools.snapshots.inspect((theirs) => work(own, theirs)));
}

async function checkMerged(
  { parent, child }: Pair,
  { checks, installs }: Binding,
): Promise<Objection | Halt | undefined> {
  if (checks.length === 0) return undefined;
  const { settings, folder } = child.task;
  const tmpFrom = join(folder.path, '..', ownerOf(settings));
  const copy = copyOf(settings, folder.path, parent.effects.signal, { withTmp: true, tmpFrom });
  const ran = await checkAll(withSpool(copy, checkingIn(folder.path)), installs, checks);
  if ('outcomes' in ran && !parent.effects.signal.aborted) return objectionTo(ran.outcomes, () => undefined, false);
  if ('outcomes' in ran || ran.stopped.verdict !== 'fail') return endingOf(parent.task) ?? STALE;
  return {
    message: 'Merged with what has landed, it cannot be installed.',
    detail: clip(ran.stopped.message, OUTPUT_CHARS),
  };
}

/** `decide` journals a conflict before the checkout changes, since one in a binary file leaves no trace there. */
export async function gate(
  pair: Pair,
  binding: Binding,
  decide: (verdict: Verdict) => Promise<void>,
): Promise<Verdict | Halt> {
  const { child, checkout } = pair;
  const { settings, state } = child.task;
  await child.tools.snapshots.start();
  const merged = await withBothLogs(pair, async (own, theirs) => {
    const plan = await planCatchUp(own, theirs, checkout, state.createdAt);
    const conflict = {
      message: `It conflicts with what has landed, in ${someOf(plan.conflicts, NAMED_FILES)}`,
      detail: RESOLVE,
    };
    if (plan.conflicts.length > 0) await decide(conflict);
    await catchUp(own, plan);
    if (plan.conflicts.length > 0) return conflict;
    const marked = await withMarkersLeft(own);
    if (marked.length > 0)
      return { message: `It leaves conflict markers in ${someOf(marked, NAMED_FILES)}`, detail: RESOLVE };
    // The log is asked, and not the plan, since an earlier try may have caught up before a crash.
    return { isAsChecked: !isEditedByHand(own.log, () => true) };
  });
  if ('message' in merged) return merged;
  failpoint('sub-task-caught-up');
  const installs = await installsForChanges(child, state.result?.changedFiles ?? []);
  const checks = [...new Set([...settings.checks, ...binding.checks])].filter(
    (check) => !(merged.isAsChecked && settings.checks.includes(check)),
  );
  // The checkout has its own installs, unless those of a sibling replace them.
  const needed = binding.installs.length > 0 ? [...new Set([...binding.installs, ...installs])] : [];
  const failure = await checkMerged(pair, { checks, installs: needed });
  if (failure) return failure;
  const obstacles = await withBothLogs(pair, objectionsToMerge);
  if (obstacles.length === 0) return { installs };
  return { message: `It cannot be merged: ${someOf(obstacles, NAMED_FILES)}`, detail: '' };
}
