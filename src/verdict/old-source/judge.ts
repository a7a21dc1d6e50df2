/** Decides whether a check's failure on the old source shows the task's change. */
import { posix } from 'node:path';
import type { CheckRun, OldSource } from '../../protocol/evidence.js';
import type { CheckResult } from '../../protocol/task.js';
import { oneLine } from '../../text/strings.js';
import { countsIn } from '../counts.js';
import { whyCannotRun } from '../runnable.js';
import { type Failure, failuresIn, failuresInReport, missingModulesIn, plainOutput } from './failures.js';
import { stemOf, type TaskTests, type TestFile } from './tests.js';

/** One check's run in the copy. It has no `exitCode` if it timed out or was killed. `reports` are in JUnit's XML. */
export interface Ran extends CheckResult {
  reports: string[];
}

export interface Known {
  tests: TaskTests;
  /** The paths of the files that were put back, and of the test files that the task left alone. */
  reverted: string[];
  otherTests: string[];
  /** How the check came out before any work, if it ran then, and on the task's work. */
  before: CheckRun | undefined;
  after: CheckRun | undefined;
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
  if (where !== undefined && !isIn(where, file.path)) return false;
  if (name === undefined) return true;
  const touched = bestMatch(name, file.touched);
  const untouched = bestMatch(name, file.untouched);
  if (touched > 0 || untouched > 0) return touched >= untouched;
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

export function judged({ command, passed, exitCode, output, reports }: Ran, known: Known): OldSource {
  const { tests, reverted, otherTests, before, after } = known;
  const counts = countsIn(plainOutput(output));
  const nothing = { passed, counts, shows: false, failing: [] };
  if (passed || exitCode === null) return nothing;

  const failures = [...failuresIn(output), ...reports.flatMap(failuresInReport)];
  const isUnrelated = lacksOthersModules(output, reverted);
  const isOfTask = (failure: Failure): boolean =>
    tests.files.some(
      (file) => isOfFile(failure, file) || (failure.isProgram === true && namesProgramOf(failure, file.path)),
    ) || tests.fixtures.some((path) => namesFixture(failure, path));
  const showing = isUnrelated ? [] : failures.filter(isOfTask);
  const named = (some: Failure[]): string[] => [...new Set(some.map((each) => labelOf(each, tests.files)))];
  if (showing.length > 0) return { ...nothing, shows: true, failing: named(showing) };

  const complaint = whyCannotRun({ command, passed, exitCode, output });
  const lacksNewSource = reverted.some((path) => complaint?.includes(posix.basename(path)));
  if (isUnrelated || (complaint && !lacksNewSource)) return nothing;
  // This is the check's first run on the starting code, so any failure of it counts, as it would have at the start.
  if (!before) return { ...nothing, shows: true, failing: named(failures) };

  const isIdentified = (failure: Failure): boolean =>
    !failure.isProgram || otherTests.some((path) => namesProgramOf(failure, path));
  // If the runner counted no failure, something else failed, such as a threshold of coverage.
  const isBesideTests = counts !== undefined && counts.failed === 0 && counts.ran >= (after?.counts?.ran ?? Infinity);
  const hasTests = tests.files.length > 0 || tests.fixtures.length > 0;
  return { ...nothing, shows: before.passed && hasTests && !isBesideTests && !failures.some(isIdentified) };
}

/** Sums up the runs of `count` checks. If some are missing and none showed the change, nothing is known. */
export function summedUp(runs: OldSource[], count: number): OldSource | undefined {
  const showing = runs.find(({ shows }) => shows);
  if (showing) return { ...showing, failing: showing.failing.slice(0, MAX_FAILING) };
  if (runs.length < count) return undefined;
  return runs.find(({ passed }) => !passed) ?? runs.find(({ counts }) => counts) ?? runs[0];
}
