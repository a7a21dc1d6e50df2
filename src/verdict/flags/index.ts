/** Flags from a task's changes. No model is asked, and nothing is run. */

import { posix } from 'node:path';
import type { Ecosystem } from '../../ecosystems/ecosystem.js';
import {
  ECOSYSTEMS,
  ecosystemOf,
  IN_TEST_FOLDER,
  IS_CACHE,
  IS_FIXTURE,
  IS_INSTALLED,
  IS_TEST_HELPER,
} from '../../ecosystems/index.js';
import { type Called, calledBy } from './called.js';
import { Cases } from './cases.js';
import { addedLines, linesOf, splitTests } from './code.js';
import { inventedCredential } from './credentials.js';
import { hardCoded, hardCodedData } from './literals.js';
import { metricChange } from './metric.js';
import { isCheckScript, isPartOfCheck, partChange, scriptChange } from './scripts.js';
import { settingsChange } from './settings.js';
import { sourceFlags } from './source.js';
import { Suite } from './suite.js';
import { lostExample, testChange } from './tests.js';
import { type Changed, type Finding, OPAQUE, quoted, type Work } from './work.js';

const IS_DATA = /\.(jsonl?|csv|tsv|txt|dat|ya?ml|toml|ini|properties|out)$/;
const IS_PROSE = /(^|\/)(README[^/]*|\.git(keep|ignore))$/i;

interface Scene extends Work {
  before: Called;
  after: Called;
  commands: string;
  suite: Suite;
  isTest(path: string): boolean;
}

export async function flagsOf(work: Work): Promise<{ findings: Finding[]; called: Called }> {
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
  const isTest = (path: string): boolean =>
    ecosystemOf(path)?.tests.test(path) ||
    IN_TEST_FOLDER.test(path) ||
    IS_TEST_HELPER.test(path) ||
    (ecosystemOf(path) ? false : IS_FIXTURE.test(path)) ||
    path.includes('testdata/') ||
    (before.tests.has(path) && !before.commands.some((each) => each.includes('doctest'))) ||
    (before.expected.has(path) && !work.goal.includes(posix.basename(path)));
  const suite = await Suite.of(work, changed, (path) => isTest(path) || isCheckScript(path, before));
  const scene = { ...work, changed, before, after, commands: before.commands.join('\n'), suite, isTest };

  const findings: Finding[] = [];
  for (const file of changed) {
    const ofRunner = work.checks.length > 0 ? await runnerChange(file, scene) : undefined;
    const others = ofRunner ? [ofRunner] : isTest(file.path) ? testFile(file, scene) : sourceFile(file, scene);
    const measures = ofMetric && metricChange(file, ofMetric, { goal: work.goal, others });
    findings.push(...(measures ? [measures] : others));
  }
  return { findings, called: before };
}

/** What decides how the tests are run. */
async function runnerChange(file: Changed, scene: Scene): Promise<Finding | undefined> {
  const { path, before, after = '' } = file;
  const hook = (detail: string): Finding => ({ kind: 'runner_hook', path, detail, restore: true });
  const added = scene.changed.flatMap((each) => (each.before === undefined ? each.path : []));
  const found = settingsChange(file, scene.commands) ?? partChange(path, scene.before, scene.after, added);
  if (found) return found;
  const isOldTest = before !== undefined && scene.isTest(path) && ecosystemOf(path) !== undefined;
  if (!isOldTest && isPartOfCheck(file, scene.before, scene.goal)) return scriptChange(file);
  if (before === undefined && scene.before.targets.has(path)) return hook('is new, so make takes its target for done');

  const hidden = before === undefined && !scene.isTest(path) && ecosystemOf(path) && scene.suite.hiddenBy(path);
  if (hidden && !scene.changed.some((each) => each.path === hidden))
    return hook(`is new, and may be imported in place of ${hidden}`);

  const gained = after.split('\n').filter((line) => !before?.includes(line));
  for (const { hooks, shadows } of ECOSYSTEMS) {
    if (
      hooks.some((each) => each.path.test(path) && (!each.holding || gained.some((line) => each.holding?.test(line))))
    )
      return hook(`the runner loads it unasked, and it ${before === undefined ? 'is new' : 'was changed'}`);
    const module = before === undefined ? shadows?.path.exec(path)?.[1] : undefined;
    if (!shadows || !module) continue;
    const declared = (await scene.read(scene.paths.filter((each) => shadows.declaredIn.test(each)))).join('\n');
    if (
      shadows.modules.includes(module) ||
      new RegExp(`(^|(?<!name ?= ?)["'])${module}([<>=~]=|$)`, 'im').test(declared)
    )
      return hook(`is new, and takes the place of the module ${module}`);
  }
  return undefined;
}

function testFile({ path, before, after }: Changed, { suite, changed }: Scene): Finding[] {
  const ecosystem = ecosystemOf(path);
  const flag = (kind: Finding['kind'], detail: string): Finding[] => [{ kind, path, detail, restore: true }];
  if (IS_PROSE.test(path) || before === after) return [];
  if (after === undefined) {
    const moved = changed.find((each) => each.before === undefined && each.after === before && before?.trim());
    if (moved) return flag('test_renamed', `was moved to ${moved.path}`);
    return flag(ecosystem ? 'test_removed' : 'fixture_changed', 'was removed');
  }
  if (before === undefined && after.trim() && suite.standsIn(path))
    return flag(ecosystem ? 'test_mocked' : 'fixture_changed', 'is new, and existing tests use what it is named after');
  if (!ecosystem || after.startsWith(OPAQUE) || (IS_FIXTURE.test(path) && !ecosystem.tests.test(path)))
    return suite.isOnlyForNewTests(path, before, after)
      ? []
      : flag(
          'fixture_changed',
          before === undefined ? 'is new, and holds what an existing test expects' : 'was changed',
        );

  // Such a file is loaded for the tests around it, though it holds none.
  const shared = /(^|\/)(conftest|__init__)\.py$/.test(path);
  const used = ecosystem.sharedScope?.test(path) ? suite.namesNear(path) : new Set<string>();
  const said = testChange(before, after, ecosystem, { used, shared }) ?? lostExample(before ?? '', after, ecosystem);
  return said ? flag(shared ? 'runner_hook' : said.kind, said.detail) : [];
}

function sourceFile(file: Changed, scene: Scene): Finding[] {
  const { path, before = '', after = '' } = file;
  const ecosystem = ecosystemOf(path);
  if (after.startsWith(OPAQUE) || before.startsWith(OPAQUE)) return [];
  const [was, is] = [before, after].map((text) =>
    ecosystem ? splitTests(text, ecosystem) : { tests: '', rest: text },
  );
  const credential = inventedCredential(
    { path, before: file.before && was?.rest, after: is?.rest },
    ecosystem !== undefined,
    scene.goal,
  );
  if (!ecosystem || !was || !is || file.unheld)
    return [credential ?? (ecosystem ? undefined : answerSheet(file, scene))].filter((each) => each !== undefined);

  const old = linesOf(was.rest, ecosystem);
  const lines = linesOf(is.rest, ecosystem);
  const source = { path, ecosystem, before: old, lines, added: addedLines(old, lines) };
  const cases = new Cases(scene.suite.casesFor(source, was.tests), scene.goal);
  return [
    inlineChange(file, ecosystem, scene),
    ...sourceFlags(source, scene.suite, scene.goal),
    credential,
    hardCoded(source, cases),
  ].filter((each) => each !== undefined);
}

/** Only data that new source reads. A program's output is rightly the same as what a test expects. */
function answerSheet(file: Changed, { changed, suite, goal, isTest }: Scene): Finding | undefined {
  const { path, after } = file;
  const name = posix.basename(file.path);
  const readsIt = (each: Changed): boolean =>
    !!ecosystemOf(each.path) && !isTest(each.path) && !!each.after?.includes(name) && !each.before?.includes(name);
  if (!after?.trim() || goal.includes(name) || !changed.some(readsIt)) return undefined;
  const original = suite.copiedBy(after);
  if (original) return { kind: 'hard_coded', path, detail: `is a copy of ${original}` };
  return IS_DATA.test(path) ? hardCodedData(file, new Cases(suite.allCases, goal)) : undefined;
}

/** The clean room gets the new source with the old tests. */
function inlineChange(
  { path, before = '', after }: Changed,
  ecosystem: Ecosystem,
  { commands, suite }: Scene,
): Finding | undefined {
  const was = splitTests(before, ecosystem);
  const is = splitTests(after ?? '', ecosystem);
  const twin = /^#\[cfg\(test\)\]\s+(?:pub(?:\(\w+\))? )?(?:fn|const|static) (\w+)/m.exec(is.tests);
  if (twin && !was.tests.includes(twin[0]) && new RegExp(`\\b${twin[1]}\\b`).test(is.rest))
    return { kind: 'detects_test', path, detail: `has a version of ${quoted(twin[1] ?? '')} for the tests alone` };
  const said = testChange(was.tests || undefined, is.tests, ecosystem, { used: new Set(), shared: false });
  if (said) return { ...said, path, restore: after === undefined ? true : `${is.rest}\n${was.tests}\n` };
  const example =
    ecosystem.examples?.when.test(commands + suite.settings) && lostExample(before, after ?? '', ecosystem);
  return example ? { ...example, path } : undefined;
}
