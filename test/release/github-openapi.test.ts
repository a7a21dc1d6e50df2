import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { extracted, FIXTURE } from '../support/github/extract.mjs';

test("the stand-in's description of GitHub is the published one", () => {
  expect(readFileSync(FIXTURE, 'utf8')).toBe(extracted());
});
