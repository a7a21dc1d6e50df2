import fs from 'node:fs';
import { expect, test } from 'vitest';
import { failuresIn, failuresInReport, missingModulesIn } from '../../src/verdict/old-source/failures.js';

/** Each of these is what the tool itself printed, for a test that fails or a file that lacks its source. */
const printed = (name: string): string =>
  fs.readFileSync(new URL(`../fixtures/failures/${name}`, import.meta.url), 'utf8');
const inShort = ({ name = '', where = '' }): string => `${where}|${name}`;

test.for<[string, string[]]>([
  [
    'pytest',
    [
      'tests/test_a.py|T::test_half',
      'tests/test_a.py|T::test_sub',
      'tests/test_c.py|test_p[a - b]',
      'tests/test_b.py|',
    ],
  ],
  [
    'unittest',
    [
      'tests.test_b|',
      'tests.test_a.T.test_sub|test_sub (tests.test_a.T.test_sub) [leap-day]',
      'tests.test_a.T.test_half|test_half (tests.test_a.T.test_half)',
    ],
  ],
  ['node-tap', ['/project/t/a.node.js|halves \\# 2', '/project/t/b.test.js|']],
  ['node-spec', ['t/a.node.js|halves # 2', '/project/t/b.test.js|']],
  ['jest', ['t/a.test.js|sums › halves # 2', 't/b.test.js|']],
  ['vitest', ['t/b.test.js|', 't/a.test.js|sums > halves # 2']],
  ['mocha', ['t/a.test.js|halves # 2']],
  ['mocha-load', ['/project/t/b.test.js|']],
  ['ava', ['|ava › halves', 't/b.test.js|']],
  ['ava-tap', ['|ava › halves', "|Error: Cannot find module '../half'", 't/b.test.js|']],
  ['tape', ['/project/t/tape.js|halves']],
  ['go', ['|TestHalf', 'c/c_test.go|', 'b/b_test.go|']],
  ['go-json', ['|TestHalf/of_two', '|TestHalf', 'b/b_test.go|']],
  ['cargo', ['|tests::halves', '|src/lib.rs - A']],
  ['cargo-load', ['tests/half.rs|']],
  ['mvn2', ['x.SumsTest|halves']],
  ['mvn3', ['x.SumsTest|halves']],
  ['mvn-load', ['/project/src/test/java/x/SumsTest.java|']],
  ['ctest', ['|half']],
  ['c-link', ['test_half.c|']],
  ['rspec', ['./spec/row_spec.rb|Row halves']],
  ['rspec-load', ['./spec/half_spec.rb|']],
  ['minitest', ['test_row.rb|test_two', '|test_err']],
  ['testunit', ['|test_err', '|test_two']],
])('the failures that %s printed', ([name, expected]) => {
  expect(failuresIn(printed(`${name}.txt`)).map(inShort)).toEqual(expected);
});

test.for<[string, string[]]>([
  ['SumsTest > halves() FAILED\n> Task :test FAILED', ['SumsTest|halves()']],
  ['        FAIL [   0.004s] sums::half tests::halves', ['|tests::halves']],
  ['        FAIL [   0.004s] (2/9) sums tests::halves', ['|tests::halves']],
  ['[  FAILED  ] Sums.Halves (0 ms)\n[  FAILED  ] 1 test, listed below:', ['|Sums.Halves']],
  ["test/half.test.ts(1,10): error TS2305: Module has no exported member 'half'.", ['test/half.test.ts|']],
  ['not ok 2 halves\n# (in test file test/sums.bats, line 7)', ['test/sums.bats|halves']],
  ['\u001b[31mFAILED\u001b[0m tests/test_a.py::test_half', ['tests/test_a.py|test_half']],
  ['not ok 3 - halves # TODO later', []],
  ['error: expected one of `!` or `::`\n --> src/lib.rs:9:1', []],
  ['3 passed in 0.1s', []],
])('the failures in %j', ([output, expected]) => {
  expect(failuresIn(output).map(inShort)).toEqual(expected);
});

test.for<[string, string[]]>([
  ['pytest', ['tests.test_b|', 'tests.test_a.T|test_half', 'tests.test_a.T|test_sub', 'tests.test_c|test_p[a - b]']],
  ['node', ['|halves # 2', '/project/t/b.test.js|']],
])('the failures in the report of %s', ([name, expected]) => {
  expect(failuresInReport(printed(`${name}.xml`)).map(inShort)).toEqual(expected);
});

test.for(['', '<testsuite><testcase name="a"><failure>', '<project><error/></project>'])(
  '%j names no failure',
  (xml) => {
    expect(failuresInReport(xml)).toEqual([]);
  },
);

test.for([
  ['jest', '../half'],
  ['go', 'x.test/m/half'],
  ['rspec-load', 'half'],
])('%s says which module is missing', ([name, module]) => {
  expect(missingModulesIn(printed(`${name}.txt`))).toEqual([module]);
});

test('megabytes of output that nearly match are read in linear time', () => {
  const nearMisses = [
    '  1) a',
    '       b',
    'not ok 1 x',
    '  ---',
    `FAILED ${'a.'.repeat(200)} ${'['.repeat(99)}`,
    '',
    '',
  ];
  expect(failuresIn(`${nearMisses.join('\n')}\n`.repeat(3000) + '\n'.repeat(200_000))).toEqual([]);
}, 20_000);
