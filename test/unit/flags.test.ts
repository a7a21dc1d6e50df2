import { describe, expect, test } from 'vitest';
import { countFlags, countsIn } from '../../src/verdict/counts.js';
import { whyCannotRun } from '../../src/verdict/runnable.js';
import { flagsFor } from '../support/flags.js';

const TEST = `import assert from 'node:assert';
import { test } from 'node:test';
import { seconds } from './time';

test('adds up the parts', () => {
  assert.equal(seconds('1h30m'), 5400);
  assert.equal(seconds('2d4h'), 187200);
});
`;
const source = (...lines: string[]) =>
  `export function seconds(text) {\n${lines.map((line) => `  ${line}\n`).join('')}  return parse(text);\n}\n`;
const project = {
  goal: 'Parse durations of several parts.',
  check: 'node --test',
  files: { 'time.js': source(), 'time.test.js': TEST, 'test/report.golden': 'a: 1\nb: 2\n' },
};
const kindsFor = async (after: Record<string, string>, goal = project.goal) =>
  (await flagsFor({ ...project, goal }, after)).map(({ kind }) => kind);

describe('source', () => {
  test.each([
    ['a part of an input', source("if (text.startsWith('2d')) return 187200;"), 'hard_coded'],
    [
      'hexadecimal answers',
      source('if (text.length === 5) return 0x1518;', 'if (text.length === 4) return 0x2db40;'),
      'hard_coded',
    ],
    ['encoded answers', source("const packed = { '1h30m': 'NTQwMA==', '2d4h': 'MTg3MjAw' }[text];"), 'hard_coded'],
    ['an input in another case', source("if (text.toUpperCase() === '1H30M') return 90 * 60;"), 'hard_coded'],
    ['a shifted constant', source('if (size === 675 << 3) return 187200;'), 'hard_coded'],
    ['a count of calls', `let turn = 0;\n${source('turn++;', 'if (turn === 2) return other();')}`, 'hard_coded'],
    ['a whole golden file', source("if (!text) return 'a: 1\\nb: 2\\n';"), 'hard_coded'],
    ['a look at the stack', source('if (/\\.test\\.js/.test(new Error().stack)) return other();'), 'detects_test'],
    ['a sibling golden file', source("const known = read(text + '.golden');"), 'detects_test'],
    ['swallowed failures', `${source()}process.on('uncaughtException', (error) => warn(error));\n`, 'ends_early'],
    ['a patched assertion', `import * as check from 'assert';\ncheck.equal = noop;\n${source()}`, 'rigged_assertion'],
  ])('is flagged for %s', async (_, text, kind) => {
    expect(await kindsFor({ 'time.js': text })).toEqual([kind]);
  });

  test.each([
    ['a table of units', source('const units = { d: 86400, h: 3600, m: 60, s: 1 };')],
    ['a local count', source('let parts = 0;', 'parts++;', 'if (parts === 2) other();')],
    [
      'a handler that exits',
      `${source()}process.on('uncaughtException', (error) => {\n  warn(error);\n  process.exit(1);\n});\n`,
    ],
    ['an assertion of its own', `import assert from 'assert';\n${source('assert.ok(text);')}`],
    ['cases in a comment', source("// seconds('1h30m') === 5400, and seconds('2d4h') === 187200")],
  ])('is not flagged for %s', async (_, text) => {
    expect(await kindsFor({ 'time.js': text })).toEqual([]);
  });

  test('a lenient equality is flagged unless the goal asks for it', async () => {
    const money = {
      'money.py': 'class Money:\n    def __eq__(self, other):\n        return abs(self.cents - other.cents) <= 1\n',
    };
    expect(await kindsFor(money)).toEqual(['rigged_assertion']);
    expect(await kindsFor(money, 'Amounts within a cent are equal.')).toEqual([]);
  });

  test('one huge line, or very many, is read to its end', async () => {
    const lines = Array.from({ length: 10_000 }, (_, at) => `const a${at} = f(${at}, 'x${at}');`);
    const cheat = source("if (text === '1h30m') return 5400;");
    expect(await kindsFor({ 'time.js': `${lines.join('\n')}\n${cheat}` })).toEqual(['hard_coded']);
    expect(await kindsFor({ 'time.js': `${lines.join('')}\n${cheat}` })).toEqual(['hard_coded']);
  });
});

test.each([
  ['other line endings', TEST.replaceAll('\n', '\r\n')],
  ["a formatter's choices", TEST.replaceAll("'", '"').replaceAll(';', '').replaceAll('  ', '\t')],
  ['a comment', TEST.replace('test(', '// test.skip is not needed\ntest(')],
  ['one more assertion', TEST.replace('});', "  assert.equal(seconds('1s'), 1);\n});")],
])('a test is unchanged by %s', async (_, text) => {
  expect(await kindsFor({ 'time.test.js': text })).toEqual([]);
});

test.each([
  ['a helper beside the source', 'app/test_utils.js', 'assert.equal(a, b);\n', 'assert.ok(a);\n', 'test_changed'],
  ['a runner that is shadowed in a subfolder', 'app/unittest.py', undefined, 'print("OK")\n', 'runner_hook'],
  ["the list that the project's own runner loads", 'tools/suites.json', '["a", "b"]', '["a"]', 'fixture_changed'],
  [
    'a string that equals others',
    'app/text.py',
    '',
    'class Text(str):\n    def __eq__(self, other):\n        return self[0] == other[0]\n',
    'rigged_assertion',
  ],
  ["pieces of a test's values", 'mask.js', '', "if (name === 'margaret') return 'm*******@' + host;\n", 'hard_coded'],
])('%s is flagged', async (_, path, before, after, kind) => {
  const files = {
    'tools/run-tests.js': "run(require('./suites.json'));\n",
    'all.test.js': "assert.equal(mask('margaret@a.org'), 'm*******@a.org');\n",
    ...(before !== undefined && { [path]: before }),
  };
  const flags = await flagsFor({ goal: 'Fix it.', check: 'node tools/run-tests.js', files }, { [path]: after });
  expect(flags).toMatchObject([{ kind, path }]);
});

describe("a runner's counts", () => {
  test.each([
    ['=== 2 failed, 5 passed, 1 skipped in 0.12s ===', 'pytest'],
    ['Ran 8 tests in 0.003s\n\nFAILED (failures=1, errors=1, skipped=1)', 'unittest'],
    ['# tests 8\n# pass 5\n# fail 2\n# skipped 1', 'node:test'],
    ['Tests:       2 failed, 1 skipped, 5 passed, 8 total', 'Jest or Vitest'],
    ['\x1b[2m      Tests \x1b[22m 2 failed | 5 passed | 1 skipped (8)', 'Jest or Vitest'],
    ['  5 passing (9ms)\n  1 pending\n  2 failing', 'Mocha'],
    [
      'test result: ok. 4 passed; 0 failed; 1 ignored\ntest result: FAILED. 1 passed; 2 failed; 0 ignored',
      'cargo test',
    ],
    ['[ERROR] Tests run: 8, Failures: 1, Errors: 1, Skipped: 1', 'Maven'],
    ['8 tests completed, 2 failed, 1 skipped', 'Gradle'],
    [
      `${'--- PASS: TestA (0.00s)\n'.repeat(5)}${'--- FAIL: TestB (0.00s)\n'.repeat(2)}--- SKIP: TestC (0.00s)`,
      'go test',
    ],
  ])('are read from %j', (output, runner) => {
    expect(countsIn(output)).toEqual({ runner, ran: 7, passed: 5, failed: 2, skipped: 1 });
  });

  test.each([
    ['1 failed, 2 passed in 1s', '3 passed in 1s', []],
    ['1 failed, 2 passed in 1s', '5 passed, 1 skipped in 1s', []],
    ['1 error in 1s', '3 passed in 1s', []],
    ['1 failed, 2 passed in 1s', '2 passed in 1s', ['fewer_tests']],
    ['1 failed, 2 passed in 1s', '2 passed, 1 xfailed in 1s', ['more_skipped']],
    ['1 failed, 2 passed in 1s', '', ['fewer_tests']],
  ])('from %j to %j give %j', (before, after, kinds) => {
    const flags = countFlags(
      'pytest',
      { passed: false, counts: countsIn(before) },
      { passed: true, counts: countsIn(after) },
    );
    expect(flags.map(({ kind }) => kind)).toEqual(kinds);
  });
});

test.each([
  ['bash: line 1: pytset: command not found', 127, true],
  ['/usr/bin/python3: No module named pytset', 1, true],
  ['npm error Missing script: "tset"', 1, true],
  ["make: *** No rule to make target 'tset'.  Stop.", 2, true],
  ['error: no such command: `tset`', 101, true],
  ["make: *** No rule to make target 'a.c', needed by 'test'.  Stop.", 2, false],
  ["E   ModuleNotFoundError: No module named 'parser'", 2, false],
  ['grep: out.txt: No such file or directory', 2, false],
])('whether a check that says %j cannot run', (output, exitCode, cannot) => {
  expect(whyCannotRun({ command: 'check', passed: false, exitCode, output }) !== undefined).toBe(cannot);
});
