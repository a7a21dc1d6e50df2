import { afterAll, expect, onTestFinished } from 'vitest';
import { Machine } from './machine.js';

const CLEAN = { invalidRequests: [], leftovers: [] };

/** One machine, and so one engine, for all the tests of a file. */
export function sharedMachine(env = {}) {
  const machine = new Machine(env);
  afterAll(async () => expect(await machine.dispose()).toEqual(CLEAN));
  return machine;
}

export function ownMachine(env = {}) {
  const machine = new Machine(env);
  onTestFinished(async () => expect(await machine.dispose()).toEqual(CLEAN), 90_000);
  return machine;
}
