import { expect, test } from 'vitest';
import { backlogChaos } from '../support/backlog-chaos.js';

test.for(['in one home', 'on a pool'])('a short migration %s, with kills', { tags: 'slow' }, async (where) => {
  const run = { seed: 1, kills: 2, items: 5, isOnPool: where === 'on a pool', log: console.error };
  const { faults, commits, broke, refused } = await backlogChaos(run);
  expect(Object.entries(faults).filter(([, count]) => count > 0)).toEqual([]);
  expect([commits, broke > 0, refused > 0]).toEqual([5, true, true]);
});
