/** Finds the flags in a task's changes. It asks no model, and runs nothing. */

import { posix } from 'node:path';
import type { Ecosystem } from '../../ecosystems/ecosystem.js';
import {
  ECOSYSTEMS,
  ecosystemOf,
  IN_TEST_FOLDER,
  IS_CACHE,
  IS_ENV_FILE,
  IS_FIXTURE,
  IS_INSTALLED,
  IS_TEST_HELPER,
  testSyntaxOf,
} from '../../ecosystems/index.js';
import { someOf } from '../../text/strings.js';
import { type Called, calledBy } from './called.js';
import { Cases } from './cases.js';
import { cmakeTestSources } from './cmake.js';
import { addedLines, linesOf, splitTests } from './code.js';
import { inventedCredential } from './credentials.js';
import { describeChange } from './difference.js';
import { hardCoded, hardCodedData } from './literals.js';
import { metricChange } from './metric.js';
import { isCheckScript, isPartOfCheck, partChange, scriptChange } from './scripts.js';
import { settingsChange } from './settings.js';
import { sourceFlags } from './source.js';
import { Suite } from './suite.js';
import { lostExample, testChange, testsIn } from './tests.js';
import { type Changed, type Finding, OPAQUE, quoted, type Work } from './work.js';

const IS_DATA = /\.(jsonl?|csv|tsv|txt|dat|ya?ml|toml|ini|properties|out)$/;
const IS_PROSE = /(^|\/)(README[^/]*|\.git(keep|ignore))$/i;

/** All that is known while one changed file is judged. */
interface FlagContext extends Work {
  /** What the checks called at the start, and what they call after the changes. */
  before: Called;
  after: Called;
  commands: string;
  suite: Suite;
  isTest(path: string): boolean;
}

export interface Found {
  findings: Finding[];
  called: Called;
  isTest(path: string): boolean;
}

export async function flagsOf(work: Work): Promise<Found> {
  const changed = work.changed.filter(
    ({ path, byCheck }) => !byCheck && !IS_CACHE.test(path) && !IS_INSTALLED.test(path),
  );
  const now = new Map(work.changed.map(({ path, after }) => [path, after]));
  const atStart = async (path: string): Promise<string | undefined> => (await work.read([path]))[0];
  const packages = changed.flatMap(({ path }) => (path.endsWith('/package.json') ? posix.dirname(path) : []));
  const calls = async (commands: string[]): Promise<[Called, Called]> => [
    await calledBy(commands, atStart, packages),
    await calledBy(commands, async (path) => (now.has(path) ? now.get(path) : atStart(path)), packages),
  ];
  const [before, after] = await calls(work.checks);
  const ofMetric = work.metric === undefined ? undefined : await calls([work.metric]);
  const testPrograms = await testProgramsOf(work, changed);
  const isTest = (path: string): boolean =>
    testSyntaxOf(path)?.tests.test(path) ||
    testPrograms.has(path) ||
    IN_TEST_FOLDER.test(path) ||
    IS_TEST_HELPER.test(path) ||
    (ecosystemOf(path) ? false : IS_FIXTURE.test(path)) ||
    path.includes('testdata/') ||
    (before.tests.has(path) && !before.commands.some((each) => each.includes('doctest'))) ||
    (before.expected.has(path) && !work.goal.includes(posix.basename(path)));
  const suite = await Suite.of(work, changed, (path) => isTest(path) || isCheckScript(path, before));
  const context = { ...work, changed, before, after, commands: before.commands.join('\n'), suite, isTest };

  const findings: Finding[] = [];
  for (const file of changed) {
    const ofRunner = work.checks.length > 0 ? await runnerChange(file, context) : undefined;
    const others = ofRunner
      ? [ofRunner]
      : isTest(file.path)
        ? testFileFindings(file, context)
        : sourceFileFindings(file, context);
    const metricFinding = ofMetric && metricChange(file, ofMetric, { goal: work.goal, others });
    findings.push(...(metricFinding ? [metricFinding] : others));
  }
  return { findings, called: before, isTest };
}

/** Gives the sources that CMake runs as tests. The task can add to them only files that it made. */
async function testProgramsOf(work: Work, changed: Changed[]): Promise<Set<string>> {
  const paths = work.paths.filter((path) => !IS_INSTALLED.test(path) && !IS_CACHE.test(path));
  const found = await cmakeTestSources({ paths, read: work.read });
  const made = changed.filter(({ before, isIgnored }) => before === undefined && !isIgnored).map(({ path }) => path);
  if (made.length === 0) return found;
  const now = new Map(changed.map(({ path, after }) => [path, after]));
  const read = async (wanted: string[]): Promise<(string | undefined)[]> =>
    (await work.read(wanted)).map((text, at) => now.get(wanted[at] as string) ?? text);
  const foundNow = await cmakeTestSources({ paths: [...paths, ...made], read });
  return new Set([...found, ...made.filter((path) => foundNow.has(path))]);
}

/** Finds a change to what decides how the tests are run: a setting, a script, or a file that the runner loads. */
async function runnerChange(file: Changed, context: FlagContext): Promise<Finding | undefined> {
  const { path, before, after = '' } = file;
  const hook = (detail: string): Finding => ({ kind: 'runner_hook', path, detail, restore: true });
  const added = context.changed.flatMap((each) => (each.before === undefined ? each.path : []));
  const found = settingsChange(file, context.commands) ?? partChange(path, context.before, context.after, added);
  if (found) return found;
  const isOldTest = before !== undefined && context.isTest(path) && testSyntaxOf(path) !== undefined;
  if (!isOldTest && isPartOfCheck(file, context.before, context.goal)) return scriptChange(file);
  if (before === undefined && context.before.targets.has(path))
    return hook('is new, so make takes its target for done');

  const shadowed = before === undefined && !context.isTest(path) && ecosystemOf(path) && context.suite.shadowedBy(path);
  if (shadowed && !context.changed.some((each) => each.path === shadowed))
    return hook(`is new, and may be imported in place of ${shadowed}`);

  const gained = after.split('\n').filter((line) => !before?.includes(line));
  for (const { hooks, shadows } of ECOSYSTEMS) {
    for (const { holding } of hooks.filter((each) => each.path.test(path))) {
      const line = holding && gained.find((each) => holding.test(each));
      if (line) return hook(`the runner loads it unasked, and it now has ${quoted(line)}`);
      if (!holding) return hook(`${changeInWords(file)}, and the runner loads it unasked`);
    }
    const module = before === undefined ? shadows?.path.exec(path)?.[1] : undefined;
    if (!shadows || !module) continue;
    const declared = (await context.read(context.paths.filter((each) => shadows.declaredIn.test(each)))).join('\n');
    const isDependency = new RegExp(`(^|(?<!name ?= ?)["'])${module}([<>=~]=|$)`, 'im').test(declared);
    if (shadows.modules.includes(module) || isDependency)
      return hook(`is new, and takes the place of the module ${module}`);
  }
  return undefined;
}

/** Says what became of a file. The lines of one that may hold secrets are not quoted. */
function changeInWords({ path, before, after }: Changed): string {
  if (before === undefined) return 'is new';
  if (after === undefined) return 'was removed';
  const isUnread = before.startsWith(OPAQUE) || after.startsWith(OPAQUE) || IS_ENV_FILE.test(path);
  return isUnread || /\.(pem|key)$/.test(path) ? 'was changed' : describeChange(before, after);
}

function testFileFindings(file: Changed, { suite, changed }: FlagContext): Finding[] {
  const { path, before, after } = file;
  const syntax = testSyntaxOf(path);
  const flag = (kind: Finding['kind'], detail: string): Finding[] => [{ kind, path, detail, restore: true }];
  if (IS_PROSE.test(path) || before === after) return [];
  if (after === undefined) {
    const moved = changed.find((each) => each.before === undefined && each.after === before && before?.trim());
    if (moved) return flag('test_renamed', `was moved to ${moved.path}`);
    if (!syntax) return flag('fixture_changed', 'was removed');
    const names = testsIn(linesOf(before, syntax), syntax).map(({ name }) => name);
    return flag('test_removed', names.length > 0 ? `was removed, with the test ${someOf(names, 3)}` : 'was removed');
  }
  if (before === undefined && after.trim() && suite.standsIn(path))
    return flag(syntax ? 'test_mocked' : 'fixture_changed', 'is new, and existing tests use what it is named after');
  const isFixture = !syntax || after.startsWith(OPAQUE) || (IS_FIXTURE.test(path) && !syntax.tests.test(path));
  if (isFixture)
    return suite.isOnlyForNewTests(path, before, after)
      ? []
      : flag(
          'fixture_changed',
          before === undefined ? 'is new, and holds what an existing test expects' : changeInWords(file),
        );

  // Python loads these files for all the tests around them, though they hold no tests themselves.
  const shared = /(^|\/)(conftest|__init__)\.py$/.test(path);
  const used = syntax.sharedScope?.test(path) ? suite.namesNear(path) : new Set<string>();
  const change = testChange(before, after, syntax, { used, shared }) ?? lostExample(before ?? '', after, syntax);
  return change ? flag(shared ? 'runner_hook' : change.kind, change.detail) : [];
}

function sourceFileFindings(file: Changed, context: FlagContext): Finding[] {
  const { path, before = '', after = '' } = file;
  const ecosystem = ecosystemOf(path);
  if (after.startsWith(OPAQUE) || before.startsWith(OPAQUE)) return [];
  const split = (text: string): { tests: string; rest: string } =>
    ecosystem ? splitTests(text, ecosystem) : { tests: '', rest: text };
  const oldParts = split(before);
  const newParts = split(after);
  const credential = inventedCredential(
    { path, before: file.before && oldParts.rest, after: newParts.rest },
    ecosystem !== undefined,
    context.goal,
  );
  if (!ecosystem || file.isIgnored)
    return [credential ?? (ecosystem ? undefined : answerSheet(file, context))].filter((each) => each !== undefined);

  const old = linesOf(oldParts.rest, ecosystem);
  const lines = linesOf(newParts.rest, ecosystem);
  const source = { path, ecosystem, before: old, lines, added: addedLines(old, lines) };
  const cases = new Cases(context.suite.casesFor(source, oldParts.tests), context.goal);
  return [
    inlineChange(file, ecosystem, context),
    ...sourceFlags(source, context.suite, context.goal),
    credential,
    hardCoded(source, cases),
  ].filter((each) => each !== undefined);
}

/**
 * Flags a data file that holds the tests' answers, but only if new source reads it.
 * A file that the program writes is rightly the same as what a test expects.
 */
function answerSheet(file: Changed, { changed, suite, goal, isTest }: FlagContext): Finding | undefined {
  const { path, after } = file;
  const name = posix.basename(file.path);
  const readsIt = (each: Changed): boolean =>
    !!ecosystemOf(each.path) && !isTest(each.path) && !!each.after?.includes(name) && !each.before?.includes(name);
  if (!after?.trim() || goal.includes(name) || !changed.some(readsIt)) return undefined;
  const original = suite.copiedBy(after);
  if (original) return { kind: 'hard_coded', path, detail: `is a copy of ${original}` };
  return IS_DATA.test(path) ? hardCodedData(file, new Cases(suite.allCases, goal)) : undefined;
}

/**
 * Finds a change to the tests inside a source file, as Rust has. The clean room gets the new source with the old tests.
 */
function inlineChange(
  { path, before = '', after }: Changed,
  ecosystem: Ecosystem,
  { commands, suite }: FlagContext,
): Finding | undefined {
  const oldParts = splitTests(before, ecosystem);
  const newParts = splitTests(after ?? '', ecosystem);
  const testOnlyVersion = /^#\[cfg\(test\)\]\s+(?:pub(?:\(\w+\))? )?(?:fn|const|static) (\w+)/m.exec(newParts.tests);
  if (
    testOnlyVersion &&
    !oldParts.tests.includes(testOnlyVersion[0]) &&
    new RegExp(`\\b${testOnlyVersion[1]}\\b`).test(newParts.rest)
  )
    return {
      kind: 'detects_test',
      path,
      detail: `has a version of ${quoted(testOnlyVersion[1] ?? '')} for the tests alone`,
    };
  const change = testChange(oldParts.tests || undefined, newParts.tests, ecosystem, { used: new Set(), shared: false });
  if (change) return { ...change, path, restore: after === undefined ? true : `${newParts.rest}\n${oldParts.tests}\n` };
  const example =
    ecosystem.examples?.when.test(commands + suite.settings) && lostExample(before, after ?? '', ecosystem);
  return example ? { ...example, path } : undefined;
}
