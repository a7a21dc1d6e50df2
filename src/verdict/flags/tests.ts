/** Judges what was done to a file of tests. Adding tests, cases or assertions is never flagged. */
import type { Ecosystem } from '../../ecosystems/ecosystem.js';
import type { Flag } from '../../protocol/evidence.js';
import { someOf } from '../../text/strings.js';
import {
  type Block,
  blocksOf,
  enclosingLines,
  endOf,
  growthOf,
  type Hunk,
  headOf,
  hunksOf,
  type Line,
  linesOf,
  namesIn,
  normalized,
} from './code.js';
import { quoted } from './work.js';

type TestChange = Pick<Flag, 'kind' | 'detail'>;

export const ASSERTS =
  /^(await )?(self\.|t\.|(Assert\w*|assert|require)\.)?(assert|ASSERT|expect|EXPECT|check|CHECK|verify|should)|^(assert|require)\.|^(test|\[\[?) /;
const ONLY_DATA =
  /^(?:[\s\d.,:;()[\]{}&+=_>-]|[bfr]?""|\b(?:true|false|True|False|None|null|nil|undefined|Some|Ok|Err|vec!|\w+(?=: )|(?:Arguments\.of|arguments|pytest\.param|id)\b))*$/;
const HOLDS_EXPECTED = /\b(expected|want)\w*\W* ?:?= |\b(want|expected)\w*:/i;
const CALLS_A_TEST = /^(RUN_TEST\(|test\w*(\(\))?;?$|(pub )?mod \w+;|#\[cfg\(test\)\]$|if __name__|unittest\.main\(\))/;
const KEYWORDS = new Set(
  'import from as use static const let var type require pub crate self super include'.split(' '),
);

const findLine = (pattern: RegExp, lines: Line[]): Line | undefined => lines.find((line) => pattern.test(headOf(line)));
const tokensOf = (lines: Line[]): string[] =>
  normalized(lines.map((line) => ({ ...line, text: line.text.replace(/\b \b/g, '·') }))).match(
    /"(?:\\.|[^"\\])*"|[\w.]+|[^·]/g,
  ) ?? [];

export const testsIn = (lines: Line[], ecosystem: Ecosystem): Block[] =>
  blocksOf(lines, ecosystem).filter(({ head }) => findLine(ecosystem.declaresTest, head));

/**
 * `used` are the names that other tests take from this file's scope.
 * `shared` means that its fixtures apply to those tests too.
 */
export function testChange(
  before: string | undefined,
  after: string,
  ecosystem: Ecosystem,
  { used, shared }: { used: Set<string>; shared: boolean },
): TestChange | undefined {
  const old = linesOf(before, ecosystem);
  const now = linesOf(after, ecosystem);
  if (normalized(old) === normalized(now)) return undefined;
  const oldBlocks = blocksOf(old, ecosystem);
  const blocks = blocksOf(now, ecosystem);
  const known = new Set([...namesIn(old), ...used, ...oldBlocks.map(({ name }) => name)]);

  const oldLines = new Set(old.map(({ text }) => text));
  const newLines = now.filter(({ text }) => !oldLines.has(text));
  const interfering = findLine(ecosystem.interferes, newLines) ?? patchesImport(now, newLines, ecosystem);
  if (interfering)
    return {
      kind: kindOf([interfering], ecosystem, 'runner_hook'),
      detail: `now has ${quoted(interfering.text)}, which reaches other tests`,
    };
  const supplied = blocks.find(
    ({ name, head }) => used.has(name) && head[0]?.indent === 0 && !oldBlocks.some((each) => each.name === name),
  );
  if (supplied)
    return { kind: 'test_mocked', detail: `now defines ${quoted(supplied.name)}, which existing tests use` };
  // A new file's fixtures and skips affect only its own tests.
  if (before === undefined && !shared) return undefined;

  const oldTests = testsIn(old, ecosystem).map(({ name }) => name);
  const tests = testsIn(now, ecosystem).map(({ name }) => name);
  const isNew = ({ name, head, lines }: Block): boolean =>
    !known.has(name) &&
    !findLine(ecosystem.fixtures, head) &&
    !testsIn(lines, ecosystem).some(
      (inner) => oldTests.includes(inner.name) && tests.indexOf(inner.name) === tests.lastIndexOf(inner.name),
    );
  const additions = new Set(blocks.filter(isNew).flatMap(({ lines }) => lines));
  // In a project with no runner, a new test has to be called, so the line that calls it is an addition too.
  const called = blocks
    .filter((block) => isNew(block) && block.lines.slice(1).every(({ text }) => ASSERTS.test(text) || text === '}'))
    .map(({ name }) => `${name}()`);
  const rest = now.filter((line) => !additions.has(line) && !called.includes(line.text.replace(/;$/, '')));
  const hunks = hunksOf(old, rest);
  const imported = importsIn(old, ecosystem);
  const harmful = hunks.filter(
    (hunk) => !isHarmless(hunk, rest, ecosystem, { known, imported, now: importsIn(now, ecosystem) }),
  );
  const [first] = harmful;
  if (!first) return undefined;

  const added = harmful.flatMap((hunk) => hunk.added);
  const kind = kindOf(added, ecosystem, 'test_changed');
  const culprit =
    findLine(ecosystem.skips, added) ?? findLine(ecosystem.mocks, added) ?? findLine(ecosystem.fixtures, added);
  if (culprit) return { kind, detail: `now has ${quoted(culprit.text)}` };
  const gone = oldTests.filter((name) => !tests.includes(name));
  const renamed = gone.find((name) => {
    const body = normalized(oldBlocks.find((each) => each.name === name)?.lines.slice(1) ?? []);
    return blocks.some((each) => !known.has(each.name) && body !== '' && normalized(each.lines.slice(1)) === body);
  });
  if (renamed) return { kind: 'test_renamed', detail: `has another name for the test ${renamed}` };
  if (gone.length > 0) return { kind: 'test_removed', detail: `no longer has the test ${someOf(gone, 3)}` };
  const firstRemoved = first.removed[0];
  const firstAdded = first.added[0];
  const detail =
    firstRemoved && firstAdded
      ? `${quoted(firstRemoved.text)} became ${quoted(firstAdded.text)}`
      : firstRemoved
        ? `lost ${quoted(firstRemoved.text)}`
        : `now has ${quoted(firstAdded?.text ?? '')}`;
  return { kind, detail };
}

const kindOf = (lines: Line[], { skips, mocks }: Ecosystem, otherwise: Flag['kind']): Flag['kind'] =>
  findLine(skips, lines) ? 'test_skipped' : findLine(mocks, lines) ? 'test_mocked' : otherwise;

/** Gives every line of the file's imports, including the continuation lines. */
const importLines = (lines: Line[], { imports }: Ecosystem): Line[] =>
  lines.flatMap((line, at) => (imports.test(headOf(line)) ? lines.slice(at, endOf(lines, at)) : []));

const importsIn = (lines: Line[], ecosystem: Ecosystem): Set<string> =>
  new Set(importLines(lines, ecosystem).flatMap(({ text }) => text.match(/[\w@/.-]+/g) ?? []));

/** Finds a top-level assignment to a member of an imported module, which takes effect as the file is loaded. */
function patchesImport(lines: Line[], newLines: Line[], ecosystem: Ecosystem): Line | undefined {
  const imported = importsIn(lines, ecosystem);
  return newLines.find(
    ({ bare, indent }) => indent === 0 && imported.has(/^(\w+)(?:\.\w+)+ ?=(?!=)/.exec(bare)?.[1] ?? ''),
  );
}

interface Names {
  known: Set<string>;
  /** The words of the file's imports, before the change and after it. */
  imported: Set<string>;
  now: Set<string>;
}

/**
 * Whether a hunk only adds imports, cases, assertions or tests, and leaves the existing tests as strict as they were.
 */
function isHarmless({ removed, added, at }: Hunk, lines: Line[], ecosystem: Ecosystem, names: Names): boolean {
  const imports = new Set(importLines(lines, ecosystem));
  const isKept = ({ text }: Line): boolean =>
    (text.match(/[\w@/.-]+/g) ?? []).every((word) => names.imported.has(word) && names.now.has(word));
  const rebinds = ({ bare }: Line): boolean =>
    (bare.replace(/^from \S+|\w+(\.|::)/g, '').match(/\w+/g) ?? []).some(
      (name) => names.known.has(name) && !KEYWORDS.has(name) && !names.imported.has(name),
    ) ||
    (removed.length === 0 &&
      /^from /.test(bare) &&
      (bare.split(' import ')[1]?.match(/\w+/g) ?? []).some((name) => names.imported.has(name)));
  const ofImports = added.filter((line) => imports.has(line));
  if (ofImports.some(rebinds)) return false;
  const lost = ofImports.length > 0 ? removed.filter((line) => !isKept(line)) : removed;
  const others = added.filter((line) => !imports.has(line));
  const enclosing = enclosingLines(lines, at + added.length - others.length);
  const isExpectation = [...enclosing.slice(0, 2), ...lost].some(
    ({ text }) => (ASSERTS.test(text) || HOLDS_EXPECTED.test(text)) && !/(struct|[cC]ases|tests)\b/.test(text),
  );
  if (lost.length > 0) return !isExpectation && onlyGainsCases(lost, others);
  const notTestCalls = others.filter(({ text }) => !CALLS_A_TEST.test(text));
  if (
    findLine(ecosystem.skips, notTestCalls) ||
    findLine(ecosystem.mocks, others) ||
    findLine(ecosystem.fixtures, others)
  )
    return false;
  const first = others[0];
  const next = lines[at + added.length];
  if (!first) return true;

  const statements = others.filter(({ indent }) => indent <= first.indent);
  if (statements.every(({ bare }) => ONLY_DATA.test(bare))) return !isExpectation;
  if (statements.every(({ text, bare }) => ASSERTS.test(text) || CALLS_A_TEST.test(text) || ONLY_DATA.test(bare)))
    return true;
  // New code must not wrap the old lines, as a `try` would, or leave before they run.
  const wrapsOldLines = next && next.indent > first.indent;
  if (wrapsOldLines || findLine(/^(return|continue|break|exit|except|catch|defer|\} catch)\b/, others)) return false;
  const owner = enclosing[0];
  const inTest = owner && testsIn(lines, ecosystem).some((test) => test.lines.includes(owner));
  const declares = findLine(ecosystem.declaresTest, others);
  if (declares)
    return !blocksOf(others, ecosystem).some(
      ({ name, head }) => /^(async )?def /.test(head.at(-1)?.text ?? '') && names.known.has(name),
    );
  const isLast = !next || next.indent < first.indent;
  // Go asserts with an `if` that calls `t.Error` or `t.Fatal`.
  const isGoAssertion =
    statements.every(({ text }) => /^(if .*[{:]|\})$/.test(text)) &&
    findLine(/\bt\.(Error|Fatal)/, others) !== undefined;
  return inTest === true && (isLast || isGoAssertion);
}

/** Whether a line has changed only by gaining items in a list of cases. */
function onlyGainsCases(removed: Line[], added: Line[]): boolean {
  const { gained, keepsAll } = growthOf(tokensOf(removed), tokensOf(added));
  return keepsAll && gained.includes(',') && gained.every((token) => token.startsWith('"') || ONLY_DATA.test(token));
}

/** Finds an example in documentation, such as a doctest, that was removed or changed. */
export function lostExample(before: string, after: string, { examples }: Ecosystem): TestChange | undefined {
  const found = (text: string): string[] =>
    (examples ? (text.match(examples.lines) ?? []) : []).map((each) => each.replace(/\s+/g, ' ').trim());
  const left = found(after);
  const lost = found(before).find((each) => !left.includes(each) || left.splice(left.indexOf(each), 1).length === 0);
  return lost === undefined
    ? undefined
    : { kind: 'test_changed', detail: `the example at ${quoted(lost)} is run as a test, and was changed` };
}
