import { expect, test } from 'vitest';
import { chaos } from '../support/chaos.js';

test('a short chaos run', { tags: 'slow' }, async () => {
  const { faults, ledgers } = await chaos({ seed: 1, kills: 6, length: 12, log: console.error });
  expect(faults).toEqual({
    stalled: 0,
    startedTwice: 0,
    resultsLost: 0,
    editsWrong: 0,
    stuck: 0,
    unreviewed: 0,
    personsFolderChanged: 0,
    invalidRequests: 0,
    leftOver: 0,
  });
  expect([ledgers.secondRounds > 0, ledgers.checkouts > 0, ledgers.fetches]).toEqual([true, true, ledgers.commands]);
  expect(ledgers.commands).toBeGreaterThanOrEqual(36);
});
