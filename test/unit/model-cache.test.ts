/** Keeping Claude's cache between two turns, on a simulated clock. */
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { CacheKeeper, refreshesWorthMaking } from '../../src/activities/cache-keeper.js';
import { Effects } from '../../src/activities/effects.js';

const MINUTES = 60_000;
const TOKENS = 100_000;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test.each([
  [{ read: 0.2, write: 5 }, 24],
  [{ read: 0.3, write: 3.75 }, 11],
  [{ read: 0.2, write: 5, isAnswering: true }, 6],
  [{ read: 0.2, write: 5, lastLongMs: 100 * MINUTES }, 24],
  [{ read: 0.2, write: 5, lastLongMs: 120 * MINUTES }, 0],
  [{ read: 4, write: 5 }, 0],
  [{ read: 0, write: 0 }, 0],
])('%j is worth %d refreshes', (outlook, most) => {
  expect(refreshesWorthMaking({ isAnswering: false, lastLongMs: 0, ...outlook })).toBe(most);
});

function keeping({ state = {}, limits = {}, cachedTokens = TOKENS, ageMs = 0 } = {}) {
  const costs: number[] = [];
  const agent = {
    task: { state: { unanswered: 1, ...state }, journal: { entries: [] }, note: ({ usage }) => costs.push(usage.cost) },
    tools: { family: { budgetOf: () => ({ limits, spent: { tokens: 0, cost: 1 } }) } },
    model: { prices: { input: 4, output: 20, cached: 0.2 } },
  };
  const keeper = new CacheKeeper(new Effects());
  const refresh = async () => ({ inputTokens: TOKENS, outputTokens: 0, cachedTokens });
  keeper.keep(agent as never, { tokens: TOKENS, usedAt: Date.now() - ageMs, refresh });
  return { keeper, costs };
}

test('a command of twenty minutes costs four reads, and the next turn ends them', async () => {
  const { keeper, costs } = keeping();
  await vi.advanceTimersByTimeAsync(20 * MINUTES);
  expect([costs, keeper.isKeeping]).toEqual([[0.02, 0.02, 0.02, 0.02], true]);
  keeper.stop();
  await vi.advanceTimersByTimeAsync(20 * MINUTES);
  expect(costs).toHaveLength(4);
});

test.each([
  ['a command that never ends', {}, 24],
  ['a cache that turns out to be gone', { cachedTokens: 0 }, 1],
  ['a cache that has expired', { ageMs: 6 * MINUTES }, 0],
  ['a wait for a person', { state: { hold: {} } }, 0],
  ['a task that has ended', { state: { result: {} } }, 0],
  ['a limit on tokens', { limits: { tokens: 1e9 } }, 0],
  ['a budget that is spent', { limits: { cost: 1 } }, 0],
])('%s ends the refreshes', async (_name, given, count) => {
  const { keeper, costs } = keeping(given);
  await vi.advanceTimersByTimeAsync(600 * MINUTES);
  expect([costs.length, keeper.isKeeping]).toEqual([count, false]);
});
