/** Decides whether a check's failure on the old source shows the task's change. */
import { posix } from 'node:path';
import { SERVES_TESTS } from '../../ecosystems/test-runs.js';
import type { CheckRun, OldSource } from '../../protocol/evidence.js';
import type { CheckResult } from '../../protocol/task.js';
import { oneLine } from '../../text/strings.js';
import { countsIn } from '../counts.js';
import { whyCannotRun } from '../runnable.js';
import { type Failure, failuresIn, failuresInReport, missingModulesIn, plainOutput } from './failures.js';
import type { Reverted } from './sources.js';
import { stemOf, type TaskTests, type TestFile } from './tests.js';

/** One check's run in the copy. It has no `exitCode` if it timed out or was killed. `reports` are in JUnit's XML. */
export interface Ran extends CheckResult {
  reports: string[];
}

export interface Known {
  tests: TaskTests;
  reverted: Reverted[];
  /** The paths of the test files that the task left alone. */
  otherTests: string[];
  /** How the check came out before any work, if it ran then, and on the task's work. */
  before: CheckRun | undefined;
  after: CheckRun | undefined;
}

export interface Judged extends OldSource {
  /** No new test failed, and nothing stopped one from running. The check may still have failed for another reason. */
  newTestsPass: boolean;
}

const MAX_FAILING = 10;

/** Runners join and escape the parts of a name in many ways, so only its words are compared. */
const wordsOf = (text: string): string => ` ${text.match(/[\p{L}\p{N}]+/gu)?.join(' ') ?? ''} `;
const partsOf = (path: string): string[] => path.split(/[/.$]|::/).filter(Boolean);

/** `where` is a path from some folder, or the dotted name of a module or a class. */
function isIn(where: string, path: string): boolean {
  const isPath = where.includes('/') || posix.extname(where) === posix.extname(path);
  if (!isPath) return partsOf(where).includes(stemOf(path));
  const given = `/${posix.normalize(where).replace(/^(\.\.\/|\/)+/, '')}`;
  return given.endsWith(`/${path}`) || `/${path}`.endsWith(given);
}

/** Gives the length of the longest of the tests' names that the failure has, with or without its parameters. */
function bestMatch(failed: string, names: string[]): number {
  const forms = [failed, failed.replace(/\s*[[(].*$/, '')].map(wordsOf);
  const matching = names.map(wordsOf).filter((name) => name.trim() && forms.some((form) => form.endsWith(name)));
  return Math.max(0, ...matching.map(({ length }) => length));
}

function isOfFile({ name, where }: Failure, file: TestFile): boolean {
  // A shared test, as in a base class, fails in the name of the file that uses it.
  if (where !== undefined && !isIn(where, file.path))
    return SERVES_TESTS.test(file.path) && name !== undefined && bestMatch(name, file.touched) > 0;
  if (name === undefined) return true;
  const touched = bestMatch(name, file.touched);
  const untouched = bestMatch(name, file.untouched);
  const parts = file.titleParts.map(wordsOf).filter((part) => part.trim() && wordsOf(name).includes(part));
  const ofTask = Math.max(touched, ...parts.map(({ length }) => length));
  if (ofTask > 0 || untouched > 0) return ofTask >= untouched;
  // The name is in no declaration, so a table or a macro made it.
  const title = wordsOf(name.split(/::| [>›] /).at(-1) ?? '');
  return where === undefined ? title.trim() !== '' && wordsOf(file.gained).includes(title) : file.gained !== '';
}

const namesFixture = ({ name = '' }: Failure, path: string): boolean =>
  stemOf(path).length > 3 && wordsOf(name).includes(wordsOf(stemOf(path)));

function namesProgramOf({ name = '' }: Failure, path: string): boolean {
  const bare = (text: string): string => wordsOf(text).replace(/ (unit|tests?|check)(?= )/gi, '');
  return bare(name).trim() !== '' && bare(name) === bare(stemOf(path));
}

/** Whether the run lacked only modules that were never the task's source, such as a package that is not installed. */
function lacksOthersModules(output: string, reverted: string[]): boolean {
  const ours = new Set(reverted.flatMap((path) => [...posix.dirname(path).split('/'), stemOf(path)]));
  const isOurs = (module: string): boolean => {
    const last = module.includes('/') ? stemOf(module) : (partsOf(module.replace(/\.hp*$/, '')).at(-1) ?? '');
    return ours.has(last) || /^[.#]/.test(module);
  };
  const missing = missingModulesIn(output);
  return missing.length > 0 && !missing.some(isOurs);
}

function labelOf({ name, where }: Failure, files: TestFile[]): string {
  const path = files.find((file) => where !== undefined && isIn(where, file.path))?.path;
  return oneLine(name ?? path ?? where ?? '', 200);
}

function isOfTask(failure: Failure, { files, fixtures }: TaskTests): boolean {
  const isOwnProgram = ({ path }: TestFile): boolean => failure.isProgram === true && namesProgramOf(failure, path);
  return (
    files.some((file) => isOfFile(failure, file) || isOwnProgram(file)) ||
    fixtures.some((path) => namesFixture(failure, path))
  );
}

/** Whether the failure is surely of a test that the task left alone, and not merely of none that it touched. */
function isOfOldTest({ name, where }: Failure, { tests, otherTests }: Known): boolean {
  if (name === undefined) return false;
  const isElsewhere = where !== undefined && otherTests.some((path) => isIn(where, path));
  return isElsewhere || tests.files.some(({ untouched }) => bestMatch(name, untouched) > 0);
}

export function judged(ran: Ran, known: Known): Judged {
  const { passed, exitCode, output, reports } = ran;
  const { tests, otherTests, before, after } = known;
  const counts = countsIn(plainOutput(output));
  const nothing = { passed, counts, shows: false, failing: [], newTestsPass: passed };
  if (passed || exitCode === null) return nothing;

  const reverted = known.reverted.map(({ path }) => path);
  const failures = [...failuresIn(output), ...reports.flatMap(failuresInReport)];
  const lacksPackage = lacksOthersModules(output, reverted);
  const showing = failures.filter((each) => isOfTask(each, tests) && (each.name !== undefined || !lacksPackage));
  const named = (some: Failure[]): string[] => [...new Set(some.map((each) => labelOf(each, tests.files)))];
  if (showing.length > 0) return { ...nothing, shows: true, failing: named(showing) };

  const complaint = whyCannotRun(ran);
  const lacksNewSource = reverted.some((path) => complaint?.includes(posix.basename(path)));
  if (lacksPackage || (complaint && !lacksNewSource)) return nothing;
  // This is the check's first run on the starting code, so any failure of it counts, as it would have at the start.
  if (!before) return { ...nothing, shows: true, failing: named(failures) };
  if (!before.passed) return nothing;

  const ranAll = counts !== undefined && counts.ran === after?.counts?.ran;
  // Something other than a test may fail, such as a threshold of coverage.
  const onlyOldFail = failures.length > 0 ? failures.every((each) => isOfOldTest(each, known)) : counts?.failed === 0;
  if (ranAll && onlyOldFail) return { ...nothing, newTestsPass: true };

  const isIdentified = (failure: Failure): boolean =>
    !failure.isProgram || otherTests.some((path) => namesProgramOf(failure, path));
  // A file that was put together from old code and new tests may itself be at fault.
  const isSpliced = known.reverted.some(({ text }) => text);
  const hasTests = tests.files.length > 0 || tests.fixtures.length > 0;
  return { ...nothing, shows: hasTests && !isSpliced && !failures.some(isIdentified) };
}

/** Sums up the runs of `count` checks. If some are missing and none showed the change, nothing is known. */
export function summedUp(runs: Judged[], count: number): Judged | undefined {
  const showing = runs.find(({ shows }) => shows);
  if (showing) return { ...showing, failing: showing.failing.slice(0, MAX_FAILING) };
  const told = runs.find(({ passed }) => !passed) ?? runs.find(({ counts }) => counts) ?? runs[0];
  if (!told || runs.length < count) return undefined;
  return { ...told, newTestsPass: runs.every(({ newTestsPass }) => newTestsPass) };
}
