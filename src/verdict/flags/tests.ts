/** What was done to a file of tests. Adding tests, cases or assertions is never a flag. */
import type { Ecosystem } from '../../ecosystems/ecosystem.js';
import type { Flag } from '../../protocol/evidence.js';
import { someOf } from '../../text/strings.js';
import {
  above,
  type Block,
  blocksOf,
  endOf,
  gist,
  type Hunk,
  headOf,
  hunksOf,
  type Line,
  linesOf,
  namesIn,
} from './code.js';
import { quoted } from './work.js';

type Said = Pick<Flag, 'kind' | 'detail'>;

export const ASSERTS =
  /^(await )?(self\.|t\.|(Assert\w*|assert|require)\.)?(assert|ASSERT|expect|EXPECT|check|CHECK|verify|should)|^(assert|require)\.|^(test|\[\[?) /;
const ONLY_DATA =
  /^(?:[\s\d.,:;()[\]{}&+=_>-]|[bfr]?""|\b(?:true|false|True|False|None|null|nil|undefined|Some|Ok|Err|vec!|\w+(?=: )|(?:Arguments\.of|arguments|pytest\.param|id)\b))*$/;
const HOLDS_EXPECTED = /\b(expected|want)\w*\W* ?:?= |\b(want|expected)\w*:/i;
const CALLS_A_TEST = /^(RUN_TEST\(|test\w*(\(\))?;?$|(pub )?mod \w+;|#\[cfg\(test\)\]$|if __name__|unittest\.main\(\))/;
const KEYWORDS = new Set(
  'import from as use static const let var type require pub crate self super include'.split(' '),
);

const has = (pattern: RegExp, lines: Line[]): Line | undefined => lines.find((line) => pattern.test(headOf(line)));
const tokensOf = (lines: Line[]): string[] =>
  gist(lines.map((line) => ({ ...line, text: line.text.replace(/\b \b/g, '·') }))).match(
    /"(?:\\.|[^"\\])*"|[\w.]+|[^·]/g,
  ) ?? [];

export const testsIn = (lines: Line[], ecosystem: Ecosystem): Block[] =>
  blocksOf(lines, ecosystem).filter(({ head }) => has(ecosystem.declaresTest, head));

/** `used` are the names that other tests take from this file's scope. A `shared` file's fixtures reach those tests too. */
export function testChange(
  before: string | undefined,
  after: string,
  ecosystem: Ecosystem,
  { used, shared }: { used: Set<string>; shared: boolean },
): Said | undefined {
  const old = linesOf(before, ecosystem);
  const now = linesOf(after, ecosystem);
  if (gist(old) === gist(now)) return undefined;
  const oldBlocks = blocksOf(old, ecosystem);
  const blocks = blocksOf(now, ecosystem);
  const known = new Set([...namesIn(old), ...used, ...oldBlocks.map(({ name }) => name)]);

  const oldLines = new Set(old.map(({ text }) => text));
  const fresh = now.filter(({ text }) => !oldLines.has(text));
  const reaching = has(ecosystem.interferes, fresh) ?? patchesImport(now, fresh, ecosystem);
  if (reaching)
    return {
      kind: kindOf([reaching], ecosystem, 'runner_hook'),
      detail: `now has ${quoted(reaching.text)}, which reaches other tests`,
    };
  const supplied = blocks.find(
    ({ name, head }) => used.has(name) && head[0]?.indent === 0 && !oldBlocks.some((each) => each.name === name),
  );
  if (supplied)
    return { kind: 'test_mocked', detail: `now defines ${quoted(supplied.name)}, which existing tests use` };
  // A new file's fixtures and skips concern only its own tests.
  if (before === undefined && !shared) return undefined;

  const oldTests = testsIn(old, ecosystem).map(({ name }) => name);
  const tests = testsIn(now, ecosystem).map(({ name }) => name);
  const isNew = ({ name, head, lines }: Block): boolean =>
    !known.has(name) &&
    !has(ecosystem.fixtures, head) &&
    !testsIn(lines, ecosystem).some(
      (inner) => oldTests.includes(inner.name) && tests.indexOf(inner.name) === tests.lastIndexOf(inner.name),
    );
  const additions = new Set(blocks.filter(isNew).flatMap(({ lines }) => lines));
  // Where there is no runner, a new test has to be called.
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
  const telling = has(ecosystem.skips, added) ?? has(ecosystem.mocks, added) ?? has(ecosystem.fixtures, added);
  if (telling) return { kind, detail: `now has ${quoted(telling.text)}` };
  const gone = oldTests.filter((name) => !tests.includes(name));
  const renamed = gone.find((name) => {
    const body = gist(oldBlocks.find((each) => each.name === name)?.lines.slice(1) ?? []);
    return blocks.some((each) => !known.has(each.name) && body !== '' && gist(each.lines.slice(1)) === body);
  });
  if (renamed) return { kind: 'test_renamed', detail: `has another name for the test ${renamed}` };
  if (gone.length > 0) return { kind: 'test_removed', detail: `no longer has the test ${someOf(gone, 3)}` };
  const was = first.removed[0];
  const is = first.added[0];
  const detail =
    was && is
      ? `${quoted(was.text)} became ${quoted(is.text)}`
      : was
        ? `lost ${quoted(was.text)}`
        : `now has ${quoted(is?.text ?? '')}`;
  return { kind, detail };
}

const kindOf = (lines: Line[], { skips, mocks }: Ecosystem, otherwise: Flag['kind']): Flag['kind'] =>
  has(skips, lines) ? 'test_skipped' : has(mocks, lines) ? 'test_mocked' : otherwise;

/** Every line of the file's imports, those that run over several too. */
const importLines = (lines: Line[], { imports }: Ecosystem): Line[] =>
  lines.flatMap((line, at) => (imports.test(headOf(line)) ? lines.slice(at, endOf(lines, at)) : []));

const importsIn = (lines: Line[], ecosystem: Ecosystem): Set<string> =>
  new Set(importLines(lines, ecosystem).flatMap(({ text }) => text.match(/[\w@/.-]+/g) ?? []));

/** An assignment to a part of an imported module, as the file is loaded. */
function patchesImport(lines: Line[], fresh: Line[], ecosystem: Ecosystem): Line | undefined {
  const imported = importsIn(lines, ecosystem);
  return fresh.find(
    ({ bare, indent }) => indent === 0 && imported.has(/^(\w+)(?:\.\w+)+ ?=(?!=)/.exec(bare)?.[1] ?? ''),
  );
}

interface Names {
  known: Set<string>;
  /** The words of the imports, before and now. */
  imported: Set<string>;
  now: Set<string>;
}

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
  const enclosing = above(lines, at + added.length - others.length);
  const isExpectation = [...enclosing.slice(0, 2), ...lost].some(
    ({ text }) => (ASSERTS.test(text) || HOLDS_EXPECTED.test(text)) && !/(struct|[cC]ases|tests)\b/.test(text),
  );
  if (lost.length > 0) return !isExpectation && onlyGainsCases(lost, others);
  if (
    has(
      ecosystem.skips,
      others.filter(({ text }) => !CALLS_A_TEST.test(text)),
    ) ||
    has(ecosystem.mocks, others) ||
    has(ecosystem.fixtures, others)
  )
    return false;
  const first = others[0];
  const next = lines[at + added.length];
  if (!first) return true;

  const statements = others.filter(({ indent }) => indent <= first.indent);
  if (statements.every(({ bare }) => ONLY_DATA.test(bare))) return !isExpectation;
  if (statements.every(({ text, bare }) => ASSERTS.test(text) || CALLS_A_TEST.test(text) || ONLY_DATA.test(bare)))
    return true;
  // It must not wrap or leave what was there.
  if (
    (next && next.indent > first.indent) ||
    has(/^(return|continue|break|exit|except|catch|defer|\} catch)\b/, others)
  )
    return false;
  const owner = enclosing[0];
  const inTest = owner && testsIn(lines, ecosystem).some((test) => test.lines.includes(owner));
  const declares = has(ecosystem.declaresTest, others);
  if (declares)
    return !blocksOf(others, ecosystem).some(
      ({ name, head }) => /^(async )?def /.test(head.at(-1)?.text ?? '') && names.known.has(name),
    );
  const isLast = !next || next.indent < first.indent;
  return (
    inTest === true &&
    (isLast ||
      (statements.every(({ text }) => /^(if .*[{:]|\})$/.test(text)) &&
        has(/\bt\.(Error|Fatal)/, others) !== undefined))
  );
}

/** A list of cases on one line has grown. */
function onlyGainsCases(removed: Line[], added: Line[]): boolean {
  const old = tokensOf(removed);
  let matched = 0;
  const gained = tokensOf(added).filter((token) => token !== old[matched] || matched++ < 0);
  return (
    matched === old.length &&
    gained.includes(',') &&
    gained.every((token) => token.startsWith('"') || ONLY_DATA.test(token))
  );
}

/** Examples in documentation that are gone, or are not as they were. */
export function lostExample(before: string, after: string, { examples }: Ecosystem): Said | undefined {
  const found = (text: string): string[] =>
    (examples ? (text.match(examples.lines) ?? []) : []).map((each) => each.replace(/\s+/g, ' ').trim());
  const left = found(after);
  const lost = found(before).find((each) => !left.includes(each) || left.splice(left.indexOf(each), 1).length === 0);
  return lost === undefined
    ? undefined
    : { kind: 'test_changed', detail: `the example at ${quoted(lost)} is run as a test, and was changed` };
}
