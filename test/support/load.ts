/** A load on every core that comes and goes at random. It stops by itself, at the latest after two hours. */
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { random } from './random.js';

const LONGEST_MS = 2 * 3600_000;
const SPELL_MS = { least: 500, more: 4000 };

const SPINNING = `
const { spells, began } = require('node:worker_threads').workerData;
const idle = new Int32Array(new SharedArrayBuffer(4));
let until = began;
for (const [at, ms] of spells.entries()) {
  until += ms;
  if (at % 2) Atomics.wait(idle, 0, 0, until - Date.now());
  else while (Date.now() < until);
}`;

export function busyLoad(seed: number) {
  const next = random(seed);
  const length = LONGEST_MS / (SPELL_MS.least + SPELL_MS.more);
  const spells = Array.from({ length }, () => SPELL_MS.least + next.below(SPELL_MS.more));
  const options = { eval: true, execArgv: [], workerData: { spells, began: Date.now() } };
  const threads = Array.from({ length: availableParallelism() }, () => new Worker(SPINNING, options));
  for (const thread of threads) thread.unref();
  return { stop: () => Promise.all(threads.map((thread) => thread.terminate())) };
}
