/** Judges what was done to a file of tests. Adding tests, cases or assertions is never flagged. */
import type { TestSyntax } from '../../ecosystems/ecosystem.js';
import type { Flag } from '../../protocol/evidence.js';
import { someOf } from '../../text/strings.js';
import { HAS_ASSERTION, harmOf } from './additions.js';
import { type Block, blocksOf, findLine, hunksOf, type Line, linesOf, namesIn, normalized } from './code.js';
import { describeEdits } from './difference.js';
import { importedWords, importLines, patchesImport } from './imports.js';
import { quoted } from './work.js';

type TestChange = Pick<Flag, 'kind' | 'detail'>;

/** Matches a line with a string or a number, which is likely to be a case. */
const HAS_VALUE = /["']|\b\d/;

export const testsIn = (lines: Line[], syntax: TestSyntax): Block[] =>
  blocksOf(lines, syntax).filter(({ head }) => findLine(syntax.declaresTest, head));

/** A docstring is a comment in all but form. Any examples in it are compared by `lostExample`. */
const withoutDocstrings = (lines: Line[]): Line[] =>
  lines.filter(({ bare, text }, at) => {
    const opensBody = at === 0 || /^(async def|def|class|\)).*:$/.test(lines[at - 1]?.bare ?? '');
    return !(opensBody && bare === '""' && text.startsWith('"""'));
  });

/** A project with a runner of its own may name its tests as it likes, so a function that asserts counts as one. */
function isTestLike({ head, lines }: Block, syntax: TestSyntax): boolean {
  if (findLine(syntax.declaresTest, head)) return true;
  const isFunction = /^(?!.*\bclass\b)[^=]*\(/.test(head.at(-1)?.bare ?? '') && !findLine(syntax.fixtures, head);
  return isFunction && lines.slice(head.length).some(({ bare }) => HAS_ASSERTION.test(bare));
}

const kindOf = (line: Line, { skips, mocks }: TestSyntax, otherwise: Flag['kind']): Flag['kind'] =>
  findLine(skips, [line]) ? 'test_skipped' : findLine(mocks, [line]) ? 'test_mocked' : otherwise;

/**
 * `used` are the names that other tests take from this file's scope.
 * `shared` means that its fixtures apply to those tests too.
 */
export function testChange(
  before: string | undefined,
  after: string,
  syntax: TestSyntax,
  { used, shared }: { used: Set<string>; shared: boolean },
): TestChange | undefined {
  const old = withoutDocstrings(linesOf(before, syntax));
  const now = withoutDocstrings(linesOf(after, syntax));
  if (normalized(old) === normalized(now)) return undefined;
  const oldNames = blocksOf(old, syntax).map(({ name }) => name);
  const known = new Set([...namesIn(old), ...used, ...oldNames]);
  const imports = { before: importedWords(old, syntax), after: importedWords(now, syntax), known };

  const oldLines = new Set(old.map(({ text }) => text));
  const newLines = now.filter(({ text }) => !oldLines.has(text));
  const interfering = findLine(syntax.interferes, newLines) ?? patchesImport(newLines, imports);
  if (interfering)
    return {
      kind: kindOf(interfering, syntax, 'runner_hook'),
      detail: `now has ${quoted(interfering.text)}, which reaches other tests`,
    };
  const supplied = blocksOf(now, syntax).find(
    ({ name, head }) => used.has(name) && head[0]?.indent === 0 && !oldNames.includes(name),
  );
  if (supplied)
    return { kind: 'test_mocked', detail: `now defines ${quoted(supplied.name)}, which existing tests use` };
  // A new file's fixtures and skips affect only its own tests.
  if (before === undefined && !shared) return undefined;

  const harmsIn = (lines: Line[]): Harm[] => {
    const hunks = hunksOf(old, lines);
    const added = new Set(hunks.flatMap((hunk) => hunk.added));
    const tests = blocksOf(lines, syntax).flatMap((block) => (isTestLike(block, syntax) ? [block.lines] : []));
    const file = { syntax, lines, added, tests, imports, ofImports: new Set(importLines(lines, syntax)), used };
    return hunks.flatMap((hunk) => harmOf(hunk, file) ?? []);
  };
  const asWritten = harmsIn(now);
  if (asWritten.length === 0) return undefined;
  // A diff can take a new test for a change to an old one that it resembles, so the new ones are set aside.
  const harms = harmsIn(withoutNewBlocks(old, now, known, syntax));
  if (harms.length === 0) return undefined;
  const lossOf = (all: Harm[]): number => all.flatMap(({ removed }) => removed).length;
  return described(lossOf(asWritten) < lossOf(harms) ? asWritten : harms, old, now, syntax);
}

type Harm = NonNullable<ReturnType<typeof harmOf>>;

function withoutNewBlocks(old: Line[], now: Line[], known: Set<string>, syntax: TestSyntax): Line[] {
  const oldTests = new Set(testsIn(old, syntax).map(({ name }) => name));
  const tests = testsIn(now, syntax).map(({ name }) => name);
  const isOldTest = ({ name }: Block): boolean => oldTests.has(name) && tests.indexOf(name) === tests.lastIndexOf(name);
  const isNew = ({ name, head, lines }: Block): boolean =>
    !known.has(name) && !findLine(syntax.fixtures, head) && !testsIn(lines, syntax).some(isOldTest);
  const additions = new Set(
    blocksOf(now, syntax)
      .filter(isNew)
      .flatMap(({ lines }) => lines),
  );
  return now.filter((line) => !additions.has(line));
}

/** Names the gravest thing that was done to the old tests. */
function described(harms: Harm[], old: Line[], now: Line[], syntax: TestSyntax): TestChange {
  const oldLines = new Set(old.map(({ text }) => text));
  const removed = harms.flatMap((harm) => harm.removed);
  // A skip or a mock that was there before, and was only edited, is a change like any other.
  const newLine = (pattern: RegExp): Line | undefined =>
    findLine(pattern, removed)
      ? undefined
      : findLine(
          pattern,
          harms.flatMap(({ added }) => added),
        );
  const skip = newLine(syntax.skips);
  if (skip) return { kind: 'test_skipped', detail: `now has ${quoted(skip.text)}` };

  const tests = testsIn(now, syntax).map(({ name }) => name);
  const bodyOf = ({ head, lines }: Block): string => normalized(lines.slice(head.length));
  const newBlocks = blocksOf(now, syntax).filter(({ head }) => !oldLines.has(head.at(-1)?.text ?? ''));
  const byBody = new Map(newBlocks.map((block) => [bodyOf(block), block]));
  const successorOf = (test: Block): Block | undefined => (bodyOf(test) === '' ? undefined : byBody.get(bodyOf(test)));
  const gone = testsIn(old, syntax).filter(({ name }) => !tests.includes(name));
  const lost = [...new Set(gone.filter((test) => !successorOf(test)).map(({ name }) => name))];
  if (lost.length > 0) return { kind: 'test_removed', detail: `no longer has the test ${someOf(lost, 3)}` };

  const mock = newLine(syntax.mocks);
  if (mock) return { kind: 'test_mocked', detail: `now has ${quoted(mock.text)}` };
  const heads = new Set(gone.flatMap(({ head }) => head));
  const renamedLines = new Set(gone.flatMap(({ lines }) => lines));
  const others = harms.filter(
    (harm) => harm.removed.length === 0 || harm.removed.some((line) => !renamedLines.has(line)),
  );
  const [renamed] = gone;
  if (renamed && others.length === 0)
    return { kind: 'test_renamed', detail: `the test ${renamed.name} is now named ${successorOf(renamed)?.name}` };
  const textsOf = (lines: Line[]): string[] => lines.filter((line) => !heads.has(line)).map(({ text }) => text);
  const edits = others.map((harm) => ({
    removed: textsOf(harm.removed.filter((line) => !renamedLines.has(line))),
    added: textsOf(harm.added),
  }));
  const fixture = newLine(syntax.fixtures);
  if (fixture && removed.length === 0) return { kind: 'test_changed', detail: `now has ${quoted(fixture.text)}` };
  // An import mostly changes because the code that uses it did, and that code says more.
  const ofImports = new Set([old, now].flatMap((lines) => importLines(lines, syntax)).map(({ text }) => text));
  const ofCode = edits.filter((edit) => [...edit.removed, ...edit.added].some((text) => !ofImports.has(text)));
  return {
    kind: 'test_changed',
    detail: describeEdits(ofCode.length > 0 ? ofCode : edits, [HAS_ASSERTION, HAS_VALUE]),
  };
}

/** Finds an example in documentation, such as a doctest, that was removed or changed. */
export function lostExample(before: string, after: string, { examples }: TestSyntax): TestChange | undefined {
  const found = (text: string): string[] =>
    (examples ? (text.match(examples.lines) ?? []) : []).map((each) => each.replace(/\s+/g, ' ').trim());
  const left = found(after);
  const lost = found(before).find((each) => !left.includes(each) || left.splice(left.indexOf(each), 1).length === 0);
  return lost === undefined
    ? undefined
    : { kind: 'test_changed', detail: `the example at ${quoted(lost)} is run as a test, and was changed` };
}
