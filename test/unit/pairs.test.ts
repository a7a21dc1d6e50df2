import { describe, expect, test } from 'vitest';
import { metricInWords } from '../../src/protocol/rounds.js';
import { figureOf, isPrecise, outcomeOf } from '../../src/verdict/ratchet/pairs.js';
import { chanceOfLuck, typicalDifference } from '../../src/verdict/ratchet/signed-rank.js';
import { random } from '../support/random.js';

test('the chance of luck is exact, with ties and zeros too', () => {
  expect(chanceOfLuck([1, 2, 3, 4, 5])).toBe(1 / 32);
  expect(chanceOfLuck([-1, 2, 3, 4, 5])).toBe(2 / 32);
  expect(chanceOfLuck([1, 1, 1, -1, 0, 0])).toBe(5 / 16);
  expect(chanceOfLuck([0, 0])).toBe(1);
});

test('the interval of ten differences leaves out the eight lowest and highest of their 55 averages', () => {
  const differences = Array.from({ length: 10 }, (_, at) => 2 ** at);
  const averages = differences.flatMap((a, at) => differences.slice(at).map((b) => (a + b) / 2)).sort((a, b) => a - b);
  expect(typicalDifference(differences)).toEqual({ low: averages[8], middle: averages[27], high: averages[46] });
});

/** A clock with 3 % of noise, under a load that doubles every time and comes or goes before one run in ten. */
function busyMachine(seed: number) {
  const next = random(seed);
  const normal = () => Math.sqrt(-2 * Math.log((next.below(1e6) + 1) / 1e6)) * Math.cos(next.below(6283) / 1000);
  let isBusy = false;
  const run = (cost: number) => {
    if (next.below(10) === 0) isBusy = !isBusy;
    return cost * Math.exp(isBusy ? Math.LN2 + 0.1 * normal() : 0.03 * normal());
  };
  return (cost: number, isEnough: (pairs) => unknown) => {
    const pairs = [];
    do pairs.push(next.below(2) ? [run(100), run(cost)] : [run(cost), run(100)].reverse());
    while (!isEnough(pairs));
    return pairs;
  };
}

describe('under a load that comes and goes', () => {
  function keptOf(cost: number, trials: number, sense: 1 | -1 = 1) {
    const measure = busyMachine(cost);
    const rules = { sense, most: 30 };
    const all = Array.from({ length: trials }, () => measure(cost, (pairs) => outcomeOf(pairs, rules)));
    return {
      share: all.filter((pairs) => outcomeOf(pairs, rules) === 'better').length / trials,
      pairs: all.flat().length / trials,
    };
  }

  test('less than one no-op in a hundred is kept', () => expect(keptOf(100, 1000).share).toBeLessThan(0.01));

  test('a slower tree is never kept, and is given up soon', () => {
    const { share, pairs } = keptOf(110, 300);
    expect(share).toBe(0);
    expect(pairs).toBeLessThan(8);
  });

  test('a large gain is found in a few pairs, whichever way is better', () => {
    for (const { share, pairs } of [keptOf(70, 300), keptOf(140, 300, -1)]) {
      expect(share).toBeGreaterThan(0.97);
      expect(pairs).toBeLessThan(14);
    }
  });

  test('the figure is close to the truth, and its interval holds it', () => {
    const measure = busyMachine(1);
    const rules = { sense: 1, most: 30 } as const;
    const figures = Array.from({ length: 100 }, () =>
      figureOf(
        measure(70, (pairs) => isPrecise(pairs, rules)),
        1,
      ),
    );
    expect(figures.filter(({ start, value }) => Math.abs(value / start - 0.7) < 0.05).length).toBeGreaterThan(95);
    const holding = figures.filter(({ start, interval }) => interval[0] < 0.7 * start && 0.7 * start < interval[1]);
    expect(holding.length).toBeGreaterThan(85);
  });
});

test('a metric with no noise is decided in three pairs, or two if it is known to be steady', () => {
  const outcomes = (pair, steadyAt?: number) =>
    [1, 2, 3].map((count) => outcomeOf(Array(count).fill(pair), { sense: 1, most: 30, steadyAt }));
  expect(outcomes([5, 4.999])).toEqual([undefined, undefined, 'better']);
  expect(outcomes([5, 5], 5)).toEqual([undefined, 'same', 'same']);
  expect(outcomes([0, 1], 0)).toEqual([undefined, 'worse', 'worse']);
  expect(figureOf(Array(3).fill([100, 80]), 1)).toMatchObject({ start: 100, value: 80, interval: undefined });
  expect(figureOf(Array(3).fill([3, -2]), 1)).toMatchObject({ start: 3, value: -2 });
});

test('with too few samples for the test, only runs that lie far apart decide', () => {
  const outcome = (...pairs) => outcomeOf(pairs, { sense: 1, most: 3 });
  expect(outcome([400, 52], [403, 50], [401, 55])).toBe('better');
  const close = Array.from({ length: 7 }, (_, at) => [400 + at * 9, 398 + at * 9]);
  expect(outcomeOf(close, { sense: 1, most: 7 })).toBe('better');
  expect(outcome([400, 398], [403, 399], [401, 395])).toBe('unclear');
});

test('the figure is put in words with its unit, its interval and why it is worse', () => {
  const metric = { start: 900, best: 450, noise: 1, round: 1, rounds: 2, kept: 1 };
  expect(metricInWords({ ...metric, unit: 'ms', interval: [441, 468] })).toBe(
    '900 → 450 ms (−50.0%, between −51.0% and −48.0%), 1 of 2 rounds kept',
  );
  expect(metricInWords({ ...metric, best: 990, isWorse: true, checksFailedAtStart: true })).toMatch(
    /\+10.0%.*worse than at the start, where the checks failed/,
  );
});
