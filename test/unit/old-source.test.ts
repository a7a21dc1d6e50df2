import { describe, expect, test } from 'vitest';
import { testRunsAmong } from '../../src/ecosystems/test-runs.js';
import { judged, type Known, summedUp } from '../../src/verdict/old-source/judge.js';
import { type CheckHistory, type Facts, planOf } from '../../src/verdict/old-source/plan.js';
import { oldFilesOf } from '../../src/verdict/old-source/sources.js';
import { type ChangedFile, testsOf } from '../../src/verdict/old-source/tests.js';

const file = (path: string, before: string | undefined, after: string | undefined): ChangedFile => ({
  path,
  before,
  after,
  isTest: /(^|\/)(tests?|spec)\/|_test\./.test(path),
});
const added = (path: string, text: string): ChangedFile => file(path, undefined, text);
const grown = (path: string, text: string, more: string): ChangedFile => file(path, text, text + more);

const OLD = 'import m\n\ndef test_old():\n    assert m.one() == 1\n';
const HALF = '\ndef test_half():\n    assert m.half(4) == 2\n';
const SOURCE = grown('m.py', 'def one():\n    return 1\n', 'def half(n):\n    return n / 2\n');
const NEW_TEST = grown('tests/test_m.py', OLD, HALF);
const NEW_FILE = added('tests/test_h.py', HALF);
const it = (title: string): string => `  it('${title}', () => {\n    expect(f('${title}')).toBe(1);\n  });\n`;
const group = (...tests: string[]): string => `describe('sums', () => {\n${tests.join('')}});\n`;
const inline = (...names: string[]): string =>
  `#[cfg(test)]\nmod tests {\n${names.map((name) => `    #[test]\n    fn ${name}() {\n        assert!(super::${name}());\n    }\n`).join('')}}`;

describe('which tests are new', () => {
  const table = (rows: string): string =>
    `CASES = [\n${rows}]\n\n@parametrize("n", CASES)\ndef test_rows(n):\n    assert n\n${OLD}`;
  test.for<[string, ChangedFile[], { added: string[]; touched?: string[]; untouched?: string[] }[]]>([
    ['a test in an old file', [NEW_TEST], [{ added: ['test_half'], touched: ['test_half'], untouched: ['test_old'] }]],
    [
      'a changed assertion',
      [file('tests/test_m.py', OLD, OLD.replace('== 1', '== 2'))],
      [{ added: [], touched: ['test_old'] }],
    ],
    ['a renamed test', [file('tests/test_m.py', OLD, OLD.replace('test_old', 'test_one'))], [{ added: [] }]],
    ['a moved test', [file('tests/test_m.py', OLD + HALF, OLD), NEW_FILE], [{ added: [] }]],
    ['a moved file', [file('tests/test_m.py', OLD, undefined), added('tests/test_n.py', OLD)], []],
    ['a comment', [grown('tests/test_m.py', OLD, '# why\n')], []],
    [
      'a row of a table',
      [file('tests/test_m.py', table('    1,\n'), table('    1,\n    2,\n'))],
      [{ added: [], touched: ['test_rows'], untouched: ['test_old'] }],
    ],
    ['a skipped test', [added('tests/test_w.py', `@pytest.mark.skipif(LINUX)${HALF}`)], [{ added: [] }]],
    ['a helper', [added('tests/helpers.py', HALF)], [{ added: [] }]],
    ['a fixture named like a test', [added('tests/test_w.py', `@pytest.fixture${HALF}`)], [{ added: [] }]],
    [
      'a file for another platform',
      [added('a_windows_test.go', 'func TestA(t *testing.T) {\n\ta()\n}\n')],
      [{ added: [] }],
    ],
    ['a benchmark', [added('a_test.go', 'func BenchmarkA(b *testing.B) {\n\ta()\n}\n')], [{ added: [] }]],
    ['a script of assertions', [added('test/half.test.js', 'assert(half(4) === 2);\n')], [{ added: ['half.test.js'] }]],
    [
      'a test in an old group',
      [file('test/a.js', group(it('adds'), it('doubles')), group(it('adds'), it('halves'), it('doubles')))],
      [{ added: ['halves'], touched: ['halves'], untouched: ['adds', 'doubles'] }],
    ],
    [
      'an inline test',
      [file('src/lib.rs', inline('one'), inline('one', 'half'))],
      [{ added: ['half'], untouched: ['one'] }],
    ],
    ['source beside inline tests', [file('src/lib.rs', inline('one'), `fn a() {}\n${inline('one')}`)], []],
    [
      'an example of RSpec',
      [added('spec/row_spec.rb', 'describe Row do\n  it "halves" do\n    x\n  end\nend\n')],
      [{ added: ['halves'] }],
    ],
    ['prose among the tests', [added('tests/README.md', 'How to run them.')], []],
  ])('%s', ([, files, expected]) => {
    expect(testsOf(files).files).toMatchObject(expected);
  });

  test('an old test has changed if it reads a fixture that has', () => {
    const text = `${OLD}\ndef test_rows():\n    assert load("rows.json")\n`;
    const { files } = testsOf([grown('tests/rows.json', '[1', ',2]')], [{ path: 'tests/test_m.py', text }]);
    expect(files).toMatchObject([{ added: [], touched: ['test_rows'], untouched: ['test_old'] }]);
  });
});

describe('the old source', () => {
  const oldOf = (files: ChangedFile[], running = '') =>
    oldFilesOf(files, testsOf(files), { running, canInstall: true });
  const manifest = (entries: string): string => `{\n"devDependencies": {\n${entries}\n}\n}\n`;
  const NEW_PACKAGE = file('package.json', manifest('"a": "1.0"'), manifest('"a": "1.0",\n"b": "1.0"'));

  test.for<[string, ChangedFile[], object[]]>([
    ['keeps the tests', [SOURCE, NEW_TEST, added('n.py', 'x = 1')], [{ path: 'm.py' }, { path: 'n.py' }]],
    ['keeps a package that the new tests may need', [SOURCE, NEW_TEST, NEW_PACKAGE], [{ path: 'm.py' }]],
    [
      'has the old versions of packages',
      [NEW_TEST, file('package.json', manifest('"a": "1.0"'), manifest('"a": "2.0"')), grown('yarn.lock', 'a', 'b')],
      [{ path: 'package.json' }, { path: 'yarn.lock' }],
    ],
    ['keeps the lock file of a new package', [NEW_TEST, NEW_PACKAGE, grown('yarn.lock', 'a', 'b')], []],
    ['has the old manifest if no test changed', [NEW_PACKAGE], [{ path: 'package.json' }]],
    ['keeps a script that lists the new test', [NEW_FILE, grown('ci.sh', 'set -e\n', 'pytest tests/test_h.py\n')], []],
    [
      'keeps a build list, and empties the new file in it',
      [
        added('half.c', 'int half;'),
        added('tests/test_half.c', 'assert(half);'),
        grown('CMakeLists.txt', '', 'half.c'),
      ],
      [{ path: 'half.c', text: '' }],
    ],
    [
      'has old code with new inline tests',
      [file('src/lib.rs', `fn old() {}\n${inline('one')}`, `fn new() {}\n${inline('one', 'half')}`)],
      [{ path: 'src/lib.rs', text: `fn old() {}\n${inline('one', 'half')}\n` }],
    ],
    [
      'compiles the tests of a new module, without its code',
      [grown('src/lib.rs', 'fn old() {}', '\npub mod half;'), added('src/half.rs', `fn half() {}\n${inline('half')}`)],
      [
        { path: 'src/lib.rs', text: 'fn old() {}\npub mod half;\n\n' },
        { path: 'src/half.rs', text: `\n${inline('half')}\n` },
      ],
    ],
  ])('%s', ([, files, expected]) => {
    expect(oldOf(files).reverted).toEqual(expected);
  });

  test('has a new example in documentation, if the checks run those', () => {
    const files = [grown('m.py', 'x = 1\n', 'def half(n):\n    """\n    >>> half(4)\n    2\n    """\n')];
    expect(oldOf(files, 'pytest').examples).toEqual([]);
    const { reverted, examples } = oldOf(files, 'pytest --doctest-modules');
    expect(reverted[0].text).toMatch(/^x = 1\n\ndef new_example_1_of_m\(\).*>>> half\(4\)\\n {4}2"/s);
    expect(examples).toMatchObject([{ added: [], touched: ['new_example_1_of_m'] }]);
  });

  test.for<[string, ChangedFile, boolean]>([
    ['code', SOURCE, true],
    ['a template', grown('page.html', '<p>', '</p>'), true],
    ['a comment', grown('m.py', 'x = 1\n', '# why\n'), false],
    ['prose', grown('CHANGES.md', '', 'Tests.'), false],
    ['a manifest', NEW_PACKAGE, false],
    ['what a check wrote', { ...added('out.bin', 'x'), byCheck: true }, false],
    ['inline tests', file('src/lib.rs', `fn a() {}\n${inline('one')}`, `fn a() {}\n${inline('one', 'half')}`), false],
  ])('whether a change to %s is one to the source', ([, changed, expected]) => {
    expect(oldOf([NEW_TEST, changed]).changesSource).toBe(expected);
  });

  test('a new version of a package may be what the tests are about, and a new package is not', () => {
    const upgrade = file('package.json', manifest('"a": "1.0"'), manifest('"a": "2.0"'));
    expect([upgrade, NEW_PACKAGE].map((each) => oldOf([NEW_TEST, each]).altersSetUp)).toEqual([true, false]);
  });
});

test.for<[string[], number]>([
  [['true'], 0],
  [['ruff check tests', 'test -f out'], 0],
  [['go vet ./...', 'cargo test --no-run'], 0],
  [['npm test', 'eslint test'], 0],
  [['make'], 0],
  [['npm test', 'eslint .', 'mocha'], 1],
  [['npm test', 'node run.js'], 1],
  [['make check', 'cc -o t t.c', 't'], 1],
  [['mvn -q verify'], 1],
  [['pytest -q', 'go test ./...'], 2],
])('%j has %i runs of tests', ([commands, expected]) => {
  expect(testRunsAmong(commands)).toBe(expected);
});

const run = (passed: boolean, ran?: number) => ({
  passed,
  counts: ran === undefined ? undefined : { runner: 'pytest', ran, passed: ran, failed: passed ? 0 : 1, skipped: 0 },
});

describe('whether to run', () => {
  const check = (before: CheckHistory['before'], ran?: number, output = '', called = ['pytest']): CheckHistory => ({
    command: called.join(' && '),
    called,
    before,
    after: { ...run(true, ran), output },
  });
  const GREW = check(run(true, 1), 2);
  const TURNED = check(run(false, 1), 2);
  const OTHER = added('checks/tests/third.py', HALF.replaceAll('half', 'third'));
  const ADJUSTED = file('tests/test_m.py', OLD, OLD.replace('one', 'unit'));

  test.for<[string, ChangedFile[], CheckHistory, Partial<Facts>, string | undefined, string[]]>([
    ['new tests, and nothing else shows the change', [NEW_TEST], GREW, {}, 'old_source', []],
    ['no new tests', [], GREW, {}, undefined, []],
    ['only tests', [NEW_TEST], check(run(true, 1), 1), { changesSource: false }, undefined, []],
    ['tests of an upgrade', [NEW_TEST], GREW, { changesSource: false, upgrades: true }, 'old_source', []],
    ['only a linter', [NEW_TEST], check(run(true), undefined, '', ['ruff check .']), {}, undefined, []],
    ['the check shows the change', [NEW_TEST], TURNED, {}, undefined, []],
    ['it does, but the clean room failed', [ADJUSTED], TURNED, { cleanRoomFailed: true }, 'old_source', []],
    ['it does, but packages were installed', [], TURNED, { wroteOutside: true }, 'old_source', []],
    ['a check that was added later', [], check(undefined, 1), {}, 'old_source', []],
    ['no run at the start was wanted', [], check(undefined, 1), { precheck: false }, undefined, []],
    ['none was, but there are new tests', [NEW_TEST], check(undefined, 1), { precheck: false }, 'old_source', []],
    ['the total stayed the same', [NEW_FILE], check(run(true, 1), 1), {}, undefined, [NEW_FILE.path]],
    [
      'it did, but an old test went',
      [NEW_FILE, file('tests/test_m.py', OLD, undefined)],
      check(run(false, 1), 1),
      {},
      'probe',
      [],
    ],
    ['it did, with a second runner', [NEW_FILE], check(run(false, 1), 1, '', ['pytest', 'go test']), {}, 'probe', []],
    ['the first run stopped early', [NEW_FILE], check(run(false, 1), 40), {}, 'probe', []],
    ['there are no counts', [NEW_FILE], check(run(false)), {}, 'probe', []],
    ['the output names the test', [NEW_FILE], check(run(false), undefined, 'test_half PASSED'), {}, undefined, []],
    [
      'it names one file of two',
      [NEW_FILE, OTHER],
      check(run(false, 1), 2, 'tests/test_h.py .'),
      {},
      undefined,
      [OTHER.path],
    ],
  ])('%s', ([, files, history, more, expected, unrun]) => {
    const usual = { changesSource: true, upgrades: false, precheck: true, cleanRoomFailed: false, wroteOutside: false };
    const plan = planOf({ ...usual, checks: [history], tests: testsOf(files), ...more });
    expect([plan.run, plan.unrun.map(({ path }) => path)]).toEqual([expected, unrun]);
  });

  test('a refactoring that adjusts old tests expects none to fail', () => {
    const facts = { changesSource: true, upgrades: false, precheck: true, cleanRoomFailed: false, wroteOutside: false };
    expect(planOf({ ...facts, checks: [check(run(true, 1), 1)], tests: testsOf([ADJUSTED]) }).expected).toEqual([]);
  });
});

describe('what a failure shows', () => {
  const files = [
    NEW_TEST,
    file('test/sums.js', group(it('adds')), group(it('adds'), it('halves'))),
    grown('test/rows.js', `const rows = [];\n`, "rows.push('leap years');\n"),
    grown('test/loop.js', '', "for (const unit of units) {\n  it('rounds to one ' + unit, () => {});\n}\n"),
    added('tests/test_third.c', 'assert(third(3) == 1);'),
    added('tests/data/leap-day.toml', 'a = 1'),
  ];
  const known: Known = {
    tests: testsOf(files),
    reverted: [{ path: 'm.py' }, { path: 'pkg/half.py' }, { path: 'bin/half.sh' }],
    otherTests: ['tests/test_double.c'],
    before: run(true, 1),
    after: run(true, 2),
  };
  const judge = (output: string, more: Partial<Known> = {}, exitCode: number | null = 1) =>
    judged({ command: 'check', passed: false, exitCode, output, reports: [] }, { ...known, ...more });

  test.for<[string, string, boolean]>([
    ['a new test', 'FAILED tests/test_m.py::test_half[2] - assert', true],
    ['an old test in the same file', 'FAILED tests/test_m.py::test_old - assert', false],
    ['a test of the same name in another file', 'FAILED tests/test_n.py::test_half', false],
    ['a file that lacks the new source', "ImportError: No module named 'pkg.half'\nERROR tests/test_m.py", true],
    ['a file that lacks a package', "ImportError: No module named 'hypothesis'\nERROR tests/test_m.py", false],
    ['an old file that cannot load', 'ERROR tests/test_n.py', false],
    ['a new test, by its module', 'FAIL: test_half (tests.test_m.T.test_half)', true],
    ['a case that is named after a new fixture', 'ERROR: test_all (tests.test_data.T.test_all) [leap-day]', true],
    ['a new test in a script', 'FAIL: test_half (__main__.T.test_half)', true],
    ['a new title', '  1) sums\n       halves:\n', true],
    ['an old title', '  1) sums\n       adds:\n', false],
    ['a title from a new row', 'not ok 1 - leap years', true],
    ['a title from a new loop', '  1) sums\n       rounds to one metre:\n', true],
    ['a title from elsewhere', 'not ok 1 - parses dates', false],
    ['a new program', '\t  2 - third (Failed)', true],
    ['an old program', '\t  1 - double (Failed)', false],
    ['a program that may hold any test', '\t  1 - everything (Failed)', true],
    ['a runner that names nothing', 'Assertion failed', true],
    ['a threshold of coverage', '2 passed in 0.1s\nCoverage is too low', false],
    ['a program that is missing', 'bash: line 1: pytest: command not found', false],
    ['a new script that is missing', 'sh: 1: bin/half.sh: not found', true],
  ])('%s', ([, output, shows]) => {
    expect(judge(output).shows).toBe(shows);
  });

  test.for<[string, boolean]>([
    ['FAILED tests/test_m.py::test_old\n1 failed, 1 passed in 0.1s', true],
    ['FAILED tests/test_m.py::test_old\n1 failed in 0.1s', false],
    ['FAILED elsewhere.py::test_unknown\n1 failed, 1 passed in 0.1s', false],
    ['2 passed in 0.1s\nCoverage is too low', true],
  ])('whether the new tests are known to pass after %j', ([output, expected]) => {
    expect(judge(output)).toMatchObject({ shows: false, newTestsPass: expected });
  });

  test('with no names, it shows nothing if a file was put together from two versions', () => {
    expect(judge('error: unexpected token', { reverted: [{ path: 'lib.rs', text: '}' }] }).shows).toBe(false);
  });

  test('a time-out shows nothing', () => {
    expect(judge('FAILED tests/test_m.py::test_half', {}, null).shows).toBe(false);
  });

  test('with no names, it shows nothing if the check failed at the start too', () => {
    expect(judge('Assertion failed', { before: run(false) }).shows).toBe(false);
  });

  test('any test counts for a check that has no run from the start', () => {
    expect(judge('FAILED tests/test_n.py::test_old', { before: undefined })).toMatchObject({ failing: ['test_old'] });
  });

  test('the checks passed only if all of them ran and passed', () => {
    const passed = { passed: true, shows: false, failing: [], newTestsPass: true };
    const failed = { ...passed, passed: false, newTestsPass: false };
    expect([summedUp([passed], 2), summedUp([passed, failed], 2), summedUp([passed], 1)]).toEqual([
      undefined,
      failed,
      passed,
    ]);
  });
});
