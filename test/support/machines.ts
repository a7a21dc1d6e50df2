import { join } from 'node:path';
import { afterAll, expect, onTestFinished } from 'vitest';
import { LibraryTask } from './library.js';
import { Machine } from './machine.js';

export { withoutLayers } from './machine.js';

const CLEAN = { invalidRequests: [], leftovers: [] };

/**
 * The machine of this test process, whose engine is started once and serves one file after another.
 * No two files have it at the same time, so a test may kill any part of it. Its tasks are driven by the library.
 */
export function sharedMachine({ viaCli = false } = {}) {
  const machine = new Machine({}, join(process.env.TEST_MACHINES as string, `${process.env.VITEST_POOL_ID}-machine`));
  if (!viaCli) machine.Task = LibraryTask;
  afterAll(async () => expect(await machine.tidy()).toEqual(CLEAN));
  return machine;
}

/** A new machine, and so a new engine, for all the tests of a file. */
export function fileMachine(env = {}) {
  const machine = new Machine(env);
  afterAll(async () => expect(await machine.dispose()).toEqual(CLEAN));
  return machine;
}

export function ownMachine(env = {}) {
  const machine = new Machine(env);
  onTestFinished(async () => expect(await machine.dispose()).toEqual(CLEAN), 90_000);
  return machine;
}
