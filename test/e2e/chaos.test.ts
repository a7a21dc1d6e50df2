import { expect, test } from 'vitest';
import { chaos } from '../support/chaos.js';

test('a short chaos run', { tags: 'slow' }, async () => {
  const { faults, commands, secondRounds } = await chaos({ seed: 1, kills: 6, length: 12, log: console.error });
  expect(faults).toEqual({
    startedTwice: 0,
    resultsLost: 0,
    editsWrong: 0,
    stuck: 0,
    unreviewed: 0,
    invalidRequests: 0,
    leftOver: 0,
  });
  expect(secondRounds).toBeGreaterThan(0);
  expect(commands).toBeGreaterThanOrEqual(36);
});
