/** Checks a merged tree, and says whether it is worse than the one that it was merged onto. */
import type { CheckOutcome } from '../protocol/items.js';
import { clip, counted, someOf } from '../text/strings.js';
import { countsIn } from './counts.js';
import type { TryResult } from './observer.js';
import { type Failure, failuresIn, failuresInReport } from './old-source/failures.js';
import type { Ran } from './old-source/judge.js';
import { runInCopy, type SpooledCopy } from './old-source/run.js';

const OUTPUT_CHARS = 4000;
const NAMED_TESTS = 20;

function outcomeOf({ command, passed, output, reports }: Ran): CheckOutcome {
  const counts = countsIn(output);
  if (passed) return { command, passed, counts };
  const failures = [...failuresIn(output), ...reports.flatMap(failuresInReport)];
  return { command, passed, counts, failures, output: clip(output, OUTPUT_CHARS) };
}

/** Runs every check in one copy, after the installs. If there is no outcome for each, `stopped` says why. */
export async function checkAll(
  copy: SpooledCopy,
  installs: string[],
  checks: string[],
): Promise<{ outcomes: CheckOutcome[] } | { stopped: TryResult }> {
  const outcomes: CheckOutcome[] = [];
  const isEnough = (ran: Ran): boolean => outcomes.push(outcomeOf(ran)) === checks.length;
  const stopped = await runInCopy(copy, checks, { alterations: [], installs, isEnough });
  return outcomes.length === checks.length ? { outcomes } : { stopped };
}

const labelOf = ({ name, where }: Failure): string => [where, name].filter(Boolean).join(': ');

const isSameFile = (a = '', b = ''): boolean => a.endsWith(b) || b.endsWith(a);

/** A file that could not be loaded had no test that passed, so it may now show failures of its own. */
function failedBefore(failure: Failure, before: Failure[]): boolean {
  return before.some((earlier) => {
    if (!earlier.name) return isSameFile(earlier.where, failure.where);
    return earlier.name === failure.name && earlier.where === failure.where;
  });
}

/** A runner that stops at its first failure shows the next one only when that is mended. */
function hasGoneFurther({ counts: before }: CheckOutcome, { counts: after }: CheckOutcome): boolean {
  return before?.failed === 1 && after?.failed === 1 && after.passed > before.passed && after.ran > before.ran;
}

/** No test ran, as when the project did not compile, so none passed. A compiler that runs no tests names files. */
function hadNoTestsThatPassed({ counts, failures = [] }: CheckOutcome, after: CheckOutcome): boolean {
  if (counts) return counts.passed === 0;
  return failures.length === 0 || (after.counts !== undefined && failures.every(({ name }) => !name));
}

/**
 * Says what a tree has broken of a check that was failing already, or undefined if it has broken nothing.
 * With `removesTests`, fewer tests may pass, since the work was proved with their removal in view.
 */
export function brokenBy(before: CheckOutcome, after: CheckOutcome, removesTests = false): string | undefined {
  if (after.passed || hadNoTestsThatPassed(before, after)) return undefined;
  const fresh = (after.failures ?? []).filter((failure) => !failedBefore(failure, before.failures ?? []));
  const areNamed = (before.failures ?? []).length > 0;
  if (fresh.length > 0 && areNamed && !hasGoneFurther(before, after))
    return `These fail now, and did not before: ${someOf(fresh.map(labelOf), NAMED_TESTS)}`;
  const passedBefore = before.counts?.passed ?? 0;
  const passedNow = after.counts?.passed ?? 0;
  const isExplained = removesTests && after.counts !== undefined && after.counts.failed <= (before.counts?.failed ?? 0);
  if (passedNow >= passedBefore || isExplained) return undefined;
  return `${counted(passedBefore, 'test')} passed before, and now ${passedNow} do.`;
}
