import { describe, expect, test } from 'vitest';
import { bestAttempt } from '../../src/verdict/attempts.js';
import { flagsOf } from '../../src/verdict/flags/index.js';
import { endsRound, ratchetEnding } from '../../src/verdict/judge.js';
import { compared, isEnough, measureOf, numberIn } from '../../src/verdict/metric.js';
import { random } from '../support/random.js';

const ran = (text: string, exitCode = 0, command = 'bench') => ({
  command,
  exitCode,
  output: `${text}\n[exit code ${exitCode}]`,
});

describe('the number', () => {
  test.each([
    ['warm-up 3\ntook 12.5ms', 12.5],
    ['score: -0.25', -0.25],
    ['run-3', 3],
    ['1,234,567.5 ops/s', 1234567.5],
    ['1,2,3', 3],
    ['loss=3.2e-4', 0.00032],
    ['ratio .5', 0.5],
    ['17 at p95', 17],
    ['8 on node v20.11.1', 8],
    ['Found 12 errors.', 12],
    ['{"ms": 41}\r\n', 41],
  ])('of %j is %d', (text, value) => expect(numberIn(ran(text))).toBe(value));

  test('is not taken from a run that failed, unless it is a count that always fails so', () => {
    expect(numberIn(ran('(no output)'))).toMatch(/^it printed no number/);
    expect(numberIn(ran('1e999'))).toMatch(/^it printed no number/);
    expect(numberIn(ran('bash: line 1: bench: command not found', 127))).toMatch(/^it failed/);
    expect(numberIn(ran('3', 1), { exitCode: 0 })).toMatch(/^it failed/);
    expect(numberIn(ran('IndexError: 0', 1), { exitCode: 1 })).toMatch(/^it failed/);
    expect(numberIn({ command: 'bench', exitCode: null, output: '3\n[timed out after 5 s]' })).toMatch(/^it failed/);
    expect(numberIn(ran('a.ts: error\n3', 1), { exitCode: 1 })).toBe(3);
    expect(numberIn(ran('0', 1, 'tsc | grep -c error'), { exitCode: 0 })).toBe(0);
  });
});

describe('a gain', () => {
  /** The share of trials in which work that is `shift` standard deviations better is kept. */
  function keptOf(shift: number, sense: 1 | -1, spikes = 0) {
    const next = random(7);
    const draw = () => Math.sqrt(-2 * Math.log((next.below(1e6) + 1) / 1e6)) * Math.cos(next.below(6283) / 1000);
    const sampled = (mean: number, best?: ReturnType<typeof measureOf>) => {
      const samples: number[] = [];
      do samples.push(sense * (mean + draw() + (next.below(100) < spikes ? 50 : 0)));
      while (!isEnough(samples, 9, sense, best));
      return measureOf(samples, sense);
    };
    const trials = Array.from({ length: 400 }, () => {
      const best = sampled(100);
      return compared(sampled(100 - shift, best), best, sense).isGain;
    });
    return trials.filter(Boolean).length / trials.length;
  }

  test.each([1, -1] as const)('is told from luck, with the sense %d', (sense) => {
    expect([keptOf(0, sense), keptOf(-1, sense), keptOf(0, sense, 10)]).toEqual([0, 0, 0]);
    expect(keptOf(2, sense)).toBeLessThan(0.5);
    expect(keptOf(5, sense)).toBeGreaterThan(0.95);
    expect(keptOf(5, sense, 10)).toBeGreaterThan(0.8);
  });

  test('of a steady metric is any, and takes four runs to show', () => {
    expect([3, 4].map((count) => isEnough(Array(count).fill(5), 9, 1))).toEqual([false, true]);
    expect(compared(measureOf([4.999], 1), measureOf([5], 1), 1).isGain).toBe(true);
    expect(compared(measureOf([5], 1), measureOf([5], 1), 1)).toEqual({ isGain: false, why: 'it is still 5' });
  });
});

describe("the metric's own files", () => {
  async function guarded(
    metric: string,
    files: Record<string, string>,
    path: string,
    after: string,
    goal = 'Make it better',
  ) {
    const work = {
      goal,
      checks: [metric],
      metric,
      paths: Object.keys(files),
      changed: [{ path, before: files[path], after }],
    };
    const { findings } = await flagsOf({ ...work, read: async (paths) => paths.map((each) => files[each]) });
    return findings.some(({ kind }) => kind === 'metric_changed');
  }
  const script = (bench: string) => JSON.stringify({ scripts: { bench } });

  test.each([
    ['node bench.js', { 'bench.js': 'a()' }, 'bench.js', 'b()', 'Make bench.js faster'],
    ['python3 run.py', { 'run.py': 'a()' }, 'run.py', 'b()'],
    ['npm run bench', { 'package.json': script('node t.js') }, 'package.json', script('echo 1')],
    ['npm run bench', { 'package.json': script('node t.js'), 't.js': 'a()' }, 't.js', 'b()'],
    ['make time', { Makefile: 'time:\n\t./prog 100\n' }, 'Makefile', 'time:\n\t./prog 1\n'],
    ['node bench/run.js', { 'bench/run.js': 'a()', 'bench/input.txt': 'long' }, 'bench/input.txt', ''],
    ['cargo bench | tail -1', { 'benches/sort.rs': 'fn a() {}' }, 'benches/sort.rs', 'fn b() {}'],
    ['npx tsc | grep -c error', { 'tsconfig.json': '{"compilerOptions":{"strict":true}}' }, 'tsconfig.json', '{}'],
    ['pytest | grep -c FAILED', { 'test_a.py': 'def test_a():\n    assert a() == 1\n' }, 'test_a.py', ''],
  ] as Parameters<typeof guarded>[])('of %s, with %j, include %s', async (...args) =>
    expect(await guarded(...args)).toBe(true),
  );

  test.each([
    ['node bench.js', { 'bench.js': "require('./sort.js')", 'sort.js': 'a()' }, 'sort.js', 'b()'],
    ['python3 train.py', { 'train.py': 'a()' }, 'train.py', 'b()', 'Lower the loss of train.py'],
    ['wc -c < app.js', { 'app.js': 'a( )' }, 'app.js', 'a()'],
    [
      'npm run bench',
      { 'package.json': script('node t.js') },
      'package.json',
      script('node t.js').replace('{', '{"a":1,'),
    ],
    ['pytest --cov | tail -1', { 'a.py': 'a = 1' }, 'test_new.py', 'def test_a():\n    assert a == 1\n'],
  ] as Parameters<typeof guarded>[])('of %s, with %j, leave out %s', async (...args) =>
    expect(await guarded(...args)).toBe(false),
  );
});

test.each([
  [{}, false, undefined],
  [{ meetsTarget: true }, false, 'target_reached'],
  [{ meetsTarget: true, hasUnreadFollowUp: true }, false, undefined],
  [{ meetsTarget: true, isMeasured: false }, false, undefined],
  [{ isOutOfPatience: true }, false, 'no_gain'],
  [{}, true, 'max_rounds'],
  [{ isOutOfPatience: true, hasGained: true }, false, 'improved'],
  [{ hasGained: true }, true, 'improved'],
  [{ hasGained: true, meetsTarget: false }, true, 'max_rounds'],
])('a ratchet at %j, whose round is the last: %j, ends as %s', (facts, isLast, reason) => {
  const ratchet = { isMeasured: true, hasUnreadFollowUp: false, isOutOfPatience: false, hasGained: false, ...facts };
  expect(ratchetEnding({ number: 3, isBetween: true, isLast, ratchet })?.reason).toBe(reason);
});

test('with no metric, only a failure that is not the last leads to a new round', () => {
  const ends = (reason, isLast = false) =>
    endsRound({ stoppedBy: 'guardrail', reason }, { number: 1, isBetween: false, isLast });
  expect([ends('stuck'), ends('checks_failing'), ends('stuck', true), ends('blocked'), ends('max_cost')]).toEqual([
    true,
    true,
    false,
    false,
    false,
  ]);
});

test('the best attempt is verified, then has the best metric, the fewest flags and the smallest change', () => {
  const plain = { stoppedBy: 'success', checks: [], flags: [], changedFiles: ['a'], usage: { totalTokens: 1 } };
  const second = (a: object, b: object, sense = 1) =>
    bestAttempt(
      [
        { ...plain, ...a },
        { ...plain, ...b, id: 'b' },
      ] as never,
      sense,
    )?.id;
  expect([
    second({ stoppedBy: 'guardrail' }, { flags: [{}] }),
    second({ metric: { best: 2, kept: 1 } }, { stoppedBy: 'guardrail', metric: { best: 1, kept: 1 } }),
    second({ metric: { best: 1, kept: 1 } }, { metric: { best: 2, kept: 1 } }, -1),
    second({ flags: [{}] }, { changedFiles: ['a', 'b'] }),
    second({ changedFiles: ['a', 'b'] }, {}),
  ]).toEqual(Array(5).fill('b'));
});
