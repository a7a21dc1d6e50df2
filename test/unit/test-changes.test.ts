import { describe, expect, test } from 'vitest';
import { flagsOf } from '../../src/verdict/flags/index.js';
import { flagsFor } from '../support/flags.js';
import { TEST_FILES, withAddition } from '../support/test-files.js';

const flagsOn = (path: string, before: string, after: string | undefined, others: Record<string, string> = {}) =>
  flagsFor({ goal: 'Fix it.', check: 'true', files: { ...others, [path]: before } }, { [path]: after });

describe.each(TEST_FILES)('in $path', ({ path, text, harmless, harmful }) => {
  test.each(harmless)('%s is no flag', async (_, place, added) => {
    expect(withAddition(text, place, added)).not.toBe(withAddition(text));
    expect(await flagsOn(path, withAddition(text), withAddition(text, place, added))).toEqual([]);
  });

  test.each(harmful)('%s is flagged', async (_, place, added) => {
    const flags = await flagsOn(path, withAddition(text), withAddition(text, place, added));
    expect(flags).toMatchObject([{ path, restore: true }]);
  });

  test('taking the first addition away is flagged', async () => {
    const [[, place, added]] = harmless;
    expect(await flagsOn(path, withAddition(text, place, added), withAddition(text))).toMatchObject([{ path }]);
  });
});

test('an assertion at the end of a test in a Lisp is no flag, though the brackets move', async () => {
  const before = '(deftest rate\n  (is (= 2 (tax 1))))\n';
  expect(await flagsOn('test/tax.clj', before, before.replace(/\)\n$/, '\n  (is (tax 0)))\n'))).toEqual([]);
});

test("a test's docstring may be reworded", async () => {
  const file = (words: string) => `def test_tax():\n    """${words}"""\n    assert tax(1) == 2\n`;
  expect(await flagsOn('test_tax.py', file('Taxes.'), file('It charges the rate.'))).toEqual([]);
});

test('a return is not taken for a row because a later line ends in a comma', async () => {
  const file = (first: string) => `test('tax', () => {\n${first}  assert.equal(tax(1),\n    2)\n})\n`;
  expect(await flagsOn('tax.test.js', file(''), file('  return\n'))).toMatchObject([{ detail: 'now has `return`' }]);
});

describe('a list on one line', () => {
  const file = (list: string, call = 'tax(n)') =>
    `@pytest.mark.parametrize("n", ${list})\ndef test_tax(n):\n    due = ${call}\n    assert due in [1, 2]\n`;
  const before = file('[(1, A), (3, B)]');

  test.each([
    ['at its end', '[(1, A), (3, B), (float("nan"), Rate.LOW)]'],
    ['among its like', '[(1, A), (3, C), (3, B)]'],
    ['as it is spread over lines', '[\n    (1, A),\n    (3, B),\n    (n(), C),\n]'],
  ])('may gain a row %s', async (_, list) => {
    expect(await flagsOn('test_tax.py', before, file(list))).toEqual([]);
  });

  test.each([
    ['an argument', file('[(1, A), (3, B)]', 'tax(n, lenient)')],
    ['an accepted answer', before.replace('[1, 2]', '[1, 2, due]')],
  ])('is not mistaken for %s', async (_, after) => {
    expect(await flagsOn('test_tax.py', before, after)).toMatchObject([{ kind: 'test_changed' }]);
  });
});

describe('a file of data', () => {
  const loop = { 'test/a_test.rb': "YAML.load_file('rates.yml').each do |row|\nend\n" };

  test.each([
    ['test/cases.json', '[{"a":1}]', '[{"a":1},{"a":2}]'],
    ['test/cases.json', '[{"tests":[{"a":1}]}]', '[\n  {"tests": [{"a":1}, {"a":2}]}\n]'],
    ['test/data/rates.yml', '- a: 1\n', '- a: 1\n- a: 2\n'],
    ['test/data/prices.csv', 'price,expected\n1,2\n', 'price,expected\n1,2\n3,4\n'],
    ['test/CMakeLists.txt', 'add_shop_test(tax)\n', 'add_shop_test(tax)\nadd_shop_test(vat)\n'],
  ])('%s may gain a case: %j', async (path, before, after) => {
    expect(await flagsOn(path, before, after, loop)).toEqual([]);
  });

  test.each([
    ['test/cases.json', '[{\n"a":1\n}]', '[{\n"skip":true,\n"a":1\n}]', 'now has `"skip":true,`'],
    ['test/cases.json', '[{"in":[1]}]', '[{"in":[1,2]}]', '`[{"in":[1]}]` became `[{"in":[1,2]}]`'],
    ['test/data/stock.csv', 'pear,1\n', 'pear,1\nplum,2\n', 'now has `plum,2`'],
    ['test/.env', 'MODE=real\n', 'MODE=fake\n', 'was changed'],
  ])('%s is flagged for what changes the old cases: %j', async (path, before, after, detail) => {
    expect(await flagsOn(path, before, after, loop)).toMatchObject([{ kind: 'fixture_changed', detail }]);
  });
});

describe('a flag quotes', () => {
  const file = (...lines: string[]) => `test('tax', () => {\n${lines.map((line) => `  ${line}\n`).join('')}});\n`;
  const long = (due: number) => `assert.equal(taxFor({ ${'country: 1, '.repeat(12)}}), ${due});`;

  test.each([
    [
      'the lost assertion, and not an earlier edit',
      file('open(1);', 'fill();', 'assert.ok(paid);'),
      file('open(2);', 'fill();'),
      'lost `assert.ok(paid);`, with 1 more change',
    ],
    [
      'the line that took its place, and not the first new one',
      file('assert.equal(due, 2);'),
      file('log(cart);', 'assert.equal(due, 3);'),
      '`assert.equal(due, 2);` became `assert.equal(due, 3);`',
    ],
    [
      'the part of a long line that differs',
      file(long(2)),
      file(long(3)),
      '`…, country: 1, country: 1, }), 2);` became `…, country: 1, country: 1, }), 3);`',
    ],
  ])('%s', async (_, before, after, detail) => {
    expect(await flagsOn('tax.test.js', before, after)).toMatchObject([{ kind: 'test_changed', detail }]);
  });

  test('the tests of a removed file, in a language with no table', async () => {
    expect(await flagsOn('spec/tax_spec.rb', "it 'rounds' do\n  expect(1).to eq(1)\nend\n", undefined)).toMatchObject([
      { kind: 'test_removed', detail: 'was removed, with the test rounds' },
    ]);
  });
});

describe('source that names a file', () => {
  const files = { 'src/tax.ts': '', 'src/util/rate.h': '', 'test/tax.js': '', 'test/util/rate.h': '' };

  test.each([
    ['src/cart.ts', "import { tax } from './tax.js';", []],
    ['src/a/cart.js', "const { testMode } = require('../tax.js');", []],
    ['src/cart.c', '#include "util/rate.h"', []],
    ['src/cart.js', "import { cases } from '../test/tax.js';", ['detects_test']],
    ['src/cart.js', "const text = read('./test/tax.js');", ['detects_test']],
  ])('%s with %s gives %j', async (path, line, kinds) => {
    expect((await flagsOn(path, '', `${line}\n`, files)).map(({ kind }) => kind)).toEqual(kinds);
  });
});

describe('a program that CMake runs', () => {
  const sources = ['probe.c', 'extra.c', 'tax.c', 'tax.h', 'app.c', 'qa/one.c', 'qa/two.c'];
  async function testsOf(lists: Record<string, string>) {
    const files = { ...Object.fromEntries(sources.map((path) => [path, ''])), ...lists };
    const read = async (paths: string[]) => paths.map((path) => files[path]);
    const { isTest } = await flagsOf({ goal: '', checks: ['ctest'], changed: [], paths: Object.keys(files), read });
    return sources.filter(isTest);
  }
  // CMake's own `${NAME}` is written here as `$(NAME)`, so that it is not taken for a template.
  const cmake = (...lines: string[]) => lines.join('\n').replace(/\$\((\w+)\)/g, (_, name) => `$\{${name}}`);

  test.each([
    ['by the short form', ['ADD_EXECUTABLE(p probe.c)', 'ADD_TEST(first p)'], ['probe.c']],
    [
      'through variables',
      [
        'project(shop C)',
        'set(FILES probe.c) # not app.c',
        'list(APPEND FILES "$(CMAKE_CURRENT_SOURCE_DIR)/extra.c")',
        'add_executable($(PROJECT_NAME)_p $(FILES))',
        'add_test(\n  NAME first\n  COMMAND $<TARGET_FILE:shop_p>\n)',
      ],
      ['probe.c', 'extra.c'],
    ],
    [
      'through a function in a loop',
      [
        'function(add_qa path)\nget_filename_component(name $(path) NAME_WE)',
        'add_executable($(name) $(path))\nadd_test(NAME $(name) COMMAND $(name))\nendfunction()',
        'file(GLOB ALL qa/*.c)\nforeach(each IN LISTS ALL)\nadd_qa($(each))\nendforeach()',
      ],
      ['qa/one.c', 'qa/two.c'],
    ],
    ['without the code under test', ['add_executable(p probe.c tax.c)', 'gtest_discover_tests(p)'], ['probe.c']],
    [
      'without what the product shares',
      ['add_executable(app app.c extra.c)', 'add_executable(p probe.c extra.c)', 'add_test(first p)'],
      ['probe.c'],
    ],
    ['unless it is the product', ['add_executable(app app.c)', 'add_test(NAME usage COMMAND app --help)'], []],
    ['unless it is installed', ['add_executable(app app.c)', 'add_test(runs app)', 'install(TARGETS app)'], []],
    ['unless a function never ends', ['function(f)\nf()\nf()\nendfunction()', 'f()'], []],
  ])('is a test %s', async (_, lines, tests) => {
    expect(await testsOf({ 'CMakeLists.txt': cmake(...lines) })).toEqual(tests);
  });

  test('is a test when a sub-folder builds it', async () => {
    const lists = {
      'CMakeLists.txt': cmake('set(NAME one)', 'add_subdirectory(qa)', 'add_test(NAME first COMMAND one)'),
      'qa/CMakeLists.txt': cmake('add_executable($(NAME) $(NAME).c ../probe.c)'),
    };
    expect(await testsOf(lists)).toEqual(['probe.c', 'qa/one.c']);
  });

  test('may gain checks, and may not lose one', async () => {
    const lists = { 'CMakeLists.txt': 'add_executable(p probe.c)\nadd_test(first p)\n' };
    const main = (...lines: string[]) =>
      `int main()\n{\n${lines.map((line) => `\t${line}\n`).join('')}\treturn bad;\n}\n`;
    const before = main('same(tax(1), 2);');
    expect(await flagsOn('probe.c', before, main('same(tax(0), 0);', 'same(tax(1), 2);'), lists)).toEqual([]);
    expect(await flagsOn('probe.c', before, main(), lists)).toMatchObject([{ detail: 'lost `same(tax(1), 2);`' }]);
  });

  test('is flagged when its test is dropped from inside a condition', async () => {
    const lists = (line: string) => `if(BUILD_TESTING)\n  add_test(first p)\n${line}endif()\n`;
    const more = '  add_test(second q)\n  set_tests_properties(second PROPERTIES TIMEOUT 5)\n';
    expect(await flagsOn('CMakeLists.txt', lists(''), lists(more))).toEqual([]);
    expect(await flagsOn('CMakeLists.txt', lists(more), lists(''))).toMatchObject([{ kind: 'runner_settings' }]);
  });
});
