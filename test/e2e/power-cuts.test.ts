import { expect, test } from 'vitest';
import { canCutPower, powerCuts } from '../support/power-cuts.js';

test.runIf(canCutPower())('a few power cuts, where a loop device can be mounted', { tags: 'slow' }, async () => {
  const { faults, commands } = await powerCuts({ seed: 1, cuts: 5, log: console.error });
  expect(faults).toEqual({ startedTwice: 0, stuck: 0, ticksWithoutFiles: 0, successesWithoutFiles: 0 });
  expect(commands).toBeGreaterThan(5);
});
