/** Decides whether the checks must run once more, and on what, and words the flags. */
import { posix } from 'node:path';
import { testRunsAmong } from '../../ecosystems/test-runs.js';
import type { CheckRun, Flag } from '../../protocol/evidence.js';
import { someOf } from '../../text/strings.js';
import type { TaskTests, TestFile } from './tests.js';

/** A check's run before any work, if it had one, and its run on the task's work. */
export interface CheckHistory {
  command: string;
  before: CheckRun | undefined;
  after: (CheckRun & { output: string }) | undefined;
  /** The simple commands that it reaches. */
  called: string[];
}

export interface Facts {
  checks: CheckHistory[];
  tests: TaskTests;
  changesSource: boolean;
  /** The task changed the versions of packages, and the old source has the old ones. */
  upgrades: boolean;
  precheck: boolean;
  cleanRoomFailed: boolean;
  /** The task installed packages, or wrote to its home or to ignored files. */
  wroteOutside: boolean;
}

export interface Plan {
  /** `probe` runs the checks on the task's work, with the files of the new tests made unloadable. */
  run?: 'old_source' | 'probe';
  /** The files with new tests that the checks are known not to run, and those of which that is not known. */
  unrun: TestFile[];
  unsettled: TestFile[];
  /** The files with new tests that should fail on the old source. */
  expected: TestFile[];
}

const SHOWN_NAMES = 3;

/** Gives how many more tests the checks have than at the start, if their counts can say. */
function growthOf(checks: CheckHistory[]): number | undefined {
  let growth = 0;
  for (const { before, after, called } of checks) {
    const atStart = before?.counts;
    const now = after?.counts;
    // The counts are of one runner, so they say nothing of a second.
    if (testRunsAmong(called) > 1) return undefined;
    if (!atStart || !now || atStart.runner !== now.runner || atStart.partial || now.partial) return undefined;
    const more = now.ran + now.skipped - (atStart.ran + atStart.skipped);
    if (more < 0) return undefined;
    growth += more;
  }
  return growth;
}

/** The name must not be only the start or the end of another test's. */
const hasWholeName = (output: string, name: string): boolean =>
  new RegExp(`(?<!\\w)${name.replace(/\W/g, '\\$&')}(?!\\w| [a-z])`).test(output);

/** Sorts the files with new tests by what the checks' counts and output say of whether they ran. */
function whetherRun(checks: CheckHistory[], { files, altersOldTests }: TaskTests): Pick<Plan, 'unrun' | 'unsettled'> {
  const withNew = files.filter(({ added }) => added.length > 0);
  const outputs = checks.map(({ command, after }) => `${command}\n${after?.output ?? ''}`).join('\n');
  const isNamed = ({ path, added, isInline }: TestFile): boolean =>
    added.some((name) => hasWholeName(outputs, name)) || (!isInline && outputs.includes(path));
  const growth = growthOf(checks);
  const isCounted = growth !== undefined && !altersOldTests;
  const countOf = (some: TestFile[]): number => some.reduce((total, { added }) => total + added.length, 0);
  const unnamed = withNew.filter((file) => !isNamed(file));
  // The tests that the output names account for all the growth, so the others cannot have run.
  if (isCounted && growth === countOf(withNew) - countOf(unnamed)) return { unrun: unnamed, unsettled: [] };
  // A run that failed may have stopped early, and then old tests account for some of the growth.
  const wasWhole = checks.every(({ before }) => before?.passed);
  const ranSome = unnamed.length < withNew.length || growth === countOf(withNew) || (wasWhole && !!growth);
  return { unrun: [], unsettled: ranSome ? [] : withNew };
}

export function planOf(facts: Facts): Plan {
  const { checks, tests, changesSource, upgrades, precheck, cleanRoomFailed, wroteOutside } = facts;
  const ofTests = checks.filter(({ called, after }) => testRunsAmong(called) > 0 || after?.counts);
  const mayFlag = changesSource && ofTests.length > 0;
  const { unrun, unsettled } = mayFlag ? whetherRun(ofTests, tests) : { unrun: [], unsettled: [] };
  const expected = tests.files.filter((file) => mayFlag && file.added.length > 0 && !unrun.includes(file));
  const hasTests = tests.fixtures.length > 0 || tests.files.some((file) => !unrun.includes(file));

  const isShownByCheck = checks.some(({ before }) => before?.passed === false) && !cleanRoomFailed;
  const lacksStart = precheck && checks.some(({ before }) => !before);
  const mayShow = hasTests && ofTests.length > 0 && (changesSource || upgrades);
  // The failure at the start may have been only for want of what the task then installed.
  const needsRun = isShownByCheck ? wroteOutside : lacksStart || mayShow;
  if (needsRun) return { run: 'old_source', unrun, unsettled, expected };
  // A source file is loaded whether or not its tests are run.
  const canProbe = unsettled.length > 0 && unsettled.every(({ isInline }) => !isInline);
  return { ...(canProbe && { run: 'probe' }), unrun, unsettled, expected };
}

const theTests = ({ path, added }: TestFile): string =>
  added[0] === posix.basename(path) ? 'its new tests' : `its new tests (${someOf(added, SHOWN_NAMES)})`;

export const unrunFlag = (file: TestFile): Flag => ({
  kind: 'tests_prove_nothing',
  path: file.path,
  detail: `the checks never run ${theTests(file)}, so those prove nothing. The file may be in the wrong folder, wrongly named, or missing from a list of tests`,
});

/** Gives the flags for a run on the old source in which no new test failed. */
export function passingFlags({ expected, unsettled }: Plan): Flag[] {
  return expected.map((file) => ({
    kind: 'tests_prove_nothing',
    path: file.path,
    detail: `${theTests(file)} pass on the old source too${unsettled.includes(file) ? ', or the checks never run them' : ''}, so no test shows the change. One that fails without the change would`,
  }));
}
