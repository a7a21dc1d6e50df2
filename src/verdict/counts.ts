/** How many tests a check ran, from its runner's own summary. */
import { ECOSYSTEMS } from '../ecosystems/index.js';
import type { CheckRun, Counts, Flag } from '../protocol/evidence.js';
import { counted, printable } from '../text/strings.js';

const SUMMARIES = ECOSYSTEMS.flatMap(({ summaries }) => summaries);
const LEFT_OUT = /^\[….* left out.*\]$/m;

export function countsIn(output: string): Counts | undefined {
  const text = printable(output).replace(/^(.{500}).+$/gm, '$1');
  for (const { runner, part, ...patterns } of SUMMARIES) {
    const found = text.match(part)?.join('\n');
    if (!found) continue;
    const sum = (pattern: RegExp | undefined): number =>
      pattern ? [...found.matchAll(pattern)].reduce((total, [, number]) => total + Number(number ?? 1), 0) : 0;
    const failed = sum(patterns.failed);
    const skipped = sum(patterns.skipped);
    const ran = patterns.total ? sum(patterns.total) - skipped : sum(patterns.passed) + failed;
    const counts = { runner, ran, passed: Math.max(0, ran - failed), failed: failed + sum(patterns.errors), skipped };
    return LEFT_OUT.test(text) ? { ...counts, partial: true } : counts;
  }
  return undefined;
}

/** For a check that passes now. */
export function countFlags(command: string, before: CheckRun | undefined, after: CheckRun): Flag[] {
  const was = before?.counts;
  const is = after.counts;
  const flag = (kind: Flag['kind'], detail: string): Flag => ({ kind, path: '', detail: `${detail}: ${command}` });
  if (!was || !after.passed) return [];
  if (!is) {
    const isSilent = was.ran > 0 && SUMMARIES.some(({ runner, always }) => always && runner === was.runner);
    return isSilent && !was.partial
      ? [flag('fewer_tests', `${was.runner} ran ${counted(was.ran, 'test')} at the start, and now reports none`)]
      : [];
  }
  if (is.runner !== was.runner) return [];
  // A run that fails may stop early, and so never come to the tests that it would skip.
  if (
    is.skipped > was.skipped &&
    (was.failed === 0 || is.ran < was.ran || is.ran + is.skipped === was.ran + was.skipped)
  )
    return [flag('more_skipped', `${is.skipped} skipped, against ${was.skipped} at the start`)];
  return is.ran < was.ran && !is.partial
    ? [flag('fewer_tests', `${counted(is.ran, 'test')} ran, against ${was.ran} at the start`)]
    : [];
}
