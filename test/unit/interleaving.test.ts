import { expect, test } from 'vitest';
import { interleave } from '../support/interleaving.js';

const first = Number(process.env.FIRST_SEED ?? 1);
const count = Number(process.env.SEQUENCES ?? 10);

test.each(Array.from({ length: count }, (_, index) => first + index))(
  "no line of the person's is lost, and undo takes out the task's: seed %i",
  (seed) => expect(interleave(seed)).resolves.toBeUndefined(),
);
