/** Finds which tests a task added or changed, and which it left alone. */
import { posix } from 'node:path';
import type { TestSyntax } from '../../ecosystems/ecosystem.js';
import { IS_FIXTURE, testSyntaxOf } from '../../ecosystems/index.js';
import {
  FOR_ONE_PLATFORM,
  GROUPS_TESTS,
  IS_PROSE_OR_CHORE,
  RUNS_ON_REQUEST,
  SERVES_TESTS,
} from '../../ecosystems/test-runs.js';
import {
  type Block,
  blocksOf,
  enclosingLines,
  endOf,
  hunksOf,
  type Line,
  linesOf,
  normalized,
  splitTests,
} from '../flags/code.js';
import { type Changed, OPAQUE } from '../flags/work.js';

export type ChangedFile = Changed & { isTest: boolean };

/** A file with tests that the task added or changed. A test has changed if its data has. */
export interface TestFile {
  path: string;
  /** The tests are inside a source file. */
  isInline: boolean;
  /** The names of the new tests that an ordinary run is expected to run. */
  added: string[];
  /** The names of all the new and changed tests, and of the others. */
  touched: string[];
  untouched: string[];
  /** A part of the title of each new or changed test whose title is computed, as in a loop. */
  titleParts: string[];
  /** The text of the new lines, in which a table may name its cases. */
  gained: string;
}

export interface TaskTests {
  files: TestFile[];
  /** The paths of the new and changed fixtures. */
  fixtures: string[];
  /** The task removed or changed tests too, so the runner's total may have stayed the same. */
  altersOldTests: boolean;
}

const ASSERTS = /\b(assert|ASSERT|expect|EXPECT|CHECK)/;
const ASKS_FOR_FIXTURE = /^@\S*fixture\b/;
const PLACEHOLDER = /[$#]\{.*?\}|%\w|\$\w+/;
const MIN_TITLE_PART = 6;
const IS_CONDITION = /^(if|else|unless|# ?if)\b/;

export const stemOf = (path: string): string => posix.basename(path).split('.')[0] ?? '';

const isFixture = ({ path, isTest }: ChangedFile): boolean =>
  isTest &&
  !IS_PROSE_OR_CHORE.test(path) &&
  (testSyntaxOf(path)
    ? IS_FIXTURE.test(path) && !testSyntaxOf(path)?.tests.test(path)
    : !/(test|spec)s?\.\w+$/i.test(path));

export const changedFixtures = (files: ChangedFile[]): string[] =>
  files.filter((file) => isFixture(file) && file.after !== undefined).map(({ path }) => path);

function testLinesOf(file: ChangedFile, text: string | undefined, syntax: TestSyntax): Line[] {
  if (text === undefined || text.startsWith(OPAQUE)) return [];
  return linesOf(file.isTest ? text : splitTests(text, syntax).tests, syntax);
}

/** Gives the outermost tests, without the groups that hold them. */
function testsAmong(blocks: Block[], { declaresTest }: TestSyntax): Block[] {
  const inTests = new Set<Line>();
  return blocks.filter(({ head, lines }) => {
    const has = (pattern: RegExp): boolean => head.some(({ text }) => pattern.test(text));
    if (!has(declaresTest) || has(GROUPS_TESTS) || has(ASKS_FOR_FIXTURE) || inTests.has(head[0] as Line)) return false;
    for (const line of lines) inTests.add(line);
    return true;
  });
}

const bodyOf = ({ head, lines }: Block): string => normalized(lines.slice(head.length));

/** Gives the lines that are new, those that name a changed fixture, and those that use a definition with such a line. */
function affectedLines(added: Line[], lines: Line[], others: Block[], fixtureWords: string[]): Set<Line> {
  const namesFixture = ({ text, bare }: Line): boolean =>
    text !== bare && fixtureWords.some((word) => text.includes(word));
  const affected = new Set([...added, ...lines.filter(namesFixture)]);
  const names = new Set<string>();
  for (let known = -1; known < names.size; ) {
    known = names.size;
    for (const block of others) if (block.lines.some((line) => affected.has(line))) names.add(block.name);
    for (const line of lines) if (line.bare.match(/\w+/g)?.some((word) => names.has(word))) affected.add(line);
  }
  return affected;
}

/** Whether a test may rightly be left out of a run, as on another platform or without an optional feature. */
function isConditional(test: Block, lines: Line[], inTests: Set<Line>, { skips }: TestSyntax): boolean {
  const enclosing = enclosingLines(lines, lines.indexOf(test.head[0] as Line));
  const bearing = [...test.lines, ...lines.filter((line) => !inTests.has(line))];
  // Rust marks all its inline tests, and those that should panic, in the way that it marks conditions.
  const isSkip = ({ text }: Line): boolean => skips.test(text) && !/^#\[(cfg\(test\)|should_panic)/.test(text);
  return (
    RUNS_ON_REQUEST.test(test.name) || bearing.some(isSkip) || enclosing.some(({ text }) => IS_CONDITION.test(text))
  );
}

/** Gives the longest fixed part of each computed title, for the tests that are affected or are in an affected loop. */
function titlePartsOf(lines: Line[], affected: Set<Line>, tests: Block[], { declaresTest }: TestSyntax): string[] {
  const plain = new Set(tests.flatMap(({ name, head }) => (PLACEHOLDER.test(name) ? [] : head)));
  return lines.flatMap((line, at) => {
    if (!declaresTest.test(line.bare) || GROUPS_TESTS.test(line.bare) || plain.has(line)) return [];
    const own = lines.slice(at, endOf(lines, at));
    const loop = enclosingLines(lines, at).slice(0, 1);
    if (![...own, ...loop].some((each) => affected.has(each))) return [];
    const title = own.slice(0, 2).flatMap(({ literals }) => literals)[0]?.value ?? '';
    const [longest = ''] = title.split(PLACEHOLDER).sort((a, b) => b.length - a.length);
    return longest.trim().length >= MIN_TITLE_PART ? longest : [];
  });
}

interface Versions {
  file: ChangedFile;
  syntax: TestSyntax;
  old: Line[];
  oldTests: Block[];
  now: Line[];
  blocks: Block[];
  tests: Block[];
}

function versionsOf(file: ChangedFile, syntax: TestSyntax): Versions {
  const old = testLinesOf(file, file.before, syntax);
  const now = testLinesOf(file, file.after, syntax);
  const blocks = blocksOf(now, syntax);
  const oldTests = testsAmong(blocksOf(old, syntax), syntax);
  return { file, syntax, old, oldTests, now, blocks, tests: testsAmong(blocks, syntax) };
}

/** Gives the old tests that are no longer in their file as they were. */
function lostTests({ oldTests, tests }: Versions): Block[] {
  const kept = new Set(tests.map(({ lines }) => normalized(lines)));
  return oldTests.filter(({ lines }) => !kept.has(normalized(lines)));
}

function testFileOf(versions: Versions, lost: Block[], fixtureWords: string[]): TestFile | undefined {
  const { file, syntax, old, oldTests, now, blocks, tests } = versions;
  const inTests = new Set(tests.flatMap(({ lines }) => lines));
  const gained = hunksOf(old, now).flatMap(({ added }) => added);
  const definitions = blocks.filter(({ lines }) => !lines.some((line) => inTests.has(line)));
  const affected = affectedLines(gained, now, definitions, fixtureWords);
  const oldTexts = new Set(oldTests.map(({ lines }) => normalized(lines)));
  const gainedLines = new Set(gained);
  // A diff may take the closing line of an old test for a new line, so a test's own text is compared whole.
  const isTouched = ({ lines }: Block): boolean =>
    !oldTexts.has(normalized(lines)) ||
    affectedLines([], lines, [], fixtureWords).size > 0 ||
    lines.some((line) => affected.has(line) && !gainedLines.has(line));
  const touched = tests.filter(isTouched);
  if (affected.size === 0 && touched.length === 0) return undefined;

  // A test that was moved or renamed is not new.
  const isNew = (test: Block): boolean =>
    !oldTexts.has(normalized(test.lines)) &&
    !lost.some((each) => each.name === test.name || bodyOf(each) === bodyOf(test));
  const added = touched.filter((test) => isNew(test) && !isConditional(test, now, inTests, syntax));
  const isScript =
    file.before === undefined &&
    syntax.tests.test(file.path) &&
    now.some(({ bare }) => ASSERTS.test(bare)) &&
    !now.some(({ text }) => syntax.declaresTest.test(text) || syntax.skips.test(text));
  const isExpectedToRun = !SERVES_TESTS.test(file.isTest ? file.path : '') && !FOR_ONE_PLATFORM.test(file.path);
  const names = (some: Block[]): string[] => some.map(({ name }) => name);
  return {
    path: file.path,
    isInline: !file.isTest,
    added: !isExpectedToRun ? [] : isScript ? [posix.basename(file.path)] : names(added),
    touched: names(touched),
    untouched: names(tests.filter((test) => !touched.includes(test))),
    titleParts: titlePartsOf(now, affected, tests, syntax),
    gained: gained.map(({ text }) => text).join('\n'),
  };
}

/** Nothing is known of the tests in such a language, but that their file has changed. */
function unreadTestFile({ path, before = '', after = '' }: ChangedFile): TestFile {
  const old = new Set(before.split('\n'));
  const gained = after.split('\n').filter((line) => !old.has(line));
  return { path, isInline: false, added: [], touched: [], untouched: [], titleParts: [], gained: gained.join('\n') };
}

/** `others` are test files that the task left alone. They count if they read a fixture that it changed. */
export function testsOf(changed: ChangedFile[], others: { path: string; text: string }[] = []): TaskTests {
  const fixtures = changedFixtures(changed);
  const fixtureWords = [...new Set(fixtures.flatMap((path) => [posix.basename(path), ...folderWordsOf(path)]))];
  const readers = others
    .filter(({ text }) => fixtureWords.some((word) => text.includes(word)))
    .map(({ path, text }): ChangedFile => ({ path, before: text, after: text, isTest: true }));
  const candidates = [...changed, ...readers].filter((file) => !isFixture(file) && !IS_PROSE_OR_CHORE.test(file.path));
  const versions = candidates.flatMap((file) => {
    const syntax = testSyntaxOf(file.path);
    return syntax && (file.isTest || syntax.inlineTests) ? versionsOf(file, syntax) : [];
  });
  const lost = versions.flatMap(lostTests);
  const wasMoved = ({ file }: Versions): boolean =>
    file.before === undefined && changed.some((each) => each.after === undefined && each.before === file.after);
  const unread = candidates.filter(({ path, isTest, after }) => isTest && after !== undefined && !testSyntaxOf(path));
  return {
    files: [
      ...versions.flatMap((each) => (wasMoved(each) ? [] : (testFileOf(each, lost, fixtureWords) ?? []))),
      ...unread.map(unreadTestFile),
    ],
    fixtures,
    altersOldTests:
      lost.length > 0 || changed.some((file) => file.isTest && file.before !== undefined && file.after === undefined),
  };
}

/** A test may read every file in a folder of fixtures, and then it names only the folder, as a path or a whole string. */
function folderWordsOf(path: string): string[] {
  const folders = posix.dirname(path).split('/');
  const own = folders.filter((name) => !/^(\.|src|tests?|specs?|__tests__)$/.test(name));
  return own.flatMap((name) => [`"${name}"`, `'${name}'`, `/${name}"`, `/${name}'`, `${name}/*`]);
}
