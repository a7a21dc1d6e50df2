import { expect, test } from 'vitest';
import { interleave } from '../support/interleaving.js';

const first = Number(process.env.FIRST_SEED ?? 1);
const count = Number(process.env.SEQUENCES ?? 10);

/** In these, a redo is taken back after the task has worked on. */
const RARE = [1329, 1656, 1707];

test.each([...new Set([...Array.from({ length: count }, (_, index) => first + index), ...RARE])])(
  "no line of the person's is lost, and undo takes out the task's: seed %i",
  (seed) => expect(interleave(seed)).resolves.toBeUndefined(),
);
