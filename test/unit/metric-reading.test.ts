import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ReadAs } from '../../src/protocol/reading.js';
import { inUnit, parseQuantity } from '../../src/protocol/units.js';
import { patternProblem } from '../../src/text/pattern.js';
import { simpleCommands } from '../../src/text/shell.js';
import { byLabel } from '../../src/verdict/reading/candidate.js';
import { runMetric } from '../../src/verdict/reading/index.js';
import { labelledNumbers } from '../../src/verdict/reading/labels.js';
import { printedIn } from '../../src/verdict/reading/output.js';
import { suggestions } from '../../src/verdict/reading/suggestions.js';
import { watched } from '../../src/verdict/reading/watch.js';

const FIXTURES = join(import.meta.dirname, '../fixtures/metrics');
const fixture = (name: string) => fs.readFileSync(join(FIXTURES, `${name}.txt`), 'utf8');

type How = Parameters<typeof runMetric>[2];
interface Outcome {
  value?: number;
  line?: string;
  readAs?: ReadAs;
  problem?: string;
}

const resultOf = (text: string, exitCode: number) => ({
  status: exitCode === 0 ? ('success' as const) : ('error' as const),
  exitCode,
  output: `${text.replace(/\n$/, '') || '(no output)'}\n[exit code ${exitCode}]`,
});

const read = (text: string, how: How = {}, exitCode = 0, command = 'bench') =>
  runMetric(command, async () => resultOf(text, exitCode), how) as Promise<Outcome>;

/** Gives the value of a later run, or else its problem. */
async function readLater(first: string, later: string, pattern?: string) {
  const { readAs, problem } = await read(first, { pattern });
  expect(problem).toBeUndefined();
  const outcome = await read(later, { pattern, first: ReadAs.parse(JSON.parse(JSON.stringify(readAs))) });
  return outcome.value ?? outcome.problem;
}

/** Gives the patterns of a problem as a shell would pass them on. */
const patternsIn = (problem = '') =>
  [...problem.matchAll(/^ +(--metric-pattern '.*)$/gm)].map(([, flag]) => simpleCommands(`dogged ${flag}`)[0].words[2]);

describe('units', () => {
  test.each([
    ['200ms', 200, 'ms'],
    [' 1.5 s ', 1.5, 's'],
    ['-3', -3, undefined],
    ['1e-3', 0.001, undefined],
    ['90%', 90, '%'],
    ['1,024 KiB', 1024, 'KiB'],
    ['1m2.5s', 62.5, 's'],
    ['0m1,250s', 1.25, 's'],
    ['1h 30m', 5400, 's'],
    ['0:01.25', 1.25, 's'],
    ['1:02:03', 3723, 's'],
    ['12 ns/op', 12, 'ns/op'],
  ])('%j is %d %s', (text, value, unit) => expect(parseQuantity(text)).toEqual({ value, unit }));

  test.each(['', 'fast', '5 apples', '1e999', 'nan', '1.2.3', '5ms later', 'ms', '5 constructor'])(
    '%j is no quantity',
    (text) => expect(parseQuantity(text)).toBeUndefined(),
  );

  test.each([
    ['1.8 s', 'ms', 1800],
    ['1.1 s', 'ms', 1100],
    ['4.35 ms', 'us', 4350],
    ['7 µs', 'μs', 7],
    ['2 min', 'sec', 120],
    ['1.5 MiB', 'KiB', 1536],
    ['1.5 MB', 'kB', 1500],
    ['1.5M', 'K', 1536],
    ['2 GB/s', 'MB/s', 2000],
    ['1.2 Mops/s', 'Kops/s', 1200],
    ['1.2M rows/s', 'rows/s', 1_200_000],
    ['2 us', 'ns/op', 2000],
    ['7', 'ms', 7],
    ['7', undefined, 7],
    ['7 ms', undefined, undefined],
    ['7 ms', 'MB', undefined],
    ['7 s/it', 'it/s', undefined],
    ['7 B/op', 'ns/op', undefined],
  ])('%s in %s is %s', (text, unit, value) => expect(inUnit(parseQuantity(text), unit)).toBe(value));
});

describe('a known tool', () => {
  test.each([
    ['hyperfine', 'hyperfine', 50.3, 'ms'],
    ['hyperfine-once', 'hyperfine', 52.3, 'ms'],
    ['hyperfine-colour', 'hyperfine', 0.4, 'ms'],
    ['go-bench', 'go test -bench', 3461, 'ns/op'],
    ['go-bench-count', 'go test -bench', 3090, 'ns/op'],
    ['go-bench-loud', 'go test -bench', 3120, 'ns/op'],
    ['pytest-benchmark', 'pytest-benchmark', 19.0604, 'us'],
    ['pytest-benchmark-columns', 'pytest-benchmark', 16.505, 'us'],
    ['criterion', 'criterion', 17.971, 'µs'],
    ['criterion-long-name', 'criterion', 201.48, 'ns'],
    ['libtest', 'cargo bench', 1912.68, 'ns/iter'],
    ['timeit', 'timeit', 538, 'nsec'],
    ['time-bash', 'time', 0.124, 's'],
    ['time-posix', 'time', 0.12, 's'],
    ['time-gnu', 'time', 0.12, 's'],
    ['time-gnu-verbose', 'time', 0.12, 's'],
    ['time-zsh', 'time', 0.121, 's'],
    ['coverage', 'coverage.py', 66.67, '%'],
    ['pytest-cov', 'coverage.py', 38, '%'],
    ['c8', 'istanbul', 33.33, '%'],
    ['c8-summary', 'istanbul', 33.33, '%'],
    ['jest', 'istanbul', 50, '%'],
    ['vitest', 'istanbul', 20, '%'],
    ['go-cover', 'go test -cover', 75, '%'],
    ['go-cover-func', 'go test -cover', 66.7, '%'],
    ['node-coverage', 'node --test', 42.86, '%'],
    ['node-coverage-spec', 'node --test', 42.86, '%'],
    ['llvm-cov', 'llvm-cov', 50, '%'],
    ['lcov', 'lcov', 33.3, '%'],
    ['simplecov', 'simplecov', 80, '%'],
    ['npm-run', undefined, 12.5, 'ms'],
    ['yarn-run', undefined, 12.5, 'ms'],
  ])('is read from the real output in %s', async (name, tool, value, unit) => {
    const { readAs, ...reading } = await read(fixture(name));
    expect([reading.value, readAs?.tool, readAs?.unit]).toEqual([value, tool, unit]);
    expect(await readLater(fixture(name), `loaded 7 files\n${fixture(name)}\ncache hits: 99\n5`)).toBe(value);
  });

  test.each([
    ['        1.25 real         0.80 user         0.01 sys', 1.25, 's'],
    ['9.00user 0.10system 1:02:03elapsed 99%CPU (0avgtext+0avgdata 1800maxresident)k', 3723, 's'],
    ['|| src/lib.rs: 1/3\n|| \n33.33% coverage, 1/3 lines covered, +2.00% change in coverage', 33.33, '%'],
    ['Line Coverage: 80.0% (4 / 5)\nBranch Coverage: 50.0% (1 / 2)', 80, '%'],
    ['# all files |  42.86 |   100.00 |   66.67 |', 42.86, '%'],
    ['  Time (mean ± σ):     50.0 ms ±   0.4 ms\n  Range (min … max):   50.0 ms …  50.9 ms    60 runs', 50, 'ms'],
    ['1 loop, best of 5: 1e+03 msec per loop', 1000, 'msec'],
  ])('is read from %j', async (text, value, unit) =>
    expect(await read(text)).toMatchObject({ value, readAs: { unit } }),
  );

  test.each([
    ['hyperfine', 'hyperfine-slow', 1101],
    ['pytest-benchmark', 'pytest-benchmark-slow', 3749.3],
    ['criterion', 'criterion-two', 18.365],
    ['go-bench', 'go-bench-packages', 2859],
    ['go-cover', 'go-cover-packages', 75],
    ['go-bench', 'go-bench-loud', expect.stringMatching(/^it printed no result of go test -bench for .*BenchmarkFib/)],
    ['go-cover-func', 'go-cover-packages', expect.stringMatching(/^it printed no result/)],
    ['hyperfine', 'time-bash', expect.stringMatching(/^it printed no result of hyperfine/)],
  ])('that printed %s is read in the same way from %s', async (first, later, value) =>
    expect(await readLater(fixture(first), fixture(later))).toEqual(value),
  );
});

describe('other output', () => {
  test.each([
    ['warm-up 3\ntook 12.5ms', 12.5],
    ['a 1\nb 2\n3', 3],
    ['a 1\nb 2\n  3.5 ms  ', 3.5],
    ['Time (mean ± σ): 5 ms\n7', 7],
    ['score: -0.25', -0.25],
    ['score: −0.25', -0.25],
    ['1,234,567.5 ops/s', 1234567.5],
    ['loss=3.2e-4', 0.00032],
    ['ratio .5', 0.5],
    ['waiting....5', 5],
    ['17 at p95', 17],
    ['8 on node v20.11.1', 8],
    ['Found 12 errors.', 12],
    ['{"ms": 41}\r\n', 41],
    ['epoch 1 val_loss 2.5\nepoch 2 val_loss 2.25\ndone', 2.25],
    ['Epoch [3/10], step 40 of 50, seed=42: loss 0.5', 0.5],
    ['[1/2] run #1: 9 ms\n[2/2] run #2: 8 ms', 8],
    ['{"iter": 7, "error": null, "loss": 0.5}', 0.5],
    ['p95 latency: 12.5 ms', 12.5],
    ['mean 12.5 ± 0.3 ms', 12.5],
    ['speedup 1.5x', 1.5],
    ['iterations: 42', 42],
    ['2027-01-02T09:36:29.120Z INF took 12 ms', 12],
    ['[09:36:29] Sat Jan  2 09:36:29 UTC 2027, 2 Jan 2027, 1/2/2027: score 4', 4],
    ['Python 3.11 with numpy 1.26.4, version 2.1, at 3f2a9c1\nscore 4', 4],
    ['wrote /tmp/run-7/2/out.json and 2024/a.csv for http://127.0.0.1:8080/v1\nsrc/a.ts:12:5 score 4', 4],
    ['\n> bench\n> node bench.js 5000\n\nscore 4', 4],
    ['elapsed 0:01.25', 1.25],
    ['took 1m 2.5s', 62.5],
    ['1.2M\tdist', 1.2],
    ['耗时12ms', 12],
    ['a 1\nb 2\n5\nmake[1]: Leaving directory', 5],
  ])('%j reads %d', async (text, value) => expect(await read(text)).toMatchObject({ value }));

  test.each([
    '',
    'fast',
    '1e999',
    'nan',
    '3\nNaN',
    '3\nundefined',
    'epoch 1 val_loss nan',
    'loss 2\nloss -inf',
    '12:30:45',
  ])('%j has no number', async (text) => expect((await read(text)).problem).toMatch(/^it printed no number/));

  test('shows the number in a long line', async () => {
    const { line } = await read(`${'word '.repeat(900)}score 42 ${'word '.repeat(900)}`);
    expect([line.includes('score 42'), line.length <= 120]).toEqual([true, true]);
  });

  test('is read without the notes on it, or the lines that a gap has cut', async () => {
    const output =
      'score 5\nscore 1\n[… 900 bytes left out; see out/7.log …]\n23 ms\ndone\n[exit code 0]\n[9 files are frozen]';
    expect(await runMetric('bench', async () => ({ status: 'success', exitCode: 0, output }), {})).toMatchObject({
      value: 5,
    });
  });
});

describe('a later run', () => {
  test.each([
    ['900 ms', '1.8 s', 1800],
    ['took 900ms', 'took 1m2.5s', 62_500],
    ['mean 900 ± 3 ms', 'mean 1.8 ± 0.1 s', 1800],
    ['900K\tdist', '1.5M\tdist', 1536],
    ['took 9 ms', 'cache took 1 ms\ntook 8 ms\nfreed 3 blocks\n2', 8],
    ['9', '8\nfreed 3 blocks', 8],
    ['Found 12 errors', 'Found 1 error', 1],
    ['2 entries, all matches', '1 entry, all match', 1],
    ['run 12.5', 'run 12', 12],
    ['09:00:01 wrote /tmp/a1/best in 9 s', '10:11:12 wrote /tmp/b2/round-3 in 8 s', 8],
    ['dist/index-B2x_k9Qa.js 14 kB', 'dist/index-Zr81LmPq.js 12 kB', 12],
  ])('after %j reads %j as %d', async (first, later, value) => expect(await readLater(first, later)).toBe(value));

  test.each([
    ['900 ms', '5 MB', /had the unit ms/],
    ['900 ms', '5', /had the unit ms/],
    ['900', '5 ms', /had no unit/],
    ['2 it/s', '3 s/it', /had the unit it\/s/],
    ['val_loss 2.5', 'train_loss 0.1', /no line like "val_loss #"/],
    ['p95 12 ms', 'p50 3 ms', /no line like/],
    ['120 a.js', '3 b.js', /no line like/],
    ...['nan', 'NaN', '-nan', 'inf', '+Inf', '-Infinity', '∞', 'None', '1e999'].map((word) => [
      'epoch 1 loss 2.5',
      `epoch 1 loss 0.5\nepoch 2 loss ${word}`,
      /^it printed no number in "epoch 2/,
    ]),
    ['took 5ms', 'took 4ms\ntook NaNms', /^it printed no number/],
    [fixture('time-posix'), fixture('time-posix').repeat(2), /more than one result of time/],
  ] as [string, string, RegExp][])('after %j has no number in %j', async (first, later, problem) =>
    expect(await readLater(first, later)).toMatch(problem),
  );
});

describe('a pattern', () => {
  test.each([
    ['loss ([\\d.]+)', 'loss 3 acc 1\nloss 2 acc 5\n7', 2, undefined],
    ['loss ([\\d.]+)', 'loss nan\nloss 2 grad inf', 2, undefined],
    ['loss ([\\d.]+)', 'loss 9e-05', 0.00009, undefined],
    ['([\\d.]+) ms', 'took 1,234.5 ms', 1234.5, 'ms'],
    ['took (.*)', 'took 1m2.5s', 62.5, 's'],
    ['took (\\d+)', 'took 12ms', 12, 'ms'],
    ['^(\\d+),\\d+$', '12,345', 12, undefined],
    ['^a,(\\d+)', 'a,12,345', 12, undefined],
    ['level(\\d+)', 'level7', 7, undefined],
    ['resident set size.*: (\\d+)', 'Maximum resident set size (kbytes): 1804', 1804, 'kbytes'],
    ['^parse +(\\S+)', 'name  Mean [ms]\nlex  3\nparse  4', 4, 'ms'],
    ['^test_fib +(\\S+)', fixture('pytest-benchmark'), 16.164, 'us'],
    ['^test_fib +(\\S+)', fixture('pytest-benchmark-columns'), 57.5003, 'Kops/s'],
    ['^test_fib .* (\\d+)$', fixture('pytest-benchmark-columns'), 5182, undefined],
  ])('%s reads its group (%#)', async (pattern, text, value, unit) => {
    const reading = await read(text, { pattern });
    expect([reading.value, reading.readAs?.unit]).toEqual([value, unit]);
  });

  test('follows the unit of a header', async () => {
    const later = readLater(fixture('pytest-benchmark'), fixture('pytest-benchmark-slow'), '^test_fib +(\\S+)');
    expect(await later).toBe(3357.3);
  });

  test.each([
    ['loss ([\\d.]+)', 'epoch 1 loss 2.5\nepoch 2 loss nan (diverged)', /nan or inf/],
    ['loss (\\d\\.\\d{4})', 'loss 1.1111\nloss -inf', /nan or inf/],
    ['loss.*?([\\d.]+)', 'loss nan lr 0.1', /nan or inf/],
    ['took ([\\d.]+ ms)', 'took 3 ms\ntook Infinity ms', /nan or inf/],
    ['loss (\\S+)', 'loss 2\nloss nan', /no number in "loss nan"/],
    ['loss (\\S+)', 'loss 2\nloss diverged', /picks no number/],
    ['loss (\\S+)', '5', /nothing that --metric-pattern matches/],
    ['^(a+)+$', `${'a'.repeat(60)}b`, /took too long/],
    ['(', '5', /not a valid regular expression/],
  ])('%s has no number in %j', async (pattern, text, problem) =>
    expect((await read(text, { pattern })).problem).toMatch(problem),
  );

  test('is refused if it is invalid or has no group', () =>
    expect(['(\\d+', '\\d+', '(?:\\d+)', '(\\d+)', '(?<n>\\d+)'].map(patternProblem)).toEqual([
      'is not a valid regular expression: Unterminated group',
      expect.stringMatching(/^has no group/),
      expect.stringMatching(/^has no group/),
      undefined,
      undefined,
    ]));
});

describe('ambiguous output', () => {
  /** Every fraction gets another digit, and every padded column loses a space. */
  const varied = (text: string) => text.replace(/(\d\.\d+)/g, '$17').replace(/ {3}(\d)/g, '  $1');

  test.each([
    ['hyperfine-two', [22.4, 54.7], [22.47, 54.77]],
    ['go-bench-sizes', [1.662, 268.2], [1.6627, 268.27]],
    ['go-bench-packages', [2859, 3827], [2859, 3827]],
    ['go-cover-packages', [75, 60], [75.07, 60.07]],
    ['criterion-two', [18.365, 155.92], [18.3657, 155.927]],
    ['pytest-benchmark-two', [628.3538, 6986.7611], [628.35387, 6986.76117]],
    ['hyperfine time-gnu', [50.3, 0.12], [50.37, 0.127]],
    ['time-bash time-bash time-posix', [0.124, 0.124, 0.12], [0.1247, 0.1247, 0.127]],
    ['c8 vitest', [33.33, 20], [33.337, 20]],
  ])('of %s comes with a flag for each result', async (names, values, laterValues) => {
    const text = names.split(' ').map(fixture).join('');
    const patterns = patternsIn((await read(text)).problem);
    const readings = await Promise.all(patterns.map((pattern) => read(text, { pattern })));
    expect(readings.map(({ value }) => value)).toEqual(values);
    expect(await Promise.all(patterns.map((pattern) => readLater(text, varied(text), pattern)))).toEqual(laterValues);
  });

  test('lists the likeliest numbers first', async () =>
    expect((await read('val_loss:   0.95\nseconds:    60.0\nlayers:     6')).problem).toMatchInlineSnapshot(`
      "it printed several numbers. Add the flag for the one that you mean:
        0.95, in "val_loss: 0.95"
          --metric-pattern '^val_loss: *(\\S+)'
        6, in "layers: 6"
          --metric-pattern '^layers: *(\\S+)'
        60.0, in "seconds: 60.0"
          --metric-pattern '^seconds: *(\\S+)'"
    `));

  test.each([
    ['2 failed, 10 passed in 1.25s', '13 failed, 9 passed in 61.50s', [10, 2, 1.25], [9, 13, 61.5]],
    ['Found 12 errors in 3 files.', 'Found 1 error in 1 file.', [3, 12], [1, 1]],
    ["it's 5 ms\nsize 3 kB", "it's 1.5 s\nsize 2 MB", [3, 5], [2000, 1500]],
    ['{"p50":3,"p95":4.5}', '{"p50":-1e-3,"p95":40}', [4.5, 3], [40, -0.001]],
    [' 120 a.js\n  30 a.js.map\n 150 total', '9 a.js\n1000 a.js.map\n1009 total', [150, 30, 120], [1009, 1000, 9]],
    ['passed 8/10', 'passed 11/12', [10, 8], [12, 11]],
    ['1,2,3', '40,5,6', [3, 2, 1], [6, 5, 40]],
    ['Enc 10 ms\nDec 12 ms', 'Enc 1 s\nDec 9 ms', [12, 10], [9, 1000]],
    ['step 7', 'step 12', [7], [12]],
  ])('%j comes with flags that also read %j', async (first, later, values, laterValues) => {
    const patterns = patternsIn((await read(first)).problem);
    const picks = async (text: string) => Promise.all(patterns.map((pattern) => readLater(first, text, pattern)));
    expect([await picks(first), await picks(later)]).toEqual([values, laterValues]);
  });

  test('includes a line whose number is nan', async () =>
    expect((await read('val_loss nan\nseconds 60')).problem).toMatch(/^it printed several numbers/));

  test.each(fs.readdirSync(FIXTURES))(
    'has a flag for any number in %s, which outlasts a change of them all',
    async (file) => {
      const text = printedIn(fixture(file.replace('.txt', '')));
      const numbers = labelledNumbers(text);
      // Each number gets another first digit, and one whose digits are grouped gets another value for it.
      const later = numbers.reduceRight((rest, { at }) => {
        const [digits = ''] = /^\d+(?![\d,:m])/.exec(text.slice(at, at + 20)) ?? [];
        return digits ? `${rest.slice(0, at)}7${rest.slice(at)}` : rest;
      }, text);
      const laterNumbers = labelledNumbers(later);
      const groups = byLabel(numbers).filter((group) => !group.at(-1).isAside);
      const picked = groups.map(async (group) => {
        const [pattern = '(none)'] = patternsIn(suggestions(text, [group]));
        return [pattern, (await read(text, { pattern })).value, (await read(later, { pattern })).value];
      });
      const expected = groups.map((group) => {
        const index = numbers.indexOf(group.at(-1));
        return [expect.any(String), numbers[index].quantity.value, laterNumbers[index].quantity.value];
      });
      expect(await Promise.all(picked)).toEqual(expected);
    },
  );
});

describe('a run that fails', () => {
  const first = (exitCode: number) => ({ first: { label: '#', exitCode } });

  test('has no number, unless it is a count that always fails so', async () => {
    const outcomes = await Promise.all([
      read('bash: line 1: bench: command not found', {}, 127),
      read('3', first(0), 1),
      read('IndexError: 0', first(1), 1),
      read('3', {}, 137),
      read('a.ts: error\n3', {}, 1),
      read('a.ts: error\n3', first(1), 1),
      read('0', first(0), 1, 'grep -c error log'),
    ]);
    expect(outcomes.map(({ value, problem }) => value ?? problem.split('\n')[0])).toEqual([
      ...Array(4).fill('it failed:'),
      3,
      3,
      0,
    ]);
  });

  test('says how it ended', async () => {
    const ending = (status, output: string) => runMetric('bench', async () => ({ status, exitCode: null, output }), {});
    expect(
      await Promise.all([ending('error', '3\n[timed out]'), ending('cancelled', '3'), ending('unknown', '3')]),
    ).toEqual([
      { problem: 'it failed:\n3\n[timed out]', exitCode: null },
      { status: 'cancelled' },
      { status: 'unknown' },
    ]);
  });
});

describe('a counter', () => {
  const FILES = {
    tsc: 'echo "a.ts(1,1): error TS2307: Cannot find module x"; echo "a.ts(2,1): error TS2304: no y"; exit 2',
    clean: 'exit 0',
    finds: 'grep TODO src/a.ts',
    'no-input': 'echo "stat pkg: directory not found" >&2; exit 1',
    silent: 'exit 1',
    killed: 'echo "error one"; kill -9 $$',
    refuses: 'echo "no settings were found" >&2; exit 1',
    python: `printf 'error one\\nTraceback (most recent call last):\\n  File "m.py", line 1, in <module>\\n    f()\\nKeyError: 3\\n' >&2; exit 1`,
    'no-mypy': 'echo "/usr/bin/python3: No module named mypy" >&2; exit 1',
    'no-npx': 'echo "   This is not the tsc command you are looking for   "; exit 1',
    unittest: `printf 'FAIL: a\\nTraceback (most recent call last):\\n  File "t.py", line 1, in a\\nAssertionError\\n\\nFAILED (failures=1)\\n' >&2; exit 1`,
    forgiving: 'missing-tool || true',
    'count.sh': 'missing-tool | wc -l',
    'src/a.ts': 'nothing to do',
  };

  function workspace() {
    const folder = fs.mkdtempSync(join(tmpdir(), 'metric-'));
    onTestFinished(() => fs.rmSync(folder, { recursive: true }));
    const write = (name: string, text: string) => {
      fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
      fs.writeFileSync(join(folder, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
    };
    for (const [name, text] of Object.entries(FILES)) write(name, text);
    fs.mkdirSync(join(folder, 'tmp'));
    const run = async (bash: string, temporary = 'tmp') => {
      const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, TMPDIR: join(folder, temporary) };
      const options = { cwd: folder, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'], timeout: 20_000 };
      const { stdout, status } = spawnSync('bash', ['-c', 'exec bash -c -- "$0" 2>&1', bash], options as never);
      return resultOf(String(stdout), status);
    };
    const measure = (command: string, how: How = {}) => runMetric(command, run, how) as Promise<Outcome>;
    return { folder, write, run, measure };
  }

  test.each([
    ['node_modules/.bin/tsc | grep -c "error TS"', /No such file/],
    ['node_modules/.bin/tsc 2>&1 | grep -c "error TS"', /No such file/],
    ['node_modules/.bin/tsc 2>/dev/null | grep -c "error TS" || true', /No such file/],
    ['missing-tool |& grep error | wc -l', /not found/],
    ['cd src && echo "errors: $(missing-tool 2>&1 | wc -l)"', /not found/],
    ['(missing-tool || true) 2>&1 | grep -c error', /not found/],
    ['./forgiving 2>&1 | wc -l', /not found/],
    ['missing-tool > log 2>&1; wc -l < log', /not found/],
    ['out=$(./no-mypy 2>&1); echo "$out" | grep -c error', /No module named mypy/],
    ['./no-mypy 2>&1 | grep -c error', /No module named mypy/],
    ['./no-mypy 2>/dev/null | grep -c error', /No module named mypy/],
    ['./no-npx | wc -l', /not the tsc command/],
    ['./killed 2>/dev/null | grep -c error', /Killed|137/],
    ['./python 2>&1 | grep -c error', /KeyError/],
    ['node -e "console.log(1); null.x" 2>&1 | wc -l', /TypeError/],
    ['node -e "console.log(1); null.x" | wc -l', /TypeError/],
    ['./refuses | wc -l', /no settings/],
    ['./refuses 2>/dev/null | wc -l', /no settings/],
    ['grep -c x missing-file', /No such file/],
    ['grep -c x missing-file 2>/dev/null || echo 0', /No such file/],
    ['./silent | wc -l', /exited with 1/],
    ['wc --no-such-flag 2>&1 | grep -c error', /no-such-flag'/],
    ['./no-input 2>&1 | wc -l', /directory not found/],
    ['missing-tool 2>&1 | tail -1', /exited with 127/],
    ['grep -c x src', /Is a directory/],
    ['grep -r TODO src lib 2>/dev/null | wc -l', /No such file/],
    ['cat src/a.ts missing-file | wc -c', /No such file/],
    ['sh count.sh', /not found/],
    ['sh -c "echo 5; kill -9 \\$\\$" 2>/dev/null | tail -1', /137/],
  ])('has no number from %s', async (command, why) =>
    expect((await workspace().measure(command)).problem).toMatch(why),
  );

  test.each([
    ['./tsc | grep -c "error TS"', 2],
    ['./tsc 2>&1 | grep -c TS7006', 0],
    ['./tsc 2>/dev/null | grep TS7006 | wc -l', 0],
    ['./tsc > log; grep -c TS7006 log', 0],
    ['./clean | grep -c error', 0],
    ['grep -r TODO src | wc -l', 0],
    ['echo counting; find src -type f | xargs grep TODO | wc -l', 0],
    ['ls *.orig 2>/dev/null | wc -l', 0],
    ['./unittest 2>&1 | grep -c ^ERROR', 0],
    ['./forgiving 2>log; cat log | grep -c "not found"', 1],
    ['grep -c TODO src/a.ts 2>/dev/null || true', 0],
    ['yes | head -3 | wc -l', 3],
  ])('reads %s as %d, at first and later', async (command, value) => {
    const { measure } = workspace();
    const first = await measure(command);
    expect([first, await measure(command, { first: first.readAs })]).toMatchObject([{ value }, { value }]);
  });

  test('has no number from a tool that fails in a new way', async () => {
    const { measure, write } = workspace();
    write('lint', 'echo "a.js: warning"; exit 1');
    const { readAs } = await measure('./lint 2>&1 | grep -c warning');
    write('lint', 'echo "warning: the settings make no sense"; exit 2');
    expect((await measure('./lint 2>&1 | grep -c warning', { first: readAs })).problem).toMatch(/exited with 2/);
  });

  test('that fails in silence has found nothing only if it succeeded when it found something', async () => {
    const { measure, write } = workspace();
    write('src/a.ts', 'TODO');
    write('lint', 'echo TODO; exit 1');
    const commands = ['./finds | wc -l', './lint | wc -l'];
    const firsts = await Promise.all(commands.map((command) => measure(command)));
    write('src/a.ts', 'done');
    write('lint', 'exit 1');
    const later = await Promise.all(
      commands.map((command, index) => measure(command, { first: firsts[index].readAs })),
    );
    expect(later).toMatchObject([{ value: 0 }, { problem: '`./lint` failed: it exited with 1' }]);
  });

  test('bears a complaint that was there from the start, and no new one', async () => {
    const complaint = 'count.sh: 1: nvm: not found\n';
    expect(await readLater(`${complaint}3`, `${complaint}0`)).toBe(0);
    expect(await readLater('3', `${complaint}1`)).toMatch(/nvm: not found/);
  });

  test.each([
    './tsc | wc -l # a comment',
    'set -euo pipefail; ./tsc | wc -l; echo never',
    'set -e; { false; echo never; } | wc -l',
    `./tsc | grep -c x; echo "\${PIPESTATUS[@]}"`,
    '! ./tsc | grep -c x',
    'cat <<END | wc -l\n$(echo a | tr a b)\nb\nEND',
    'n=`./tsc | wc -l`; echo "it\'s $n"\nmissing-tool',
    'echo $(( $(./tsc | wc -l) + $(cat $(echo src/a.ts | cat) | wc -l) ))',
    'f() { x=5; }; f > log; cd src > /dev/null; echo $x; ls | wc -l',
    'trap "echo bye" EXIT; printf a | wc -c | tr -d "\\n"; exit 3',
    'for f in tsc clean; do ./$f | wc -l; done | sort',
    'diff <(./tsc) <(./clean) | wc -l',
    './refuses |& wc -l',
    'sh -c \'echo $$\' > pid & wait; [ "$(cat pid)" = $! ] && echo same | wc -c',
    'PATH=; /bin/echo a | /usr/bin/wc -l',
  ])('is watched without a change to what %j does', async (command) => {
    const { folder, run } = workspace();
    const { bash, split } = watched(command);
    const plain = await run(command);
    for (const temporary of ['tmp', 'missing']) {
      const { output, exitCode } = await run(bash, temporary);
      expect([split(printedIn(output)).text || '(no output)', exitCode]).toEqual([
        printedIn(plain.output),
        plain.exitCode,
      ]);
    }
    expect(fs.readdirSync(join(folder, 'tmp'))).toEqual([]);
  });
});

test.each(
  [
    '1',
    '1 ',
    '1,',
    '1.',
    '1-',
    '1:',
    'a',
    'a/',
    'a.',
    ' ',
    '\n',
    '(',
    '1\n',
    'nan ',
    'a 1 ',
    'Benchmark 1: \n',
    'TOTAL 1',
    '> a@',
  ]
    .flatMap((piece) => [piece.repeat(50_000 / piece.length), `${piece.repeat(990 / piece.length)}\n`.repeat(50)])
    .map((text) => [text.slice(0, 12), text]),
)('a flood of %j is read like any other output', async (_, flood) => {
  const text = `${flood}\nscore 5\nsize 7`;
  const outcomes = [await read(text), await read(text, { pattern: '^score (\\d+)' })];
  expect([outcomes[0].problem.slice(0, 26), outcomes[1].value]).toEqual(['it printed several numbers', 5]);
});
