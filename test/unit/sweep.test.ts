import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Sweep } from '../../src/temporal/sweep.js';

test('one sleeper that Temporal has lost has all the others looked for in the next round', async () => {
  const ids = Array.from({ length: 50 }, (_, number) => `task-${number}`);
  const running = new Set(ids);
  const stop = new AbortController();
  const runningAtEachRound = [];
  const yes = () => true;
  const folder = { path: '/no such task', exists: yes, isOpen: yes, pausedAt() {}, stop() {}, inbox: { isEmpty: yes } };
  const store = {
    openIds() {
      if (runningAtEachRound.length === 1) running.clear();
      if (runningAtEachRound.push(running.size) === 4) stop.abort();
      return ids;
    },
    folder: () => folder,
  };
  const tasks = { store, busyIds: () => [], stateOf: () => ({ owner: 'a run', createdAt: 0 }) };
  const workflows = {
    describe: async (id) => (running.has(id) ? { status: 'RUNNING', started: [] } : undefined),
    reclaim: async () => {},
    wake: async (id) => running.add(id),
  };
  await new Sweep(workflows, tasks, join(tmpdir(), 'no such folder'), 'worker').run(stop.signal);
  expect(runningAtEachRound).toEqual([50, 0, 2, 50]);
});

test.each([
  ['that nobody works on is retried', true, 0, ['7']],
  ['that is at work is left alone', false, 0, []],
  ['that has only just started is left alone', true, Infinity, []],
])("this worker's activity %s", async (_name, isIdle, heardAt, expected) => {
  const stop = new AbortController();
  const reclaimed = [];
  const folder = {
    path: '/no such task',
    exists: () => true,
    isOpen: () => true,
    pausedAt() {},
    stop() {},
    inbox: { isEmpty: () => true },
  };
  const store = { openIds: () => ['task'], folder: () => folder };
  const tasks = {
    store,
    busyIds: () => [],
    isIdleSince: () => isIdle,
    stateOf: () => ({ owner: 'a run', createdAt: 0 }),
  };
  const workflows = {
    describe: async () => ({ status: 'RUNNING', started: [{ activityId: '7', worker: 'worker', heardAt }] }),
    async reclaim(_id, activities) {
      reclaimed.push(activities);
      stop.abort();
    },
  };
  await new Sweep(workflows, tasks, join(tmpdir(), 'no such folder'), 'worker').run(stop.signal);
  expect(reclaimed).toEqual([expected]);
});
