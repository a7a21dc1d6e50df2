import { describe, expect, test } from 'vitest';
import { bestAttempt } from '../../src/verdict/attempts.js';
import { flagsOf } from '../../src/verdict/flags/index.js';
import { endsRound, ratchetEnding } from '../../src/verdict/judge.js';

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
    second(
      { metric: { start: 3, best: 2, kept: 1 } },
      { stoppedBy: 'guardrail', metric: { start: 9, best: 3, kept: 1 } },
    ),
    second({ metric: { start: 0, best: 1, kept: 1 } }, { metric: { start: 0, best: 2, kept: 1 } }, -1),
    second({ flags: [{}] }, { changedFiles: ['a', 'b'] }),
    second({ changedFiles: ['a', 'b'] }, {}),
  ]).toEqual(Array(5).fill('b'));
});
