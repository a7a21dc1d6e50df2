import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Sweep } from '../../src/temporal/sweep.js';

test('one sleeper that Temporal has lost has all the others looked for in the next round', async () => {
  const ids = Array.from({ length: 50 }, (_, number) => `task-${number}`);
  const running = new Set(ids);
  const stop = new AbortController();
  const runningAtEachRound = [];
  const home = {
    openFolder: join(tmpdir(), 'no such folder'),
    openIds() {
      if (runningAtEachRound.length === 1) running.clear();
      if (runningAtEachRound.push(running.size) === 4) stop.abort();
      return ids;
    },
    busyIds: () => [],
    look: () => ({ owner: 'a run', ended: false, createdAt: 0, hasOrders: false, busy: false }),
  };
  const workflows = {
    describe: async (id) => (running.has(id) ? { status: 'RUNNING', started: [] } : undefined),
    reclaim: async () => {},
    wake: async (id) => running.add(id),
  };
  await new Sweep(workflows, home, 'worker').run(stop.signal);
  expect(runningAtEachRound).toEqual([50, 0, 2, 50]);
});
