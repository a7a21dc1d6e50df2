import { expect, test } from 'vitest';
import { backlogChaos } from '../support/backlog-chaos.js';

test('a short migration, with kills', { tags: 'slow' }, async () => {
  const { faults, commits, broke, refused } = await backlogChaos({ seed: 1, kills: 2, items: 5, log: console.error });
  expect(Object.entries(faults).filter(([, count]) => count > 0)).toEqual([]);
  expect([commits, broke > 0, refused > 0]).toEqual([5, true, true]);
});
