/** Reads how many tests a check ran from its runner's own summary. */
import { ECOSYSTEMS } from '../ecosystems/index.js';
import type { CheckRun, Counts, Flag } from '../protocol/evidence.js';
import { counted, printable } from '../text/strings.js';

const SUMMARIES = ECOSYSTEMS.flatMap(({ summaries }) => summaries);
const TRUNCATION_MARK = /^\[….* left out.*\]$/m;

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
    return TRUNCATION_MARK.test(text) ? { ...counts, partial: true } : counts;
  }
  return undefined;
}

/** Flags a check that passes, but has failed tests, or runs fewer or skips more than it did at the start. */
export function countFlags(command: string, before: CheckRun | undefined, after: CheckRun): Flag[] {
  const atStart = before?.counts;
  const now = after.counts;
  const flag = (kind: Flag['kind'], detail: string): Flag => ({ kind, path: '', detail: `${detail}: ${command}` });
  if (after.passed && now?.failed)
    return [flag('failure_hidden', `${now.runner} counted ${counted(now.failed, 'failure')}, yet the check passed`)];
  if (!atStart || !after.passed) return [];
  if (!now) {
    const shouldHaveReported =
      atStart.ran > 0 && SUMMARIES.some(({ runner, always }) => always && runner === atStart.runner);
    return shouldHaveReported && !atStart.partial
      ? [
          flag(
            'fewer_tests',
            `${atStart.runner} ran ${counted(atStart.ran, 'test')} at the start, and now reports none`,
          ),
        ]
      : [];
  }
  if (now.runner !== atStart.runner) return [];
  // New tests may rightly skip, and a run that failed may have stopped before the tests that it would skip.
  // So more skips count only if fewer tests ran this time, or if the total is the same.
  const skipsOldTests = now.ran < atStart.ran || now.ran + now.skipped === atStart.ran + atStart.skipped;
  if (now.skipped > atStart.skipped && skipsOldTests)
    return [flag('more_skipped', `${now.skipped} skipped, against ${atStart.skipped} at the start`)];
  return now.ran < atStart.ran && !now.partial
    ? [flag('fewer_tests', `${counted(now.ran, 'test')} ran, against ${atStart.ran} at the start`)]
    : [];
}
