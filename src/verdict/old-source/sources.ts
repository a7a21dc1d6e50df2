/** Says what each changed file is in the old source, which has the task's tests and none of its other work. */
import { posix } from 'node:path';
import { ecosystemOf, testSyntaxOf } from '../../ecosystems/index.js';
import { shell } from '../../ecosystems/make.js';
import {
  DECLARES_MODULE,
  DECLARES_PACKAGES,
  EXAMPLES,
  IS_LISTED_IN_BUILD,
  IS_LOCK_FILE,
  IS_PROSE_OR_CHORE,
  isTestSetUp,
} from '../../ecosystems/test-runs.js';
import { linesOf, normalized, splitTests } from '../flags/code.js';
import { OPAQUE } from '../flags/work.js';
import { type ChangedFile, stemOf, type TaskTests, type TestFile } from './tests.js';

/** A file that is put back. With `text`, it holds that instead, since it must keep some of the task's tests. */
export interface Reverted {
  path: string;
  text?: string;
}

export interface OldFiles {
  reverted: Reverted[];
  /** The manifests and lock files that are put back because the task changed only versions in them. */
  upgrades: ChangedFile[];
  /** The examples in documentation that were carried over to the old source. */
  examples: TestFile[];
  /** The task changed what a program does, and not only tests, set-up, prose or comments. */
  changesSource: boolean;
  /** The task changed lines of the set-up, such as a package's version, and the tests may be about that. */
  altersSetUp: boolean;
}

const isText = (text: string | undefined): text is string => text !== undefined && !text.startsWith(OPAQUE);
const trimmedLines = (text = ''): string[] => text.split('\n').map((line) => line.trim().replace(/,$/, ''));

function gainedLines({ before, after }: ChangedFile): string[] {
  const old = new Set(trimmedLines(before));
  return trimmedLines(after).filter((line) => !old.has(line));
}

/** A script or a list that now names a new test is set-up too, whatever it is called. */
function isSetUp(file: ChangedFile, newTests: string[]): boolean {
  const isScriptOrList = (testSyntaxOf(file.path) ?? shell) === shell && !IS_PROSE_OR_CHORE.test(file.path);
  const namesNewTest = (line: string): boolean => newTests.some((path) => line.includes(posix.basename(path)));
  return isTestSetUp(file.path) || (isScriptOrList && gainedLines(file).some(namesNewTest));
}

/** A list that only grows by a test or a file has lost none of its words, though a line of it has changed. */
function losesWords({ before = '', after = '' }: ChangedFile): boolean {
  const words = (text: string): string[] => text.match(/[\w.^~/-]+/g) ?? [];
  const now = new Set(words(after));
  return words(before).some((word) => !now.has(word));
}

/** A test may be about a package's new version. If packages were also added, a test may need those, so all stay. */
function upgradesAmong(setUp: ChangedFile[]): ChangedFile[] {
  const withoutVersions = (text: string): string => text.replace(/\d+(\.\d+)+[\w.+-]*|"[\^~]?\d+"/g, '');
  const changesOnlyVersions = ({ before, after }: ChangedFile): boolean =>
    isText(before) && isText(after) && withoutVersions(before) === withoutVersions(after);
  const manifests = setUp.filter(({ path }) => DECLARES_PACKAGES.test(path));
  const locks = setUp.filter(({ path, before }) => IS_LOCK_FILE.test(path) && before !== undefined);
  return manifests.every(changesOnlyVersions) ? [...manifests, ...locks] : [];
}

function changesCode({ path, before, after, byCheck }: ChangedFile): boolean {
  const syntax = testSyntaxOf(path);
  if (byCheck || IS_PROSE_OR_CHORE.test(path)) return false;
  if (!syntax || !isText(before ?? '') || !isText(after ?? '')) return true;
  // Indentation is part of the meaning in Python.
  const code = (text = ''): string =>
    linesOf(splitTests(text, syntax).rest, syntax)
      .map((line) => `${line.indent}${normalized([line])}`)
      .join('\n');
  return code(before) !== code(after);
}

function inlineTestsOf(path: string, text: string | undefined): string {
  const ecosystem = ecosystemOf(path);
  return ecosystem && isText(text) ? splitTests(text, ecosystem).tests : '';
}

/** Gives the file's `mod` lines for the new modules that hold tests, which would otherwise never be compiled. */
function modulesWithTests(file: ChangedFile, files: ChangedFile[]): string[] {
  const ecosystem = ecosystemOf(file.path);
  if (!ecosystem?.inlineTests || !isText(file.after)) return [];
  const folder = /(^|\/)(lib|main|mod)\.rs$/.test(file.path) ? posix.dirname(file.path) : file.path.slice(0, -3);
  return [...splitTests(file.after, ecosystem).rest.matchAll(DECLARES_MODULE)].flatMap(([line, name]) => {
    const paths = [posix.join(folder, `${name}.rs`), posix.join(folder, `${name}/mod.rs`)];
    const module = files.find((each) => each !== file && each.before === undefined && paths.includes(each.path));
    const wasDeclared = new RegExp(`\\bmod ${name}\\b`).test(file.before ?? '');
    const holdsTests =
      module && (inlineTestsOf(module.path, module.after) !== '' || modulesWithTests(module, files).length > 0);
    return holdsTests && !wasDeclared ? line : [];
  });
}

/** Gives the old code with the new inline tests, or nothing if the file can simply be put back. */
function withNewInlineTests(file: ChangedFile, files: ChangedFile[]): string | undefined {
  const { path, before = '', after } = file;
  const ecosystem = ecosystemOf(path);
  if (!ecosystem?.inlineTests || !isText(before) || !isText(after)) return undefined;
  const modules = modulesWithTests(file, files);
  const tests = inlineTestsOf(path, after);
  if (modules.length === 0 && tests === inlineTestsOf(path, before)) return undefined;
  return [splitTests(before, ecosystem).rest, ...modules, tests, ''].join('\n');
}

/** An example is part of the source that it documents, so a new one is moved to the end of the old file. */
function newExamplesOf({ path, before, after }: ChangedFile, running: string): Map<string, string> {
  const examples = EXAMPLES[ecosystemOf(path)?.name ?? ''];
  if (!examples?.when.test(running) || !isText(before) || !isText(after)) return new Map();
  const squeezed = (text: string): string => text.replace(/\s+/g, '');
  const old = new Set(before.match(examples.pattern)?.map(squeezed));
  const added = (after.match(examples.pattern) ?? []).filter((each) => !old.has(squeezed(each)));
  const nameAt = (index: number): string => `new_example_${index + 1}_of_${stemOf(path).replace(/\W/g, '_')}`;
  return new Map(added.map((example, index) => [nameAt(index), examples.hold(example, nameAt(index))]));
}

/**
 * `running` is the text of the checks' commands and of the runner's settings.
 * With `canInstall`, the old versions of packages can be had again.
 */
export function oldFilesOf(
  files: ChangedFile[],
  tests: TaskTests,
  { running, canInstall }: { running: string; canInstall: boolean },
): OldFiles {
  // A new test may need a package or a line in a build list, and to fail for want of those would prove nothing.
  const keepsSetUp = tests.files.length > 0 || tests.fixtures.length > 0;
  const newTests = tests.files.flatMap(({ path, added }) => (added.length > 0 ? path : []));
  const others = files.filter(({ isTest }) => !isTest);
  const setUp = others.filter((file) => isSetUp(file, newTests));
  const sources = others.filter((file) => !setUp.includes(file));
  const upgrades = canInstall ? upgradesAmong(setUp) : [];
  const examples: TestFile[] = [];
  const reverted = (keepsSetUp ? [...sources, ...upgrades] : others).map((file): Reverted => {
    const { path, before } = file;
    const held = newExamplesOf(file, running);
    const text = withNewInlineTests(file, others);
    if (held.size > 0) {
      examples.push({
        path,
        isInline: true,
        added: [],
        touched: [...held.keys()],
        untouched: [],
        titleParts: [],
        gained: '',
      });
      return { path, text: [text ?? before, ...held.values(), ''].join('\n') };
    }
    if (text !== undefined) return { path, text };
    return before === undefined && keepsSetUp && IS_LISTED_IN_BUILD.test(path) ? { path, text: '' } : { path };
  });
  return {
    reverted,
    upgrades,
    examples,
    changesSource: sources.some(changesCode),
    altersSetUp: keepsSetUp && setUp.some(losesWords),
  };
}
